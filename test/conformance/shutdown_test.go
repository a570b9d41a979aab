package conformance

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestSIGTERMStoresPendingRecordsAndExitsCleanly(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		slot := harness.MinutesAgo(10)
		all := map[string]*subject{}
		for i := range 20 {
			c := n.createOwing(slot, cronJob().named(fmt.Sprint("queued", i)))
			all[c.Name] = c
		}
		// Starts go before records, so one slow worker keeps the records waiting for seconds.
		punctual := n.runController(harness.NoElection, "--concurrent-cron-job-syncs=1", "--kube-api-qps=5", "--kube-api-burst=1")
		check.Eventually(t, "a Job that is not yet recorded", func() bool {
			return slices.ContainsFunc(n.subjects, func(c *subject) bool {
				return len(c.matching(createdAnyJob())) > 0 && len(c.matching(lastSchedule(slot))) == 0
			})
		})
		check.NoError(t, punctual.Stop())

		jobs, err := n.Jobs().List(t.Context(), metav1.ListOptions{})
		check.NoError(t, err)
		for _, job := range jobs.Items {
			stored := change{cronJob: all[metav1.GetControllerOf(&job).Name].get()}
			if !lastSchedule(slot).matches(stored) || !active(&job).matches(stored) || !hasLedger().matches(stored) {
				t.Errorf("Job %s was left unrecorded: %s", job.Name, stored)
			}
		}
	})
}

func TestSIGTERMReleasesTheLease(t *testing.T) {
	harness.Quick(t)
	n := alone(t, informers)
	holder := func() string {
		lease, err := n.Plane.Client.CoordinationV1().Leases(n.Namespace).Get(t.Context(), "punctual", metav1.GetOptions{})
		check.NoError(t, err)
		if lease.Spec.HolderIdentity == nil {
			return ""
		}
		return *lease.Spec.HolderIdentity
	}
	punctual := n.runController()
	n.create(cronJob()).await(hasLedger())
	if holder() == "" {
		t.Error("the controller works without the Lease")
	}
	check.NoError(t, punctual.Stop())
	if got := holder(); got != "" {
		t.Errorf("%s still holds the Lease", got)
	}
}
