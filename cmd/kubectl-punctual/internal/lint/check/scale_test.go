package check_test

import (
	"fmt"
	"strings"
	"testing"
)

// fleet has as many policies as CronJobs, and each selects them all.
func fleet(size int) string {
	var text strings.Builder
	for i := range size {
		text.WriteString(edit("name: report", fmt.Sprintf("name: report-%d", i)) + "---\n")
		text.WriteString(policy(fmt.Sprintf("policy-%d", i), "selector: {}") + "---\n")
	}
	return text.String()
}

// Parsing a policy and searching a calendar both allocate, so allocations count them.
func checkAllocations(t *testing.T, text string) float64 {
	t.Helper()
	in := load(t, text)
	return testing.AllocsPerRun(1, func() { in.Check(now) })
}

func TestAPolicyIsNotParsedAgainForEachCronJob(t *testing.T) {
	small, large := checkAllocations(t, fleet(50)), checkAllocations(t, fleet(200))
	if large > 5*small {
		t.Errorf("4 times the objects took %.1f times the allocations", large/small)
	}
}

func TestCronJobsWithOneScheduleAndPolicyShareASearch(t *testing.T) {
	costOfCalendar := func(cronJobs int) float64 {
		text := strings.Repeat(plain+"---\n", cronJobs)
		withCalendar := policy("p", "selector: {}", "alsoAt: [0 10 * * *, 0 11 * * *]", "except: [{cron: '* * 1 * *'}]")
		return checkAllocations(t, text+withCalendar) - checkAllocations(t, text+policy("p", "selector: {}"))
	}
	if one, many := costOfCalendar(1), costOfCalendar(50); many > 5*one {
		t.Errorf("the calendar cost %.0f allocations for one CronJob, and %.0f for 50", one, many)
	}
}

func BenchmarkEveryPolicySelectsEveryCronJob(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			text := fleet(size)
			b.ReportAllocs()
			for b.Loop() {
				if findings := load(b, text).Check(now); len(findings) > 0 {
					b.Fatalf("got %d findings, want none", len(findings))
				}
			}
		})
	}
}
