package rollback

import (
	"fmt"
	"time"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/schedule"
)

// maxCounted is where schedule.Schedule.Count stops under a calendar.
const maxCounted = 10_000

// MonthlyRuns compares a month's runs with and without a policy's calendar.
type MonthlyRuns struct {
	Month         time.Time `json:"month"`
	WithPolicy    int64     `json:"withPolicy"`
	WithoutPolicy int64     `json:"withoutPolicy"`
}

// RunCounter counts once for CronJobs with the same schedule and calendar, since
// a frequent schedule takes milliseconds. It serves one command.
type RunCounter map[string]*MonthlyRuns

// count returns the first of the next twelve months that the policy changes most, or nil if it changes none.
func (c RunCounter) count(v *cronjob.View, e *explain.Explanation, now time.Time) *MonthlyRuns {
	key := fmt.Sprintf("%q %q %q", v.CronJob.Spec.Schedule, e.Zone, e.Settings().Calendar)
	if _, counted := c[key]; !counted {
		c[key] = mostChangedMonth(v, e, now)
	}
	return c[key]
}

func mostChangedMonth(v *cronjob.View, e *explain.Explanation, now time.Time) (most *MonthlyRuns) {
	// An invalid schedule or policy has no runs to count.
	without, err := schedule.Parse(v.CronJob.Spec.Schedule, e.Zone)
	if err != nil {
		return nil
	}
	with, problem := e.Apply(without)
	if problem != "" || with.Equal(without) {
		return nil
	}

	year, month, _ := now.In(e.Zone).Date()
	var greatest int64
	for ahead := time.Month(1); ahead <= 12; ahead++ {
		first := time.Date(year, month+ahead, 1, 0, 0, 0, 0, e.Zone)
		after, through := first.Add(-time.Second), first.AddDate(0, 1, 0).Add(-time.Second)
		runs := &MonthlyRuns{first, with.Count(after, through), without.Count(after, through)}
		change := max(runs.WithPolicy-runs.WithoutPolicy, runs.WithoutPolicy-runs.WithPolicy)
		if change > greatest && runs.WithPolicy < maxCounted {
			most, greatest = runs, change
		}
	}
	return most
}
