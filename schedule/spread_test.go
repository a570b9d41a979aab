package schedule_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
)

// A different hash would move every spread run at an upgrade.
func TestSpreadIsFNV1aInWholeSeconds(t *testing.T) {
	const hashOfFoobar = 0x85944171f73967e8
	for limit, want := range map[time.Duration]time.Duration{
		time.Hour:                        hashOfFoobar % 3600 * time.Second,
		7*time.Second + time.Millisecond: hashOfFoobar % 7 * time.Second,
		time.Second:                      0,
		time.Second - 1:                  0,
		-time.Hour:                       0,
	} {
		if got := schedule.Spread("foobar", limit); got != want {
			t.Errorf("Spread within %v = %v, want %v", limit, got, want)
		}
	}
}

func TestSpreadIsEvenOverSimilarNames(t *testing.T) {
	const cronJobs, seconds = 5000, 300
	starts := make([]int, seconds)
	for i := range cronJobs {
		starts[schedule.Spread(fmt.Sprintf("default/report-%d", i), seconds*time.Second)/time.Second]++
	}
	if busiest := slices.Max(starts); busiest > 3*cronJobs/seconds {
		t.Errorf("one second has %d starts, over three times the mean", busiest)
	}
}
