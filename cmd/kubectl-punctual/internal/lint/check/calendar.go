package check

import (
	"regexp"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var dayOfMonth = regexp.MustCompile(`^(?i)(L|LW|(0?[1-9]|[12][0-9]|3[01])W|(SUN|MON|TUE|WED|THU|FRI|SAT)[A-Z]*#[1-5L])$`)

// checkCalendar repeats the CRD's schema, which is stricter than the controller.
func (p *policy) checkCalendar() {
	calendar := &p.Spec.Calendar
	p.between("spec.alsoAt", len(calendar.AlsoAt), 0, 16, " entries")
	for i, expression := range calendar.AlsoAt {
		p.checkCron(item("spec.alsoAt", i), expression)
	}
	p.between("spec.onlyOn", len(calendar.OnlyOn), 0, 32, " entries")
	for i, day := range calendar.OnlyOn {
		if len(day) > 24 || !dayOfMonth.MatchString(strings.ReplaceAll(day, " ", "")) {
			p.add(ruleValue, item("spec.onlyOn", i), "must be L, LW, a day and W (15W), or a weekday, # and 1 to 5 or L (TUE#1, FRI#L)")
		}
	}
	p.between("spec.except", len(calendar.Except), 0, 100, " entries")
	crons := 0
	for i, exception := range calendar.Except {
		p.checkException(item("spec.except", i), exception)
		if exception.Cron != "" {
			crons++
		}
	}
	p.between("spec.except", crons, 0, 16, " cron entries")
	if calendar.NotAfter.Before(calendar.NotBefore) {
		p.add(rulePolicy, "spec.notAfter", "must not be before notBefore")
	}
}

// checkException leaves the combinations of fields to the controller's own check.
func (p *policy) checkException(path string, exception v1alpha1.Exception) {
	p.checkDate(path+".date", exception.Date)
	p.checkDate(path+".from", exception.From)
	p.checkDate(path+".to", exception.To)
	if p.source.Has(path + ".cron") {
		p.checkCron(path+".cron", exception.Cron)
	}
}

func (p *policy) checkDate(path, date string) {
	if _, err := time.Parse(time.DateOnly, date); err != nil && p.source.Has(path) {
		p.add(ruleValue, path, "must be a date such as 2030-12-25, not "+quote(date))
	}
}

func (p *policy) checkCron(path, expression string) {
	if expression == "" || len(expression) > 128 || strings.Contains(expression, "@every") || strings.Contains(expression, "TZ=") {
		p.add(ruleValue, path, "must be a cron expression of up to 128 characters, with no @every and no time zone")
	}
}
