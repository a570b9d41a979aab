package modes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestACronJobThatMovesBetweenShardsRunsEachSlotOnce(t *testing.T) {
	const cronJobs, interval = 6, 10 * time.Second
	harness.Quick(t)
	c := caseWithRole(t, alongsideRules)
	shards := []*harness.Controller{start(c, harness.Alongside, "--cronjob-selector=shard=0"), start(c, harness.Alongside, "--cronjob-selector=shard!=0")}
	for _, r := range shards {
		// A move then often falls between the steps of a start.
		r.Inject(proxy.Delay(proxy.BatchWrites, 300*time.Millisecond))
	}
	for i := range cronJobs {
		create(c, fmt.Sprint("report", i), "@every "+interval.String(), harness.TakenOver, harness.Keeps(1))
	}
	moves := 0
	check.Eventually(c, "six runs of each", func() bool {
		c.Patch(fmt.Sprint("report", moves%cronJobs), fmt.Sprintf(`{"metadata":{"labels":{"shard":"%d"}}}`, moves/cronJobs%2))
		moves++
		return len(c.Runs()) >= 6*cronJobs
	})

	latest := map[string]time.Time{}
	for _, run := range c.Runs() {
		if before, ok := latest[run.CronJob]; ok && run.Slot.Sub(before) != interval {
			t.Errorf("%s ran for %s and then for %s", run.CronJob, before, run.Slot)
		}
		latest[run.CronJob] = run.Slot
	}
	for i, r := range shards {
		if len(r.Requests(proxy.JobCreates, proxy.Succeeded)) == 0 {
			t.Errorf("shard %d started nothing", i)
		}
	}
	leases, err := c.Plane.Client.CoordinationV1().Leases(c.Namespace).List(t.Context(), metav1.ListOptions{LabelSelector: v1alpha1.ModeLabel + "=alongside"})
	check.NoError(c, err)
	if len(leases.Items) != len(shards) {
		t.Errorf("the shards hold %d Leases", len(leases.Items))
	}
	for _, lease := range leases.Items {
		if a := lease.Annotations; a[v1alpha1.NamespaceAnnotation] != c.Namespace || !strings.HasPrefix(a[v1alpha1.SelectorAnnotation], "shard") {
			t.Errorf("the Lease %s describes its shard as %v", lease.Name, a)
		}
	}
}

func TestANamespacesShardAsksForNothingOutsideIt(t *testing.T) {
	harness.Quick(t)
	c := caseWithRole(t, alongsideRules)
	r := start(c, "--mode=replace")
	_, owe := createDaily(c, "report", harness.TakenOver)
	owe()
	check.Eventually(c, "the Job to succeed", func() bool { return c.Get("report").Status.LastSuccessfulTime != nil })
	for _, request := range r.Requests() {
		if request.Namespace != c.Namespace && request.Resource != "" && request.Resource != "selfsubjectaccessreviews" {
			t.Errorf("Punctual sent %s %s", request.Method, request.Path)
		}
	}
}
