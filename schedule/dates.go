package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"
)

// dateRange is the local days [first, last], numbered from 1970-01-01.
type dateRange struct {
	first, last int64
}

var dateShape = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

func parseDate(text string) (day int64, err error) {
	trimmed := strings.TrimSpace(text)
	if !dateShape.MatchString(trimmed) {
		return 0, fmt.Errorf("%s is not a date in the form YYYY-MM-DD", quote(text))
	}
	midnight, err := time.Parse(time.DateOnly, trimmed)
	if err != nil {
		return 0, fmt.Errorf("%s is a date that does not exist", quote(text))
	}
	return midnight.Unix() / secondsPerDay, nil
}

func parseDateRange(field, from, to string) (days dateRange, err error) {
	if strings.TrimSpace(from) == "" {
		return dateRange{}, &RuleError{field + ".from", errors.New("is required with to")}
	}
	if strings.TrimSpace(to) == "" {
		return dateRange{}, &RuleError{field + ".to", errors.New("is required with from")}
	}
	days.first, err = parseDate(from)
	if err != nil {
		return dateRange{}, &RuleError{field + ".from", err}
	}
	days.last, err = parseDate(to)
	if err != nil {
		return dateRange{}, &RuleError{field + ".to", err}
	}
	if days.last < days.first {
		return dateRange{}, &RuleError{field + ".to", fmt.Errorf("%s is before from, %s", quote(to), quote(from))}
	}
	return days, nil
}

type dateRanges []dateRange

// merged sorts the ranges and joins those that touch, so that a set of days has
// one form and a search leaves it in one jump.
func (r dateRanges) merged() dateRanges {
	var joined dateRanges
	for _, days := range slices.SortedFunc(slices.Values(r), func(a, b dateRange) int { return cmp.Compare(a.first, b.first) }) {
		if end := len(joined) - 1; end >= 0 && days.first <= joined[end].last+1 {
			joined[end].last = max(joined[end].last, days.last)
		} else {
			joined = append(joined, days)
		}
	}
	return joined
}

// holding needs merged ranges.
func (r dateRanges) holding(day int64) (dateRange, bool) {
	rest := r.from(day)
	if len(rest) == 0 || rest[0].first > day {
		return dateRange{}, false
	}
	return rest[0], true
}

// in returns the days of m that are in a range, as indexes from 0. It needs merged ranges.
func (r dateRanges) in(m month) (days bitSet) {
	lastDay := m.firstDay + int64(m.length()) - 1
	for _, each := range r.from(m.firstDay) {
		if each.first > lastDay {
			break
		}
		first, last := max(each.first, m.firstDay)-m.firstDay, min(each.last, lastDay)-m.firstDay
		days |= everyDay.in(m).atLeast(int(first)).below(int(last) + 1)
	}
	return days
}

// from leaves out the ranges that end before a day.
func (r dateRanges) from(day int64) dateRanges {
	return r[sort.Search(len(r), func(i int) bool { return r[i].last >= day }):]
}
