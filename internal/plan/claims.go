package plan

import (
	"slices"

	"github.com/punctual-cron/punctual/internal/runner"
)

// unclaimedJobs lists the Jobs that the built-in controller cannot see yet.
//
// That controller warns of each unfinished Job that a CronJob controls and
// status.active lacks. So beside it, a Job is created with no controller, then
// listed in status.active, and only then claimed: made the CronJob's to control.
func unclaimedJobs(in *Input) (refs []JobRef) {
	for _, job := range in.JobsWhere(func(job *Job) bool { return job.Unclaimed && job.deletable() }) {
		refs = append(refs, job.Ref())
	}
	return refs
}

// startsUnclaimed is also true under a guard if a history limit is 0. Should the guard
// go before the slot is stored, the built-in controller would prune the Job and run the slot again.
func startsUnclaimed(in *Input) bool {
	keepsNone := func(limit *int32) bool { return limit != nil && *limit == 0 }
	return in.Runner == runner.PunctualBesideBuiltIn ||
		in.Guarded && (keepsNone(in.CronJob.SuccessfulLimit) || keepsNone(in.CronJob.FailedLimit))
}

// leaveToOthers is the plan for a CronJob that someone else runs. It is empty
// unless the CronJob went back to the built-in controller in the middle of a start.
// That Job is then stored and claimed, or the built-in controller would never see
// it, or would prune it and run its slot again. Jobs also get their own TTL back.
func leaveToOthers(in *Input) Plan {
	out := Plan{Record: in.CronJob.Stored}
	if in.Runner != runner.BuiltIn {
		return out
	}
	status := &out.Record.Status
	halfStarted := func(job *Job) bool {
		return job.Unclaimed || job.Ours && job.Slot.After(in.CronJob.Stored.Status.LastSchedule)
	}
	for _, job := range in.JobsWhere(halfStarted) {
		status.LastSchedule = Latest(status.LastSchedule, job.Slot)
		if job.Active() && !slices.Contains(status.Active, job.Ref()) && len(status.Active) < MaxActive {
			status.Active = append(slices.Clip(status.Active), job.Ref())
		}
	}
	out.Claim = unclaimedJobs(in)
	for _, job := range in.JobsWhere((*Job).HasRaisedTTL) {
		out.RestoreTTL = append(out.RestoreTTL, job.Ref())
	}
	return out
}
