package plan

import (
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// StuckAfter is how long a Job may fail to start, or to end, before it is stuck.
const StuckAfter = 5 * time.Minute

// Stuck is an unfinished Job that has not started for StuckAfter, or has failed and cannot end.
type Stuck struct {
	Job Job
	// Since is when it should have started, or ended.
	Since time.Time
	// Cause has the reason PodNotStopping if the Job cannot end.
	Cause v1alpha1.Cause
}

// listStuck sets out.Stuck, and the wake-up for it. It reads only the input, so it serves any CronJob, whoever runs it.
func listStuck(in *Input, out *Plan, now time.Time) {
	for _, job := range in.JobsWhere(func(job *Job) bool { return job.Active() && job.Failing() }) {
		since := job.detail().failingSince
		if due := since.Add(StuckAfter); due.After(now) {
			out.wakeBy(due, now)
		} else {
			out.Stuck = append(out.Stuck, Stuck{Job: *job, Since: since, Cause: v1alpha1.Cause{Reason: v1alpha1.CausePodNotStopping}})
		}
	}
}
