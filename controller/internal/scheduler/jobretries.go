package scheduler

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
)

// jobsPerSync keeps a long history from delaying its own CronJob's next start.
const jobsPerSync = 20

// jobRetries keeps the Jobs whose delete or claim fails from holding up the others.
// Each Job gets its first attempt at once. Those that failed share one back-off.
type jobRetries struct {
	failures map[types.UID]int
	backoff  queue.Backoff
}

// notBefore is zero if one of the Jobs may be tried now.
func (r *jobRetries) notBefore(jobs []plan.JobRef, now time.Time) time.Time {
	if slices.ContainsFunc(jobs, func(job plan.JobRef) bool { return r.failures[job.UID] == 0 }) {
		return time.Time{}
	}
	return r.backoff.NotBefore(now)
}

// batch returns the Jobs to try next: those that have not failed or, if all have,
// those that failed least often.
func (r *jobRetries) batch(jobs []plan.JobRef) []plan.JobRef {
	batch := slices.DeleteFunc(slices.Clone(jobs), func(job plan.JobRef) bool { return r.failures[job.UID] > 0 })
	if len(batch) == 0 {
		batch = slices.SortedStableFunc(slices.Values(jobs), func(a, b plan.JobRef) int {
			return cmp.Compare(r.failures[a.UID], r.failures[b.UID])
		})
	}
	return batch[:min(len(batch), jobsPerSync)]
}

func (r *jobRetries) fail(job plan.JobRef, now time.Time) {
	if r.failures == nil {
		r.failures = map[types.UID]int{}
	}
	r.failures[job.UID]++
	if r.backoff.NotBefore(now).IsZero() {
		r.backoff.Fail(now)
	}
}

// keepOnly forgets the failures of all other Jobs.
func (r *jobRetries) keepOnly(jobs []plan.JobRef) {
	if len(r.failures) == 0 {
		return
	}
	kept := map[types.UID]int{}
	for _, job := range jobs {
		if count := r.failures[job.UID]; count > 0 {
			kept[job.UID] = count
		}
	}
	r.failures = kept
	if len(kept) == 0 {
		*r = jobRetries{}
	}
}
