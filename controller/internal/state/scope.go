package state

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/internal/plan"
)

// Mode is how this controller gets on with the built-in one.
type Mode uint8

// The modes, as package controller describes them.
const (
	Replace Mode = iota
	Alongside
	Shadow
)

// Scope says which CronJobs this controller runs. The zero value runs all.
//
// The others stay in the table, so that one which changes hands arrives with all
// that the watches have shown of its Jobs.
type Scope struct {
	Mode Mode
	// Selector is nil if it selects all.
	Selector labels.Selector
}

// runner is the one place that says who runs a CronJob. It needs the lock.
func (t *Table) runner(cronJob *CronJob) plan.Runner {
	mode, selector := t.scope.Mode, t.scope.Selector
	guarded := t.takeOvers[cronJob.Fields.Namespace].Guarded()
	switch {
	case selector != nil && !selector.Matches(cronJob.labelSet()):
		return plan.OtherPunctual
	case mode == Replace:
		return plan.PunctualAlone
	case !guarded && !cronJob.Fields.TakenOver:
		return plan.BuiltIn
	case mode == Shadow:
		return plan.OtherPunctual
	case guarded:
		return plan.PunctualAlone
	default:
		return plan.PunctualBesideBuiltIn
	}
}
