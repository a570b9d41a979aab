package chaos

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestClockSkewPausesStartsUntilItEnds(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	r := s.startLeader()
	f := s.usualFleet()
	f.awaitRuns(f.first)

	r.Inject(proxy.ShiftClock(time.Hour))
	r.AwaitLog("Paused: no Job will start")
	// Two slots pass, so that one of them must be missed.
	slot := f.nextSlot()
	time.Sleep(time.Until(slot.Add(f.every + time.Second)))
	if paused := r.Metric("punctual_paused"); paused != 1 {
		t.Errorf("punctual_paused is %v during the skew", paused)
	}
	if runs := f.runs(slot); len(runs) > 0 {
		t.Errorf("%d Jobs started during the skew", len(runs))
	}
	if status, body := check.Get(s, r.HealthURL+"/healthz"); status != http.StatusOK {
		t.Errorf("a restart would not mend the clock, yet /healthz gave %d: %s", status, body)
	}
	s.injected(r.count(proxy.Faulted), "replies dated an hour ahead")

	r.Heal()
	healed := time.Now()
	r.AwaitLog("Resumed: ")
	s.target("end of the skew to the first Job", r.awaitRequest("a Job", proxy.Since(healed), proxy.JobCreates, proxy.Succeeded).Answered.Sub(healed), handoverTarget)
	if paused := r.Metric("punctual_paused"); paused != 0 {
		t.Errorf("punctual_paused is %v after the skew", paused)
	}
	f.awaitRecovery()
	if report := s.finish(); report.Misses < f.count {
		t.Errorf("%d misses were recorded for %d CronJobs that each lost a slot", report.Misses, f.count)
	}
}

func TestAFieldOfANewerAPIServerReachesTheJob(t *testing.T) {
	t.Parallel()
	gitVersion := regexp.MustCompile(`"gitVersion":\s*"[^"]*"`)
	// Only the Job template's spec has a field of this name.
	const anchor, added = `"template":{`, `"futureField":"kept",`
	var offered, kept, dropped atomic.Int64
	newerServer := proxy.Rewrite(func(r proxy.Request) bool {
		return r.Path == "/version" || proxy.JobCreates(r) || r.Method == http.MethodGet && r.Resource == "cronjobs" && r.Name != ""
	}, func(request, reply string) string {
		var job struct{ Spec struct{ FutureField string } }
		switch {
		case request == "" && strings.Contains(reply, anchor):
			offered.Add(1)
			return strings.Replace(reply, anchor, added+anchor, 1)
		case request == "":
			return gitVersion.ReplaceAllString(reply, `"gitVersion":"v1.99.0"`)
		case json.Unmarshal([]byte(request), &job) == nil && job.Spec.FutureField == "kept":
			kept.Add(1)
		default:
			dropped.Add(1)
		}
		return reply
	})

	s := newScenario(t)
	s.launch(newerServer, harness.NoElection).AwaitReady()
	f := s.create(fleet{namespace: "newer", count: 5, every: schedule.MinInterval})
	f.awaitRuns(f.first)
	check.Eventually(s, "the creates to be seen", func() bool { return kept.Load()+dropped.Load() >= int64(f.count) })
	s.injected(int(offered.Load()), "templates given an unknown field")
	s.injected(int(kept.Load()), "Jobs posted with it")
	s.finish()
	if dropped.Load() > 0 {
		t.Errorf("%d Jobs were posted without the field", dropped.Load())
	}
}
