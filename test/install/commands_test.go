package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	root = "../.."
	// patience bounds every wait. Only a failing case uses it up.
	patience = 3 * time.Minute
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o644))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%.4000s", phrase, text)
		}
	}
}

// attempt runs a command in a directory, and returns its standard output.
func attempt(t *testing.T, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), err
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	out, err := attempt(t, dir, env, program, args...)
	must(t, err)
	return out
}

// tool runs a line as typed in the repository's root, with a program from
// bin/tools and no way to the user's kubeconfig or Helm directories.
func tool(t *testing.T, home, kubeconfig, line string) (string, error) {
	words := strings.Fields(line)
	bin, err := filepath.Abs(filepath.Join(root, "bin"))
	must(t, err)
	env := []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + bin + ":" + os.Getenv("PATH")}
	return attempt(t, root, env, filepath.Join("bin", "tools", words[0]), words[1:]...)
}
