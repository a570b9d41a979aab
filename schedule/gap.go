package schedule

import "slices"

// gap is the readings [from, until), in which the rules keep no slot.
type gap struct {
	from, until reading
}

func gapOfDays(first, last int64) gap {
	return gap{readingAt(first, 0), readingAt(last+1, 0)}
}

// lastInstant returns how far a search can go on from the gap's part in current.
func (g gap) lastInstant(current span, line *timeline) int64 {
	if end := current.instant(g.until); end <= current.end {
		return end - 1
	}
	if canFallBackOutOfGap := reading(current.end+line.minOffset) < g.from; canFallBackOutOfGap {
		return current.end - 1
	}
	return max(current.end, int64(g.until)-line.maxOffset) - 1
}

// firstInstant returns how far a search can go back from the gap's part in current.
func (g gap) firstInstant(current span, line *timeline) int64 {
	if start := current.instant(g.from); start >= current.start {
		return start
	}
	if hasBeenPastGap := current.reached >= g.until; hasBeenPastGap {
		return current.start
	}
	return min(current.start, int64(g.from)-line.minOffset)
}

// gapAround returns false if the rules keep the slot, which lies in current.
func (s *search) gapAround(slot int64, current span) (gap, bool) {
	day, minute := current.reading(slot).split()
	if days, ok := s.rules.exceptDates.holding(day); ok {
		return gapOfDays(days.first, days.last), true
	}
	m, index := monthOf(day)
	if kept := s.rules.onlyOn.in(m); !kept.has(index) {
		before, after := kept.below(index).highest(), min(kept.atLeast(index).lowest(), m.length())
		return gapOfDays(m.firstDay+int64(before+1), m.firstDay+int64(after-1)), true
	}
	covers := func(c *calendar) bool { return c.times.has(minute) && c.days.fields.in(m).has(index) }
	if !slices.ContainsFunc(s.rules.exceptCrons, covers) {
		return gap{}, false
	}
	kept := s.keptMinutes(m, index, current)
	// The gap stays clear of clock changes, where a slot can come at a minute
	// that its expression does not name.
	return gap{
		from:  max(readingAt(day, kept.before(minute)+1), current.reading(min(current.start+1, slot))),
		until: min(readingAt(day, kept.after(minute)), current.reading(current.end)),
	}, true
}

// keptMinutes returns the minutes of a day that a source names and no except
// cron covers. Comparing whole sets is what makes a day one jump even when the
// two interleave.
func (s *search) keptMinutes(m month, index int, current span) minuteSet {
	var kept, covered minuteSet
	for _, c := range s.rules.exceptCrons {
		covered.addOn(m, index, c)
	}
	if covered == everyMinute {
		return kept
	}
	for _, source := range s.sources {
		switch slots := source.slots.(type) {
		case clockFollowingSlots:
			kept.addOn(m, index, slots.calendar)
		case fixedTimeSlots:
			kept.addOn(m, index, slots.calendar)
		case intervalSlots:
			// An interval is always the only source.
			kept = s.grid.onDay(slots, current.instant(readingAt(m.firstDay+int64(index), 0)))
		}
	}
	for hour := range kept {
		kept[hour] &^= covered[hour]
	}
	return kept
}
