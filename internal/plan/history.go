package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/runner"
)

// minLockTime is how long a scheduled Job is kept. Its name is the lock on its
// slot, and a second request for that slot may still be on its way: from an
// old leader, or one of ours that timed out.
const minLockTime = 5 * time.Second

// pruneHistory lists the finished Jobs past the history limits, and those that expired while suspended.
func pruneHistory(in *Input, out *Plan, now time.Time) {
	if in.CronJob.Deleting {
		return
	}
	expired := in.JobsWhere(func(job *Job) bool { return job.detail().expired && job.deletable() })
	for _, job := range slices.Concat(expired, overLimit(in, Succeeded, in.CronJob.SuccessfulLimit), overLimit(in, Failed, in.CronJob.FailedLimit)) {
		builtInPrunes := in.Runner == runner.PunctualBesideBuiltIn && !job.Uncontrolled && !job.detail().expired
		if !builtInPrunes && canLetGo(in, job, out, now) {
			out.Prune = append(out.Prune, job.Ref())
		}
	}
}

// canLetGo reports whether a finished Job may be deleted once the record is stored.
func canLetGo(in *Input, job *Job, out *Plan, now time.Time) bool {
	if job.Outcome == Failed && awaitsCause(&out.Record.Ledger, job) && in.Inspections[job.UID].Cause.Reason == "" {
		return false // its Pods would go with it
	}
	// The history of a CronJob that is being refused may be what fills the quota.
	keepLocks := out.Record.Ledger.Hold.Reason != v1alpha1.ReasonRefused
	// A Job from the future is an old one, from before a clock stepped back.
	isLock := keepLocks && job.Scheduled() && job.Created.Before(now.Add(MaxServerLead)) && job.Slot.Before(now.Add(minLockTime))
	if unlocked := job.Created.Add(minLockTime + time.Second); isLock && now.Before(unlocked) {
		out.wakeBy(unlocked, now)
		return false
	}
	return true
}

func overLimit(in *Input, outcome Outcome, limit *int32) []*Job {
	if limit == nil {
		return nil
	}
	var history []*Job
	for i := range in.Jobs {
		if job := &in.Jobs[i]; job.Outcome == outcome && job.deletable() && !job.detail().expired {
			history = append(history, job)
		}
	}
	excess := len(history) - max(0, int(*limit))
	if excess <= 0 {
		return nil
	}
	slices.SortFunc(history, func(a, b *Job) int { return cmp.Or(a.Started.Compare(b.Started), oldestFirst(a, b)) })
	return history[:excess]
}
