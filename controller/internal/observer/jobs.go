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
	running map[types.UID]*inquiry
	ended   map[types.UID]endedJob
}

type endedJob struct {
	end int64
	// deleted means that it had not finished. A watch may yet show that it had.
	deleted, gone bool
	// failed means that its deletion counted as a failure, so nothing more is news.
	failed bool
}

// change is a Job's start, or its end.
type change struct {
	job plan.Job
	// run has no outcome for a start.
	run v1alpha1.Run
	// unexplained is set for a failure whose cause has yet to be read.
	unexplained *inquiry
}

// update takes all of the CronJob's Jobs, and returns what is new, oldest first.
func (t *jobs) update(in *plan.Input, all []plan.Job, now time.Time) (changes []change) {
	for i := range all {
		job := &all[i]
		running := t.running[job.UID]
		ended, hasEnded := t.ended[job.UID]
		if running == nil && !hasEnded && (job.Active() || job.Scheduled()) {
			start := history.RunOf(job)
			start.End, start.Outcome = metav1.Time{}, ""
			changes = append(changes, change{job: *job, run: start})
		}
		switch {
		case hasEnded && (!ended.deleted || ended.failed || job.Outcome == plan.Unfinished):
			ended.gone = job.Gone
			t.ended[job.UID] = ended
		case !job.Active():
			if end := t.end(in, job, now); isOwn(job, in.CronJob.Name) {
				changes = append(changes, end)
			}
		case running != nil:
			running.see(job, in)
		default:
			if t.running == nil {
				t.running = map[types.UID]*inquiry{}
			}
			t.running[job.UID] = &inquiry{}
			t.running[job.UID].see(job, in)
		}
	}
	if len(t.running)+len(t.ended) > len(all) {
		changes = append(changes, t.keepOnly(in, all, now)...)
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

func (t *jobs) end(in *plan.Input, job *plan.Job, now time.Time) change {
	run, q := history.RunOf(job), t.running[job.UID]
	if q == nil {
		q = &inquiry{}
	}
	q.see(job, in)
	if job.Outcome == plan.Unfinished {
		run.Outcome, run.End.Time = v1alpha1.OutcomeDeleted, now
		if failed, isFailure := plan.FailedByDeletion(in, *job, q.pods, now); isFailure && (q.podsKnown || job.Failing()) {
			run.Outcome, q.Job = v1alpha1.OutcomeFailed, failed
		}
	}
	var unexplained *inquiry
	switch {
	case run.Outcome != v1alpha1.OutcomeFailed:
	case q.cause.Reason == "" || q.cause.Reason == v1alpha1.CauseUnknown:
		// Its Pods may have shown more since.
		q.cause, unexplained = v1alpha1.Cause{}, q
	default:
		run.Cause, run.Log = q.cause, q.log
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
	t.ended[job.UID] = endedJob{end: run.End.Unix(), deleted: job.Outcome == plan.Unfinished, gone: job.Gone, failed: run.Outcome == v1alpha1.OutcomeFailed}
	return change{*job, run, unexplained}
}

// keepOnly forgets all other Jobs. One that was running has been deleted.
func (t *jobs) keepOnly(in *plan.Input, all []plan.Job, now time.Time) (deleted []change) {
	exist := make(sets.Set[types.UID], len(all))
	for i := range all {
		exist.Insert(all[i].UID)
	}
	for uid, running := range t.running {
		if !exist.Has(uid) {
			deleted = append(deleted, t.end(in, new(running.Job), now))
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
