package chaos

import (
	"time"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// fewWorkers, with slowCreates, makes even a small burst last long enough to be hit.
const fewWorkers = "--concurrent-cron-job-syncs=4"

var slowCreates = proxy.Delay(proxy.JobCreates, 200*time.Millisecond)

// replica is one process, with a proxy that only it uses.
type replica struct {
	*harness.Controller
	s *scenario
}

// start returns a replica that is ready.
func (s *scenario) start(args ...string) *replica {
	s.Helper()
	r := s.launch(proxy.Fault{}, args...)
	r.AwaitReady()
	return r
}

// launch has the fault in place for the first request, and does not wait. It leaves the Lease's times at their defaults.
func (s *scenario) launch(fault proxy.Fault, args ...string) *replica {
	s.Helper()
	r := &replica{s.LaunchBehindProxy(cluster.PunctualNamespace, fault, append([]string{harness.GateOn}, args...)...), s}
	// Its fault may keep it from a clean stop.
	s.Cleanup(r.Kill)
	s.replicas = append(s.replicas, r)
	return r
}

func (r *replica) count(filters ...proxy.Filter) int { return len(r.Requests(filters...)) }

func (r *replica) awaitRequest(what string, filters ...proxy.Filter) proxy.Request {
	r.s.Helper()
	check.Eventually(r.s, what, func() bool { return r.count(filters...) > 0 })
	return r.Requests(filters...)[0]
}

// awaitMidBurst returns when a burst that is yet to come has its first Job.
// It leaves slowCreates in place.
func (r *replica) awaitMidBurst(f *fleet) {
	r.s.Helper()
	r.Inject(slowCreates)
	slot := f.nextSlot()
	time.Sleep(time.Until(slot))
	r.awaitRequest("a burst", proxy.JobCreates, proxy.Succeeded, proxy.Since(slot))
}
