package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/runner"
)

// listActive rebuilds status.active from the Jobs, and reports the entries
// whose Job vanished unfinished.
func listActive(in *Input, out *Plan, now time.Time) {
	status := &out.Record.Status
	if in.Runner == runner.PunctualAlone {
		for _, ref := range missingJobs(in, slices.Concat(status.Active, in.CronJob.Stored.Status.Active)) {
			out.report(Normal(EventMissingJob, "Job "+ref.Name+" disappeared before it finished"))
		}
	}
	active := in.JobsWhere((*Job).Active)
	for _, ref := range noLongerActive(in, status, active, now) {
		enterDeleted(in, out, ref, now)
	}
	status.Active = nil
	for _, job := range active[max(0, len(active)-MaxActive):] {
		status.Active = append(status.Active, job.Ref())
	}
}

func missingJobs(in *Input, listed []JobRef) (missing []JobRef) {
	unexplained := sets.New(listed...)
	for i := range in.Jobs {
		if job := &in.Jobs[i]; !job.Gone || job.Deleted || job.Outcome != Unfinished {
			unexplained.Delete(job.Ref())
		}
	}
	for _, ref := range listed {
		if unexplained.Has(ref) {
			unexplained.Delete(ref)
			missing = append(missing, ref)
		}
	}
	return missing
}

// noLongerActive returns the Jobs that were unfinished before this plan and now are not.
// That includes a slot's Job which came and went between two plans.
func noLongerActive(in *Input, status *Status, active []*Job, now time.Time) (refs []JobRef) {
	unlisted := in.JobsWhere(func(job *Job) bool {
		return job.Gone && status.lacksSlotOf(job, now) && !slices.Contains(status.Active, job.Ref())
	})
	for _, job := range unlisted {
		refs = append(refs, job.Ref())
	}
	if len(status.Active) == 0 {
		return refs
	}
	still := sets.New[JobRef]()
	for _, job := range active {
		still.Insert(job.Ref())
	}
	for _, ref := range status.Active {
		if !still.Has(ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// noticeStarts tells of the Jobs that the record has not seen before, even those that have ended since.
func noticeStarts(in *Input, out *Plan, now time.Time) {
	status := &out.Record.Status
	if len(in.Settings().Notify) == 0 || len(status.Active) >= MaxActive {
		return
	}
	isNew := func(job *Job) bool {
		if job.Scheduled() {
			return status.lacksSlotOf(job, now)
		}
		return job.Active() && !slices.Contains(status.Active, job.Ref())
	}
	for _, job := range in.JobsWhere(isNew) {
		run := RunOf(job)
		run.End, run.Outcome = metav1.Time{}, ""
		notify(in, out, v1alpha1.WhenStarted, run)
	}
}

// lacksSlotOf reports whether this plan is the one that enters a Job's slot.
func (s *Status) lacksSlotOf(job *Job, now time.Time) bool {
	return job.Slot.After(s.LastSchedule) && !job.Slot.After(now.Add(maxStepBack))
}
