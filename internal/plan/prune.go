package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/runner"
)

// minLockTime is how long a scheduled Job is kept. Its name is the lock on its
// slot, and a second request for that slot may still be on its way: from an
// old leader, or one of ours that timed out.
const minLockTime = 5 * time.Second

// maxExtraJobs is how many stay past the history limits while the CronJobHistory cannot be written.
const maxExtraJobs = 100

// pruneJobs lists the finished Jobs past the history limits, and those that expired while suspended.
func pruneJobs(in *Input, out *Plan, now time.Time) {
	if in.CronJob.Deleting {
		return
	}
	expired := in.JobsWhere(func(job *Job) bool { return job.detail().expired && job.deletable() })
	for _, job := range slices.Concat(expired, overLimit(in, Succeeded, in.CronJob.SuccessfulLimit), overLimit(in, Failed, in.CronJob.FailedLimit)) {
		builtInPrunes := in.Runner == runner.PunctualBesideBuiltIn && !job.Uncontrolled && !job.detail().expired
		if !builtInPrunes && !isLock(job, out, now) {
			out.Prune = append(out.Prune, job.Ref())
		}
	}
}

// keepForHistory takes the Jobs that the CronJobHistory lacks off the lists of those to let go.
func keepForHistory(in *Input, out *Plan) {
	if len(in.History.Lacks) == 0 || len(out.Prune)+len(out.RestoreTTL) == 0 {
		return
	}
	letGo := sets.New(slices.Concat(out.Prune, out.RestoreTTL)...)
	kept := in.JobsWhere(func(job *Job) bool {
		// No start waits for the history, and a Job that expired holds a slot.
		return letGo.Has(job.Ref()) && in.History.Lacks.Has(job.UID) && !job.detail().expired
	})
	switch {
	case !in.History.Fails:
	case out.Record.Ledger.Hold.Reason == v1alpha1.ReasonRefused:
		kept = nil // they may be what fills a quota
	default:
		kept = kept[max(0, len(kept)-maxExtraJobs):]
	}
	for _, job := range kept {
		letGo.Delete(job.Ref())
	}
	stays := func(job JobRef) bool { return !letGo.Has(job) }
	out.Prune, out.RestoreTTL = slices.DeleteFunc(out.Prune, stays), slices.DeleteFunc(out.RestoreTTL, stays)
	out.AwaitsHistory = len(kept) > 0
}

// isLock reports whether a finished Job must stay a moment longer, and has the plan made again then.
func isLock(job *Job, out *Plan, now time.Time) bool {
	// The history of a CronJob that is being refused may be what fills the quota.
	keepLocks := out.Record.Ledger.Hold.Reason != v1alpha1.ReasonRefused
	// A Job from the future is an old one, from before a clock stepped back.
	locks := keepLocks && job.Scheduled() && job.Created.Before(now.Add(MaxServerLead)) && job.Slot.Before(now.Add(minLockTime))
	if unlocked := job.Created.Add(minLockTime + time.Second); locks && now.Before(unlocked) {
		out.wakeBy(unlocked, now)
		return true
	}
	return false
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
