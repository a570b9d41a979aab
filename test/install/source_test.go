package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const module = "github.com/punctual-cron/punctual"

// clone has what is committed, so it also shows up a file that was never added.
func clone(t *testing.T) string {
	origin, err := filepath.Abs(root)
	check.NoError(t, err)
	dir := t.TempDir()
	run(t, dir, nil, "git", "clone", "--quiet", "--depth=1", "file://"+origin, ".")
	return dir
}

func TestMakeInstallWorksInAClone(t *testing.T) {
	dir, bin := clone(t), t.TempDir()
	// MAKEFLAGS would bring the variables of the make that runs this test.
	env := append(os.Environ(), "GOBIN="+bin, "MAKEFLAGS=")
	// With the image's flags, Go uses the packages that it compiled for the image, though the directory is new.
	env = append(env, "CGO_ENABLED=0", "GOFLAGS=-trimpath "+strings.TrimSpace(run(t, dir, nil, "go", "env", "GOFLAGS")))
	run(t, dir, env, "make", "install")
	version := strings.TrimSpace(run(t, dir, nil, "git", "describe", "--always"))
	for _, program := range []string{"punctual", "kubectl-punctual"} {
		check.Contains(t, run(t, bin, nil, "./"+program, "--version"), version)
	}
}

func TestAnotherModuleImportsControllerAndSchedule(t *testing.T) {
	// A clone would have to be compiled again.
	source, err := filepath.Abs(root)
	check.NoError(t, err)
	dir := t.TempDir()
	run(t, dir, nil, "go", "mod", "init", "example.invalid/embedder")
	run(t, dir, nil, "go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+source)
	check.WriteFile(t, filepath.Join(dir, "go.sum"), check.ReadFile(t, source, "go.sum"))
	check.WriteFile(t, filepath.Join(dir, "main.go"), fmt.Appendf(nil, `package main

import (
	"fmt"

	"%[1]s/controller"
	"%[1]s/schedule"
)

var newController = controller.New

func main() {
	zone, err := schedule.LoadZone("Asia/Tokyo")
	fmt.Println(zone, err, newController != nil)
}
`, module))
	check.Contains(t, run(t, dir, nil, "go", "run", "-mod=mod", "."), "Asia/Tokyo <nil> true")
}

func TestTheArchivesMatchTheirChecksumsAndTheKrewManifest(t *testing.T) {
	dir := t.TempDir()
	run(t, root, nil, "bin/tools/release", "-version=abc123", "-platforms="+runtime.GOOS+"/"+runtime.GOARCH, "-url=https://downloads.invalid", "-out="+dir, "dist")
	sums := map[string]string{}
	for line := range strings.Lines(string(check.ReadFile(t, dir, "SHA256SUMS"))) {
		sum, archive, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if sums[archive] = fmt.Sprintf("%x", sha256.Sum256(check.ReadFile(t, dir, archive))); sums[archive] != sum {
			t.Errorf("%s does not match its checksum", archive)
		}
		run(t, dir, nil, "tar", "-xzf", archive)
		program, _, _ := strings.Cut(archive, "_")
		check.Contains(t, run(t, dir, nil, "./"+program, "--version"), "abc123")
	}

	var krew struct {
		Spec struct {
			Version   string
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	check.NoError(t, yaml.Unmarshal(check.ReadFile(t, dir, "punctual.yaml"), &krew))
	if krew.Spec.Version != "v0.0.0-gabc123" || len(krew.Spec.Platforms) != 1 {
		t.Fatalf("got %+v", krew)
	}
	if p := krew.Spec.Platforms[0]; p.SHA256 == "" || p.SHA256 != sums[filepath.Base(p.URI)] || p.Bin != "kubectl-punctual" {
		t.Errorf("got %+v, with the checksums %v", p, sums)
	}
}
