package plan

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// creationSkew allows for a Job's creation time being by the API server's clock.
// A Job made just as a slot came due could otherwise seem older than that slot.
const creationSkew = 5 * time.Second

// activeLimit is how many unfinished Jobs hold a slot, or 0 if no number does.
func (p *planner) activeLimit() int {
	switch p.CronJob.Concurrency {
	case batchv1.ForbidConcurrent:
		return 1
	case batchv1.ReplaceConcurrent:
		return 0
	default:
		return int(p.policy.MaxActive)
	}
}

func (p *planner) limitsActive() bool {
	return p.activeLimit() > 0 || p.policy.Replace == v1alpha1.ReplaceAfterTermination
}

// blocker returns the oldest of the Jobs that fill the limit, or nil if it is not reached.
func (p *planner) blocker() *Job {
	limit := p.activeLimit()
	if limit == 0 {
		return nil
	}
	holding := p.jobsWhere(func(job *Job) bool {
		return job.active() && (!job.Manual || p.policy.ManualJobs != v1alpha1.ManualJobsIgnore)
	})
	if len(holding) < limit {
		return nil
	}
	return holding[0]
}

// replace lists the Jobs that a start replaces, and returns one that it must wait for, if any.
func (p *planner) replace(start *Start, newestDue time.Time) *Job {
	if p.CronJob.Concurrency != batchv1.ReplaceConcurrent {
		return nil
	}
	running := p.jobsWhere(func(job *Job) bool { return job.scheduled() && job.Outcome == Unfinished && !job.Gone })
	for _, job := range running {
		if !job.deletable() {
			continue
		}
		// A backlog runs one after another: only a slot that came due since a Job began replaces it.
		if p.policy.runsAll() && !newestDue.After(job.Created.Add(creationSkew)) {
			start.Replace = nil
			return job
		}
		start.Replace = append(start.Replace, *job)
	}
	if len(running) > 0 && p.policy.Replace == v1alpha1.ReplaceAfterTermination {
		start.AfterPods = true
		return running[0]
	}
	return nil
}

// jobsWhere returns the Jobs that pass a test, oldest first.
func (p *planner) jobsWhere(test func(*Job) bool) (jobs []*Job) {
	for i := range p.Jobs {
		if job := &p.Jobs[i]; test(job) {
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(jobs, oldestFirst)
	return jobs
}
