package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/internal/runner"
)

// listActive rebuilds status.active from the Jobs, and reports the entries
// whose Job vanished unfinished.
func listActive(in *Input, out *Plan) {
	status := &out.Record.Status
	if in.Runner == runner.PunctualAlone {
		for _, ref := range missingJobs(in, slices.Concat(status.Active, in.CronJob.Stored.Status.Active)) {
			out.report(Normal(EventMissingJob, "Job "+ref.Name+" disappeared before it finished"))
		}
	}
	active := in.JobsWhere((*Job).Active)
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
