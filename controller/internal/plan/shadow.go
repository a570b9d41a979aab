package plan

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"
)

const (
	// patience is how long the built-in controller may take over a slot. At its
	// default rate limit, thousands of CronJobs make it many minutes late.
	patience = time.Hour
	// catchUp is how far one watch or list may be behind another.
	catchUp = 30 * time.Second
	// closeCall is a margin within which either controller could go either way.
	closeCall = 5 * time.Second
)

// Shadow follows one CronJob that the built-in controller runs, and compares that
// controller's starts with Make's. Its zero value has seen nothing.
//
// The plans are those of a controller that is never late, and that takes over
// afresh after each of the built-in controller's starts. So one difference does
// not lead to others.
type Shadow struct {
	// moment is the latest plan's.
	moment
	wakeAt time.Time
	// recent holds the moments just before an edit or a miss, in case a Job that
	// was created then has yet to be seen.
	recent []moment

	// wanted lists the slots that a plan started and the built-in controller has not, oldest first.
	wanted []wantedSlot
	// gaveUpOn is the latest of those that is no longer waited for.
	gaveUpOn time.Time
	// last is the built-in controller's latest start, and claimed a later one that only status shows.
	last, claimed builtInStart
	// disputes are the starts that no plan agrees with so far.
	disputes []dispute
}

// moment is what a plan depends on, apart from the Jobs.
type moment struct {
	cronJob *CronJob
	choice  Choice
	record  Record
	// until is when it was found to be over.
	until time.Time
}

// comparison carries one look at a CronJob through its steps.
type comparison struct {
	*Shadow
	jobs     []Job
	zone     *time.Location
	now      time.Time
	verdicts []Verdict
}

// Compare returns the verdicts that are new, and when to compare again if nothing
// changes. It uses only the input's CronJob, Jobs, Choice and DefaultZone. A Job
// that is gone need be given only once.
func (s *Shadow) Compare(in Input, now time.Time) (_ []Verdict, wakeAt time.Time) {
	c := &comparison{Shadow: s, jobs: in.Jobs, zone: in.DefaultZone, now: time.Unix(now.Unix(), 0).UTC()}
	first := s.cronJob == nil
	edited := !first && (s.choice != in.Choice || !sameRules(s.cronJob, in.CronJob))
	if edited {
		c.leaveOldRules()
	}
	s.cronJob, s.choice = in.CronJob, in.Choice
	if first {
		c.skipHistory()
	}

	for _, start := range c.newStarts() {
		c.judge(start)
	}
	c.advance(c.now)
	if edited {
		c.reopenDisputes()
	}
	wakeAt = earliest(s.wakeAt, c.closeDisputes(), c.stopWaiting())
	if !s.claimed.slot.IsZero() {
		wakeAt = earliest(wakeAt, s.claimed.at.Add(catchUp))
	}
	s.recent = slices.DeleteFunc(s.recent, func(m moment) bool { return c.now.Sub(m.until) > 2*catchUp })
	return c.verdicts, wakeAt
}

func sameRules(a, b *CronJob) bool {
	return a.Schedule == b.Schedule && a.TimeZone == b.TimeZone && a.Suspend == b.Suspend && a.Deleting == b.Deleting &&
		a.Concurrency == b.Concurrency && ptr.Equal(a.DeadlineSeconds, b.DeadlineSeconds) && a.PolicyRequired == b.PolicyRequired
}

// leaveOldRules allows for not knowing whether the built-in controller saw an
// edit before or after it came to a slot.
func (c *comparison) leaveOldRules() {
	c.keepMoment(c.now)
	c.wakeAt = time.Time{}
	c.excuseWanted()
}

func (c *comparison) keepMoment(until time.Time) {
	const kept = 8
	c.recent = append(c.recent[max(0, len(c.recent)-kept+1):], moment{c.cronJob, c.choice, c.record, until})
}

// advance plans at a time, after first planning whenever a timer would have fired.
func (c *comparison) advance(to time.Time) {
	// After a longer gap, the Jobs no longer say what was running at the time.
	for c.wakeAt.Before(to) && to.Sub(c.wakeAt) <= catchUp {
		c.step(c.wakeAt, unfinishedAt(c.jobsBefore(c.last.slot.Add(time.Second), c.wakeAt), c.wakeAt))
	}
	c.step(to, c.jobsBefore(c.last.slot.Add(time.Second), to))
}

func (c *comparison) step(at time.Time, jobs []Job) {
	outcome := c.try(c.moment, jobs, at)
	if outcome.missed {
		c.keepMoment(at)
	}
	c.record, c.wakeAt = outcome.Record, outcome.WakeAt
	for _, start := range outcome.starts {
		c.want(start, at)
	}
}

// trial is the last of the plans at one instant, and what they did between them.
type trial struct {
	Plan
	starts []*Start
	missed bool
}

func (t *trial) started(slot time.Time) bool {
	return slices.ContainsFunc(t.starts, func(start *Start) bool { return start.Slot.Equal(slot) })
}

// try plans until nothing is left to start, taking each start as done.
func (c *comparison) try(m moment, jobs []Job, at time.Time) (t trial) {
	// A stored ledger is an earlier Punctual's, and the status may already show the start in question.
	cronJob, status := *m.cronJob, m.cronJob.Stored.Status
	cronJob.Stored = Record{Status: Status{LastSuccess: status.LastSuccess}}
	if !c.mayBeStart(status.LastSchedule) {
		cronJob.Stored.Status.LastSchedule = status.LastSchedule
	}
	for {
		t.Plan = Make(Input{CronJob: &cronJob, Jobs: jobs, Remembered: &m.record, Choice: m.choice, DefaultZone: c.zone}, at)
		t.missed = t.missed || len(t.Misses) > 0
		if t.Start == nil {
			return t
		}
		t.starts = append(t.starts, t.Start)
		m.record = t.Record
		m.record.enter(t.Start.Slot.UTC())
	}
}

// enter records a slot as started.
func (r *Record) enter(slot time.Time) {
	r.Status.LastSchedule = later(r.Status.LastSchedule, slot)
	(&planner{ledger: &r.Ledger}).settle(slot)
}

// jobsBefore returns the Jobs of earlier slots, and the others that existed at a time.
func (c *comparison) jobsBefore(slot, at time.Time) []Job {
	return slices.DeleteFunc(slices.Clone(c.jobs), func(job Job) bool {
		if job.scheduled() {
			return !job.Slot.Before(slot)
		}
		return job.Created.After(at)
	})
}

// unfinishedAt undoes the outcomes that came after a time.
func unfinishedAt(jobs []Job, at time.Time) []Job {
	for i := range jobs {
		if job := &jobs[i]; job.Finished.After(at) {
			job.Outcome, job.Finished, job.Gone = Unfinished, time.Time{}, false
		}
	}
	return jobs
}

// earliest ignores zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
