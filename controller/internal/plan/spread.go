package plan

import (
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// due is when a slot's Job should start. It is always before the next slot.
func (p *planner) due(slots *timeline, slot time.Time) time.Time {
	limit := p.policy.spread()
	if limit == 0 {
		return slot
	}
	if next, ok := slots.next(slot, slot); ok {
		limit = min(limit, next.Sub(slot))
	}
	return slot.Add(schedule.Spread(p.CronJob.Namespace+"/"+p.CronJob.Name, limit))
}

// dueBy returns the time up to which every slot is due at a given time.
func (p *planner) dueBy(slots *timeline, at time.Time) time.Time {
	if p.policy.spread() == 0 {
		return at
	}
	if slot, ok := slots.previous(p.settledThrough(), at); ok && p.due(slots, slot).After(at) {
		return slot.Add(-time.Second)
	}
	return at
}
