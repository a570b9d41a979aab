package install

import (
	"strings"
	"testing"
	"time"
)

// releasedChart is `helm package` of the chart as it was released.
const releasedChart = "test/install/testdata/chart-f66803f.tgz"

const applyCRDs = "kubectl apply --server-side --force-conflicts -f deploy/crds"

func TestAnUpgradeFromTheReleasedChartAndAMoveToANamespaceTakeOver(t *testing.T) {
	t.Parallel()
	const interval = 10 * time.Second
	s := newSite(t)
	s.do("helm install punctual " + releasedChart + " -n ops")
	replica := s.startReplica()
	s.installCronJob("tick", "schedule: '@every "+interval.String()+"'")
	s.do("kubectl punctual take-over -n team tick")
	s.startBuiltInController()
	s.awaitStart("tick")

	if _, differ := s.try("kubectl diff --server-side --force-conflicts -f deploy/crds"); differ != nil {
		if out, err := s.try("helm upgrade punctual deploy/chart -n ops"); err == nil || !strings.Contains(out+err.Error(), applyCRDs) {
			t.Fatalf("the CRDs have changed, so crds.Revision must go up and Helm must refuse to skip them; got %v:\n%s", err, out)
		}
	}
	s.do(applyCRDs)
	for _, line := range []string{
		"helm upgrade punctual deploy/chart -n ops --reset-then-reuse-values",
		"helm rollback punctual -n ops",
		// This leaves out the defaults of the values that are new.
		"helm upgrade punctual deploy/chart -n ops --reuse-values",
	} {
		s.do(line)
		if got := s.guards(); len(got) != 2 {
			t.Fatalf("after %s, the guard is %v", line, got)
		}
	}
	old := replica
	replica = s.startReplica()
	must(t, old.Stop())
	s.awaitStart("tick")

	s.do("kubectl punctual take-over namespace/team")
	s.do("kubectl punctual give-back -n team --all")
	if left := s.do("kubectl -n team get cronjob tick -o jsonpath={.spec.suspend}{.metadata.labels}"); strings.Contains(left, "true") {
		t.Errorf("tick still has %s", left)
	}
	s.do("helm upgrade tick " + usersChart + " -n team --reuse-values")
	s.awaitStart("tick")
	s.awaitStart("tick")

	if theirs := s.jobs("tick", byBuiltIn); len(theirs) > 0 {
		t.Errorf("the built-in controller made %s", theirs[0].Name)
	}
	jobs := s.jobs("tick", byPunctual)
	for i := 1; i < len(jobs); i++ {
		if previous, slot := s.slotOf(&jobs[i-1]), s.slotOf(&jobs[i]); slot.Sub(previous) != interval {
			t.Errorf("the slot %s follows %s; the log:\n%s", slot, previous, replica.Log())
		}
	}
}
