package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const shortestMonth = 28

// monthDays holds days, as indexes from 0, for each length and first weekday
// that a month can have. Only business days depend on anything else.
type monthDays [4][7]bitSet

var everyDay = func() (all monthDays) {
	for extra := range all {
		for first := range all[extra] {
			all[extra][first] = 1<<(shortestMonth+extra) - 1
		}
	}
	return all
}()

func (d *monthDays) in(m month) bitSet {
	return d[m.length()-shortestMonth][m.firstWeekday()]
}

// dayRule picks the index of a day. An index outside the month picks none.
type dayRule func(length, firstWeekday int) int

// onlyOn is the days that the entries of Rules.OnlyOn name.
type onlyOn struct {
	fixed    monthDays
	business businessDays
}

var errUnknownDay = errors.New("expected one day in a form such as L, LW, 15W, LB, 3B, TUE#1 or FRI#L")

func parseOnlyOn(entries []string) (onlyOn, error) {
	if len(entries) == 0 {
		return onlyOn{fixed: everyDay}, nil
	}
	var days onlyOn
	for i, entry := range entries {
		if err := days.add(strings.ToUpper(strings.TrimSpace(entry))); err != nil {
			return onlyOn{}, &RuleError{fmt.Sprintf("onlyOn[%d]", i), fmt.Errorf("%s: %w", quote(entry), err)}
		}
	}
	return days, nil
}

func (o *onlyOn) add(entry string) error {
	if ordinal, ok := strings.CutSuffix(entry, "B"); ok {
		return o.business.add(ordinal)
	}
	rule, err := parseDayRule(entry)
	if err != nil {
		return err
	}
	for extra := range o.fixed {
		for first := range o.fixed[extra] {
			if index := rule(shortestMonth+extra, first); index < shortestMonth+extra {
				o.fixed[extra][first] |= 1 << index
			}
		}
	}
	return nil
}

// onlyOnDays returns the days of m that onlyOn keeps, as indexes from 0.
func (r *parsedRules) onlyOnDays(m month) bitSet {
	days := r.onlyOn.fixed.in(m)
	if business := r.onlyOn.business; business != (businessDays{}) {
		days |= business.pick(r.businessDaysIn(m))
	}
	return days
}

func parseDayRule(entry string) (dayRule, error) {
	if name, ordinal, ok := strings.Cut(entry, "#"); ok {
		return parseNthWeekday(strings.TrimSpace(name), strings.TrimSpace(ordinal))
	}
	if entry == "L" {
		return func(length, _ int) int { return length - 1 }, nil
	}
	number, ok := strings.CutSuffix(entry, "W")
	if number = strings.TrimSpace(number); number == "L" {
		return func(length, first int) int { return nearestWeekday(length-1, length, first) }, nil
	}
	date, err := strconv.Atoi(number)
	if !ok || err != nil {
		return nil, errUnknownDay
	}
	if date < 1 || date > 31 {
		return nil, errors.New("the day before W must be 1 to 31")
	}
	return func(length, first int) int { return nearestWeekday(date-1, length, first) }, nil
}

// parseNthWeekday takes no numbers for weekdays: cron and Quartz, where # comes
// from, number them differently.
func parseNthWeekday(name, ordinal string) (dayRule, error) {
	weekday, ok := weekdayNamed(name)
	if !ok {
		return nil, errors.New("the weekday before # must be a name, MON to SUN")
	}
	earliest := func(first int) int { return (int(weekday) - first + 7) % 7 }
	if ordinal == "L" {
		return func(length, first int) int { return earliest(first) + (length-1-earliest(first))/7*7 }, nil
	}
	n, err := strconv.Atoi(ordinal)
	if err != nil || n < 1 || n > 5 {
		return nil, errors.New("# must be followed by 1 to 5, or L for the last")
	}
	return func(_, first int) int { return earliest(first) + (n-1)*7 }, nil
}

// weekdayNamed accepts three letters or more of a name: TUE, TUES, TUESDAY.
func weekdayNamed(name string) (time.Weekday, bool) {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToUpper(weekday.String()), name) {
			return weekday, true
		}
	}
	return 0, false
}

// nearestWeekday never crosses the edge of the month, in either direction.
func nearestWeekday(index, length, firstWeekday int) int {
	switch weekday := time.Weekday((firstWeekday + index) % 7); {
	case index >= length:
		return index
	case weekday == time.Saturday && index == 0:
		return index + 2
	case weekday == time.Saturday:
		return index - 1
	case weekday == time.Sunday && index == length-1:
		return index - 2
	case weekday == time.Sunday:
		return index + 1
	default:
		return index
	}
}
