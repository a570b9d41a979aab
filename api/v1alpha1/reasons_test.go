package v1alpha1_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func reasonsWhere(test func(v1alpha1.Reason) bool) string {
	return fmt.Sprint(slices.DeleteFunc(v1alpha1.Reasons(), func(r v1alpha1.Reason) bool { return !test(r) }))
}

func TestABlockedSlotIsAskedForOnlyUnderSkip(t *testing.T) {
	for whenBlocked, want := range map[v1alpha1.WhenBlocked]string{
		"":     "[Suspended Frozen Skipped CatchUpLimit TooManyFailures]",
		"Wait": "[Suspended Frozen Skipped CatchUpLimit TooManyFailures]",
		"Skip": "[Suspended Frozen Skipped CatchUpLimit TooManyFailures Blocked]",
	} {
		settings := &v1alpha1.CronJobPolicySpec{WhenBlocked: whenBlocked}
		if got := reasonsWhere(func(r v1alpha1.Reason) bool { return r.AskedFor(settings) }); got != want {
			t.Errorf("under whenBlocked %q, %s are asked for; want %s", whenBlocked, got, want)
		}
	}
}

func TestALaterReleasesReasonIsTrouble(t *testing.T) {
	later := v1alpha1.Reason("Later")
	if later.Severity() != v1alpha1.SeverityTrouble || later.AskedFor(&v1alpha1.CronJobPolicySpec{}) || later.Text() == "" {
		t.Errorf("it has the severity %d and the text %q, or is asked for", later.Severity(), later.Text())
	}
}

func TestEachReasonHasARowInTheTableAndInTheManual(t *testing.T) {
	source, err := os.ReadFile("reasons.go")
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/behaviour.md")
	if err != nil {
		t.Fatal(err)
	}
	constants := regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	if len(constants) != len(v1alpha1.Reasons()) {
		t.Errorf("there are %d constants and %d rows", len(constants), len(v1alpha1.Reasons()))
	}
	for _, constant := range constants {
		if word := constant[1]; !slices.Contains(v1alpha1.Reasons(), v1alpha1.Reason(word)) || !strings.Contains(string(manual), "`"+word+"`") {
			t.Errorf("%s is missing from the table or from docs/behaviour.md", word)
		}
	}
}
