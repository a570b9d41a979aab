package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/words"
)

func describePolicies(v *cronjob.View, e *explain.Explanation, policies cronjob.Policies, spec *v1alpha1.CronJobPolicySpec, now time.Time) string {
	switch unused := v.UnusedPolicies(now); {
	case v.Watched():
		return describeWatched(e)
	case len(unused) > 0:
		return unused.Names() + unused.Agree(" selects it, but has", " select it, but have") + " no effect: the built-in controller ignores policies."
	case v.Runner == cronjob.BuiltIn:
		return "None. The built-in controller ignores policies."
	case spec == nil:
		return "No CronJobPolicy selects it."
	}
	applies := policies.Names() + policies.Agree(" applies", " apply, and add up to one policy")
	if v.Runner == cronjob.Unknown {
		applies += ", if Punctual runs the CronJob"
	}
	return strings.Join(append([]string{applies + "."}, describeCalendar(&spec.Calendar)...), " ")
}

func describeWatched(e *explain.Explanation) string {
	text := "No CronJobPolicy selects it."
	if names := cronjob.Policies(e.Watched.PolicyNames()); len(names) > 0 {
		text = names.Names() + names.Agree(" selects it.", " select it.")
	}
	switch idle := e.Watched.NeedTakeOver(); len(idle) {
	case 0:
		return text
	case 1:
		return text + " Without a take-over, " + idle[0] + " has no effect."
	default:
		return text + " Without a take-over, " + words.And(idle) + " have no effect."
	}
}

func describeCalendar(calendar *v1alpha1.Calendar) (sentences []string) {
	var extra, skipped []string
	for _, expression := range calendar.AlsoAt {
		extra = append(extra, strconv.Quote(expression))
	}
	for _, exception := range calendar.Except {
		switch {
		case exception.Date != "":
			skipped = append(skipped, exception.Date)
		case exception.Cron != "":
			skipped = append(skipped, fmt.Sprintf("times that match %q", exception.Cron))
		default:
			skipped = append(skipped, exception.From+" to "+exception.To)
		}
	}
	if calendar.NotBefore != nil {
		skipped = append(skipped, "everything before "+when.Format(calendar.NotBefore.Time, time.UTC))
	}
	if calendar.NotAfter != nil {
		skipped = append(skipped, "everything after "+when.Format(calendar.NotAfter.Time, time.UTC))
	}
	return slices.Concat(listing("It adds slots at %s.", extra), listing("It keeps only the slots on %s of each month.", describeDays(calendar.OnlyOn)), listing("It skips %s.", skipped))
}

func describeDays(onlyOn []string) (days []string) {
	for _, day := range onlyOn {
		day = strings.ToUpper(strings.ReplaceAll(day, " ", ""))
		weekday, nth, isNth := strings.Cut(day, "#")
		ordinals := map[string]string{"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "L": "last"}
		switch {
		case day == "L":
			days = append(days, "the last day")
		case day == "LW":
			days = append(days, "the last weekday")
		case isNth:
			days = append(days, "the "+ordinals[nth]+" "+weekday)
		case day == "LB":
			days = append(days, "the last business day")
		case strings.HasSuffix(day, "B"):
			days = append(days, "business day "+strings.TrimSuffix(day, "B"))
		default:
			days = append(days, "the weekday nearest day "+strings.TrimSuffix(day, "W"))
		}
	}
	return days
}

// listing puts "a, b and c" into a sentence, and returns none if there are no items.
func listing(format string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, words.And(items))}
}
