package plan

import "slices"

// claimJobs lists the Jobs that the built-in controller cannot see yet.
func (p *planner) claimJobs() {
	for _, job := range p.jobsWhere(func(job *Job) bool { return job.Unclaimed && job.deletable() }) {
		p.Claim = append(p.Claim, job.JobRef)
	}
}

// GiveBack is the plan for a CronJob that the built-in controller runs. It is
// empty unless the CronJob changed hands in the middle of a start: that Job is
// then stored and claimed, or it would be invisible to the built-in controller.
func GiveBack(cronJob *CronJob, jobs []Job) Plan {
	p := &planner{Input: Input{CronJob: cronJob, Jobs: jobs}, Plan: Plan{Record: cronJob.Stored}}
	status := &p.Record.Status
	for _, job := range p.jobsWhere(func(job *Job) bool { return job.Unclaimed }) {
		status.LastSchedule = later(status.LastSchedule, job.Slot)
		if job.active() && !slices.Contains(status.Active, job.JobRef) && len(status.Active) < MaxActive {
			status.Active = append(slices.Clip(status.Active), job.JobRef)
		}
	}
	p.claimJobs()
	return p.Plan
}
