package guard

import (
	"fmt"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	burstSize = 80
	// ranBeforeChange leaves most of a burst to come, and lets its first Jobs finish.
	ranBeforeChange = 20
)

// The subtests take turns, because the guard and the built-in controller's rate limit are shared.
func TestAChangeInMidBurstRunsEachSlotOnce(t *testing.T) {
	harness.Slow(t)
	plane := startPlane(t)
	startSlowPunctual(newCase(t, plane))
	applyGuard := func(c *harness.Case) { check.NoError(c, plane.ApplyGuard(c.Context(), cluster.BuiltInCronJobUser)) }
	removeGuard := func(c *harness.Case) { check.NoError(c, plane.RemoveGuard(c.Context())) }

	t.Run("the guard is added", func(t *testing.T) {
		c := newCase(t, plane)
		takeOver(c)
		changeInMidBurst(c, applyGuard)
	})
	t.Run("the label is added", func(t *testing.T) {
		c := newCase(t, plane)
		applyGuard(c)
		changeInMidBurst(c, takeOver)
	})
	for _, test := range []struct {
		name   string
		change func(*harness.Case)
	}{{"the label is removed", giveBack}, {"the guard is removed", removeGuard}} {
		t.Run(test.name, func(t *testing.T) {
			check.NoError(t, plane.ApplyGuard(t.Context(), cluster.BuiltInCronJobUser))
			changeInMidBurst(newGuardedCase(t, plane), test.change)
		})
	}
}

// startSlowPunctual holds up each create, or a burst would be over before any change could
// reach it. As in a large burst, Jobs then finish while their status writes wait behind the starts.
func startSlowPunctual(c *harness.Case) {
	c.StartBehindProxy(cluster.PunctualNamespace, harness.Alongside, "--concurrent-cron-job-syncs=4").Inject(proxy.Delay(proxy.JobCreates, 200*time.Millisecond))
}

// changeInMidBurst gives every other CronJob a history limit of 0, so that no Job stays to lock its slot.
func changeInMidBurst(c *harness.Case, change func(*harness.Case)) {
	for i := range burstSize {
		c.Create(fmt.Sprint(report, i), everyDay, harness.Keeps(i%2))
	}
	slot := harness.ThisSecond().Add(settle)
	for i := range burstSize {
		c.OweFrom(fmt.Sprint(report, i), slot)
	}
	c.AwaitRuns(ranBeforeChange)
	change(c)
	c.AwaitRuns(burstSize)
	check.Eventually(c, "the Jobs to be pruned", func() bool { return len(c.Runs()) > burstSize || len(c.ListJobs()) == burstSize/2 })
	for i := range burstSize {
		check.Eventually(c, "the slot and its end to be stored", func() bool {
			status := c.Get(fmt.Sprint(report, i)).Status
			return status.LastScheduleTime.Time.Equal(slot) && len(status.Active) == 0
		})
	}
	time.Sleep(settle)

	runs := c.Runs()
	ours := countOurs(runs)
	c.Logf("Punctual started %d Jobs, and the built-in controller %d", ours, len(runs)-ours)
	if len(runs) != burstSize || ours == 0 || ours == burstSize {
		c.Errorf("want %d runs, with some from each controller", burstSize)
	}
}
