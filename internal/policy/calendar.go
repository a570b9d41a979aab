package policy

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// These bound all of a CronJob's except entries together, since its ledger stores them.
const (
	maxExcept      = 300
	maxExceptCrons = 16
)

// ParseCalendar parses the calendar of a spec or a ledger.
func ParseCalendar(in *v1alpha1.Calendar) (schedule.Calendar, field.ErrorList) {
	rules := schedule.Rules{AlsoAt: in.AlsoAt, OnlyOn: in.OnlyOn, NotBefore: seconds(in.NotBefore), NotAfter: seconds(in.NotAfter)}
	for _, exception := range in.Except {
		rules.Except = append(rules.Except, schedule.Exception(exception))
	}
	calendar, err := schedule.NewCalendar(rules)
	if rule, ok := errors.AsType[*schedule.RuleError](err); ok {
		return calendar, invalid("spec."+rule.Field, rule.Err.Error())
	}
	if err != nil {
		return calendar, invalid("spec", err.Error())
	}
	return calendar, nil
}

// storable moves a bound into the years that the ledger can hold in UTC, which
// 9999-12-31T23:59:59-05:00 is past. No slot lies outside them.
func storable(bound *metav1.Time) *metav1.Time {
	first, last := time.Time{}.Add(time.Second), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	switch {
	case bound.IsZero():
		return nil
	case bound.After(last):
		return &metav1.Time{Time: last}
	case bound.After(first):
		return &metav1.Time{Time: bound.Time}
	default:
		return &metav1.Time{Time: first}
	}
}

// tooManyExceptions says which bound a CronJob's except entries pass, if any.
func tooManyExceptions(except []v1alpha1.Exception) string {
	crons := 0
	for _, exception := range except {
		if exception.Cron != "" {
			crons++
		}
	}
	switch {
	case len(except) > maxExcept:
		return fmt.Sprintf("over %d entries in except", maxExcept)
	case crons > maxExceptCrons:
		return fmt.Sprintf("over %d cron entries in except", maxExceptCrons)
	default:
		return ""
	}
}
