package install

import (
	"os/exec"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const root = "../.."

// run runs a command in a directory, and returns its standard output.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := harness.Output(cmd)
	check.NoError(t, err)
	return out
}
