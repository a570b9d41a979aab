package plan

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// clockOffset allows for a Job's creation time being by the API server's clock.
// A Job made just as a slot came due could otherwise seem older than that slot.
const clockOffset = 5 * time.Second

// ActiveLimit is how many unfinished Jobs hold a slot, or 0 if no number does.
func (in *Input) ActiveLimit() int {
	switch in.CronJob.Concurrency {
	case batchv1.ForbidConcurrent:
		return 1
	case batchv1.ReplaceConcurrent:
		return 0
	default:
		return int(in.Settings().MaxActive)
	}
}

// IgnoresManualJobs reports whether a slot starts beside an unfinished manual Job.
func (in *Input) IgnoresManualJobs() bool {
	return in.AsBuiltIn || in.Settings().ManualJobs == v1alpha1.ManualJobsIgnore
}

// Blocker returns the oldest of the Jobs that fill the limit, or nil if it is not reached.
func (in *Input) Blocker() *Job {
	limit := in.ActiveLimit()
	if limit == 0 {
		return nil
	}
	holding := in.JobsWhere(func(job *Job) bool {
		// An expired Job could still be resumed, until it is deleted.
		mayRun := job.Active() || job.detail().expired && job.deletable()
		return mayRun && (!job.Manual || !in.IgnoresManualJobs())
	})
	if len(holding) < limit {
		return nil
	}
	return holding[0]
}

func waitsForJobs(in *Input) bool {
	return in.ActiveLimit() > 0 || in.Settings().Replace == v1alpha1.ReplaceAfterTermination
}

func limitsOverlap(in *Input) bool {
	return in.ActiveLimit() > 0 || in.CronJob.Concurrency == batchv1.ReplaceConcurrent
}

// addReplacements lists the Jobs that a start replaces, and returns one that it must wait for, if any.
func addReplacements(in *Input, start *Start, newestDue time.Time) *Job {
	running := replaceable(in)
	for _, job := range running {
		if !job.deletable() {
			continue
		}
		// A backlog runs one after another: only a slot that came due since a Job began replaces it.
		if in.Settings().MissedRuns == v1alpha1.MissedRunsRunAll && !newestDue.After(job.Created.Add(clockOffset)) {
			start.Replace = nil
			return job
		}
		start.Replace = append(start.Replace, *job)
	}
	if len(running) > 0 && in.Settings().Replace == v1alpha1.ReplaceAfterTermination {
		start.AfterPods = true
		return running[0]
	}
	return nil
}

// replaceable returns the Jobs that a new slot takes the place of, oldest first.
func replaceable(in *Input) []*Job {
	if in.CronJob.Concurrency != batchv1.ReplaceConcurrent {
		return nil
	}
	return in.JobsWhere(func(job *Job) bool { return job.Scheduled() && job.Outcome == Unfinished && !job.Gone })
}
