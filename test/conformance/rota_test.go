package conformance

import (
	"sync"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/cluster"
)

var rotas = map[driver]*rota{informers: newRota(informers), sweep: newRota(sweep)}

// withOutages runs a case that begins with the controller stopped.
func withOutages(t *testing.T, test func(*testing.T, *namespace, *controller)) {
	forEachDriver(t, func(t *testing.T, d driver) {
		p := outagePlanes[d].bare(t)
		ctl := &controller{t: t, rota: rotas[d]}
		t.Cleanup(ctl.leave)
		ctl.stop()
		test(t, newNamespace(t, p, d), ctl)
	})
}

// rota lets cases share a controller that each of them stops and starts. The
// controller changes state when no case needs the present one any more, so an
// outage may last longer than a case asked, but no case sees a change that it
// did not ask for. That takes one control plane rather than one for each case.
type rota struct {
	driver driver

	mu      sync.Mutex // guards the fields below
	turned  *sync.Cond
	running bool
	// users need the present state, and waiters the other.
	users, waiters int
	punctual       *cluster.Punctual
	err            error
}

func newRota(d driver) *rota {
	r := &rota{driver: d}
	r.turned = sync.NewCond(&r.mu)
	return r
}

func (r *rota) turnIfUnused() {
	if r.users > 0 || r.waiters == 0 {
		return
	}
	switch {
	case r.err != nil:
	case r.running:
		r.err = r.punctual.Stop()
	default:
		r.punctual, r.err = outagePlanes[r.driver].startPunctual(r.driver, noElection)
	}
	r.running, r.users, r.waiters = !r.running, r.waiters, 0
	r.turned.Broadcast()
}

// controller is one case's place in a rota.
type controller struct {
	t      *testing.T
	rota   *rota
	joined bool
}

func (c *controller) start() { c.t.Helper(); c.need(true) }

func (c *controller) stop() { c.t.Helper(); c.need(false) }

func (c *controller) restart() { c.t.Helper(); c.stop(); c.start() }

func (c *controller) need(running bool) {
	c.t.Helper()
	r := c.rota
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.joined {
		r.users--
	}
	c.joined = true
	if r.running == running {
		r.users++
	} else {
		r.waiters++
		r.turnIfUnused()
	}
	for r.running != running {
		r.turned.Wait()
	}
	must(c.t, r.err)
}

func (c *controller) leave() {
	c.rota.mu.Lock()
	defer c.rota.mu.Unlock()
	c.rota.users--
	c.rota.turnIfUnused()
}
