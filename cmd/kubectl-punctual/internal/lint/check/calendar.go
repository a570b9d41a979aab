package check

import (
	"regexp"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const maxExceptions = 100

var dayOfMonth = regexp.MustCompile(`^(?i)(L|LW|LB|(0?[1-9]|[12][0-9]|3[01])W|(0?[1-9]|1[0-9]|2[0-3])B|(SUN|MON|TUE|WED|THU|FRI|SAT)[A-Z]*#[1-5L])$`)

// checkCalendar repeats the CRD's schema, which is stricter than the controller.
func checkCalendar(r *reporter, calendar *v1alpha1.Calendar) {
	checkRange(r, "spec.alsoAt", len(calendar.AlsoAt), 0, 16, " entries")
	for i, expression := range calendar.AlsoAt {
		checkCron(r, item("spec.alsoAt", i), expression)
	}
	checkRange(r, "spec.onlyOn", len(calendar.OnlyOn), 0, 32, " entries")
	for i, day := range calendar.OnlyOn {
		if len(day) > 24 || !dayOfMonth.MatchString(strings.ReplaceAll(day, " ", "")) {
			r.add(ruleValue, item("spec.onlyOn", i), "must be L, LW, LB, a day and W (15W), 1B to 23B, or a weekday, # and 1 to 5 or L (TUE#1, FRI#L)")
		}
	}
	checkRange(r, "spec.except", len(calendar.Except), 0, maxExceptions, " entries")
	crons := 0
	for i, exception := range calendar.Except[:min(len(calendar.Except), maxExceptions)] {
		checkException(r, item("spec.except", i), exception)
		if exception.Cron != "" {
			crons++
		}
	}
	checkRange(r, "spec.except", crons, 0, 16, " cron entries")
	checkTimes(r, "spec.notBefore", "spec.notAfter")
	if calendar.NotAfter.Before(calendar.NotBefore) {
		r.add(rulePolicy, "spec.notAfter", "must not be before notBefore")
	}
}

// checkException leaves the combinations of fields to the controller's own check.
func checkException(r *reporter, path string, exception v1alpha1.Exception) {
	checkDates(r, path, exception.Date, exception.From, exception.To)
	if r.isSet(path + ".cron") {
		checkCron(r, path+".cron", exception.Cron)
	}
}

func checkDates(r *reporter, path, date, from, to string) {
	checkDate(r, path+".date", date)
	checkDate(r, path+".from", from)
	checkDate(r, path+".to", to)
}

func checkDate(r *reporter, path, date string) {
	if _, err := time.Parse(time.DateOnly, date); err != nil && r.isSet(path) {
		r.add(ruleValue, path, "must be a date such as 2030-12-25, not "+quote(date))
	}
}

func checkCron(r *reporter, path, expression string) {
	if expression == "" || len(expression) > 128 || strings.Contains(expression, "@every") || strings.Contains(expression, "TZ=") {
		r.add(ruleValue, path, "must be a cron expression of up to 128 characters, with no @every and no time zone")
	}
}
