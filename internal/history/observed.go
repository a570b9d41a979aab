package history

import (
	"cmp"
	"slices"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// These are the limits of the schema.
const (
	runningKept = 100
	endedKept   = 200
)

// SetJobs notes the Jobs that exist, so that the next leader records none twice, and notices
// one that has gone unseen. Those that have ended must be recorded already. Call it after Trim.
func SetJobs(h *v1alpha1.CronJobHistory, jobs []v1alpha1.Run) {
	observed := &h.Observed
	observed.Running, observed.Ended = nil, nil
	newestFirst := func(a, b v1alpha1.Run) int {
		return cmp.Or(b.End.Compare(a.End.Time), b.Start.Compare(a.Start.Time), cmp.Compare(a.ID, b.ID))
	}
	for _, job := range slices.SortedFunc(slices.Values(jobs), newestFirst) {
		switch {
		case job.End.IsZero():
			if len(observed.Running) < runningKept {
				observed.Running = append(observed.Running, v1alpha1.RunningJob{ID: job.ID, Start: job.Start})
			}
		case indexOf(h.Runs, job.ID) >= 0:
		case len(observed.Ended) < endedKept:
			observed.Ended = append(observed.Ended, job.ID)
		default:
			observed.EndedThrough.Time = plan.Latest(observed.EndedThrough.Time, job.End.Time)
		}
	}
}
