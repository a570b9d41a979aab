package plan

import (
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// timeline is the slots of one version of a CronJob's schedule.
type timeline struct {
	schedule schedule.Schedule
	// since and carried are the ledger's.
	since, carried time.Time
}

// span is a run of consecutive slots.
type span struct {
	first, last time.Time
	count       int64
}

// next returns the first slot later than both times. settled must be the latest
// slot dealt with, since an interval counts from there.
func (t *timeline) next(settled, after time.Time) (time.Time, bool) {
	after = later(settled, after)
	if t.carried.After(after) {
		return t.carried, true
	}
	return t.schedule.From(later(settled, t.since)).Next(later(after, t.since))
}

// between returns the slots in (settled, through].
func (t *timeline) between(settled, through time.Time) span {
	first, ok := t.next(settled, settled)
	if !ok || first.After(through) {
		return span{}
	}
	slots := span{first: first, last: first}
	if first.Equal(t.carried) {
		slots.count++
	}
	from := later(settled, t.since)
	anchored := t.schedule.From(from)
	if last, ok := anchored.Previous(through); ok && last.After(from) {
		slots.last = last
		slots.count += anchored.Count(from, through)
	}
	return slots
}

// names reports whether a calendar schedule has this slot. An interval has no
// slots of its own.
func names(s schedule.Schedule, slot time.Time) bool {
	if s.Interval() > 0 {
		return false
	}
	previous, ok := s.Previous(slot)
	return ok && previous.Equal(slot)
}
