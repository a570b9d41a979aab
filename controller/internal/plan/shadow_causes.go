package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// longestClockChange is the most that a zone's clock moves for a season, with room to spare.
const longestClockChange = 3 * time.Hour

// planner lends the plan's rules to an explanation.
func (c *comparison) planner(m moment, at time.Time) *planner {
	p := &planner{Input: Input{CronJob: m.cronJob, Choice: m.choice, DefaultZone: c.zone}, now: at, policy: cmp.Or(m.choice.Policy, &noPolicy)}
	p.Record = m.record
	p.status, p.ledger = &p.Record.Status, &p.Record.Ledger
	return p
}

// whyNot explains a start that no plan makes. The verdict is zero if the built-in
// controller must have seen something that the shadow did not.
func (c *comparison) whyNot(start builtInStart, m moment, at time.Time) Verdict {
	jobs := c.jobsBefore(start.slot, at)
	m.record = c.try(m, jobs, at).Record
	p := c.planner(m, at)
	p.Jobs = jobs
	base, _ := p.parseSchedule()
	current, _ := p.applyCalendar(base)
	slot, hold, named := start.slot, p.ledger.Hold, names(base, start.slot)
	byPolicy := func(kind Kind, does string) Verdict {
		return start.differs(kind, causePolicy, "the policy "+p.policy.Name+" "+does)
	}

	switch {
	case start.job.UID == "" && !named:
		return Verdict{} // someone set lastScheduleTime
	case hold.Reason == v1alpha1.ReasonSuspended:
		return Verdict{} // it was resumed, for too short a time to be seen
	case hold.Reason == v1alpha1.ReasonInvalidSchedule:
		return start.differs(WouldNotStart, causeInvalidSchedule, p.explainMiss(hold.Reason))
	case hold.Reason != "" && hold.Slot.IsZero():
		return start.differs(WouldNotStart, causePolicy, p.explainMiss(hold.Reason))
	case named && !names(current.Schedule, slot):
		return byPolicy(WouldNotStart, "leaves it out")
	case hold.Slot.Equal(slot) && p.CronJob.Concurrency == batchv1.ForbidConcurrent:
		p.hold = hold
		return start.differs(WouldWait, causeBlocked, "under Forbid it was "+p.explainMiss(hold.Reason))
	case !hold.Slot.IsZero() && !hold.Slot.After(slot) && p.Policy != nil:
		return byPolicy(WouldWait, "holds it for Job "+hold.Job)
	case !slot.After(p.ledger.Since):
		return start.differs(WouldNotStart, causeScheduleChanged, "it lies before the schedule was edited, at "+stamp(p.ledger.Since))
	case !slot.After(p.CronJob.Created):
		return Verdict{} // someone set lastScheduleTime back
	case p.policy.spread() > 0 && c.wouldStart(m, slot, later(at, p.ledger.NextRun)):
		return byPolicy(WouldWait, "spreads it to "+stamp(p.ledger.NextRun))
	case named && p.skippedByPolicy(slot):
		return byPolicy(WouldNotStart, "skips a slot that could not start when it was due")
	case base.Interval() > 0 && p.ledger.Since.After(c.last.slot):
		return start.differs(WouldNotStart, causeScheduleChanged, "the interval counts from the edit at "+stamp(p.ledger.Since))
	case base.Interval() > 0:
		return start.differs(WouldNotStart, causeInterval, fmt.Sprintf("it is not a whole number of intervals of %s after the last slot", base.Interval()))
	case named && !p.tooLate(slot).IsZero() && !at.Before(p.tooLate(slot)):
		return start.differs(WouldNotStart, causeDeadlineExceeded, "startingDeadlineSeconds had passed")
	case !named && slot.Sub(lastClockChange(slot, base.Zone())) < longestClockChange:
		return start.differs(WouldNotStart, causeClockChange, "the clocks changed in "+base.Zone().String()+", and a fixed time runs once")
	case !named && p.CronJob.TimeZone == "" && !base.HasZonePrefix():
		return start.differs(WouldNotStart, causeTimeZone,
			"the schedule does not name it in "+base.Zone().String()+"; set --default-time-zone to kube-controller-manager's zone")
	default:
		return start.differs(WouldNotStart, causeUnexplained, "it was not owed")
	}
}

func (p *planner) skippedByPolicy(slot time.Time) bool {
	return p.Policy != nil && slices.ContainsFunc(p.ledger.Misses, func(miss v1alpha1.Miss) bool {
		return !slot.Before(miss.First) && !slot.After(miss.Last) && miss.Reason != v1alpha1.ReasonDeadlineExceeded
	})
}

// whyOnlyPunctual returns a cause if the built-in controller is known to leave such a slot alone.
func (c *comparison) whyOnlyPunctual(start *Start, at time.Time) (_ Cause, because string) {
	p := c.planner(c.moment, at)
	base, _ := p.parseSchedule()
	switch interval := base.Interval(); {
	case p.farAhead(p.CronJob.Stored.Status.LastSchedule):
		return causeStoredTimeAhead, "lastScheduleTime is far in the future, which stops the built-in controller"
	case start.Backlog:
		return causePolicy, "the policy " + p.policy.Name + " runs every missed slot"
	case !names(base, start.Slot):
		return causePolicy, "the policy " + p.policy.Name + " adds it"
	case interval > 0 && interval < time.Minute:
		return causeInterval, "the built-in controller starts at most one Job a minute"
	case interval == 0 && start.Slot.Equal(lastClockChange(start.Slot, base.Zone())):
		return causeClockChange, "the clocks changed in " + base.Zone().String() + ", and a time that is skipped runs at the change"
	default:
		return "", ""
	}
}

func lastClockChange(t time.Time, zone *time.Location) time.Time {
	changed, _ := t.In(zone).ZoneBounds()
	return changed
}
