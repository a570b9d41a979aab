package explain

import (
	"cmp"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Recall takes the failures and misses from a history, which outlasts the Jobs.
func (e *Explanation) Recall(past *history.Summary) {
	record := &e.decision.Plan.Record
	ledger := &record.Ledger
	record.Status.LastSuccess = plan.Latest(record.Status.LastSuccess, past.LastSuccess)
	ledger.FailuresInARow, ledger.Misses = past.FailuresInARow, past.Misses
	if past.LastFailure.Time.After(ledger.LastFailure.Time) {
		ledger.LastFailure = past.LastFailure
	}
	e.Ledger, e.Misses = *ledger, e.decision.DescribeMisses()
	e.expectSuccess()
}

// Watch adds the policies of a CronJob that the built-in controller runs. They change no slot.
func (e *Explanation) Watch(policies PolicySet) {
	e.Watched = policies.choose(e.cronJob, &v1alpha1.Ledger{})
	e.expectSuccess()
}

func (e *Explanation) expectSuccess() {
	d, within := e.decision, e.ExpectSuccessWithin()
	e.Ledger.NoRecentSuccess = within > 0 && !d.in.CronJob.Deleting && plan.Reached(d.Plan.Record.SuccessOrCreation(d.in.CronJob).Add(within), d.now)
}

// ExpectSuccessWithin is that setting, whoever runs the CronJob, or 0.
func (e *Explanation) ExpectSuccessWithin() time.Duration {
	if within := cmp.Or(e.Settings().ExpectSuccessWithin, e.Watched.Settings().ExpectSuccessWithin); within != nil {
		return within.Duration
	}
	return 0
}

// LastSuccess is zero if no Job is known to have succeeded.
func (e *Explanation) LastSuccess() time.Time { return e.decision.Plan.Record.Status.LastSuccess }
