package controller_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// wallClock is the bubble's clock with steps. As on a real machine, a step moves
// Now but neither timers nor Since.
type wallClock struct {
	clock.RealClock
	mu sync.Mutex // guards steps
	// steps has a zone for each total offset. A reading carries the zone, in place
	// of the monotonic part that only the runtime can make.
	steps map[*time.Location]time.Duration
	zone  *time.Location
}

func (c *wallClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.zone == nil {
		return time.Now()
	}
	return time.Now().Add(c.steps[c.zone]).In(c.zone)
}

func (c *wallClock) Since(t time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(t) + c.steps[t.Location()]
}

func (w *world) stepClock(by time.Duration) {
	c := w.clock
	c.mu.Lock()
	if c.steps == nil {
		c.steps = map[*time.Location]time.Duration{}
	}
	zone := time.FixedZone("stepped", 0)
	c.steps[zone], c.zone = c.steps[c.zone]+by, zone
	c.mu.Unlock()
	w.Mark(invariant.Change{Kind: invariant.ClockStepped, Step: by})
}

func TestAStepPastASlotIsNoticedWithinTwoSeconds(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.add("0 9 * * *")
		w.run()
		w.until(minute)
		w.stepClock(9 * hour)
		w.until(9*hour + minute + 2*second)
		equal(w, "Jobs", len(w.Jobs()), 1)
	})
}

func TestAfterAStepBackNothingStartsEarlyOrTwice(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute, noHistory)
		w.run()
		w.until(minute)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(minute + 30*second)
		w.stepClock(-minute)
		w.until(2 * minute)
		equal(w, "starts", w.starts(), "1m0s 2m0s")
	})
}

func TestNothingIsWrittenWhilePaused(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		var paused atomic.Bool
		paused.Store(true)
		w.options.Paused = paused.Load
		w.add(everyMinute)
		r := w.run()
		w.until(5*minute + 30*second)
		equal(w, "writes, the user's included", len(w.Changes()), 1)
		equal(w, "liveness", r.Check(nil), nil)

		paused.Store(false)
		w.until(5*minute + 31*second)
		equal(w, "Jobs", len(w.Jobs()), 1)
		equal(w, "misses", r.metric("punctual_misses_total"), 4)
	})
}

func TestAJobThatRunsForDaysUnderForbidCausesNoSpin(t *testing.T) {
	eachDriver(t, []driver{trimmed}, func(w *world) {
		var syncs atomic.Int32
		w.options.Paused = func() bool { // asked before each sync
			syncs.Add(1)
			return false
		}
		w.add("0 16 * * *", forbid)
		w.run()
		w.until(16 * hour)
		w.takeRequests()
		w.until(16*hour + 3*24*hour)
		within(w, "syncs", int(syncs.Load()), 4, 50)
		within(w, "requests", len(w.takeRequests()), 3, 12)
		equal(w, "starts", w.starts(), "16h0m0s")
		equal(w, "Warnings", w.warnings(), "MissSchedule MissSchedule")
	})
}
