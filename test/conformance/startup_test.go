package conformance

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestABadCommandLineGivesOneLineThatNamesTheCause(t *testing.T) {
	harness.Quick(t)
	for _, test := range []struct{ name, arg, cause string }{
		{"unknown flag", "--no-such-flag", "--no-such-flag"},
		{"unreadable value", "--kube-api-qps=fast", "--kube-api-qps"},
		{"value out of range", "--concurrent-cron-job-syncs=0", "--concurrent-cron-job-syncs"},
		{"unknown gate", "--feature-gates=NoSuchGate=true", "NoSuchGate"},
		{"unknown zone", "--default-time-zone=Mars/Olympus", "Mars/Olympus"},
		{"unknown log format", "--logging-format=morse", "morse"},
		{"missing kubeconfig", "--kubeconfig=no-such-file", "no-such-file"},
		{"no cluster", harness.NoElection, "--kubeconfig"},
	} {
		t.Run(test.name, func(t *testing.T) { runToExit(t, nil, test.arg).checkFailedWith(test.cause) })
	}
}

func TestAnUnreachableServerGivesOneLineThatNamesIt(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		kubeconfig, address := unreachableKubeconfig(t)
		runToExit(t, nil, d.flag, "--kubeconfig="+kubeconfig).checkFailedWith("cannot reach", address)
	})
}

func TestAMissingPermissionGivesOneLineThatNamesIt(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		runToExit(t, nil, d.flag, "--kubeconfig="+powerlessKubeconfig(t)).checkFailedWith("missing permission", "create jobs")

		// The role covers only the Lease of the default name.
		own, err := sparePlane.Case(t).Plane.ServiceAccountKubeconfig(t.Context(), cluster.PunctualNamespace, cluster.PunctualServiceAccount, "")
		check.NoError(t, err)
		runToExit(t, nil, d.flag, "--kubeconfig="+own, "--leader-elect-resource-name=other").checkFailedWith("missing permission to get leases/other")
	})
}

func TestTheKubeconfigFlagBeatsTheVariable(t *testing.T) {
	harness.Quick(t)
	// Each fails in its own way, which tells which one was used.
	unreachable, address := unreachableKubeconfig(t)
	env := []string{"KUBECONFIG=" + unreachable}
	runToExit(t, env).checkFailedWith(address)
	runToExit(t, env, "--kubeconfig="+powerlessKubeconfig(t)).checkFailedWith("missing permission")
}

func TestVersionNeedsNoCluster(t *testing.T) {
	harness.Quick(t)
	got := runToExit(t, nil, "--version")
	if got.code != 0 || got.stderr != "" || !regexp.MustCompile(`^punctual \S+\n$`).MatchString(got.stdout) {
		t.Errorf("exit code %d, stdout %q, stderr %q", got.code, got.stdout, got.stderr)
	}
}

func unreachableKubeconfig(t *testing.T) (path, address string) {
	t.Helper()
	address, err := cluster.FreeAddress()
	check.NoError(t, err)
	path, err = sparePlane.Case(t).Plane.ServiceAccountKubeconfig(t.Context(), metav1.NamespaceDefault, "powerless", "https://"+address)
	check.NoError(t, err)
	return path, address
}

func powerlessKubeconfig(t *testing.T) string {
	t.Helper()
	path, err := sparePlane.Case(t).Plane.ServiceAccountKubeconfig(t.Context(), metav1.NamespaceDefault, "powerless", "")
	check.NoError(t, err)
	return path
}

type exit struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// runToExit gives the program no environment but env, so that it cannot find the user's cluster.
func runToExit(t *testing.T, env []string, args ...string) exit {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), check.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, harness.Program(t, "punctual"), append(args, "--metrics-bind-address=0", "--health-probe-bind-address=0")...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{}, env...), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check.NoError(t, err)
	}
	check.NoError(t, ctx.Err())
	return exit{t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (e exit) checkFailedWith(causes ...string) {
	e.t.Helper()
	if e.code == 0 || e.stdout != "" || strings.Count(e.stderr, "\n") != 1 || !strings.HasPrefix(e.stderr, "punctual: ") {
		e.t.Errorf("want a failure and one line on stderr; got exit code %d, stdout %q, stderr %q", e.code, e.stdout, e.stderr)
	}
	for _, cause := range causes {
		if !strings.Contains(e.stderr, cause) {
			e.t.Errorf("%q does not name %q", e.stderr, cause)
		}
	}
}
