package oracle

import (
	"slices"
	"strconv"
	"strings"
)

// Field is one cron field: its text, and the values that the text stands for.
type Field struct {
	text   string
	values uint64
}

func (f Field) has(value int) bool { return f.values&(1<<value) != 0 }

// EveryNth is "*/n" for a field that runs from low to high.
func EveryNth(n, low, high int) Field {
	f := Field{text: "*"}
	if n > 1 {
		f.text = "*/" + strconv.Itoa(n)
	}
	for value := low; value <= high; value += n {
		f.values |= 1 << value
	}
	return f
}

// ListOf is "a,b,c".
func ListOf(values ...int) Field {
	var f Field
	for _, value := range values {
		f.text += "," + strconv.Itoa(value)
		f.values |= 1 << value
	}
	f.text = f.text[1:]
	return f
}

// RangeOf is "low-high".
func RangeOf(low, high int) Field {
	return Field{strconv.Itoa(low) + "-" + strconv.Itoa(high), EveryNth(1, low, high).values}
}

// Pattern is a cron expression.
type Pattern struct {
	Minute, Hour, Day, Month, Weekday Field
}

func (p *Pattern) String() string {
	return strings.Join([]string{p.Minute.text, p.Hour.text, p.Day.text, p.Month.text, p.Weekday.text}, " ")
}

func (p *Pattern) followsClock() bool {
	return p.Minute.text[0] == '*' || p.Hour.text[0] == '*' || p.Hour.values == 1<<24-1
}

// Matches reports whether the pattern names a dial.
func (p *Pattern) Matches(d *Dial) bool {
	if !p.Minute.has(d.Minute) || !p.Hour.has(d.Hour) || !p.Month.has(d.Month) {
		return false
	}
	if p.Day.text == "*" || p.Weekday.text == "*" {
		return p.Day.has(d.Day) && p.Weekday.has(d.Weekday)
	}
	return p.Day.has(d.Day) || p.Weekday.has(d.Weekday)
}

// SlotsIn returns the pattern's slots in Unix seconds, oldest first.
func (p *Pattern) SlotsIn(sightings []Sighting) []int64 {
	var slots []int64
	follows := p.followsClock()
	for i := range sightings {
		s := &sightings[i]
		if follows && s.Skipped || !follows && s.Repeats {
			continue
		}
		if p.Matches(&s.Dial) {
			slots = append(slots, s.Instant)
		}
	}
	return slices.Compact(slots)
}
