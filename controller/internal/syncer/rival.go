package syncer

import (
	"time"

	"k8s.io/klog/v2"

	"github.com/punctual-cron/punctual/controller/internal/queue"
)

const (
	// rivalGrace leaves room for the built-in controller's last writes before a switch.
	rivalGrace    = 2 * time.Second
	rivalLogEvery = time.Minute
)

// checkRival notices the built-in controller at work beside this one. It takes
// the time at which that controller wrote an object.
func (s *Syncer) checkRival(key queue.Key, name string, wrote time.Time) {
	inCharge := s.tookCharge.Load()
	if s.Scope.Shadow || s.Scope.Alongside || inCharge == nil || wrote.Before(inCharge.Add(rivalGrace)) {
		return
	}
	now := s.Clock.Now()
	// An old write stays in managedFields, and is seen again with every later change.
	if now.Sub(wrote) > rivalLogEvery {
		return
	}
	s.Metrics.builtInWrites.Inc()
	if logged := s.rivalLogged.Load(); (logged == nil || now.Sub(*logged) >= rivalLogEvery) && s.rivalLogged.CompareAndSwap(logged, &now) {
		s.Logger.Error(nil, "The built-in CronJob controller is also running; turn it off with kube-controller-manager --controllers=*,-cronjob-controller",
			"object", klog.KRef(key.Namespace, name))
	}
}
