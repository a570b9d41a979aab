package syncer

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/controller/internal/queue"
)

const (
	// rivalGrace leaves room for the built-in controller's last writes before a switch.
	rivalGrace    = 2 * time.Second
	rivalLogEvery = time.Minute
)

// rival notices the built-in controller at work beside this one.
type rival struct {
	logger klog.Logger
	clock  clock.PassiveClock
	writes prometheus.Counter

	mu         sync.Mutex // guards all below
	inCharge   time.Time
	lastLogged time.Time
}

func (r *rival) beginAt(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inCharge.IsZero() {
		r.inCharge = now
	}
}

// check takes the time at which the built-in controller wrote an object.
func (r *rival) check(key queue.Key, name string, wrote time.Time) {
	if wrote.IsZero() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	// An old write stays in managedFields, and is seen again with every later change.
	if r.inCharge.IsZero() || wrote.Before(r.inCharge.Add(rivalGrace)) || now.Sub(wrote) > rivalLogEvery {
		return
	}
	r.writes.Inc()
	if now.Sub(r.lastLogged) >= rivalLogEvery {
		r.lastLogged = now
		r.logger.Error(nil, "The built-in CronJob controller is also running; turn it off with kube-controller-manager --controllers=*,-cronjob-controller",
			"object", klog.KRef(key.Namespace, name))
	}
}
