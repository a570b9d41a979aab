package plan

import (
	"strconv"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// noDeadlineFrom is about 30 years. Treating more as no deadline avoids overflow.
const noDeadlineFrom = 1_000_000_000

// decide starts or holds the oldest owed slot, or else misses it and returns true.
func (p *planner) decide(slots *timeline, slot, through time.Time) (missed bool) {
	due := p.due(slots, slot)
	newest, _ := slots.previous(p.settledThrough(), through)
	start := &Start{
		Name: p.jobName(slots, slot), Slot: slot.In(slots.schedule.Zone()), Due: due, TooLate: p.tooLate(due),
		Backlog: newest.After(slot), Env: p.policy.ScheduledTimeEnv,
	}
	refused := p.Refusal.Slot.Equal(slot)
	blocker := p.blocker()
	switch {
	case refused && p.Refusal.NameTaken:
		p.miss(single(slot), v1alpha1.ReasonNameTaken)
		return true
	case !start.TooLate.IsZero() && !p.now.Before(start.TooLate):
		p.miss(single(slot), p.cause(slot, v1alpha1.ReasonDeadlineExceeded))
		return true
	case blocker != nil && p.policy.WhenBlocked == v1alpha1.WhenBlockedSkip:
		p.hold.Job = blocker.Name
		p.miss(single(slot), v1alpha1.ReasonBlocked)
		return true
	case blocker == nil:
		blocker = p.replace(start, p.due(slots, later(slot, newest)))
	}

	switch {
	case blocker != nil:
		if p.holdSlot(start, v1alpha1.ReasonBlocked, blocker.Name) {
			p.note(EventJobAlreadyActive, "The slot %s waits for %s", stamp(slot), p.describeJob(blocker))
		}
		if len(start.Replace) == 0 {
			return false
		}
	case refused || p.hold.Reason == v1alpha1.ReasonRefused && p.hold.Slot.Equal(slot):
		if p.holdSlot(start, v1alpha1.ReasonRefused, "") {
			p.warn(EventFailedCreate, "Could not create Job %s, and will keep trying: %s", start.Name, p.Refusal.Message)
		}
	}
	if missed := p.ledger.LatestSlot; p.limitsActive() && missed.After(p.status.LastSchedule) {
		start.UnlessExists = p.jobName(slots, missed)
	}
	p.Start = start
	return false
}

// holdSlot reports whether the hold is news.
func (p *planner) holdSlot(start *Start, reason v1alpha1.Reason, job string) bool {
	p.ledger.Hold = v1alpha1.Hold{Reason: reason, Slot: start.Slot.UTC(), Job: job}
	p.HeldDue = start.Due
	p.wakeAt(start.TooLate)
	return p.hold.Reason != reason || !p.hold.Slot.Equal(start.Slot)
}

func (p *planner) tooLate(due time.Time) time.Time {
	seconds := p.CronJob.DeadlineSeconds
	if seconds == nil || *seconds >= noDeadlineFrom {
		return time.Time{}
	}
	// Lateness is counted in whole seconds, so the deadline's own second is in time.
	return due.Add(time.Duration(*seconds+1) * time.Second)
}

// jobName is the built-in controller's name for a slot, so that it locks the
// slot against either controller.
func (p *planner) jobName(slots *timeline, slot time.Time) string {
	suffix := slot.Unix()
	if interval := slots.schedule.Interval(); interval == 0 || interval >= time.Minute {
		suffix /= 60
	}
	return p.CronJob.Name + "-" + strconv.FormatInt(suffix, 10)
}
