package invariant

import (
	"slices"
	"sort"
	"time"
)

// fleetMoments returns the elapsed times after a slot was due at which a shared limit or a freeze may have let it go.
func fleetMoments(s *subject, v view, slot, due time.Time) (moments []time.Time) {
	if len(s.releases) == 0 {
		return nil
	}
	t, reaction := s.timeline, s.history.Reaction
	dueAt, end := t.reached(due), t.elapsed[t.last()]
	if next, ok := v.schedule.Next(slot, t.shownBy(t.last())); ok {
		end = t.reached(next)
	}
	for _, at := range s.releases[sort.Search(len(s.releases), func(i int) bool { return s.releases[i].After(dueAt.Add(-reaction)) }):] {
		if at.After(end) {
			break
		}
		moments = append(moments, at.Add(reaction+time.Nanosecond))
	}
	for _, f := range s.holdingUntilResumed(v, slot, t.between(dueAt.Add(-reaction), end)) {
		if !f.until.IsZero() {
			moments = append(moments, dueAt.Add(f.until.Sub(due)+reaction+time.Nanosecond))
		}
	}
	return moments
}

// fleetWaits is what one slot has waited for so far.
type fleetWaits struct{ limited, frozen bool }

// hold reports whether a freeze or a shared limit may hold the slot within Reaction of a time.
func (w *fleetWaits) hold(c claim, v view, now time.Time) bool {
	s := c.subject
	if len(s.releases) == 0 {
		return false
	}
	frozen := slices.ContainsFunc(s.holdingUntilResumed(v, c.slot, c.during), func(f freeze) bool {
		return f.touches(now.Add(-s.history.Reaction), now.Add(s.history.Reaction))
	})
	limited := !frozen && c.limited()
	w.frozen, w.limited = w.frozen || frozen, w.limited || limited
	return frozen || limited
}

func (w *fleetWaits) count(report *Report) {
	if w.limited {
		report.Freed++
	}
	if w.frozen {
		report.Resumed++
	}
}
