package scheduler

import (
	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
)

// warnOfIgnoredLabels warns of a take-over label that has no effect. It does so once
// in each process, since such a CronJob may have no ledger to remember it in.
func warnOfIgnoredLabels(e *evaluation) {
	m, runBy := e.memory, e.known.Runner
	ignored := e.cronJob().TakeOverIgnored && runBy != runner.OtherPunctual
	if ignored && !m.warned.takeOver {
		message := "The label " + v1alpha1.TakeOverLabel + ` has no effect unless it is "true" or "paused" and spec.suspend is true`
		if runBy == runner.BuiltIn {
			message += "; this CronJob is left to the built-in controller"
		}
		m.outbox.Add(plan.Warning(plan.EventTakeOverIgnored, message))
	}
	m.warned.takeOver = ignored

	unguarded := e.known.Namespace.Labelled && runBy == runner.BuiltIn
	if unguarded && !m.warned.guard {
		m.outbox.Add(plan.Warning(plan.EventGuardMissing, "The namespace's label "+v1alpha1.TakeOverLabel+
			" has no effect, because the guard (a ValidatingAdmissionPolicy and its binding) is missing; this CronJob is left to the built-in controller"))
	}
	m.warned.guard = unguarded
}
