package observer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// jobs is what has been seen of one CronJob's Jobs, so that each start and end is noticed once.
type jobs struct {
	running map[types.UID]*runningJob
	ended   map[types.UID]endedJob
}

type runningJob struct {
	plan.Job
	// cause is read as soon as the Job is failing, since its Pods may then go.
	cause v1alpha1.Cause
}

type endedJob struct {
	end int64
	// deleted means that it had not finished. A watch may yet show that it had.
	deleted, gone bool
}

// change is a Job's start, or its end.
type change struct {
	job plan.Job
	// run has no outcome for a start.
	run v1alpha1.Run
}

// update takes all of the CronJob's Jobs, and returns what is new, oldest first.
func (t *jobs) update(cronJob string, all []plan.Job, now time.Time) (changes []change) {
	for i := range all {
		job := &all[i]
		running := t.running[job.UID]
		ended, hasEnded := t.ended[job.UID]
		if running == nil && !hasEnded && (job.Active() || job.Scheduled()) {
			start := history.RunOf(job)
			start.End, start.Outcome = metav1.Time{}, ""
			changes = append(changes, change{*job, start})
		}
		switch {
		case hasEnded && (!ended.deleted || job.Outcome == plan.Unfinished):
			ended.gone = job.Gone
			t.ended[job.UID] = ended
		case !job.Active():
			if end := t.end(job, now); isOwn(job, cronJob) {
				changes = append(changes, end)
			}
		case running != nil:
			running.Job = *job
		default:
			if t.running == nil {
				t.running = map[types.UID]*runningJob{}
			}
			t.running[job.UID] = &runningJob{Job: *job}
		}
	}
	if len(t.running)+len(t.ended) > len(all) {
		changes = append(changes, t.keepOnly(all, now)...)
	}
	slices.SortStableFunc(changes, func(a, b change) int {
		return cmp.Or(timeOf(&a.run).Compare(timeOf(&b.run)), a.job.Created.Compare(b.job.Created), cmp.Compare(a.job.UID, b.job.UID))
	})
	return changes
}

// isOwn is for a Job that is known only from status.active, where anyone who can write status can name any Job.
func isOwn(job *plan.Job, cronJob string) bool {
	return !job.Created.IsZero() || strings.HasPrefix(job.Name, cronJob+"-")
}

func timeOf(run *v1alpha1.Run) time.Time { return plan.Latest(run.Start.Time, run.End.Time) }

func (t *jobs) end(job *plan.Job, now time.Time) change {
	run := history.RunOf(job)
	switch running := t.running[job.UID]; {
	case job.Outcome == plan.Unfinished:
		run.Outcome, run.End.Time = v1alpha1.OutcomeDeleted, now
	case job.Outcome == plan.Failed && running != nil:
		run.Cause = running.cause
	}
	if plan.FarAhead(run.End.Time, now) {
		run.End.Time = now
	}
	delete(t.running, job.UID)
	if len(t.running) == 0 {
		t.running = nil
	}
	if t.ended == nil {
		t.ended = map[types.UID]endedJob{}
	}
	t.ended[job.UID] = endedJob{end: run.End.Unix(), deleted: job.Outcome == plan.Unfinished, gone: job.Gone}
	return change{*job, run}
}

// keepOnly forgets all other Jobs. One that was running has been deleted.
func (t *jobs) keepOnly(all []plan.Job, now time.Time) (deleted []change) {
	exist := make(sets.Set[types.UID], len(all))
	for i := range all {
		exist.Insert(all[i].UID)
	}
	for uid, running := range t.running {
		if !exist.Has(uid) {
			deleted = append(deleted, t.end(&running.Job, now))
		}
	}
	maps.DeleteFunc(t.ended, func(uid types.UID, _ endedJob) bool { return !exist.Has(uid) })
	return deleted
}

// exists reports whether the next leader would find a Job's outcome in the Job.
func (t *jobs) exists(uid types.UID) bool {
	job, known := t.ended[uid]
	return known && !job.deleted && !job.gone
}

// asRuns has only the id and the end of a Job that has finished.
func (t *jobs) asRuns(except sets.Set[types.UID]) (runs []v1alpha1.Run) {
	for _, job := range t.running {
		runs = append(runs, history.RunOf(&job.Job))
	}
	for uid, job := range t.ended {
		if !job.deleted && !except.Has(uid) {
			runs = append(runs, v1alpha1.Run{ID: history.RunID(uid), End: metav1.NewTime(time.Unix(job.end, 0).UTC())})
		}
	}
	return runs
}
