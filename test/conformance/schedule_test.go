package conformance

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestAJobStartsAtTheTopOfTheMinuteAndNotBefore(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().schedule("* * * * *"))
		slot := c.CreationTimestamp.Truncate(time.Minute).Add(time.Minute)
		run := c.awaitJob(1)
		if !harness.SlotOf(run).Equal(slot) || run.CreationTimestamp.Time.Before(slot) {
			t.Errorf("the first Job is for %s and was created at %s; the first slot is %s", harness.SlotOf(run), run.CreationTimestamp, slot)
		}
	})
}

func TestEveryTenSecondsHasSixSlotsAMinute(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		const interval = 10 * time.Second
		c := n.create(cronJob().every(interval))
		// Two slots can fall between two sweeps, or in a stall of the machine.
		c.allow(warning("MissSchedule", string(v1alpha1.ReasonSuperseded)))
		c.checkSlotsAreAccountedFor(interval, harness.SlotOf(c.awaitJob(6)))

		shortestGap := day
		for nth := 2; nth <= 6; nth++ {
			run := c.awaitJob(nth)
			if want := fmt.Sprintf("%s-%d", c.Name, harness.SlotOf(run).Unix()); run.Name != want {
				t.Errorf("a Job is named %s, want %s", run.Name, want)
			}
			shortestGap = min(shortestGap, harness.SlotOf(run).Sub(harness.SlotOf(c.awaitJob(nth-1))))
		}
		if shortestGap != interval {
			t.Errorf("the closest two Jobs are %s apart, want %s", shortestGap, interval)
		}
	})
}

func TestAfterAnOutageTheLatestOfUnevenSlotsStarts(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		first := harness.MinutesAgo(130).Truncate(time.Hour)
		second := first.Add(time.Minute)
		c := n.create(cronJob().schedule(fmt.Sprintf("0,1 %d * * *", first.Hour())))
		c.setLastSchedule(second.Add(-day))
		c.checkOnlyJobIsFor(second)
		c.await(missed(v1alpha1.ReasonSuperseded, 1, first))
		c.awaitWarning("MissSchedule", first.Format(time.RFC3339))
	})
}

func TestAnOutageOfYearsEndsInOneJobAndOneWarning(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		lastRun := harness.MinutesAgo(0).AddDate(-10, 0, 0)
		c := n.create(cronJob().schedule("* * * * *"))
		c.setLastSchedule(lastRun)
		justBeforeReturn := harness.MinutesAgo(0).Add(-time.Second)
		ctl.start()

		slot := harness.SlotOf(c.await(createdJobAfter(justBeforeReturn)).job)
		lost := int64(slot.Sub(lastRun)/time.Minute) - 1
		c.await(missed(v1alpha1.ReasonSuperseded, lost, slot.Add(-time.Minute)))
		c.awaitWarning("MissSchedule", fmt.Sprint(lost, " slots"))
		c.checkCount(createdAJob("for an earlier slot", func(job *batchv1.Job) bool { return harness.SlotOf(job).Before(slot) }), 0)
		c.checkCount(warning("MissSchedule", ""), 1)
	})
}

func TestALastScheduleTimeFarAheadIsIgnoredWithAWarning(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		c := n.create(cronJob().schedule("* * * * *"))
		c.setLastSchedule(harness.MinutesAgo(0).Add(400 * day))
		written := time.Now()
		c.awaitWarning("StoredTimeAhead", "")
		c.await(lastSchedule(harness.SlotOf(c.await(createdJobAfter(written)).job)))
		c.checkCount(warning("StoredTimeAhead", ""), 1)
	})
}

func TestABadCronJobGetsOneWarningAndDisturbsNoOther(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		unknownZone := n.makeZone(zoneChange{at: harness.MinutesAgo(0), to: time.Hour}, apiServerZones)
		reasons := map[*subject]string{
			n.create(cronJob().named("february").schedule("0 0 31 2 *")):       "InvalidSchedule",
			n.create(cronJob().named("no-minute").schedule(", * * * *")):       "InvalidSchedule",
			n.create(cronJob().named("nowhere").every(beat).zone(unknownZone)): "UnknownTimeZone",
		}
		for bad, reason := range reasons {
			bad.awaitWarning(reason, "")
			bad.touch()
		}

		slot := harness.MinutesAgo(10)
		n.createOwing(slot, cronJob()).checkOnlyJobIsFor(slot)
		for bad, reason := range reasons {
			bad.checkCount(warning(reason, ""), 1)
			bad.checkCount(createdAnyJob(), 0)
		}
	})
}
