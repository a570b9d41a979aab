package conformance

import (
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestAnEditNeverFiresThePastEvenAfterARestart(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c, earlier := createHavingRunToday(n), harness.MinutesAgo(10)
		ctl.start()
		c.await(hasLedger())

		c.setSchedule(harness.DailyAt(earlier))
		c.await(nextRun(earlier.Add(day)))
		c.touch()
		c.checkNoJobStarts()
		ctl.restart()
		c.checkNoJobStarts()
	})
}

func TestAnEditDuringAnOutageNeverFiresThePast(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c, earlier := createHavingRunToday(n), harness.MinutesAgo(10)
		ctl.start()
		c.await(hasLedger())

		ctl.stop()
		c.setSchedule(harness.DailyAt(earlier))
		ctl.start()
		c.await(nextRun(earlier.Add(day)))
		c.await(missed(v1alpha1.ReasonScheduleUncertain, 1, earlier))
		c.awaitWarning("MissSchedule", string(v1alpha1.ReasonScheduleUncertain))
		c.checkNoJobStarts()
	})
}

func TestAnEditFromBeforeThereWasALedgerNeverFiresThePast(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c, earlier := createHavingRunToday(n), harness.MinutesAgo(10)
		// Stored times are whole seconds, and the edit must be seen to follow the creation.
		time.Sleep(time.Second)
		c.setSchedule(harness.DailyAt(earlier))
		ctl.start()
		c.await(nextRun(earlier.Add(day)))
		c.await(missed(v1alpha1.ReasonScheduleUncertain, 1, earlier))
		c.awaitWarning("MissSchedule", string(v1alpha1.ReasonScheduleUncertain))
		c.checkNoJobStarts()
	})
}

func TestAnEditDuringAnOutageCountsFromWhenItWasMade(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		c := createHavingRunToday(n)
		ctl.start()
		c.await(hasLedger())

		ctl.stop()
		before := harness.ThisSecond()
		c.setSchedule(every(time.Hour))
		after := time.Now()
		c.allow(warning("MissSchedule", string(v1alpha1.ReasonScheduleUncertain)))
		time.Sleep(2 * time.Second)
		ctl.start()
		c.await(ledgerWith("a next run one hour after the edit", func(l v1alpha1.Ledger) bool {
			edited := l.NextRun.Add(-time.Hour)
			return !edited.Before(before) && !edited.After(after)
		}))
	})
}

func TestARestartDoesNotShiftAnInterval(t *testing.T) {
	withOutages(t, func(t *testing.T, n *namespace, ctl *controller) {
		const interval = 6 * time.Hour
		slot := harness.ThisSecond().Add(-interval / 2)
		c := n.create(cronJob().every(interval))
		c.setLastSchedule(slot.Add(-interval))
		ctl.start()
		c.await(createdJobFor(slot), nextRun(slot.Add(interval)))

		ctl.restart()
		c.checkOnlyJobIsFor(slot)
		if now := (change{cronJob: c.get()}); !nextRun(slot.Add(interval)).matches(now) {
			t.Errorf("the next run moved: %s", now)
		}
	})
}

func createHavingRunToday(n *namespace) *subject {
	ran := harness.MinutesAgo(190)
	c := n.create(cronJob().dailyAt(ran))
	c.setLastSchedule(ran)
	return c
}
