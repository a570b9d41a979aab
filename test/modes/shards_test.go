package modes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestACronJobThatMovesBetweenShardsRunsEachSlotOnce(t *testing.T) {
	const cronJobs, interval = 6, 10 * time.Second
	n := newTenant(t, alongsideRules)
	shards := []*replica{n.start(alongside, "--cronjob-selector=shard=0"), n.start(alongside, "--cronjob-selector=shard!=0")}
	for _, r := range shards {
		// A move then often falls between the steps of a start.
		r.Inject(proxy.Delay(proxy.BatchWrites, 300*time.Millisecond))
	}
	for i := range cronJobs {
		n.create(fmt.Sprint("report", i), "@every "+interval.String(), takenOver, func(c *batchv1.CronJob) {
			c.Spec.SuccessfulJobsHistoryLimit = new(int32(1))
		})
	}
	moves := 0
	n.await("six runs of each", func() bool {
		n.patch(fmt.Sprint("report", moves%cronJobs), fmt.Sprintf(`{"metadata":{"labels":{"shard":"%d"}}}`, moves/cronJobs%2))
		moves++
		return len(n.runs()) >= 6*cronJobs
	})

	latest := map[string]time.Time{}
	for _, run := range n.runs() {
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
	leases, err := plane.Client.CoordinationV1().Leases(n.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: v1alpha1.ModeLabel + "=alongside"})
	n.must(err)
	if len(leases.Items) != len(shards) {
		t.Errorf("the shards hold %d Leases", len(leases.Items))
	}
	for _, lease := range leases.Items {
		if a := lease.Annotations; a[v1alpha1.NamespaceAnnotation] != n.namespace || !strings.HasPrefix(a[v1alpha1.SelectorAnnotation], "shard") {
			t.Errorf("the Lease %s describes its shard as %v", lease.Name, a)
		}
	}
}

func TestANamespacesShardAsksForNothingOutsideIt(t *testing.T) {
	n := newTenant(t, alongsideRules)
	r := n.start("--mode=replace")
	_, owe := n.createDaily("report", takenOver)
	owe()
	n.await("the Job to succeed", func() bool { return n.get("report").Status.LastSuccessfulTime != nil })
	for _, request := range r.Requests() {
		if request.Namespace != n.namespace && request.Resource != "" && request.Resource != "selfsubjectaccessreviews" {
			t.Errorf("Punctual sent %s %s", request.Method, request.Path)
		}
	}
}
