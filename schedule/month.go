package schedule

import "time"

// month is one month of one year. Days are numbered from 1970-01-01, which is 0.
type month struct {
	year     int
	name     time.Month
	firstDay int64
}

var commonMonthLengths = [...]int{time.January: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// monthOf also returns the day's index in its month, from 0.
func monthOf(day int64) (month, int) {
	year, name, date := time.Unix(day*secondsPerDay, 0).UTC().Date()
	return month{year: year, name: name, firstDay: day - int64(date-1)}, date - 1
}

func (m month) length() int {
	if m.name == time.February {
		return 28 + leapDays(m.year)
	}
	return commonMonthLengths[m.name]
}

func (m month) firstWeekday() int {
	_, weekday := floorDivide(m.firstDay+int64(time.Thursday), 7)
	return weekday
}

func (m month) next() month {
	firstDay := m.firstDay + int64(m.length())
	if m.name == time.December {
		return month{year: m.year + 1, name: time.January, firstDay: firstDay}
	}
	return month{year: m.year, name: m.name + 1, firstDay: firstDay}
}

func (m month) previous() month {
	if m.name == time.January {
		return month{year: m.year - 1, name: time.December, firstDay: m.firstDay - 31}
	}
	m.name--
	m.firstDay -= int64(m.length())
	return m
}

// year is one year. Its first weekday and its leap day decide its whole calendar.
type year struct {
	january month
}

const yearKinds = 7 * 2

// yearOfEachKind is indexed by kind.
var yearOfEachKind = func() (years [yearKinds]year) {
	// Every kind occurs in any 28 years that skip no leap day.
	y := year{month{year: 1970, name: time.January}}
	for range 28 {
		years[y.kind()] = y
		y = y.next()
	}
	return years
}()

func (y year) kind() int {
	return y.january.firstWeekday()*2 + leapDays(y.january.year)
}

func (y year) next() year {
	y.january.firstDay += int64(365 + leapDays(y.january.year))
	y.january.year++
	return y
}

func (y year) previous() year {
	y.january.year--
	y.january.firstDay -= int64(365 + leapDays(y.january.year))
	return y
}

func leapDays(year int) int {
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 1
	}
	return 0
}

// floorDivide rounds down where Go rounds towards zero, which is wrong before 1970.
func floorDivide(n, divisor int64) (quotient int64, remainder int) {
	quotient, rest := n/divisor, n%divisor
	if rest < 0 {
		return quotient - 1, int(rest + divisor)
	}
	return quotient, int(rest)
}
