package conformance

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSIGTERMStoresPendingRecordsAndExitsCleanly(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		slot := minutesAgo(10)
		all := map[string]*subject{}
		for i := range 20 {
			c := n.createOwing(slot, cronJob().named(fmt.Sprint("queued", i)))
			all[c.Name] = c
		}
		// Starts go before records, so one slow worker keeps the records waiting for seconds.
		punctual := n.runController(noElection, "--concurrent-cron-job-syncs=1", "--kube-api-qps=5", "--kube-api-burst=1")
		eventually(t, "a Job that is not yet recorded", func() bool {
			return slices.ContainsFunc(n.subjects, func(c *subject) bool {
				return len(c.matching(createdAnyJob())) > 0 && len(c.matching(lastSchedule(slot))) == 0
			})
		})
		must(t, punctual.Stop())

		jobs, err := n.jobs.List(t.Context(), metav1.ListOptions{})
		must(t, err)
		for _, job := range jobs.Items {
			stored := change{cronJob: all[metav1.GetControllerOf(&job).Name].get()}
			if !lastSchedule(slot).matches(stored) || !active(&job).matches(stored) || !hasLedger().matches(stored) {
				t.Errorf("Job %s was left unrecorded: %s", job.Name, stored)
			}
		}
	})
}

func TestSIGTERMReleasesTheLease(t *testing.T) {
	t.Parallel()
	n := alone(t, informers)
	holder := func() string {
		lease, err := n.plane.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), "punctual", metav1.GetOptions{})
		must(t, err)
		if lease.Spec.HolderIdentity == nil {
			return ""
		}
		return *lease.Spec.HolderIdentity
	}
	punctual := n.runController(patientLease...)
	n.create(cronJob()).await(hasLedger())
	if holder() == "" {
		t.Error("the controller works without the Lease")
	}
	must(t, punctual.Stop())
	if got := holder(); got != "" {
		t.Errorf("%s still holds the Lease", got)
	}
}
