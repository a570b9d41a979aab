package schedule

const secondsPerDay = 24 * 60 * 60

// reading is what a local clock shows, in seconds since it showed
// 1970-01-01 00:00:00. Unlike instants, readings can be skipped or repeated.
type reading int64

func readingAt(day int64, minuteOfDay int) reading {
	return reading(day*secondsPerDay + int64(minuteOfDay)*60)
}

func (r reading) split() (day int64, minuteOfDay int) {
	day, second := floorDivide(int64(r), secondsPerDay)
	return day, second / 60
}

// calendar is the set of readings that five cron fields name. It knows nothing
// of zones. Only a calendar that is not empty can be searched.
type calendar struct {
	times timesOfDay
	days  days
}

func (c *calendar) empty() bool {
	return c.times.size() == 0 || c.days.empty()
}

func (c *calendar) equal(other *calendar) bool {
	return c.times == other.times && c.days.equal(&other.days)
}

func (c *calendar) next(after reading) reading {
	day, minute := after.split()
	if later, ok := c.times.next(minute); ok && c.days.has(day) {
		return readingAt(day, later)
	}
	return readingAt(c.days.atOrAfter(day+1), c.times.first())
}

func (c *calendar) previous(through reading) reading {
	day, minute := through.split()
	if earlier, ok := c.times.previous(minute); ok && c.days.has(day) {
		return readingAt(day, earlier)
	}
	return readingAt(c.days.atOrBefore(day-1), c.times.last())
}

// count returns how many readings in (after, through] match, or minus the
// number in (through, after] if the two are the other way round.
func (c *calendar) count(after, through reading) int64 {
	if after > through {
		return -c.count(through, after)
	}
	firstDay, firstMinute := after.split()
	lastDay, lastMinute := through.split()
	before, upTo := c.times.countThrough(firstMinute), c.times.countThrough(lastMinute)
	if firstDay == lastDay {
		return c.countOn(firstDay, upTo-before)
	}
	wholeDays := c.days.count(firstDay, lastDay) * int64(c.times.size())
	return wholeDays - c.countOn(firstDay, before) + c.countOn(lastDay, upTo)
}

func (c *calendar) countOn(day int64, times int) int64 {
	if times == 0 || !c.days.has(day) {
		return 0
	}
	return int64(times)
}

// timesOfDay is the set of minutes of a day, 0 to 1439, that two cron fields name.
type timesOfDay struct {
	minutes, hours bitSet
}

func (t timesOfDay) size() int { return t.hours.size() * t.minutes.size() }

func (t timesOfDay) has(minuteOfDay int) bool {
	return t.hours.has(minuteOfDay/60) && t.minutes.has(minuteOfDay%60)
}

func (t timesOfDay) first() int { return t.hours.lowest()*60 + t.minutes.lowest() }

func (t timesOfDay) last() int { return t.hours.highest()*60 + t.minutes.highest() }

func (t timesOfDay) next(after int) (int, bool) {
	hour, minute := after/60, after%60
	if later := t.minutes.atLeast(minute + 1); later != 0 && t.hours.has(hour) {
		return hour*60 + later.lowest(), true
	}
	later := t.hours.atLeast(hour + 1)
	return later.lowest()*60 + t.minutes.lowest(), later != 0
}

func (t timesOfDay) previous(through int) (int, bool) {
	hour, minute := through/60, through%60
	if earlier := t.minutes.below(minute + 1); earlier != 0 && t.hours.has(hour) {
		return hour*60 + earlier.highest(), true
	}
	earlier := t.hours.below(hour)
	return earlier.highest()*60 + t.minutes.highest(), earlier != 0
}

func (t timesOfDay) countThrough(minuteOfDay int) int {
	hour, minute := minuteOfDay/60, minuteOfDay%60
	total := t.hours.below(hour).size() * t.minutes.size()
	if t.hours.has(hour) {
		total += t.minutes.below(minute + 1).size()
	}
	return total
}
