package guard

import (
	"net/http"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// checkRunsAre wants a run for each of these slots, in order, and no other.
func checkRunsAre(c *harness.Case, slots ...time.Time) {
	c.Helper()
	c.AwaitRuns(len(slots))
	time.Sleep(settle)
	if runs := c.Runs(); !slices.EqualFunc(runs, slots, func(run recorder.Run, slot time.Time) bool { return run.Slot.Equal(slot) }) {
		c.Errorf("the runs are %+v, want those for %v", runs, slots)
	}
}

func countOurs(runs []recorder.Run) (count int) {
	for _, run := range runs {
		if run.Ours {
			count++
		}
	}
	return count
}

// awaitReason waits for the ledger of report to give a reason for a hold or a miss.
func awaitReason(c *harness.Case, reason v1alpha1.Reason) {
	c.Helper()
	check.Eventually(c, "the reason "+string(reason), func() bool {
		ledger := c.Ledger(report)
		return ledger.Hold.Reason == reason || slices.ContainsFunc(ledger.Misses, func(miss v1alpha1.Miss) bool { return miss.Reason == reason })
	})
}

func checkNoWarnings(c *harness.Case) {
	c.Helper()
	for _, event := range c.Warnings() {
		c.Errorf("%s has the Warning %s: %s", event.InvolvedObject.Name, event.Reason, event.Message)
	}
}

// refusedCreates returns when the built-in controller was refused a Job.
func refusedCreates(c *harness.Case) (times []time.Time) {
	c.Helper()
	for _, a := range builtInAttempts(c) {
		if a.Verb == "create" && a.ObjectRef.Resource == "jobs" && a.ResponseStatus.Code == http.StatusForbidden {
			times = append(times, a.Time)
		}
	}
	return times
}

func awaitRefusedCreate(c *harness.Case) {
	c.Helper()
	check.Eventually(c, "the built-in controller to try", func() bool { return len(refusedCreates(c)) > 0 })
}

// checkBuiltInWroteNothing covers Jobs, their deletion, statuses and events.
func checkBuiltInWroteNothing(c *harness.Case) {
	c.Helper()
	for _, a := range builtInAttempts(c) {
		if a.ResponseStatus.Code < http.StatusBadRequest {
			c.Errorf("the built-in controller got through: %+v", a)
		}
	}
}
