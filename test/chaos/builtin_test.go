package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const rivalWarning = "The built-in CronJob controller is also running"

func TestSwitchingControllersInMidBurstDoublesNoSlot(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	builtIn := s.startBuiltIn()
	f := s.builtInFleet()
	// Each takes a share of one burst, and leaves the rest.
	share := func(who string, ours bool, stop func()) {
		before := f.runsBy(ours)
		check.Eventually(s, who+" to start its share", func() bool { return f.runsBy(ours) >= before+f.count/8 || len(f.runs(f.first)) >= f.count })
		stop()
		s.injected(f.runsBy(ours)-before, "Jobs by "+who)
	}

	share("the built-in controller", false, builtIn.Kill)
	r := s.launch(proxy.Delay(proxy.JobCreates, 500*time.Millisecond), harness.NoElection, fewWorkers)
	share("Punctual", true, func() { check.NoError(s, r.Stop()) })
	if strings.Contains(r.Log(), rivalWarning) {
		t.Error("Punctual warned of a built-in controller that had stopped")
	}
	builtIn = s.startBuiltIn()
	f.awaitRuns(f.first)
	builtIn.Kill()
	s.injected(s.runsSinceOurs(), "Jobs by the built-in controller after the switch back")

	// The checker needs ledgers, so Punctual has the last word.
	s.start(harness.NoElection)
	if report := s.finish(); *full && report.Misses > 0 {
		t.Errorf("%d slots were missed", report.Misses)
	}
}

func TestBothControllersAtOnceDoubleNoSlotAndPunctualWarns(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	builtIn := s.startBuiltIn()
	// Unhindered, Punctual could win every race.
	r := s.launch(slowCreates, harness.NoElection, fewWorkers)
	r.AwaitReady()
	f := s.builtInFleet()

	f.awaitRuns(f.first)
	s.injected(f.runsBy(false), "Jobs by the built-in controller")
	s.injected(f.runsBy(true), "Jobs by Punctual")
	r.AwaitLog(rivalWarning)
	s.injected(int(r.Metric("punctual_builtin_controller_writes_total")), "sightings in the metric")
	builtIn.Kill()
	s.finish()
}

// startBuiltIn lowers the rate limit, so that even a small burst takes seconds.
func (s *scenario) startBuiltIn() *cluster.Process {
	s.Helper()
	process := s.StartBuiltIn(fmt.Sprintf("--kube-api-qps=%d", size(10, 20)), "--kube-api-burst=5")
	check.Eventually(s, "the built-in controller to start", func() bool { return strings.Contains(process.Log(), "Starting cronjob controller") })
	return process
}

// builtInFleet suits the built-in controller, which names Jobs by the minute
// and doubles slots by itself when it keeps no history.
func (s *scenario) builtInFleet() *fleet {
	s.Helper()
	return s.create(fleet{namespace: "shared", count: size(48, 160), every: time.Minute, adjust: func(c *batchv1.CronJob) {
		c.Spec.SuccessfulJobsHistoryLimit = new(int32(3))
	}})
}

func (f *fleet) runsBy(punctual bool) (count int) {
	for _, run := range f.runs(f.first) {
		if run.Ours == punctual {
			count++
		}
	}
	return count
}

func (s *scenario) runsSinceOurs() (count int) {
	for _, run := range s.recorder.Runs() {
		if count++; run.Ours {
			count = 0
		}
	}
	return count
}
