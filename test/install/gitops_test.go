package install

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// TestKubectlTreatsTheLedgerAsTheDocsSay follows docs/gitops.md. The controller is
// stopped for each check, since it would write a lost ledger back.
func TestKubectlTreatsTheLedgerAsTheDocsSay(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Options: harness.Bare}).CaseIn(t, "default")
	kubectl := func(line string) string {
		t.Helper()
		return c.Do("kubectl " + line)
	}
	save := func(name, line string) string {
		path := filepath.Join(c.Plane.Dir, name)
		check.WriteFile(t, path, []byte(kubectl(line)))
		return path
	}
	ledger := func() string {
		return kubectl(`get cronjob report -o jsonpath={.metadata.annotations.punctual\.dev/ledger}`)
	}
	awaitNewLedger := func() string {
		old := ledger()
		punctual := c.StartController()
		check.Eventually(t, "a new ledger", func() bool { return ledger() != old })
		check.NoError(t, punctual.Stop())
		return ledger()
	}

	manifest := save("manifest.yaml", "create cronjob report --image=example --schedule=@yearly --dry-run=client -o yaml")
	kubectl("apply -f " + manifest)
	// One that has never run gets no ledger.
	kubectl(`patch cronjob report --subresource=status --type=merge -p {"status":{"lastScheduleTime":"` + time.Now().UTC().Format(time.RFC3339) + `"}}`)
	first := awaitNewLedger()
	export := save("export.yaml", "get cronjob report -o yaml")
	// Without its resourceVersion, as it would be kept in Git.
	stale := save("stale.yaml", `patch --local --type=merge -p {"metadata":{"resourceVersion":null}} -o yaml -f `+export)
	stripped := save("stripped.yaml", "annotate --local -o yaml -f "+export+" punctual.dev/ledger-")
	if strings.Contains(string(check.ReadFile(t, stripped)), "ledger") {
		t.Errorf("the export still has a ledger:\n%s", check.ReadFile(t, stripped))
	}

	kubectl(`patch cronjob report -p {"spec":{"schedule":"@monthly"}}`)
	second := awaitNewLedger()
	// diff fails if it finds a difference.
	for _, command := range []string{"apply", "diff", "apply --server-side"} {
		if kubectl(command + " -f " + manifest); ledger() != second {
			t.Errorf("kubectl %s changed the ledger to %q", command, ledger())
		}
	}
	if _, err := c.Try("kubectl apply --server-side -f " + stale); err == nil || !strings.Contains(err.Error(), `with "punctual"`) {
		t.Errorf("a server-side apply of an old ledger: got %v, want a conflict", err)
	}
	if kubectl("apply -f " + stale); ledger() != first {
		t.Errorf("an apply of an old ledger left %q", ledger())
	}
	if kubectl("replace -f " + manifest); ledger() != "" {
		t.Errorf("a replace left %q", ledger())
	}
}
