package syncer

import (
	"time"

	"github.com/punctual-cron/punctual/controller/internal/plan"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

// compare is a shadow's whole sync. It makes no request, so it needs no turn.
func (s *Syncer) compare(key queue.Key) Next {
	snap, ok := s.table.snapshot(key)
	if !ok {
		return Next{}
	}
	r := &review{Syncer: s, snapshot: snap, now: s.Clock.Now()}
	// No stored record will ever show these Jobs, and the comparison needs them only once.
	defer r.forgetGone()
	if r.foreign {
		r.comparison = nil
		return Next{}
	}
	if r.comparison == nil {
		r.comparison = &plan.Shadow{}
	}

	verdicts, wakeAt := r.comparison.Compare(s.input(&snap), r.now)
	for i := range verdicts {
		r.reportVerdict(&verdicts[i])
	}
	r.wakeBy(wakeAt)
	r.wakeBy(s.shadow.summarize(s.Logger, r.now, summaryEvery))
	return Next{WakeAt: r.wakeAt}
}

func (r *review) reportVerdict(v *plan.Verdict) {
	r.shadow.count(v)
	logger := r.Logger.WithValues("cronJob", r.ref(), "slot", v.Slot.Format(time.RFC3339))
	if v.Job != "" {
		logger = logger.WithValues("job", v.Job)
	}
	switch {
	case v.Kind != "":
		logger.Info("The built-in controller differs", "kind", string(v.Kind), "reason", string(v.Cause), "detail", v.Detail)
	case v.Job != "":
		logger.V(2).Info("The built-in controller agrees", "lateness", v.Lateness)
	default:
		logger.V(2).Info("The built-in controller agrees, going by lastScheduleTime")
	}
}
