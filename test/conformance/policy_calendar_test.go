package conformance

import (
	"fmt"
	"hash/fnv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestPolicyAlsoAtAddsSlots(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		n.govern(`alsoAt: ["* * * * *"]`)
		c := n.create(cronJob().dailyAt(harness.MinutesAgo(190)))
		c.allow(warning("MissSchedule", "Superseded")) // a busy machine can stall for a minute
		c.await(createdJobAfter(c.CreationTimestamp.Time))
	})
}

func TestPolicyOnlyOnKeepsTheDaysThatItNames(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		const days = 40
		last := harness.MinutesAgo(10)
		n.govern(`missedRuns: RunAll, onlyOn: ["tue#1", " l "]`)
		var want []time.Time
		for slot := last.Add(-(days - 1) * day); !slot.After(last); slot = slot.Add(day) {
			if slot.Weekday() == time.Tuesday && slot.Day() <= 7 || slot.Add(day).Day() == 1 {
				want = append(want, slot)
			}
		}
		n.createOwingDays(days, last, cronJob()).checkJobsAreFor(want...)
	})
}

func TestPolicyExceptDropsDatesRangesAndCronsInTheCronJobsZone(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		// At this time of day, one of these zones is on another date than UTC.
		last, name := harness.MinutesAgo(10), "Etc/GMT-12"
		if last.Hour() < 12 {
			name = "Etc/GMT+12"
		}
		zone, err := time.LoadLocation(name)
		check.NoError(t, err)
		ago := func(days time.Duration) time.Time { return last.Add(-days * day).In(zone) }
		n.govern(fmt.Sprintf(`missedRuns: RunAll, except: [{date: %q}, {from: %q, to: %q}, {cron: "* * %d * *"}]`,
			ago(6).Format(time.DateOnly), ago(4).Format(time.DateOnly), ago(2).Format(time.DateOnly), ago(0).Day()))
		n.createOwingDays(7, ago(0), cronJob().zone(name)).checkJobsAreFor(ago(5), ago(1))
	})
}

func TestPolicyNotBeforeAndNotAfterAreInclusive(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		last := harness.MinutesAgo(10)
		from, to := last.Add(-2*day), last.Add(-day)
		n.govern(fmt.Sprintf("missedRuns: RunAll, notBefore: %q, notAfter: %q", from.Format(time.RFC3339), to.Format(time.RFC3339)))
		n.createOwingDays(5, last, cronJob()).checkJobsAreFor(from, to)
	})
}

func TestPolicyCalendarChangesNeverFireThePast(t *testing.T) {
	withOutages(t, func(t *testing.T, n *namespace, ctl *controller) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("freeze", fmt.Sprintf("cronJobNames: [thawed], except: [{date: %q}]", slot.Format(time.DateOnly)))
		thawed, extended := n.createOwing(slot, cronJob().named("thawed")), createHavingRunToday(n)
		ctl.start()
		thawed.await(hasLedger())
		extended.await(hasLedger())

		check.NoError(t, n.Plane.DeletePolicy(t.Context(), n.Namespace, "freeze"))
		n.ApplyPolicy("more", fmt.Sprintf("cronJobNames: [%s], alsoAt: [%q]", extended.Name, harness.DailyAt(slot)))
		n.AwaitPolicyReady("more")
		n.letControllerAct()
		ctl.restart()
		thawed.checkNoJobStarts()
		extended.checkCount(createdAnyJob(), 0)
	})
}

func TestPolicySpreadDelaysTheStartButNotTheSlot(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		n.govern("spread: 1h")
		c := n.create(cronJob().every(day))
		due := harness.ThisSecond().Add(beat)
		slot := due.Add(-offsetWithinAnHour(c))
		c.setLastSchedule(slot.Add(-day))
		if job := c.await(createdJobFor(slot)).job; job.CreationTimestamp.Time.Before(due) || job.Name != harness.JobName(c.Name, slot) {
			t.Errorf("Job %s began at %s, want %s from %s", job.Name, job.CreationTimestamp, harness.JobName(c.Name, slot), due)
		}
	})
}

func TestPolicySpreadHasTheSameOffsetsAfterARestart(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		slot := harness.MinutesAgo(190).Add(day)
		n.ApplyPolicy("all", "selector: {}, spread: 1h")
		var all []*subject
		for _, name := range []string{"a", "b", "c"} {
			c := n.create(cronJob().named(name).dailyAt(slot))
			c.setLastSchedule(slot.Add(-day))
			all = append(all, c)
		}
		ctl.start()
		for _, c := range all {
			c.await(nextRun(slot.Add(offsetWithinAnHour(c))))
		}

		// Without the ledgers, the next controller must work the offsets out again.
		ctl.stop()
		for _, c := range all {
			c.update(func(replaced *batchv1.CronJob) { replaced.Annotations = nil })
		}
		ctl.start()
		for _, c := range all {
			due := nextRun(slot.Add(offsetWithinAnHour(c)))
			c.await(due, cronJobWith("no annotations", func(c *batchv1.CronJob) bool { return len(c.Annotations) == 0 }), due)
		}
	})
}

// offsetWithinAnHour follows docs/policies.md, and shares no code with the controller.
func offsetWithinAnHour(c *subject) time.Duration {
	hash := fnv.New64a()
	hash.Write([]byte(c.Namespace + "/" + c.Name))
	return time.Duration(hash.Sum64()%3600) * time.Second
}
