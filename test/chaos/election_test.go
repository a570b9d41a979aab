package chaos

import (
	"context"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	// leaseDuration is the default, which these tests leave alone.
	leaseDuration  = 15 * time.Second
	handoverTarget = 5 * time.Second
)

func TestAStandbyTakesOverAfterSIGTERMAndAfterACrash(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	first := s.startLeader()
	second := s.startColdStandby()
	f := s.usualFleet()

	first.awaitMidBurst(f)
	stopped := time.Now()
	check.NoError(s, first.Stop())
	s.target("SIGTERM to the next leader's first Job", second.awaitTakeover(stopped), handoverTarget)
	f.awaitRecovery()
	leaseWrites := first.Requests(proxy.LeaseWrites, proxy.Succeeded)
	first.mustNotWriteFrom(leaseWrites[len(leaseWrites)-1].Answered)
	// A Lease that was merely left to expire would pass on too, but not this soon.
	if taken := second.awaitRequest("the Lease", proxy.LeaseWrites, proxy.Succeeded); taken.Arrived.Sub(leaseWrites[len(leaseWrites)-1].Arrived) >= leaseDuration {
		t.Error("the Lease was not released")
	}

	third := s.start(fewWorkers)
	second.awaitMidBurst(f)
	s.mark(invariant.Interrupted)
	killed := time.Now()
	second.Kill()
	s.target("kill -9 to the next leader's first Job", third.awaitTakeover(killed), leaseDuration+handoverTarget)
	s.mark(invariant.Resumed)
	f.awaitRecovery()
	s.finish()
}

func TestALeaderThatThawsAfterItsLeaseWritesNothing(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	leader, standby := s.startLeader(), s.start()
	f := s.usualFleet()

	leader.awaitMidBurst(f)
	s.mark(invariant.Interrupted)
	frozen := time.Now()
	check.NoError(s, leader.Signal(syscall.SIGSTOP))
	leader.Heal()
	s.injected(f.count-len(f.runs(f.nextSlot().Add(-f.every))), "starts owed at the freeze")
	s.target("freeze to the next leader's first Job", standby.awaitTakeover(frozen), leaseDuration+handoverTarget)
	s.mark(invariant.Resumed)

	// Once a Job is pruned, its name no longer stops a second one.
	standby.awaitRequest("a prune", mayHaveDeleted, proxy.Succeeded)
	check.NoError(s, leader.Signal(syscall.SIGCONT))
	leader.mustBeDeposed()
	f.awaitRecovery()
	s.finish()
}

func TestALeaderThatIsCutOffStopsBeforeItsLeasePasses(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	leader, standby := s.startLeader(), s.start()
	f := s.usualFleet()

	leader.awaitMidBurst(f)
	s.mark(invariant.Interrupted)
	cut := time.Now()
	leader.Inject(proxy.Swallow(proxy.Everything))
	leader.EndWatches()
	s.target("cut to the next leader's first Job", standby.awaitTakeover(cut), leaseDuration+handoverTarget)
	s.mark(invariant.Resumed)

	leader.Heal()
	leader.mustBeDeposed()
	s.injected(leader.count(proxy.Since(cut), proxy.Unanswered), "requests swallowed")
	f.awaitRecovery()
	s.finish()
}

func (s *scenario) startLeader() *replica {
	s.Helper()
	r := s.start(fewWorkers)
	r.awaitRequest("the Lease", proxy.LeaseWrites, proxy.Succeeded)
	return r
}

// startColdStandby checks that a standby is ready when, and only when, it has read the Jobs.
func (s *scenario) startColdStandby() *replica {
	s.Helper()
	r := s.launch(proxy.Throttle(func(r proxy.Request) bool { return r.Resource == "jobs" }), fewWorkers)
	check.Eventually(s, "two attempts to read the Jobs", func() bool { return r.count(proxy.Faulted) >= 2 })
	if status, _ := check.Get(s, r.HealthURL+"/readyz"); status != http.StatusServiceUnavailable {
		s.Errorf("/readyz gave %d before the Jobs were read", status)
	}
	r.Heal()
	r.AwaitReady()
	return r
}

// awaitTakeover returns the time from the leader's fall to this standby's first Job.
func (r *replica) awaitTakeover(fall time.Time) time.Duration {
	r.s.Helper()
	created := r.awaitRequest("the next leader's first Job", proxy.JobCreates, proxy.Succeeded)
	elected := r.awaitRequest("the Lease", proxy.LeaseWrites, proxy.Succeeded)
	if elected.Arrived.Before(fall) {
		r.s.Error("the standby took the Lease from a healthy leader")
	}
	if first := r.Requests(proxy.BatchWrites)[0]; first.Arrived.Before(elected.Answered) {
		r.s.Errorf("a standby sent %s %s", first.Method, first.Path)
	}
	return created.Answered.Sub(fall)
}

func (r *replica) mustBeDeposed() {
	r.s.Helper()
	ctx, cancel := context.WithTimeout(r.s.Context(), check.Patience)
	defer cancel()
	code, err := r.Wait(ctx)
	check.NoError(r.s, err)
	if code != 1 {
		r.s.Errorf("the deposed leader's exit code is %d, not 1", code)
	}
	r.AwaitLog("lost the Lease")
	renewals := r.Requests(proxy.LeaseWrites, proxy.Succeeded)
	r.mustNotWriteFrom(renewals[len(renewals)-1].Arrived.Add(leaseDuration))
}

func (r *replica) mustNotWriteFrom(leasePasses time.Time) {
	r.s.Helper()
	if late := r.Requests(proxy.Since(leasePasses), proxy.Writes); len(late) > 0 {
		r.s.Errorf("%d writes came after the Lease could pass; the first, %s later, was %s %s",
			len(late), late[0].Arrived.Sub(leasePasses), late[0].Method, late[0].Path)
		return
	}
	r.s.figure("no write after the Lease could pass")
}
