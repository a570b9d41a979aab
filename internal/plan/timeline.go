package plan

import (
	"sort"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// timeline is the slots of one version of a CronJob's schedule. Its methods
// take settled, the latest slot dealt with, since an interval counts from there.
type timeline struct {
	schedule schedule.Schedule
	// since and carried are the ledger's.
	since   time.Time
	carried []time.Time
	spread  Spread
}

// span is a run of consecutive slots.
type span struct {
	first, last time.Time
	count       int64
}

func single(slot time.Time) span { return span{slot, slot, 1} }

// with adds a later slot.
func (s span) with(slot time.Time) span {
	if s.count == 0 {
		return single(slot)
	}
	return span{s.first, slot, s.count + 1}
}

// next returns the first slot later than both times.
func (t *timeline) next(settled, after time.Time) (time.Time, bool) {
	after = Latest(settled, after)
	if i := t.carriedThrough(after); i < len(t.carried) {
		return t.carried[i], true
	}
	return t.schedule.From(Latest(settled, t.since)).Next(Latest(after, t.since))
}

// previous returns the last slot in (settled, through].
func (t *timeline) previous(settled, through time.Time) (time.Time, bool) {
	if from := Latest(settled, t.since); through.After(from) {
		if last, ok := t.schedule.From(from).Previous(through); ok && last.After(from) {
			return last, true
		}
	}
	if i := t.carriedThrough(through); i > 0 && t.carried[i-1].After(settled) {
		return t.carried[i-1], true
	}
	return time.Time{}, false
}

// between returns the slots in (settled, through].
func (t *timeline) between(settled, through time.Time) span {
	first, ok := t.next(settled, settled)
	if !ok || first.After(through) {
		return span{}
	}
	last, _ := t.previous(settled, through)
	from := Latest(settled, t.since)
	count := int64(t.carriedThrough(through)-t.carriedThrough(settled)) + t.schedule.From(from).Count(from, through)
	return span{first, Latest(first, last), max(1, count)}
}

// due is when a slot's Job should start. It is always before the next slot.
func (t *timeline) due(slot time.Time) time.Time {
	limit := t.spread.Limit
	if limit == 0 {
		return slot
	}
	if next, ok := t.next(slot, slot); ok {
		limit = min(limit, next.Sub(slot))
	}
	return slot.Add(schedule.Spread(t.spread.cronJob.Namespace+"/"+t.spread.cronJob.Name, limit))
}

// carriedThrough counts the carried slots up to a time.
func (t *timeline) carriedThrough(through time.Time) int {
	return sort.Search(len(t.carried), func(i int) bool { return t.carried[i].After(through) })
}

// Names reports whether a schedule has this slot. Any time fits an interval.
func Names(s schedule.Schedule, slot time.Time) bool {
	previous, ok := s.From(slot.Add(-s.Interval())).Previous(slot)
	return ok && previous.Equal(slot)
}

// Spread is the delay that a policy gives one CronJob's starts.
type Spread struct {
	// Limit is 0 if there is no delay.
	Limit   time.Duration
	cronJob *CronJob
}

// Spread returns the CronJob's spread.
func (in *Input) Spread() Spread {
	spread := Spread{cronJob: in.CronJob}
	if limit := in.Settings().Spread; limit != nil {
		spread.Limit = limit.Duration
	}
	return spread
}

// Due is when the Job for one of a schedule's slots should start.
func (s Spread) Due(slots schedule.Schedule, slot time.Time) time.Time {
	return (&timeline{schedule: slots, spread: s}).due(slot)
}

// Owes reports whether a slot of a schedule has neither started nor been missed.
func (r *Record) Owes(slots schedule.Schedule, slot, created, now time.Time) bool {
	t := timeline{schedule: slots, since: r.Ledger.Since, carried: r.Ledger.Carried}
	next, ok := t.next(r.SettledThrough(created, now), slot.Add(-time.Second))
	return ok && next.Equal(slot)
}
