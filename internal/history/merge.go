package history

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Merge returns a stored history, which may be nil, with the runs that have
// not reached it: those in the CronJob's ledger, and its finished Jobs. Of a failure
// that only a Job shows, the cause is zero. The runs are in the order of their ends.
func Merge(stored *v1alpha1.CronJobHistory, cronJob *batchv1.CronJob, jobs []batchv1.Job, now time.Time) *v1alpha1.CronJobHistory {
	merged := &v1alpha1.CronJobHistory{}
	if stored != nil {
		merged = stored.DeepCopy()
	}
	ledger := plan.NewCronJob(cronJob).Stored.Ledger
	Add(merged, ledger.Runs, now)

	var others []v1alpha1.Run
	for i := range jobs {
		if job := plan.NewJob(&jobs[i]); job.Outcome != plan.Unfinished && cronJob.UID != "" && plan.Owner(&jobs[i]) == cronJob.UID {
			others = append(others, plan.RunOf(&job))
		}
	}
	for _, miss := range ledger.Misses {
		// The ledger joins misses that the history has one by one.
		overlaps := func(run v1alpha1.Run) bool {
			return run.Outcome == v1alpha1.OutcomeMissed && !run.Slot.After(miss.Last) && !miss.First.After(run.End.Time)
		}
		if !slices.ContainsFunc(merged.Runs, overlaps) {
			others = append(others, plan.RunOfMiss(miss))
		}
	}
	// An older one has been counted and dropped.
	others = slices.DeleteFunc(others, func(run v1alpha1.Run) bool { return !run.End.After(merged.DroppedThrough.Time) })
	Add(merged, others, now)
	slices.SortStableFunc(merged.Runs, func(a, b v1alpha1.Run) int { return a.End.Compare(b.End.Time) })
	return merged
}
