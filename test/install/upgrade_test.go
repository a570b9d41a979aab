package install

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// releasedChart is `helm package` of the chart as it was released.
const releasedChart = "test/install/testdata/chart-f66803f.tgz"

const applyCRDs = "kubectl apply --server-side --force-conflicts -f deploy/crds"

func TestAnUpgradeFromTheReleasedChartAndAMoveToANamespaceTakeOver(t *testing.T) {
	t.Parallel()
	const interval = 10 * time.Second
	c := newCase(t)
	c.Do("helm install punctual " + releasedChart + " -n ops")
	replica := startReplica(c)
	installCronJob(c, "tick", "schedule: '@every "+interval.String()+"'")
	c.Do("kubectl punctual take-over -n team tick")
	c.StartBuiltIn()
	awaitStart(c, "tick")

	if _, differ := c.Try("kubectl diff --server-side --force-conflicts -f deploy/crds"); differ != nil {
		if out, err := c.Try("helm upgrade punctual deploy/chart -n ops"); err == nil || !strings.Contains(out+err.Error(), applyCRDs) {
			t.Fatalf("the CRDs have changed, so crds.Revision must go up and Helm must refuse to skip them; got %v:\n%s", err, out)
		}
	}
	c.Do(applyCRDs)
	for _, line := range []string{
		"helm upgrade punctual deploy/chart -n ops --reset-then-reuse-values",
		"helm rollback punctual -n ops",
		// This leaves out the defaults of the values that are new.
		"helm upgrade punctual deploy/chart -n ops --reuse-values",
	} {
		c.Do(line)
		if got := guards(c); len(got) != 2 {
			t.Fatalf("after %s, the guard is %v", line, got)
		}
	}
	old := replica
	replica = startReplica(c)
	check.NoError(t, old.Stop())
	awaitStart(c, "tick")

	c.Do("kubectl punctual take-over namespace/team")
	c.Do("kubectl punctual give-back -n team --all")
	if left := c.Do("kubectl -n team get cronjob tick -o jsonpath={.spec.suspend}{.metadata.labels}"); strings.Contains(left, "true") {
		t.Errorf("tick still has %s", left)
	}
	c.Do("helm upgrade tick " + usersChart + " -n team --reuse-values")
	awaitStart(c, "tick")
	awaitStart(c, "tick")

	if theirs := jobs(c, "tick", byBuiltIn); len(theirs) > 0 {
		t.Errorf("the built-in controller made %s", theirs[0].Name)
	}
	jobs := jobs(c, "tick", byPunctual)
	for i := 1; i < len(jobs); i++ {
		if previous, slot := harness.SlotOf(&jobs[i-1]), harness.SlotOf(&jobs[i]); slot.Sub(previous) != interval {
			t.Errorf("the slot %s follows %s; the log:\n%s", slot, previous, replica.Log())
		}
	}
}
