package main

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func pretended(t *testing.T, list string) release {
	platforms, err := parsePlatforms(list)
	must(t, err)
	return release{version: "v1.2.3", platforms: platforms, compile: func(program string, p platform) ([]byte, error) {
		return []byte(program + " " + p.os + " " + p.arch), nil
	}}
}

func TestAPushGivesAValidImageForEachLinuxPlatform(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, variable := range []string{"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/punctual:v1.2.3")
	must(t, err)
	must(t, pretended(t, "linux/amd64 darwin/arm64 linux/arm64").pushImage(t.Context(), tag.String()))

	index, err := remote.Index(tag)
	must(t, err)
	must(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	must(t, err)
	var got []string
	for _, image := range manifest.Manifests {
		got = append(got, image.Platform.String())
	}
	if strings.Join(got, " ") != "linux/amd64 linux/arm64" {
		t.Errorf("got the platforms %v", got)
	}
}

func TestTheSameProgramsGiveTheSameImage(t *testing.T) {
	save := func() []byte {
		dir := t.TempDir()
		must(t, pretended(t, "linux/amd64 linux/arm64").saveImage("registry.invalid/punctual:1", filepath.Join(dir, "image.tar")))
		return read(t, dir, "image.tar")
	}
	if first, second := save(), save(); !bytes.Equal(first, second) {
		t.Error("the archives differ")
	}
}

func TestAnImageNeedsARegistryATagAndLinux(t *testing.T) {
	for imageName, platforms := range map[string]string{
		"punctual:1":                  "linux/amd64",
		"registry.invalid/punctual":   "linux/amd64",
		"registry.invalid/punctual:1": "darwin/arm64",
	} {
		if _, _, err := pretended(t, platforms).namedIndex(imageName); err == nil {
			t.Errorf("%s for %s is accepted", imageName, platforms)
		}
	}
}

func TestWindowsGetsOnlyThePluginInAZip(t *testing.T) {
	const archiveName = "kubectl-punctual_v1.2.3_windows_amd64.zip"
	dir := t.TempDir()
	must(t, pretended(t, "windows/amd64").writeDist("https://downloads.invalid/", dir))
	if sums := strings.Fields(string(read(t, dir, "SHA256SUMS"))); len(sums) != 2 || sums[1] != archiveName {
		t.Fatalf("got the checksums %v", sums)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, archiveName))
	must(t, err)
	defer archive.Close()
	if content, err := fs.ReadFile(archive, "kubectl-punctual.exe"); string(content) != "kubectl-punctual windows amd64" {
		t.Errorf("got %q, %v", content, err)
	}
	krew := string(read(t, dir, "punctual.yaml"))
	for _, want := range []string{`version: "v1.2.3"`, "https://downloads.invalid/" + archiveName, "bin: kubectl-punctual.exe"} {
		if !strings.Contains(krew, want) {
			t.Errorf("the krew manifest lacks %s:\n%s", want, krew)
		}
	}
}

func read(t *testing.T, dir, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, file))
	must(t, err)
	return content
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
