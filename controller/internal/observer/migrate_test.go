package observer_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

// leftByTheRelease has four runs. The first is in the history, and the others in the ledger: a miss, a failure
// whose Job is gone and that audit has yet to hear of, and a success whose Job is still there.
func leftByTheRelease(t *testing.T) *rig {
	r := newRig(t, telling("ops", "audit"))
	r.succeed("09:05")
	r.runUntil("09:10")
	first := r.history()
	r.crash()
	r.runUntil("11:00")
	r.fail("11:05")
	r.succeed("12:05")
	r.runUntil("12:10")
	all := r.history().Runs
	r.crash()
	r.receivers.take()

	_ = r.RemoveJob(r.Jobs()[1]) // it has just been listed
	first.Observed = v1alpha1.Observed{}
	r.replaceHistory(first)
	ledger := r.ledger()
	ledger.Runs, ledger.Notices = all[1:], []v1alpha1.Notice{{When: v1alpha1.WhenFailed, To: []string{"audit"}, Run: all[2]}}
	r.setLedger(&ledger)
	return r
}

func (r *rig) setLedger(ledger *v1alpha1.Ledger) {
	text, err := ledger.Encode()
	if err != nil {
		r.t.Fatal(err)
	}
	r.EditCronJob(r.cronJob, plantest.Annotated(text))
}

func (r *rig) expectMoved() {
	r.t.Helper()
	r.recorded("Succeeded 09:00", "Missed at 10:00", "Failed 11:00", "Succeeded 12:00")
	equal(r.t, "the totals", r.totals(), v1alpha1.Day{Succeeded: 2, Failed: 1, Missed: 1})
	equal(r.t, "the cause", r.history().Runs[2].Cause, diskFull)
	ledger := r.ledger()
	equal(r.t, "what is left in the ledger", len(ledger.Runs)+len(ledger.Notices), 0)
}

func TestRunsAndNoticesMoveFromALedgerToTheHistory(t *testing.T) {
	r := leftByTheRelease(t)
	r.hears("12:20", "audit Failed 11:00")
	r.expectMoved()
}

func TestTheMoveSurvivesACrashBeforeOrAfterTheHistoryIsWritten(t *testing.T) {
	for _, refused := range []model.Write{model.HistoryWrites, model.StatusPatches} {
		t.Run(string(refused), func(t *testing.T) {
			r := leftByTheRelease(t)
			r.receivers.down = "audit"
			r.Refuse(refused, errDenied)
			r.hears("12:20")
			equal(t, "the runs in the ledger", len(r.ledger().Runs), 3)

			r.crash()
			r.Refuse(refused, nil)
			r.hears("12:25")
			r.expectMoved()
			r.crash()
			r.receivers.down = ""
			r.hears("12:30", "audit Failed 11:00")
		})
	}
}

func TestALedgerKeepsItsRunsUntilThereIsACRD(t *testing.T) {
	r := leftByTheRelease(t)
	r.historyErr = apierrors.NewNotFound(v1alpha1.HistoryResource.GroupResource(), "")
	r.hears("12:20", "audit Failed 11:00")
	r.hears("12:40")
	equal(t, "the runs in the ledger", len(r.ledger().Runs), 3)
	r.historyErr = nil
	r.hears("12:50")
	equal(t, "the totals", r.totals(), v1alpha1.Day{Succeeded: 2, Failed: 1, Missed: 1})
	equal(t, "the runs in the ledger", len(r.ledger().Runs), 0)
}

func TestALedgerCannotNameAReceiverThatThePolicyDoesNot(t *testing.T) {
	r := leftByTheRelease(t)
	ledger := r.ledger()
	ledger.Notices[0].To = []string{"another-team"}
	r.setLedger(&ledger)
	r.hears("12:20")
	equal(t, "the notifications", len(r.history().Unsent), 0)
}

func TestARunThatIsBothInTheLedgerAndAJobCountsOnce(t *testing.T) {
	r := newRig(t, spec{}, plantest.Suspend, plantest.Keeps(1000, 1))
	r.addManualJobs(150, nil)
	r.succeed("08:40")
	r.runUntil("08:50")
	ledger := r.ledger()
	ledger.Runs = r.history().Runs[90:]
	r.stop()
	r.replaceHistory(nil)
	r.setLedger(&ledger)
	r.runUntil("08:51")
	r.runUntil("09:00")
	equal(t, "the successes", r.totals().Succeeded, 150)
}
