package plan

import (
	"fmt"
	"slices"
	"time"
	"unique"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// expireSuspendedJobs applies limits.timeout to suspended Jobs, by their age. Kubernetes stops their
// deadline, so they would keep their place in a shared limit for ever. It also cannot fail one
// without resuming it. So every later rule takes such a Job for failed, and it is then deleted.
func expireSuspendedJobs(in *Input, out *Plan, now time.Time) {
	limit := in.Choice.MaxTimeout()
	if limit == 0 {
		return
	}
	in.Jobs = slices.Clone(in.Jobs)
	for _, job := range in.JobsWhere(func(job *Job) bool { return job.Suspended && job.Outcome == Unfinished && !job.Gone }) {
		expiry := job.Created.Add(limit)
		out.wakeBy(expiry, now)
		if expiry.After(now) {
			continue
		}
		details := job.detail()
		details.failure, details.expired = batchv1.JobReasonDeadlineExceeded, true
		details.endedFor = v1alpha1.Cause{Reason: v1alpha1.CauseTimeout, Message: fmt.Sprintf("It was suspended, and older than the limits.timeout of %s", limit)}
		job.Outcome, job.Started, job.Finished, job.details = Failed, job.Created, expiry, unique.Make(details)
	}
}
