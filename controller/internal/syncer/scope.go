package syncer

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/plan"
)

// Scope says which of the CronJobs that it sees a Syncer runs. The zero value runs all.
//
// The others stay in the table, so that one which changes hands arrives with all
// that the watches have shown of its Jobs.
type Scope struct {
	// Shadow and Alongside both mean that the built-in controller is running.
	Shadow, Alongside bool
	// Selector is nil if it selects all.
	Selector labels.Selector
}

func (s *Scope) selects(cronJob *CronJob) bool {
	return s.Selector == nil || s.Selector.Matches(cronJob.labelSet())
}

// leavesToBuiltIn reports whether the built-in controller runs a CronJob.
func (s *Scope) leavesToBuiltIn(cronJob *CronJob) bool {
	return (s.Shadow || s.Alongside) && !cronJob.TakenOver
}

// foreign reports whether a CronJob is someone else's to run or, for a shadow, to compare.
func (e *entry) foreign() bool {
	return !e.selected || e.scope.Shadow != e.scope.leavesToBuiltIn(e.cronJob)
}

// planForeign finishes what was begun before the CronJob was given back, and no more.
func (r *review) planForeign() plan.Plan {
	if r.selected && r.Scope.Alongside {
		return plan.GiveBack(&r.CronJob.CronJob, r.jobs)
	}
	return plan.Plan{Record: r.Stored}
}

// checkTakeOver warns once in each process, since such a CronJob may have no ledger.
func (r *review) checkTakeOver() {
	ignored := r.TakeOverIgnored && r.selected && !r.Scope.Shadow
	if ignored && !r.warnedOfTakeOver {
		message := "The label " + v1alpha1.TakeOverLabel + ` has no effect unless it is "true" or "paused" and spec.suspend is true`
		if r.foreign {
			message += "; this CronJob is left to the built-in controller"
		}
		r.report(plan.NewEvent(true, plan.EventTakeOverIgnored, message))
	}
	r.warnedOfTakeOver = ignored
}
