package conformance

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/harness"
)

// govern returns once a running controller has the CronJob "report" under these settings.
func (n *namespace) govern(settings string) {
	n.Helper()
	n.ApplyPolicy("report", "cronJobNames: [report], "+settings)
	n.AwaitPolicyReady("report")
}

// createOwingDays creates a daily CronJob that owes that many slots, up to the given one.
func (n *namespace) createOwingDays(days time.Duration, last time.Time, b cronJobBuilder) *subject {
	n.Helper()
	c := n.create(b.dailyAt(last))
	c.setLastSchedule(last.Add(-days * day))
	return c
}

// checkJobsAreFor checks that these slots start, in this order, and no others.
func (c *subject) checkJobsAreFor(slots ...time.Time) {
	c.t.Helper()
	c.awaitJob(len(slots))
	c.in.letControllerAct()
	var got []time.Time
	for _, seen := range c.matching(createdAnyJob()) {
		got = append(got, harness.SlotOf(seen.job))
	}
	if !slices.EqualFunc(got, slots, time.Time.Equal) {
		c.t.Errorf("%s started %v, want %v", c.Name, got, slots)
	}
}

func (b cronJobBuilder) withLabel(key, value string) cronJobBuilder {
	metav1.SetMetaDataLabel(&b.ObjectMeta, key, value)
	return b
}

// checkGovernor tells policies apart by the scheduledTimeEnv that each sets.
func checkGovernor(t *testing.T, job *batchv1.Job, want ...string) {
	t.Helper()
	var got []string
	for _, variable := range job.Spec.Template.Spec.Containers[0].Env {
		got = append(got, variable.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("Job %s has the variables %v, want %v", job.Name, got, want)
	}
}
