package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// warnOfClockChanges reports, for each expression, the first of its times that a
// change skips or repeats within a year.
func (c *cronJob) warnOfClockChanges(own string, calendar v1alpha1.Calendar, zone *time.Location, now time.Time) {
	expressions := append([]string{own}, calendar.AlsoAt...)
	calendar.AlsoAt = nil
	for _, expression := range expressions {
		if parsed, err := schedule.Parse(expression, time.UTC); err != nil || parsed.Interval() > 0 || runsAllDay(expression) {
			continue
		}
		// In UTC, the slots are the local times that the expression names.
		if reading, skipped, found := firstInChange(nextSlot(expression, time.UTC, calendar, now), zone, now); found {
			c.warnOfClockChange(expression, reading, skipped, zone)
		}
	}
}

// runsAllDay is true where a change only makes the day shorter or longer, as its author expects.
func runsAllDay(expression string) bool {
	fields := strings.Fields(expression)
	if len(fields) != fieldCount {
		return expression == "@hourly"
	}
	hours, err := schedule.Parse("0 "+fields[hourField]+" * * *", time.UTC)
	midnight := time.Unix(0, 0)
	return err == nil && hours.Count(midnight, midnight.Add(24*time.Hour)) == 24
}

func followsTheClock(expression string) bool {
	fields := strings.Fields(expression)
	return len(fields) == fieldCount && (strings.IndexAny(fields[minuteField], "*?") == 0 || strings.IndexAny(fields[hourField], "*?") == 0)
}

func firstInChange(nextReading func(time.Time) (time.Time, bool), zone *time.Location, now time.Time) (reading time.Time, skipped, found bool) {
	horizon := now.AddDate(1, 0, 7)
	for at := now.In(zone); ; {
		_, change := at.ZoneBounds()
		if !change.After(at) || change.After(horizon) {
			return time.Time{}, false, false
		}
		_, before := at.Zone()
		_, after := change.Zone()
		first, end := change.Unix()+int64(min(before, after)), change.Unix()+int64(max(before, after))
		if reading, fires := nextReading(time.Unix(first-1, 0)); fires && reading.Unix() < end {
			return reading, after > before, true
		}
		at = change
	}
}

func (c *cronJob) warnOfClockChange(expression string, reading time.Time, skipped bool, zone *time.Location) {
	verb, following, fixed := "repeats", "it fires both times", "Punctual starts one Job, and the built-in controller two"
	if skipped {
		verb, following, fixed = "skips", "that run is lost", "Punctual starts a Job at the change, and the built-in controller none"
	}
	fact := fmt.Sprintf("a clock change in %s %s %s", zone, verb, reading.Format("15:04 on 2006-01-02"))
	if followsTheClock(expression) {
		c.add(ruleClockChange, pathSchedule, fact+", so "+following)
	} else {
		c.add(ruleDiffersClockChange, pathSchedule, fact+": "+fixed)
	}
}
