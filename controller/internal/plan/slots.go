package plan

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// settleSlots brings every slot up to now to one of four states: started,
// missed, held, or about to start.
func (p *planner) settleSlots() {
	p.ledger.NextRun = time.Time{}
	current, valid := p.parseSchedule()
	if !valid {
		p.recordStarts(nil, p.now.Add(maxStepBack))
		p.ledger.Hold.Reason = v1alpha1.ReasonInvalidSchedule
		return
	}
	slots := p.followEdits(current)
	p.recordStarts(&slots, p.now.Add(maxStepBack))

	if p.CronJob.Deleting {
		return
	}
	if p.CronJob.Suspend {
		// Its slots are counted when it is resumed, so that it costs nothing until then.
		p.ledger.Hold.Reason = v1alpha1.ReasonSuspended
		return
	}
	if slot, owed := p.latestOwed(&slots, p.now); owed {
		p.decide(slot, current)
	}
	if next, ok := slots.next(p.settledThrough(), p.now); ok && next.Year() <= 9999 {
		p.ledger.NextRun = next
		p.wakeAt(next)
	}
}

// recordStarts enters the Jobs that the record does not show yet. A slot
// between them has no Job, so whoever started them passed it over.
func (p *planner) recordStarts(slots *timeline, through time.Time) {
	var started []time.Time
	for i := range p.Jobs {
		if slot := p.Jobs[i].Slot; slot.After(p.status.LastSchedule) && !slot.After(through) {
			started = append(started, slot)
		}
	}
	slices.SortFunc(started, time.Time.Compare)
	for _, slot := range started {
		if slots != nil {
			p.supersede(slots, slot)
		}
		p.status.LastSchedule = slot
		p.settle(slot)
	}
}

// latestOwed returns the latest slot owed at a time, and misses the others.
func (p *planner) latestOwed(slots *timeline, at time.Time) (time.Time, bool) {
	owed := slots.between(p.settledThrough(), at)
	if owed.count > 1 {
		p.supersede(slots, owed.last)
	}
	return owed.last, owed.count > 0
}

// supersede misses every owed slot before the given one.
func (p *planner) supersede(slots *timeline, by time.Time) {
	through := by.Add(-time.Second)
	if held := p.hold.Slot; !held.IsZero() && held.Before(by) {
		p.miss(slots.between(p.settledThrough(), held), p.hold.Reason)
	}
	p.miss(slots.between(p.settledThrough(), through), p.cause(through, v1alpha1.ReasonSuperseded))
}

// cause blames the hold that covered a slot, since that is what someone can mend.
func (p *planner) cause(slot time.Time, otherwise v1alpha1.Reason) v1alpha1.Reason {
	if p.hold.Reason != "" && (p.hold.Slot.IsZero() || p.hold.Slot.Equal(slot)) {
		return p.hold.Reason
	}
	return otherwise
}

func (p *planner) settle(slot time.Time) {
	p.ledger.LatestSlot = later(p.ledger.LatestSlot, slot)
	if !p.ledger.Carried.After(slot) {
		p.ledger.Carried = time.Time{}
	}
}
