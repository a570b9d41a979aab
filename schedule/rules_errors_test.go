package schedule_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

var refusedRules = map[string]schedule.Rules{
	`alsoAt[1]: minute "61": `:                              alsoAt("@daily", "61 * * * *"),
	`alsoAt[0]: schedule is empty`:                          alsoAt(" "),
	`alsoAt[0]: " @Every 5m" is an interval`:                alsoAt(" @Every 5m"),
	`alsoAt[0]: "TZ=UTC @daily" has a time zone prefix`:     alsoAt("TZ=UTC @daily"),
	`onlyOn[1]: "": expected one day`:                       onlyOn("L", ""),
	`onlyOn[0]: "15": expected one day`:                     onlyOn("15"),
	`onlyOn[0]: "L,LW": expected one day`:                   onlyOn("L,LW"),
	`onlyOn[0]: "1 5W": expected one day`:                   onlyOn("1 5W"),
	`onlyOn[0]: "0W": the day before W must be 1 to 31`:     onlyOn("0W"),
	`onlyOn[0]: "32w": the day before W must be 1 to 31`:    onlyOn("32w"),
	`onlyOn[0]: "0B": the number before B must be 1 to 23`:  onlyOn("0B"),
	`onlyOn[0]: "24b": the number before B must be 1 to 23`: onlyOn("24b"),
	`onlyOn[0]: "B": expected one day`:                      onlyOn("B"),
	`onlyOn[0]: "FEB": expected one day`:                    onlyOn("FEB"),
	`onlyOn[0]: "2#1": the weekday before # must be a name`: onlyOn("2#1"),
	`onlyOn[0]: "T#1": the weekday before # must be a name`: onlyOn("T#1"),
	`onlyOn[0]: "tue#0": # must be followed by 1 to 5`:      onlyOn("tue#0"),
	`onlyOn[0]: "tue#6": # must be followed by 1 to 5`:      onlyOn("tue#6"),
	`except[0]: set exactly one`:                            except(schedule.Exception{}),
	`except[0]: set exactly one of`:                         except(schedule.Exception{Date: "2026-01-01", Cron: "@daily"}),
	`except[0]: set exactly one of date`:                    except(schedule.Exception{Date: "2026-01-01", To: "2026-01-02"}),
	`except[0].date: "2026-02-29" is a date that does not`:  exceptDate("2026-02-29"),
	`except[0].date: "25.12.2026" is not a date in the`:     exceptDate("25.12.2026"),
	`except[0].from: is required with to`:                   exceptRange("", "2026-01-01"),
	`except[0].to: is required with from`:                   exceptRange("2026-01-01", ""),
	`except[0].from: "soon" is not a date`:                  exceptRange("soon", "2026-01-01"),
	`except[0].to: "later" is not a date`:                   exceptRange("2026-01-01", "later"),
	`except[0].to: "2026-01-01" is before from`:             exceptRange("2026-01-02", "2026-01-01"),
	`except[1].cron: expected 5 fields, found 2 in "* *"`:   exceptCron("@daily", "* *"),
	`except[0].cron: "@every 1h" is an interval`:            exceptCron("@every 1h"),
	`except[0].cron: "cron_tz=UTC @daily" has a time zone`:  exceptCron("cron_tz=UTC @daily"),
	`notAfter: "1970-01-01T00:00:01Z" is before notBefore`:  {NotBefore: time.Unix(2, 0).UTC(), NotAfter: time.Unix(1, 0).UTC()},
}

func TestNewCalendarNamesTheFieldAndTheCause(t *testing.T) {
	for want, rules := range refusedRules {
		_, err := schedule.NewCalendar(rules)
		if rule, ok := errors.AsType[*schedule.RuleError](err); !ok || !strings.HasPrefix(err.Error(), want) || !strings.HasPrefix(want, rule.Field+":") {
			t.Errorf("got %v, want a RuleError that begins with %s", err, want)
		}
	}
}

func TestIntervalRefusesAlsoAt(t *testing.T) {
	for _, expression := range []string{"@daily", "0 0 31 2 *"} {
		_, err := mustParse(t, "@every 1h", "UTC").With(mustCalendar(t, alsoAt(expression)))
		if err == nil || !strings.HasPrefix(err.Error(), "alsoAt: ") {
			t.Errorf("%q: got %v, want an error about alsoAt", expression, err)
		}
	}
}
