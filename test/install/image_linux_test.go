package install

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// image is the built image, read with none of the code that wrote it.
type image struct {
	layers     []string // their paths
	entrypoint string
	uid, gid   uint32
}

// blob has the fields of an OCI index, manifest and configuration.
type blob struct {
	Manifests, Layers []struct{ Digest string }
	Architecture      string
	Config            struct {
		Digest, User string
		Entrypoint   []string
	}
}

func buildImage(t *testing.T) image {
	dir := t.TempDir()
	run(t, root, nil, "bin/tools/release", "-platforms=linux/"+runtime.GOARCH, "-image=registry.invalid/punctual:test", "-out="+dir+"/image.tar", "image")
	run(t, dir, nil, "tar", "-xf", "image.tar")
	path := func(digest string) string { return filepath.Join(dir, "blobs", strings.Replace(digest, ":", "/", 1)) }
	load := func(path string) (b blob) {
		must(t, json.Unmarshal(read(t, path), &b))
		return b
	}
	index := load(path(load(dir + "/index.json").Manifests[0].Digest))
	manifest := load(path(index.Manifests[0].Digest))
	config := load(path(manifest.Config.Digest))

	built := image{entrypoint: config.Config.Entrypoint[0]}
	for _, layer := range manifest.Layers {
		built.layers = append(built.layers, path(layer.Digest))
	}
	if _, err := fmt.Sscanf(config.Config.User, "%d:%d", &built.uid, &built.gid); err != nil || built.uid == 0 || config.Architecture != runtime.GOARCH {
		t.Fatalf("want a numeric user that is not root, on %s; got %+v", runtime.GOARCH, config)
	}
	program, err := elf.Open(built.unpack(t) + built.entrypoint)
	must(t, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Fatal("the program is not static")
	}
	return built
}

// unpack returns a new root file system.
func (i image) unpack(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	for _, layer := range i.layers {
		run(t, dir, nil, "tar", "-xpzf", layer)
	}
	return dir
}
