package install

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// blob has the fields of an OCI index, manifest and configuration.
type blob struct {
	Manifests, Layers []struct{ Digest string }
	Architecture      string
	Config            struct {
		Digest, User string
		Entrypoint   []string
	}
}

// This reads the image with none of the code that wrote it.
func TestTheImageHasAStaticProgramAndANumericUser(t *testing.T) {
	dir := t.TempDir()
	run(t, root, nil, "bin/tools/release", "-version=abc123", "-platforms=linux/"+runtime.GOARCH, "-image=registry.invalid/punctual:test", "-out="+dir+"/image.tar", "image")
	run(t, dir, nil, "tar", "-xf", "image.tar")
	path := func(digest string) string { return filepath.Join(dir, "blobs", strings.Replace(digest, ":", "/", 1)) }
	load := func(path string) (b blob) {
		check.NoError(t, json.Unmarshal(check.ReadFile(t, path), &b))
		return b
	}
	index := load(path(load(dir + "/index.json").Manifests[0].Digest))
	manifest := load(path(index.Manifests[0].Digest))
	config := load(path(manifest.Config.Digest))

	var uid, gid int
	if _, err := fmt.Sscanf(config.Config.User, "%d:%d", &uid, &gid); err != nil || uid == 0 || config.Architecture != runtime.GOARCH {
		t.Fatalf("want a numeric user that is not root, on %s; got %+v", runtime.GOARCH, config)
	}
	files := t.TempDir()
	for _, layer := range manifest.Layers {
		run(t, files, nil, "tar", "-xpzf", path(layer.Digest))
	}
	entrypoint := filepath.Join(files, config.Config.Entrypoint[0])
	program, err := elf.Open(entrypoint)
	check.NoError(t, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program is not static")
	}
	check.Contains(t, run(t, files, nil, entrypoint, "--version"), "abc123")
}
