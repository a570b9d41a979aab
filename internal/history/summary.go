package history

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// missesSummed is as many as a ledger has.
const missesSummed = 5

// Summary stands in for the ledger of a CronJob that the built-in controller runs.
type Summary struct {
	LastSuccess    time.Time
	FailuresInARow int64
	LastFailure    v1alpha1.Failure
	// Misses are the latest, oldest first.
	Misses []v1alpha1.Miss
}

// Summarize takes runs in any order, and the last success that the CronJob's status shows.
// It leaves out the runs of an earlier CronJob of the same name.
func Summarize(runs []v1alpha1.Run, created, lastSuccess time.Time) Summary {
	s := Summary{LastSuccess: lastSuccess}
	runs = slices.DeleteFunc(slices.Clone(runs), func(run v1alpha1.Run) bool { return !run.End.After(created) })
	slices.SortStableFunc(runs, func(a, b v1alpha1.Run) int { return a.End.Compare(b.End.Time) })
	for _, run := range runs {
		switch run.Outcome {
		case v1alpha1.OutcomeSucceeded:
			s.LastSuccess, s.FailuresInARow = plan.Latest(s.LastSuccess, run.End.UTC()), 0
		case v1alpha1.OutcomeFailed:
			s.LastFailure = v1alpha1.Failure{Job: run.Job, Time: run.End.UTC()}
			if run.End.After(s.LastSuccess) {
				s.FailuresInARow++
			}
		case v1alpha1.OutcomeMissed:
			s.Misses = append(s.Misses, v1alpha1.Miss{Reason: v1alpha1.Reason(run.Cause.Reason), First: run.Slot.UTC(), Last: run.End.UTC(), Count: run.Missed})
		}
	}
	s.Misses = slices.Clone(s.Misses[max(0, len(s.Misses)-missesSummed):])
	return s
}
