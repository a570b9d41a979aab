package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rules add slots to a schedule and drop slots from it. A slot is judged by
// what the schedule's clock shows when it comes, so one that a clock change
// moves from 02:30 to 03:00 counts as 03:00.
type Rules struct {
	// AlsoAt holds cron expressions whose slots join the schedule's own.
	AlsoAt []string
	// OnlyOn, unless empty, keeps only the slots on a day that an entry names:
	//
	//	L      the last day of the month
	//	LW     its last weekday (Monday to Friday)
	//	15W    the weekday nearest to the 15th within the month, if it has a 15th
	//	TUE#1  its first Tuesday, and so on to #5
	//	FRI#L  its last Friday
	//	LB     its last business day
	//	3B     its third business day, from 1B to 23B, if it has so many
	//
	// A business day is Monday to Friday, unless Except covers every minute of it.
	OnlyOn []string
	// Except drops the slots that any entry covers.
	Except []Exception
	// NotBefore and NotAfter are inclusive bounds. A zero time is no bound.
	NotBefore, NotAfter time.Time
}

// Exception covers slots by exactly one of Date, From with To, and Cron.
type Exception struct {
	// Date, From and To are YYYY-MM-DD, inclusive, in the schedule's zone.
	Date, From, To string
	// Cron covers each local minute that it matches, both times if it repeats.
	Cron string
}

// Calendar is parsed Rules. It is immutable, safe for concurrent use and tied
// to no zone. The zero Calendar changes nothing.
type Calendar struct {
	rules *parsedRules
}

type parsedRules struct {
	id rulesID
	// hasAlsoAt counts the expressions that never fire, which alsoAt leaves out.
	hasAlsoAt   bool
	alsoAt      []cronRule
	onlyOn      onlyOn
	exceptDates dateRanges
	exceptCrons []*calendar
	window      window
}

// RuleError says which of the Rules is invalid.
type RuleError struct {
	// Field is as a CronJobPolicy spells it, such as "except[0].cron".
	Field string
	Err   error
}

func (e *RuleError) Error() string { return e.Field + ": " + e.Err.Error() }

func (e *RuleError) Unwrap() error { return e.Err }

// NewCalendar parses rules, ignoring case and stray spaces. An error is a *RuleError.
func NewCalendar(rules Rules) (Calendar, error) {
	if len(rules.AlsoAt)+len(rules.OnlyOn)+len(rules.Except) == 0 && rules.NotBefore.IsZero() && rules.NotAfter.IsZero() {
		return Calendar{}, nil
	}
	id := rules.id()
	if cached, ok := calendars.Get(id); ok {
		return cached.(Calendar), nil
	}
	parsed, err := parseRules(&rules)
	if err != nil {
		return Calendar{}, err
	}
	parsed.id = id
	calendars.Add(id, Calendar{parsed})
	return Calendar{parsed}, nil
}

func parseRules(rules *Rules) (*parsedRules, error) {
	parsed := &parsedRules{hasAlsoAt: len(rules.AlsoAt) > 0}
	for i, expression := range rules.AlsoAt {
		rule, err := parseCronRule(expression)
		if err != nil {
			return nil, &RuleError{fmt.Sprintf("alsoAt[%d]", i), err}
		}
		if rule.calendar != nil {
			parsed.alsoAt = append(parsed.alsoAt, rule)
		}
	}
	var err error
	parsed.onlyOn, err = parseOnlyOn(rules.OnlyOn)
	if err != nil {
		return nil, err
	}
	for i, exception := range rules.Except {
		if err := parsed.addException(fmt.Sprintf("except[%d]", i), exception); err != nil {
			return nil, err
		}
	}
	parsed.exceptDates = parsed.exceptDates.merged()
	parsed.window, err = newWindow(rules.NotBefore, rules.NotAfter)
	if err != nil {
		return nil, err
	}
	return parsed, nil
}

func (r *parsedRules) addException(field string, e Exception) error {
	given := func(text string) bool { return strings.TrimSpace(text) != "" }
	switch date, dates, cron := given(e.Date), given(e.From) || given(e.To), given(e.Cron); {
	case date && !dates && !cron:
		day, err := parseDate(e.Date)
		if err != nil {
			return &RuleError{field + ".date", err}
		}
		r.exceptDates = append(r.exceptDates, dateRange{day, day})
	case dates && !date && !cron:
		days, err := parseDateRange(field, e.From, e.To)
		if err != nil {
			return err
		}
		r.exceptDates = append(r.exceptDates, days)
	case cron && !date && !dates:
		rule, err := parseCronRule(e.Cron)
		if err != nil {
			return &RuleError{field + ".cron", err}
		}
		if rule.calendar != nil {
			r.exceptCrons = append(r.exceptCrons, rule.calendar)
		}
	default:
		return &RuleError{field, errors.New("set exactly one of date, from with to, and cron")}
	}
	return nil
}

func (r *parsedRules) equal(other *parsedRules) bool {
	return r == other || r.window == other.window && r.onlyOn == other.onlyOn &&
		slices.Equal(r.exceptDates, other.exceptDates) &&
		sameSet(r.exceptCrons, other.exceptCrons, (*calendar).equal) &&
		sameSet(r.alsoAt, other.alsoAt, cronRule.equal)
}

// dependsOnZone is false for a bare window, whose bounds are instants.
func (r *parsedRules) dependsOnZone() bool {
	return len(r.alsoAt)+len(r.exceptDates)+len(r.exceptCrons) > 0 || r.onlyOn.fixed != everyDay
}

func sameSet[T comparable](a, b []T, equal func(T, T) bool) bool {
	within := func(part, whole []T) bool {
		for _, wanted := range part {
			if !slices.ContainsFunc(whole, func(member T) bool { return equal(wanted, member) }) {
				return false
			}
		}
		return true
	}
	return within(a, b) && within(b, a)
}

// cronRule is a cron expression that has no zone yet.
type cronRule struct {
	calendar     *calendar // nil if the expression names no time
	followsClock bool
}

func parseCronRule(text string) (cronRule, error) {
	expression := strings.TrimSpace(text)
	if startsWithZone(strings.ToUpper(expression)) {
		return cronRule{}, fmt.Errorf("%s has a time zone prefix, but the CronJob's zone applies", quote(text))
	}
	switch lower := strings.ToLower(expression); {
	case strings.HasPrefix(lower, "@every"):
		return cronRule{}, fmt.Errorf("%s is an interval, but only cron fields or a descriptor such as @daily work here", quote(text))
	case strings.HasPrefix(lower, "@"):
		expression = lower
	}
	s, err := Parse(expression, time.UTC)
	switch slots := s.slots.(type) {
	case clockFollowingSlots:
		return cronRule{calendar: slots.calendar, followsClock: true}, nil
	case fixedTimeSlots:
		return cronRule{calendar: slots.calendar}, nil
	default:
		return cronRule{}, err
	}
}

func (r cronRule) equal(other cronRule) bool {
	return r.followsClock == other.followsClock && r.calendar.equal(other.calendar)
}

func (r cronRule) on(line *timeline) slots {
	zoned := zonedCalendar{calendar: r.calendar, timeline: line}
	if r.followsClock {
		return clockFollowingSlots(zoned)
	}
	return fixedTimeSlots(zoned)
}

// window is the instants [first, last].
type window struct {
	first, last int64
}

func newWindow(notBefore, notAfter time.Time) (window, error) {
	w := window{firstInstant, lastInstant}
	if !notBefore.IsZero() {
		// Rounds up, since slots are whole seconds.
		w.first = clampedInstant(notBefore.Add(-time.Nanosecond)) + 1
	}
	if !notAfter.IsZero() {
		w.last = clampedInstant(notAfter)
		if !notBefore.IsZero() && notAfter.Before(notBefore) {
			return window{}, &RuleError{"notAfter", fmt.Errorf("%q is before notBefore, %q",
				notAfter.Format(time.RFC3339Nano), notBefore.Format(time.RFC3339Nano))}
		}
	}
	return w, nil
}
