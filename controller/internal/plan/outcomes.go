package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// maxCounted caps Ledger.Counted. Past it, all of that second is taken as counted.
const maxCounted = 16

// countOutcomes folds newly finished Jobs into lastSuccessfulTime and the
// failures in a row.
func (p *planner) countOutcomes() {
	// The built-in controller may have stored a success whose Job is gone.
	if p.status.LastSuccess.After(p.ledger.LastFailure.Time) {
		p.ledger.FailuresInARow, p.ledger.Excused = 0, 0
	}
	wasActive := sets.New(p.status.Active...)
	// A Job that was being followed is news even if a later finish was seen first.
	followed := func(job *Job) bool {
		return wasActive.Has(job.JobRef) || job.Slot.After(p.status.LastSchedule) && !p.farAhead(job.Slot)
	}

	var finished []*Job
	lastSuccess := p.status.LastSuccess
	for i := range p.Jobs {
		job := &p.Jobs[i]
		if job.Outcome == Unfinished || p.farAhead(job.Finished) {
			continue
		}
		if job.Outcome == Succeeded {
			lastSuccess = later(lastSuccess, job.Finished)
		}
		if followed(job) || !counted(p.ledger, job) {
			finished = append(finished, job)
		}
	}
	slices.SortFunc(finished, func(a, b *Job) int {
		return cmp.Or(a.Finished.Compare(b.Finished), a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
	})

	// With no ledger, the history that is already there is counted but is no news.
	hadLedger := p.Record.HasLedger()
	for _, job := range finished {
		if !p.Alongside && (hadLedger || followed(job)) {
			p.note(EventSawCompletedJob, "Job %s %s", job.Name, job.Outcome.verb())
		}
		p.count(job)
	}
	p.status.LastSuccess = lastSuccess
}

func (p *planner) count(job *Job) {
	l := p.ledger
	switch {
	case job.Outcome == Failed:
		if !job.Finished.Before(p.status.LastSuccess) {
			l.FailuresInARow++
		}
		if !job.Finished.Before(l.LastFailure.Time) {
			l.LastFailure = v1alpha1.Failure{Job: job.Name, Time: job.Finished}
		}
	case job.Finished.Before(l.LastFailure.Time):
		// A success seen late ends the streak only up to its own finish.
		l.FailuresInARow = min(l.FailuresInARow, max(1, p.failuresCountedAfter(job)))
	default:
		l.FailuresInARow = 0
	}
	l.Excused = min(l.Excused, l.FailuresInARow)

	if job.Finished.After(l.CountedThrough) {
		l.CountedThrough, l.Counted = job.Finished, nil
	}
	if !counted(l, job) {
		l.Counted = append(slices.Clip(l.Counted), digest(string(job.UID)))
	}
}

func (p *planner) failuresCountedAfter(success *Job) (failures int64) {
	for i := range p.Jobs {
		if job := &p.Jobs[i]; job.Outcome == Failed && job.Finished.After(success.Finished) && counted(p.ledger, job) {
			failures++
		}
	}
	return failures
}

func counted(l *v1alpha1.Ledger, job *Job) bool {
	if !job.Finished.Equal(l.CountedThrough) {
		return job.Finished.Before(l.CountedThrough)
	}
	return len(l.Counted) >= maxCounted || slices.Contains(l.Counted, digest(string(job.UID)))
}

func (o Outcome) verb() string {
	if o == Succeeded {
		return "succeeded"
	}
	return "failed"
}
