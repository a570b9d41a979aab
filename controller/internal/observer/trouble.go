package observer

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// trouble decides when to tell of NoRecentSuccess, and of a recovery.
type trouble struct {
	// These are the history's Observed.FailedAt and Observed.NoSuccessSince.
	failedAt, noSuccessSince time.Time
	// hasTold means that they are newer than any that the history has.
	hasTold bool

	// The rest is from the latest plan.
	failing bool
	// since is what expectSuccessWithin counts from. overdueAt is zero until it has run out.
	lastSuccess, since, overdueAt time.Time
	// success is nil if the Job is not known. The built-in controller may store a success before a watch shows it.
	success *v1alpha1.Run
}

// troubleIn is all that is known until the history is read.
func troubleIn(cronJob *plan.CronJob, failedAt time.Time) trouble {
	t, stored := trouble{failedAt: failedAt}, &cronJob.Stored
	if stored.Ledger.FailuresInARow > 0 {
		t.failedAt = plan.Latest(failedAt, stored.Ledger.LastFailure.Time)
	}
	if stored.Ledger.NoRecentSuccess {
		t.noSuccessSince = stored.SuccessOrCreation(cronJob)
	}
	return t
}

func (t *trouble) see(cronJob *plan.CronJob, p *plan.Plan, hasReceivers bool) {
	ledger := &p.Record.Ledger
	t.failing, t.lastSuccess, t.since = ledger.FailuresInARow > 0, p.Record.Status.LastSuccess, p.Record.SuccessOrCreation(cronJob)
	t.overdueAt, t.success = time.Time{}, nil
	if t.failing {
		t.failedAt = plan.Latest(t.failedAt, ledger.LastFailure.Time)
	}
	if ledger.NoRecentSuccess {
		t.overdueAt = p.SuccessDue
	}
	for i := range p.Jobs {
		if job := &p.Jobs[i]; hasReceivers && job.Outcome == plan.Succeeded && job.Finished.Equal(t.lastSuccess) {
			if run := history.RunOf(job); t.success == nil || run.ID < t.success.ID {
				t.success = &run
			}
		}
	}
}

// next returns what to tell now, if anything. Call it only once every failure has been told.
func (t *trouble) next() (v1alpha1.When, v1alpha1.Run) {
	if !t.overdueAt.IsZero() {
		if t.noSuccessSince.Equal(t.since) {
			return "", v1alpha1.Run{}
		}
		t.noSuccessSince = t.since
		return v1alpha1.WhenNoRecentSuccess, v1alpha1.Run{Start: metav1.NewTime(t.since), End: metav1.NewTime(t.overdueAt)}
	}
	// An edit of expectSuccessWithin can end the trouble too, and is no recovery.
	recovered := !t.noSuccessSince.IsZero() && t.lastSuccess.After(t.noSuccessSince)
	t.noSuccessSince = time.Time{}
	if !t.failedAt.IsZero() {
		recovered = !t.failing && !t.lastSuccess.Before(t.failedAt)
	}
	if !recovered {
		return "", v1alpha1.Run{}
	}
	t.failedAt = time.Time{}
	if t.success != nil {
		return v1alpha1.WhenRecovered, *t.success
	}
	return v1alpha1.WhenRecovered, v1alpha1.Run{Outcome: v1alpha1.OutcomeSucceeded, End: metav1.NewTime(t.lastSuccess)}
}
