package conformance

import (
	"math"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestALongDeadlineLetsALateSlotStart(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		hour := n.createOwing(slot, cronJob().named("hour").deadline(3600))
		largest := n.createOwing(slot, cronJob().named("largest").deadline(math.MaxInt64))
		hour.checkOnlyJobIsFor(slot)
		largest.checkOnlyJobIsFor(slot)
	})
}

func TestASlotPastItsDeadlineIsMissedWithOneWarning(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().deadline(60))
		c.awaitWarning("MissSchedule", slot.Format(time.RFC3339))
		c.await(missed(v1alpha1.ReasonDeadlineExceeded, 1, slot))

		c.touch()
		c.checkNoJobStarts()
		c.checkCount(warning("MissSchedule", ""), 1)
		c.checkCount(lastSchedule(slot), 0)
	})
}

func TestAZeroDeadlineStartsASlotOnTimeOrReportsIt(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		// Sweeps cannot stay in step with this interval.
		const interval = 13 * time.Second
		c := n.create(cronJob().every(interval).deadline(0))
		c.allow(warning("MissSchedule", ""))
		if n.driver == informers {
			c.await(createdAnyJob())
		} else {
			c.awaitWarning("MissSchedule", string(v1alpha1.ReasonDeadlineExceeded))
		}
		c.checkSlotsAreAccountedFor(interval, c.CreationTimestamp.Add(3*interval))

		for _, start := range c.matching(createdAnyJob()) {
			// The deadline is checked before the request, which also takes time.
			if lateness := start.job.CreationTimestamp.Sub(harness.SlotOf(start.job)); lateness > 3*time.Second {
				t.Errorf("Job %s was created %s after its slot", start.job.Name, lateness)
			}
		}
	})
}

func TestAControllerThatIsBackBeforeTheDeadlineStartsTheSlot(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c, slot := passASlotInAnOutage(n, ctl, 3600)
		c.checkOnlyJobIsFor(slot)
	})
}

func TestAControllerThatIsBackAfterTheDeadlineReportsTheSlot(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c, slot := passASlotInAnOutage(n, ctl, 2)
		c.awaitWarning("MissSchedule", string(v1alpha1.ReasonDeadlineExceeded))
		c.await(missed(v1alpha1.ReasonDeadlineExceeded, 1, slot))
		c.checkNoJobStarts()
	})
}

// passASlotInAnOutage has the controller come back at least 4 seconds after a slot.
func passASlotInAnOutage(n *namespace, ctl *controller, deadlineSeconds int64) (*subject, time.Time) {
	c := n.create(cronJob().every(day).deadline(deadlineSeconds))
	ctl.start()
	c.await(hasLedger())
	ctl.stop()
	slot := harness.ThisSecond().Add(time.Second)
	c.setLastSchedule(slot.Add(-day))
	time.Sleep(time.Until(slot.Add(4 * time.Second)))
	ctl.start()
	return c, slot
}
