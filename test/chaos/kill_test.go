package chaos

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestKillsDuringBurstsDoubleNoSlotAndLoseNone(t *testing.T) {
	if !*full {
		t.Parallel() // the full form needs the whole machine
	}
	const bursts = 2
	killsPerBurst := size(5, 15)
	args := []string{harness.NoElection}
	if !*full {
		args = append(args, fewWorkers)
	}
	s := newScenario(t)
	r := s.start(args...)
	f := s.create(fleet{namespace: "killed", count: size(40, 500), every: size(20*time.Second, time.Minute)})

	// A run takes a create, a status write and a delete at least, and kills are to fall among all three.
	writesPerLife := 3 * f.count / killsPerBurst
	midRequest := 0
	for burst := range bursts {
		slot := f.first.Add(time.Duration(burst) * f.every)
		time.Sleep(time.Until(slot))
		for range killsPerBurst {
			s.mark(invariant.Interrupted)
			writes := 1 + rand.IntN(writesPerLife*3/2)
			// The burst may have fewer than that left.
			check.Within(3*time.Second, func() bool { return r.count(proxy.Since(slot), proxy.BatchWrites) >= writes })
			if r.count(proxy.BatchWrites, proxy.Unanswered) > 0 {
				midRequest++
			}
			r.Kill()
			r = s.start(args...)
		}
		f.awaitRuns(slot)
		s.mark(invariant.Resumed)
	}

	s.figure(fmt.Sprintf("%d CronJobs; %d kills", f.count, bursts*killsPerBurst))
	s.injected(midRequest, "kills with a write in flight")
	// On a busy machine, the short form's next slot can overtake its restarts.
	if report := s.finish(); *full && report.Misses > 0 {
		t.Errorf("%d slots were missed", report.Misses)
	}
}
