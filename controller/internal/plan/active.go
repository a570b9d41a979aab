package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// listActive rebuilds status.active from the Jobs, and reports the entries
// whose Job vanished unfinished.
func (p *planner) listActive() {
	active := p.jobsWhere((*Job).active)
	active = active[max(0, len(active)-MaxActive):]

	missing := sets.New(p.status.Active...).Insert(p.CronJob.Stored.Status.Active...)
	for i := range p.Jobs {
		if job := &p.Jobs[i]; !job.Gone || job.Deleted || job.Outcome != Unfinished {
			missing.Delete(job.JobRef)
		}
	}
	for _, ref := range slices.Concat(p.status.Active, p.CronJob.Stored.Status.Active) {
		if missing.Has(ref) && !p.Alongside {
			missing.Delete(ref)
			p.note(EventMissingJob, "Job %s disappeared before it finished", ref.Name)
		}
	}

	p.status.Active = nil
	for _, job := range active {
		p.status.Active = append(p.status.Active, job.JobRef)
	}
}

// OldestActive returns the oldest unfinished Job that exists, or nil.
func OldestActive(jobs []Job) (oldest *Job) {
	for i := range jobs {
		if job := &jobs[i]; job.active() && (oldest == nil || oldestFirst(job, oldest) < 0) {
			oldest = job
		}
	}
	return oldest
}

func oldestFirst(a, b *Job) int {
	return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
}
