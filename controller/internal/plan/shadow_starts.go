package plan

import (
	"cmp"
	"slices"
	"time"
)

// builtInStart is a slot that the built-in controller started.
type builtInStart struct {
	slot, at time.Time
	// job is unset if it was never seen.
	job JobRef
}

// dispute is a difference that an edit may yet explain away, since a Job can be
// seen before the edit that let it start.
type dispute struct {
	start builtInStart
	// record is from before the start.
	record  Record
	verdict Verdict
	until   time.Time
}

// skipHistory leaves unjudged what happened before the first look.
func (c *comparison) skipHistory() {
	if slot := c.cronJob.Stored.Status.LastSchedule; c.mayBeStart(slot) {
		c.last = builtInStart{slot: slot}
		c.record.enter(slot)
	}
	for i := range c.jobs {
		if job := &c.jobs[i]; c.hasCome(job.Slot) && !job.Slot.Before(c.last.slot) {
			c.last = builtInStart{job.Slot, job.Created, job.JobRef}
		}
	}
}

// hasCome allows for the built-in controller's clock being ahead.
func (c *comparison) hasCome(slot time.Time) bool {
	return !slot.IsZero() && slot.Before(c.now.Add(maxServerLead))
}

// mayBeStart is false for a lastScheduleTime that someone else must have set. The
// built-in controller starts a slot from before the CronJob's creation only by going
// on from an earlier one, as after a restore.
func (c *comparison) mayBeStart(lastSchedule time.Time) bool {
	known := c.record.Status.LastSchedule
	movedOn := !known.IsZero() && lastSchedule.After(known)
	sinceLastStart := !c.last.slot.IsZero() && !lastSchedule.Before(c.last.slot)
	return c.hasCome(lastSchedule) && (lastSchedule.After(c.cronJob.Created) || movedOn || sinceLastStart)
}

// newStarts returns the starts that have not been judged, oldest first.
func (c *comparison) newStarts() (starts []builtInStart) {
	for i := range c.jobs {
		job := &c.jobs[i]
		again := job.Slot.Equal(c.last.slot) && c.last.job.UID != "" && job.UID != c.last.job.UID && job.Created.After(c.last.at)
		if c.hasCome(job.Slot) && (job.Slot.After(c.last.slot) || again) {
			starts = append(starts, builtInStart{job.Slot, job.Created, job.JobRef})
		}
	}
	starts = c.addClaimed(starts)
	slices.SortFunc(starts, func(a, b builtInStart) int { return cmp.Or(a.slot.Compare(b.slot), a.at.Compare(b.at)) })
	return starts
}

// addClaimed takes status at its word once the Job has had time to appear. A Job
// can come and go between two lists.
func (c *comparison) addClaimed(starts []builtInStart) []builtInStart {
	newest := c.last.slot
	for _, start := range starts {
		if newest = later(newest, start.slot); start.slot.Equal(c.claimed.slot) {
			c.claimed = builtInStart{}
		}
	}
	if claimed := c.claimed; !claimed.slot.IsZero() && (newest.After(claimed.slot) || c.now.Sub(claimed.at) >= catchUp) {
		starts, newest, c.claimed = append(starts, claimed), later(newest, claimed.slot), builtInStart{}
	}
	// A time that the plan already waits for was ahead of the clock when it was set, so it is no start.
	slot := c.cronJob.Stored.Status.LastSchedule
	waitedFor := slot.Equal(c.record.Status.LastSchedule) && c.findWanted(slot) < 0
	if c.claimed.slot.IsZero() && slot.After(newest) && c.mayBeStart(slot) && !waitedFor {
		c.claimed = builtInStart{slot: slot, at: c.now}
	}
	return starts
}

// judge plans for the moment of a start, as if it had not happened, and then accepts it.
func (c *comparison) judge(start builtInStart) {
	if start.slot.Equal(c.last.slot) {
		c.last = start
		c.verdicts = append(c.verdicts, start.differs(WouldNotStart, causeAlreadyStarted, "it already had a Job, which has since been deleted"))
		return
	}
	at := c.timeOf(start)
	c.advance(at)
	c.passOver(start)

	disputed := false
	switch {
	case c.findWanted(start.slot) == 0:
		c.agree(start, c.wanted[0].since)
		c.wanted = c.wanted[1:]
	case !start.slot.After(c.gaveUpOn), c.cronJob.Deleting:
	case c.startedJustBefore(start, at):
		c.agree(start, start.at)
	default:
		disputed = true
		c.disputes = append(c.disputes, dispute{start, c.record, c.whyNot(start, c.moment, at), c.now.Add(catchUp)})
	}
	if c.planner(c.moment, at).activeLimit() > 0 {
		// They were wanted while this Job was not there to hold them.
		c.excuseWanted()
	}
	c.last = start
	c.record.enter(start.slot)
	if disputed {
		c.fallInStep()
	}
}

// timeOf keeps the API server's clock from putting a start before its slot or in the future.
func (c *comparison) timeOf(start builtInStart) time.Time {
	return later(start.slot, earliest(start.at, c.now))
}

func (c *comparison) agree(start builtInStart, since time.Time) {
	c.verdicts = append(c.verdicts, Verdict{Slot: start.slot, Job: start.job.Name, Lateness: max(0, start.at.Sub(since))})
}

// startedJustBefore reports whether a slot would have started but for an edit or
// a miss that came at about the same time as its Job, or later.
func (c *comparison) startedJustBefore(start builtInStart, at time.Time) bool {
	decided := later(start.slot, at.Add(-closeCall))
	return slices.ContainsFunc(c.recent, func(m moment) bool {
		return !m.until.Before(decided) && c.wouldStart(m, start.slot, decided)
	})
}

func (c *comparison) wouldStart(m moment, slot, at time.Time) bool {
	t := c.try(m, c.jobsBefore(slot, at), at)
	return t.started(slot)
}

// fallInStep makes an interval count from the built-in controller's last start.
// The two would otherwise differ on every slot from here on.
func (c *comparison) fallInStep() {
	if base, _ := c.planner(c.moment, c.now).parseSchedule(); base.Interval() > 0 {
		ledger := &c.record.Ledger
		c.record.Status.LastSchedule, ledger.LatestSlot = c.last.slot, c.last.slot
		ledger.Since, ledger.Carried, c.wanted = time.Time{}, nil, nil
	}
}

// reopenDisputes judges again under the rules that have just been seen.
func (c *comparison) reopenDisputes() {
	var open []dispute
	for _, d := range c.disputes {
		m, at := moment{cronJob: c.cronJob, choice: c.choice, record: d.record}, c.timeOf(d.start)
		if c.wouldStart(m, d.start.slot, at) {
			c.agree(d.start, d.start.at)
			continue
		}
		if d.verdict.Kind == "" || d.verdict.Cause.mayBeStale() {
			d.verdict = c.whyNot(d.start, m, at)
		}
		open = append(open, d)
	}
	if c.disputes = open; len(open) > 0 {
		c.fallInStep()
		c.advance(c.now)
	}
}

// closeDisputes returns when the next one is to be closed.
func (c *comparison) closeDisputes() time.Time {
	for ; len(c.disputes) > 0; c.disputes = c.disputes[1:] {
		switch d := &c.disputes[0]; {
		case d.until.After(c.now):
			return d.until
		case d.verdict.Kind != "":
			c.verdicts = append(c.verdicts, d.verdict)
		}
	}
	c.disputes = nil
	return time.Time{}
}
