package schedule

const minutesPerDay = 24 * 60

// minuteSet is any set of the minutes of a day, by hour.
type minuteSet [24]bitSet

var everyMinute = func() (all minuteSet) {
	for hour := range all {
		all[hour] = 1<<60 - 1
	}
	return all
}()

// addOn adds the minutes that c names on one day of m.
func (s *minuteSet) addOn(m month, index int, c *calendar) {
	if !c.days.fields.in(m).has(index) {
		return
	}
	for hours := c.times.hours; hours != 0; hours &= hours - 1 {
		s[hours.lowest()] |= c.times.minutes
	}
}

// after returns the nearest later member, or minutesPerDay.
func (s *minuteSet) after(minute int) int {
	for hour, from := minute/60, minute%60+1; hour < len(s); hour, from = hour+1, 0 {
		if later := s[hour].atLeast(from); later != 0 {
			return hour*60 + later.lowest()
		}
	}
	return minutesPerDay
}

// before returns the nearest earlier member, or -1.
func (s *minuteSet) before(minute int) int {
	for hour, until := minute/60, minute%60; hour >= 0; hour, until = hour-1, 60 {
		if earlier := s[hour].below(until); earlier != 0 {
			return hour*60 + earlier.highest()
		}
	}
	return -1
}

// gridMinutes finds the minutes of a day that hold a slot of one interval. It
// remembers the last answer, since most intervals fall the same way each day.
type gridMinutes struct {
	known   bool
	first   int // the second of the day that holds its first slot
	minutes minuteSet
}

func (g *gridMinutes) onDay(every intervalSlots, midnight int64) minuteSet {
	if every.seconds <= 60 {
		return everyMinute
	}
	if _, first := floorDivide(every.anchor-midnight, every.seconds); !g.known || first != g.first {
		*g = gridMinutes{known: true, first: first}
		for second := int64(first); second < secondsPerDay; second += every.seconds {
			g.minutes[second/3600] |= 1 << (second / 60 % 60)
		}
	}
	return g.minutes
}
