package shadow

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/internal/plan"
)

// judge plans for the moment of a start, as if it had not happened, and then accepts it.
func (c *Comparison) judge(start builtInStart, v view) []Verdict {
	if start.slot.Equal(c.starts.last.slot) {
		c.starts.last = start
		return []Verdict{start.differs(WouldNotStart, causeAlreadyStarted, "it already had a Job, which has since been deleted")}
	}
	at := v.timeOf(start)
	c.advance(at, v)
	verdicts := c.wanted.skipBefore(start.slot)

	// An edit or a miss may have come at about the same time as the Job, or later.
	decided := plan.Latest(start.slot, at.Add(-closeCall))
	justBefore := func(m moment) bool { return !m.until.Before(decided) && c.wouldStart(m, start.slot, decided, v) }
	disputed := false
	switch {
	case c.wanted.index(start.slot) == 0:
		verdicts = append(verdicts, start.agrees(c.wanted.slots[0].since))
		c.wanted.slots = c.wanted.slots[1:]
	case !start.slot.After(c.wanted.gaveUpOn), c.current.cronJob.Deleting:
	case slices.ContainsFunc(c.recent, justBefore):
		verdicts = append(verdicts, start.agrees(start.at))
	default:
		disputed = true
		c.disputes = append(c.disputes, dispute{start, c.current.record, c.whyNot(start, c.current, v), v.now.Add(catchUp)})
	}
	if c.current.input(nil).ActiveLimit() > 0 {
		// They were wanted while this Job was not there to hold them.
		c.wanted.excuse()
	}
	c.starts.last = start
	c.current.record.AddStart(start.slot)
	if disputed {
		c.restartInterval(v.now)
	}
	return verdicts
}

// restartInterval makes an interval count from the built-in controller's last start.
// The two would otherwise differ on every slot from here on.
func (c *Comparison) restartInterval(now time.Time) {
	if c.current.timetable(now).Base.Interval() > 0 {
		record, last := &c.current.record, c.starts.last.slot
		record.Status.LastSchedule, record.Ledger.LatestSlot = last, last
		record.Ledger.Since, record.Ledger.Carried, c.wanted.slots = time.Time{}, nil, nil
	}
}

// reopenDisputes judges again under the rules that have just been seen.
func (c *Comparison) reopenDisputes(v view) (verdicts []Verdict) {
	var open []dispute
	for _, d := range c.disputes {
		m := c.current
		m.record = d.record
		if c.wouldStart(m, d.start.slot, v.timeOf(d.start), v) {
			verdicts = append(verdicts, d.start.agrees(d.start.at))
			continue
		}
		if !d.verdict.differs() || d.verdict.Difference.Cause.mayBeStale() {
			d.verdict = c.whyNot(d.start, m, v)
		}
		open = append(open, d)
	}
	c.disputes = open
	if len(open) > 0 {
		c.restartInterval(v.now)
		c.advance(v.now, v)
	}
	return verdicts
}

// closeDisputes also returns when the next one is to be closed.
func (c *Comparison) closeDisputes(now time.Time) (verdicts []Verdict, next time.Time) {
	for len(c.disputes) > 0 {
		d := &c.disputes[0]
		if d.until.After(now) {
			return verdicts, d.until
		}
		if d.verdict.differs() {
			verdicts = append(verdicts, d.verdict)
		}
		c.disputes = c.disputes[1:]
	}
	c.disputes = nil
	return verdicts, time.Time{}
}
