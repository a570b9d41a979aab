package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Calendar is a policy's calendar, parsed.
type Calendar struct {
	rules          *v1alpha1.Calendar
	alsoAt, except []*Pattern
}

// ParseCalendar takes the API server's validation for granted.
func ParseCalendar(rules *v1alpha1.Calendar) (*Calendar, error) {
	c := &Calendar{rules: rules}
	for _, expression := range rules.AlsoAt {
		pattern, err := ParsePattern(expression)
		if err != nil {
			return nil, err
		}
		c.alsoAt = append(c.alsoAt, pattern)
	}
	for _, exception := range rules.Except {
		if exception.Cron == "" {
			continue
		}
		pattern, err := ParsePattern(exception.Cron)
		if err != nil {
			return nil, err
		}
		c.except = append(c.except, pattern)
	}
	return c, nil
}

// keeps takes a slot in the CronJob's zone.
func (c *Calendar) keeps(slot time.Time) bool {
	rules := c.rules
	if rules.NotBefore != nil && slot.Before(rules.NotBefore.Time) || rules.NotAfter != nil && slot.After(rules.NotAfter.Time) {
		return false
	}
	if c.excepts(slot) {
		return false
	}
	if len(rules.OnlyOn) == 0 {
		return true
	}
	day := time.Date(slot.Year(), slot.Month(), slot.Day(), 0, 0, 0, 0, time.UTC)
	return slices.ContainsFunc(rules.OnlyOn, func(name string) bool {
		if name = strings.ToUpper(name); strings.HasSuffix(name, "B") {
			return slices.Contains(c.businessNamesOfDay(day), name)
		}
		return slices.Contains(NamesOfDay(day), name)
	})
}

func (c *Calendar) excepts(local time.Time) bool {
	for _, exception := range c.rules.Except {
		if exception.Cron != "" {
			continue
		}
		if date := local.Format(time.DateOnly); cmp.Or(exception.Date, exception.From) <= date && date <= cmp.Or(exception.Date, exception.To) {
			return true
		}
	}
	dial := DialAt(LocalSeconds(local.Unix(), local.Location()))
	return slices.ContainsFunc(c.except, func(p *Pattern) bool { return p.Matches(&dial) })
}

// BusinessDays lists those of a day's month, as midnights in UTC, by trying each minute.
func (c *Calendar) BusinessDays(in time.Time) (days []time.Time) {
	for day := time.Date(in.Year(), in.Month(), 1, 0, 0, 0, 0, time.UTC); day.Month() == in.Month(); day = day.AddDate(0, 0, 1) {
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			continue
		}
		for minute := day; minute.Day() == day.Day(); minute = minute.Add(time.Minute) {
			if !c.excepts(minute) {
				days = append(days, day)
				break
			}
		}
	}
	return days
}

func (c *Calendar) businessNamesOfDay(day time.Time) (names []string) {
	days := c.BusinessDays(day)
	if i := slices.IndexFunc(days, day.Equal); i >= 0 {
		names = append(names, fmt.Sprintf("%dB", i+1))
		if i == len(days)-1 {
			names = append(names, "LB")
		}
	}
	return names
}

// NamesOfDay lists the onlyOn entries that name a day whatever the holidays, by trying its whole month.
func NamesOfDay(day time.Time) []string {
	weekday := strings.ToUpper(day.Weekday().String()[:3])
	names := []string{fmt.Sprintf("%s#%d", weekday, (day.Day()+6)/7)}
	length := day.AddDate(0, 1, -day.Day()).Day()
	if day.Day()+7 > length {
		names = append(names, weekday+"#L")
	}
	if day.Day() == length {
		names = append(names, "L")
	}
	var working []int
	for date := 1; date <= length; date++ {
		if w := day.AddDate(0, 0, date-day.Day()).Weekday(); w != time.Saturday && w != time.Sunday {
			working = append(working, date)
		}
	}
	if day.Day() == slices.Max(working) {
		names = append(names, "LW")
	}
	for date := 1; date <= length; date++ {
		if day.Day() == slices.MinFunc(working, func(a, b int) int { return (a-date)*(a-date) - (b-date)*(b-date) }) {
			names = append(names, fmt.Sprintf("%dW", date))
		}
	}
	return names
}
