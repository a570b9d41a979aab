package chaos

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestALaterLabelDoesNotHideASlotOfAnEditedSchedule(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	r := s.start(harness.NoElection)
	f := s.create(fleet{namespace: "edited", count: 1, every: time.Hour})
	f.awaitRuns(f.first)
	s.awaitSettled()
	s.mark(invariant.Interrupted)
	check.NoError(s, r.Stop())

	// Both writes have one field manager, as two upgrades of a chart do.
	check.NoError(s, s.patch(f.namespace, cronJobName(0), `{"spec":{"schedule":"@every 10s"}}`))
	edited := scheduleWritten(s.read(f.namespace, cronJobName(0)))
	slot := edited.Add(schedule.MinInterval)
	time.Sleep(time.Until(slot.Add(2 * time.Second)))
	check.NoError(s, s.patch(f.namespace, cronJobName(0), `{"metadata":{"labels":{"revision":"2"}}}`))
	s.injected(int(scheduleWritten(s.read(f.namespace, cronJobName(0))).Sub(edited).Seconds()), "seconds added to the edit's date")

	s.start(harness.NoElection)
	f.awaitRuns(time.Now())
	s.mark(invariant.Resumed)
	ledger, err := v1alpha1.ParseLedger(s.read(f.namespace, cronJobName(0)).Annotations[v1alpha1.LedgerAnnotation])
	check.NoError(s, err)
	if !slices.ContainsFunc(ledger.Misses, func(miss v1alpha1.Miss) bool {
		return miss.Reason == v1alpha1.ReasonScheduleUncertain && !slot.Before(miss.First) && !slot.After(miss.Last)
	}) {
		t.Errorf("the slot %s is not among the misses %v", slot, ledger.Misses)
	}
	s.finish()
}

// scheduleWritten is the time of the one manager that writes the spec.
func scheduleWritten(cronJob *batchv1.CronJob) (written time.Time) {
	for _, entry := range cronJob.ManagedFields {
		if entry.Subresource == "" {
			written = entry.Time.Time
		}
	}
	return written
}
