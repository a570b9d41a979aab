package invariant

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// filing is a run, and the write that added it to a CronJobHistory.
type filing struct {
	at  int
	run v1alpha1.Run
}

// checkRuns judges the CronJobs that exist at the end, since a deleted one takes its ledger with it.
func checkRuns(s *subject) {
	if !s.history.FollowsRuns || s.cronJob.exists.to != never {
		return
	}
	filings, last := listFilings(s)
	checkFiledOnce(s, filings)
	checkTotals(s, filings, last)
	for _, j := range s.cronJob.jobs {
		if j.finished != never {
			checkJobFiled(s, j, filings)
		}
		if j.outcome == batchv1.JobFailed {
			checkSent(s, j)
		}
	}
	for _, m := range s.ledgers.misses {
		covers := func(f filing) bool {
			return f.run.Outcome == v1alpha1.OutcomeMissed && !f.run.Slot.After(m.record.Last) && !m.record.Last.After(f.run.End.Time)
		}
		// A slot that ran after all is judged by checkMisses, and its Job by the loop above.
		if s.cronJob.runs[m.record.Last] == nil && !slices.ContainsFunc(filings, covers) {
			s.breach(RuleHistory, m.at, cmp.Or(runLost(s, m.at), twoLeaders(s, m.at)), "the miss of %s is not there", stamp(m.record.Last))
		}
	}
}

func listFilings(s *subject) (filings []filing, last *v1alpha1.CronJobHistory) {
	last = &v1alpha1.CronJobHistory{}
	for at := range s.history.Changes {
		h := s.history.Changes[at].History
		if h == nil || h.Namespace != s.cronJob.key.Namespace || h.Name != s.cronJob.key.Name {
			continue
		}
		known := slices.Clone(last.Runs)
		for _, run := range h.Runs {
			if i := slices.Index(known, run); i >= 0 {
				known = slices.Delete(known, i, i+1)
			} else {
				filings = append(filings, filing{at, run})
			}
		}
		last = h
	}
	return filings, last
}

func checkFiledOnce(s *subject, filings []filing) {
	for i, later := range filings {
		for _, earlier := range filings[:i] {
			a, b := &earlier.run, &later.run
			switch {
			case shareSlots(a, b):
				s.breach(RuleHistory, later.at, "", "the slots up to %s are there twice", stamp(b.End.Time))
			case a.ID != "" && a.ID == b.ID && a.Outcome != v1alpha1.OutcomeDeleted:
				s.breach(RuleHistory, later.at, "", "%s is there twice", b.Job)
			}
		}
	}
}

// shareSlots lets ScheduleUncertain overlap other misses, since its slots are another schedule's.
func shareSlots(a, b *v1alpha1.Run) bool {
	const uncertain = string(v1alpha1.ReasonScheduleUncertain)
	return a.Outcome == v1alpha1.OutcomeMissed && b.Outcome == v1alpha1.OutcomeMissed && (a.Cause.Reason == uncertain) == (b.Cause.Reason == uncertain) &&
		!a.Slot.After(b.End.Time) && !b.Slot.After(a.End.Time)
}

func checkTotals(s *subject, filings []filing, last *v1alpha1.CronJobHistory) {
	var want, got v1alpha1.Day
	for _, f := range filings {
		want.Missed += f.run.Missed
		switch f.run.Outcome {
		case v1alpha1.OutcomeSucceeded:
			want.Succeeded++
		case v1alpha1.OutcomeFailed:
			want.Failed++
		}
	}
	for _, day := range last.Days {
		got.Succeeded, got.Failed, got.Missed = got.Succeeded+day.Succeeded, got.Failed+day.Failed, got.Missed+day.Missed
	}
	if got != want {
		s.breach(RuleHistory, s.timeline.last(), "", "the days add up to %+v, and the runs to %+v", got, want)
	}
}

func checkJobFiled(s *subject, j *job, filings []filing) {
	want := v1alpha1.OutcomeSucceeded
	if j.outcome == batchv1.JobFailed {
		want = v1alpha1.OutcomeFailed
	}
	if !slices.ContainsFunc(filings, func(f filing) bool {
		return f.run.Job == j.name && f.run.Outcome == want && f.run.End.Time.Equal(j.endTime)
	}) {
		s.breach(RuleHistory, j.finished, runExcuse(s, j), "%s is not there as %s", j.name, want)
	}
}

func checkSent(s *subject, j *job) {
	sent := slices.ContainsFunc(s.history.Changes[j.finished:], func(change Change) bool {
		return change.Kind == FailureSent && change.Target.Namespace == s.cronJob.key.Namespace && change.Target.Name == j.name
	})
	if !sent {
		s.breach(RuleSent, j.finished, runExcuse(s, j), "nobody was told of %s", j.name)
	}
}

func runExcuse(s *subject, j *job) Excuse {
	if outcomeLost(s, j, s.timeline.last()) != "" {
		return ExcuseRunUnseen
	}
	// Only its time tells a controller that a Job which status.active does not list is new.
	steppedBackOver := func(at int) bool {
		return at < j.finished && s.history.Changes[at].Step < 0 && s.timeline.shownBy(at).After(j.endTime.Add(time.Second))
	}
	if slices.ContainsFunc(s.timeline.steps, steppedBackOver) {
		return ExcuseClockSteppedBack
	}
	return cmp.Or(runLost(s, j.finished), twoLeaders(s, j.finished))
}

// carriedFor is how long a ledger carries a run while no fault is active.
const carriedFor = 5 * time.Minute

// runLost applies if a leader had no true ledger between a change and the time by which that had to be filed.
func runLost(s *subject, at int) Excuse {
	filedBy := s.timeline.firstFrom(s.timeline.elapsed[at].Add(carriedFor))
	for _, faults := range s.faults.active {
		if faults.overlaps(span{at, filedBy}) {
			filedBy = max(filedBy, faults.to)
		}
	}
	if slices.ContainsFunc(s.ledgers.blanks, func(b blank) bool { return b.during.overlaps(span{at, filedBy}) }) {
		return ExcuseRunLost
	}
	return ""
}
