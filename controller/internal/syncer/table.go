package syncer

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/controller/internal/plan"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

// table is the newest known state of each CronJob and its Jobs, merged from
// watch events, lists and the replies to our own requests. An informer's store
// would not do: it lags behind our writes, and it drops a deleted Job before
// the Job's final state has been acted on.
type table struct {
	mu      sync.Mutex // guards all below, and every entry but for its memory
	entries map[queue.Key]*entry
	// listedAt is the version of the latest full list of CronJobs.
	listedAt string
	// policies is by namespace.
	policies         map[string]map[types.UID]*policyEntry
	policiesListedAt string
	// deletedWhileListing keeps a list from bringing back what a watch saw deleted.
	deletedWhileListing sets.Set[types.UID]
}

type entry struct {
	// cronJob is nil while only its Jobs are known.
	cronJob *CronJob
	// wiped is the last record whose ledger someone removed or rolled back. It
	// serves a controller that had made no plan by then, such as a standby.
	wiped *plan.Record
	jobs  map[types.UID]*Job
	// unwatched holds the Jobs that no watch has shown, and when they were last
	// known to exist. A watch that never showed a Job may never show its deletion.
	unwatched map[types.UID]time.Time
	// choice is the CronJob's policy, if chosen is set.
	choice plan.Choice
	chosen bool

	// memory belongs to the worker that holds the key.
	memory memory
}

// snapshot is an entry at one moment.
type snapshot struct {
	*CronJob
	*memory
	wiped  *plan.Record
	jobs   []plan.Job
	choice plan.Choice
	// oldestUnwatched is the Job that has gone longest without being seen, if any.
	oldestUnwatched plan.JobRef
	unwatchedSince  time.Time
}

func (t *table) snapshot(key queue.Key) (snapshot, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[key]
	if e == nil || e.cronJob == nil {
		return snapshot{}, false
	}
	s := snapshot{CronJob: e.cronJob, memory: &e.memory, wiped: e.wiped, choice: t.choosePolicy(e), jobs: make([]plan.Job, 0, len(e.jobs))}
	for _, job := range e.jobs {
		s.jobs = append(s.jobs, job.Job)
	}
	for uid, since := range e.unwatched {
		ref := e.jobs[uid].JobRef
		if s.unwatchedSince.IsZero() || cmp.Or(since.Compare(s.unwatchedSince), cmp.Compare(ref.Name, s.oldestUnwatched.Name)) < 0 {
			s.oldestUnwatched, s.unwatchedSince = ref, since
		}
	}
	return s, true
}

func (t *table) keys() []queue.Key {
	t.mu.Lock()
	keys := make([]queue.Key, 0, len(t.entries))
	for key, e := range t.entries {
		if e.cronJob != nil {
			keys = append(keys, key)
		}
	}
	for _, inNamespace := range t.policies {
		for _, policy := range inNamespace {
			keys = append(keys, policy.key)
		}
	}
	t.mu.Unlock()
	slices.SortFunc(keys, func(a, b queue.Key) int { return cmp.Compare(a.UID, b.UID) })
	return keys
}

// update changes an entry under the lock, and keeps it only if something is left in it.
func (t *table) update(key queue.Key, change func(*entry)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[key]
	if e == nil {
		e = &entry{jobs: map[types.UID]*Job{}}
		t.entries[key] = e
	}
	change(e)
	t.dropIfEmpty(key, e)
}

func (t *table) dropIfEmpty(key queue.Key, e *entry) {
	if e.cronJob == nil && len(e.jobs) == 0 {
		delete(t.entries, key)
	}
}

// setCronJob reports whether the CronJob is newer than the known one.
func (e *entry) setCronJob(cronJob *CronJob) bool {
	if e.cronJob != nil && !newer(cronJob.version, e.cronJob.version) {
		if cronJob.version == e.cronJob.version {
			e.cronJob = cronJob // share the informer's copy
		}
		return false
	}
	e.chosen = e.chosen && e.cronJob != nil && maps.Equal(e.cronJob.labels, cronJob.labels)
	if e.wiped == nil && e.cronJob != nil {
		e.wiped = &e.cronJob.Stored
	}
	if e.wiped != nil && e.wiped.Ledger.Revision <= cronJob.Stored.Ledger.Revision {
		e.wiped = nil
	}
	e.cronJob = cronJob
	e.forgetRecorded()
	return true
}

func (e *entry) removeCronJob() {
	e.cronJob = nil
	for uid := range e.unwatched {
		delete(e.jobs, uid)
	}
	e.unwatched = nil
	e.forgetRecorded()
}

// setJob reports whether a plan could tell the difference.
func (e *entry) setJob(job *Job) bool {
	known := e.jobs[job.UID]
	if known == nil {
		e.jobs[job.UID] = job
		return true
	}
	if job.version != known.version && !newer(job.version, known.version) {
		return false
	}
	// What only this controller knows outlives the update.
	merged := job.Job
	merged.Deleted = known.Deleted
	merged.Gone = known.Gone && job.version == known.version
	if merged.Slot.IsZero() {
		merged.Slot = known.Slot
	}
	if merged != job.Job {
		job = &Job{Job: merged, owner: job.owner, version: job.version}
	}
	e.jobs[job.UID] = job
	return merged != known.Job
}

// setUnwatchedJob enters a Job from a reply or a list.
func (e *entry) setUnwatchedJob(job *Job, now time.Time) {
	_, unwatched := e.unwatched[job.UID]
	if unwatched || e.jobs[job.UID] == nil {
		if e.unwatched == nil {
			e.unwatched = map[types.UID]time.Time{}
		}
		e.unwatched[job.UID] = now
	}
	e.setJob(job)
}

func (e *entry) markWatched(uid types.UID) {
	if delete(e.unwatched, uid); len(e.unwatched) == 0 {
		e.unwatched = nil
	}
}

func (e *entry) changeJob(uid types.UID, change func(*plan.Job)) {
	if known := e.jobs[uid]; known != nil {
		changed := *known
		change(&changed.Job)
		e.jobs[uid] = &changed
	}
}

// removeJob keeps the Job's final state until the stored record shows it. On a
// standby too: that is how a new leader knows of a Job that its predecessor
// never recorded and that has since been deleted.
func (e *entry) removeJob(uid types.UID) {
	e.markWatched(uid)
	e.changeJob(uid, func(job *plan.Job) { job.Gone = true })
	e.forgetIfRecorded(uid)
}

func (e *entry) forgetRecorded() {
	for uid := range e.jobs {
		e.forgetIfRecorded(uid)
	}
}

func (e *entry) forgetIfRecorded(uid types.UID) {
	if job := e.jobs[uid]; job != nil && job.Gone && (e.cronJob == nil || e.cronJob.Stored.Shows(&job.Job)) {
		delete(e.jobs, uid)
	}
}
