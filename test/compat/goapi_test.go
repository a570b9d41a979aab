package compat

import (
	"os"
	"os/exec"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// The manual shows no Go names but those of the example that it links.
func TestTheReleasedExampleCompiles(t *testing.T) {
	const example = "controller/example_test.go"
	released := baselinePath("example_test.go")
	// An embedder has the main module's dependencies, which this module may lack.
	out, err := exec.CommandContext(t.Context(), "go", "vet", "-C", root, "test/compat/"+released).CombinedOutput()
	if err != nil && !announces(readChangelog(t), example) {
		t.Fatalf("the released example does not compile (%v):\n%s%s", err, out, howToBreak(example))
	}
	if *update {
		check.NoError(t, os.WriteFile(released, readFile(t, root, example), 0o644))
	}
}
