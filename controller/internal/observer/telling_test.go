package observer_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
)

func expecting(within time.Duration) spec {
	policy := telling("ops")
	policy.ExpectSuccessWithin = &metav1.Duration{Duration: within}
	return policy
}

func TestByDefaultOnlyTroubleAndItsEndAreNews(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.succeed("09:05")
	r.hears("10:00")
	r.fail("10:05")
	r.hears("11:00", "ops Failed 10:00")
	r.crash()
	r.fail("11:05")
	r.hears("13:00", "ops Failed 11:00", "ops Missed at 12:00")
	r.succeed("13:05")
	r.hears("14:00", "ops Recovered 13:00")
	r.succeed("14:05")
	r.hears("14:05")
	equal(t, "the notifications left", len(r.history().Unsent), 0)
}

func TestEachReceiverGetsWhatItAskedForAndPingsGetEveryStartAndEnd(t *testing.T) {
	r := newRig(t, spec{Notify: []v1alpha1.Notification{
		{Receiver: "unknown"},
		{Receiver: "audit", When: []v1alpha1.When{v1alpha1.WhenSucceeded}},
		{Receiver: "pings", When: []v1alpha1.When{v1alpha1.WhenMissed}},
	}})
	r.receivers.unknown = "unknown"
	r.crash()
	r.hears("10:00", "pings Started 10:00")
	r.fail("10:05")
	r.hears("10:05", "pings Failed 10:00")
	r.addManualJobs(1, nil)
	r.hears("10:10", "pings Started manual")
	r.crash()
	r.hears("10:12")
	r.succeed("10:15")
	r.hears("10:15", "audit Succeeded manual", "pings Succeeded manual")
}

func TestACleanRestartRepeatsNoPing(t *testing.T) {
	r := newRig(t, telling("pings"))
	r.succeed("09:05")
	r.hears("09:05", "pings Started 09:00", "pings Succeeded 09:00")
	equal(t, "the writes for pings that were delivered at once", r.historyWrites, 0)
	r.stop()
	r.hears("09:20")
	r.recorded("Succeeded 09:00")
}

func TestMissesThatWereAskedForAreNoNews(t *testing.T) {
	with := func(edit func(*spec)) spec {
		policy := telling("ops")
		edit(&policy)
		return policy
	}
	for reason, r := range map[v1alpha1.Reason]*rig{
		v1alpha1.ReasonSuspended: newRig(t, telling("ops"), plantest.Suspend),
		v1alpha1.ReasonBlocked:   newRig(t, with(func(in *spec) { in.WhenBlocked = v1alpha1.WhenBlockedSkip }), plantest.Forbid),
	} {
		r.hears("11:10")
		r.EditCronJob(r.cronJob, plantest.Resume)
		r.hears("11:20")
		if runs := r.history().Runs; len(runs) == 0 || runs[0].Cause.Reason != string(reason) {
			t.Errorf("the runs are %+v, want a miss as %s", runs, reason)
		}
	}

	r := newRig(t, with(func(in *spec) { in.MissedRuns = v1alpha1.MissedRunsSkip }))
	r.crash()
	r.hears("11:30")
	r.hears("11:40")
	equal(t, "the skipped slots", r.totals().Missed, 3)

	newRig(t, telling("ops"), plantest.Forbid).hears("11:00", "ops Missed at 10:00")
}

func TestNoRecentSuccessIsSentOnceAndOnTime(t *testing.T) {
	r := newRig(t, expecting(80*time.Minute))
	r.hears("09:49:57")
	r.hears("09:49:59", "ops NoRecentSuccess at 09:50")
	r.crash()
	r.hears("09:52")
	r.succeed("09:55")
	r.hears("09:55", "ops Recovered 09:00")

	// A suspension that was forgotten is trouble too.
	r.EditCronJob(r.cronJob, plantest.Suspend)
	r.hears("11:15", "ops NoRecentSuccess at 11:15")
}

func TestOnlyARecentSuccessIsARecovery(t *testing.T) {
	for name, edited := range map[string]spec{"a longer limit": expecting(24 * time.Hour), "no limit": telling("ops")} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, expecting(40*time.Minute))
			r.succeed("09:05")
			r.hears("09:45", "ops NoRecentSuccess at 09:45")
			r.govern(edited)
			r.hears("09:50")
			equal(t, "the flag", r.ledger().NoRecentSuccess, false)
		})
	}
	r := newRig(t, expecting(30*time.Minute))
	r.hears("09:00", "ops NoRecentSuccess at 09:00")
	r.crash()
	r.succeed("09:05")
	r.hears("09:50", "ops NoRecentSuccess at 09:35")
}

func TestARecoveryIsNewsEvenIfTheBuiltInControllerStoresItFirst(t *testing.T) {
	troubles := map[string]func(*testing.T) *rig{
		"a failure": func(t *testing.T) *rig {
			r := newRig(t, telling("ops"))
			r.fail("09:05")
			r.hears("10:00", "ops Failed 09:00")
			return r
		},
		"no recent success": func(t *testing.T) *rig {
			r := newRig(t, expecting(80*time.Minute))
			r.hears("09:55", "ops NoRecentSuccess at 09:50")
			r.removeJobs()
			r.hears("10:00")
			return r
		},
	}
	storeSuccess := func(c *batchv1.CronJob) { c.Status.LastSuccessfulTime = plantest.Stamp("10:05") }
	for name, trouble := range troubles {
		t.Run(name+", and the watch of Jobs lags", func(t *testing.T) {
			r := trouble(t)
			r.hears("10:04:58")
			r.EditCronJob(r.cronJob, storeSuccess)
			r.hears("10:05", "ops Recovered at 10:05")
			r.succeed("10:05")
			r.hears("10:06")
		})
		t.Run(name+", and a restart", func(t *testing.T) {
			r := trouble(t)
			r.crash()
			r.succeed("10:05")
			r.EditCronJob(r.cronJob, storeSuccess)
			r.hears("10:10", "ops Recovered 10:00")
		})
	}
}

func TestTheLastWordIsTrueAfterAnOutage(t *testing.T) {
	for _, c := range []struct {
		ends []batchv1.JobConditionType
		want []string
	}{
		{[]batchv1.JobConditionType{batchv1.JobFailed, batchv1.JobComplete}, []string{"ops Failed 09:00", "ops Recovered 10:00"}},
		{[]batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed}, []string{"ops Failed 10:00"}},
	} {
		r := newRig(t, telling("ops"))
		r.hears("10:00")
		r.crash()
		for i, job := range r.Jobs() {
			r.clock.SetTime(at("10:05").Add(time.Duration(i) * time.Minute))
			r.EndJob(job, c.ends[i])
		}
		r.hears("10:10", c.want...)
	}
}

func TestAFailureWaitsForItsCauseAndLaterNewsWaitsBehindIt(t *testing.T) {
	r := newRig(t, telling("pings"), plantest.Keeps(0, 0))
	r.hears("09:00", "pings Started 09:00")
	r.podsErr = errors.New("the API server is busy")
	r.fail("09:59:58")
	r.hears("09:59:58")
	equal(t, "the Jobs", len(r.Jobs()), 2)

	r.podsErr = nil
	r.runUntil("10:00:01")
	if sent := r.receivers.take(); len(sent) != 2 || sent[0].Run.Cause != diskFull || sent[1].When != v1alpha1.WhenStarted {
		t.Errorf("sent %+v", sent)
	}
	equal(t, "the Jobs", len(r.Jobs()), 1)
}

func TestAFailureWhosePodsCannotBeReadIsStillSent(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.podsErr = errors.New("the API server is busy")
	r.fail("09:05")
	r.removeJobs()
	r.runUntil("09:06")
	if sent := r.receivers.take(); len(sent) != 1 || sent[0].Run.Cause.Reason != v1alpha1.CauseUnknown {
		t.Errorf("sent %+v", sent)
	}
}

func TestANotificationOutlastsACrashForAsLongAsThePolicyNamesItsReceiver(t *testing.T) {
	for _, stillNamed := range []bool{true, false} {
		r := newRig(t, telling("ops", "audit"))
		r.receivers.down = "audit"
		r.fail("09:05")
		r.hears("09:05", "ops Failed 09:00")
		id := r.receivers.waiting[0].ID
		r.crash()
		r.receivers.down = ""
		if stillNamed {
			r.runUntil("09:10")
			if sent := r.receivers.take(); len(sent) != 1 || sent[0].receiver != "audit" || sent[0].ID != id || sent[0].Run.Cause != diskFull {
				t.Errorf("sent %+v, want %s", sent, id)
			}
		} else {
			r.govern(telling("ops"))
		}
		r.hears("09:10")
		equal(t, "the notifications left", len(r.history().Unsent), 0)
		r.crash()
		r.hears("09:20")
	}
}

// failHourly returns the slot that is running at the end.
func (r *rig) failHourly(count int) time.Time {
	slot := at("09:00")
	for range count {
		r.fail(short(slot.Add(time.Minute)))
		slot = slot.Add(time.Hour)
	}
	r.runUntil(short(slot))
	return slot
}

func TestAReceiverThatWasDownGetsEveryFailureOrTheirCount(t *testing.T) {
	for _, c := range []struct {
		failures, wantSent, wantOmitted int
		restarts                        bool
	}{{30, 30, 0, true}, {130, 98, 32, true}, {130, 130, 0, false}} {
		r := newRig(t, telling("ops", "audit"), plantest.Keeps(1, 1))
		r.receivers.down = "audit"
		slot := r.failHourly(c.failures)
		r.succeed(short(slot.Add(time.Minute)))
		r.runUntil(short(slot.Add(time.Minute)))
		equal(t, "what the other receiver got", len(r.receivers.take()), c.failures+1)

		if c.restarts {
			r.stop()
		}
		r.receivers.down = ""
		r.runUntil(short(slot.Add(5 * time.Minute)))
		sent, failures, omitted := r.receivers.take(), 0, 0
		for _, s := range sent {
			if omitted += int(s.Omitted); s.When == v1alpha1.WhenFailed && s.Run.Cause == diskFull {
				failures++
			}
		}
		equal(t, "the failures that are sent, and counted", [2]int{failures, omitted}, [2]int{c.wantSent, c.wantOmitted})
		equal(t, "the last word", sent[len(sent)-1].When, v1alpha1.WhenRecovered)
		equal(t, "the notifications left", len(r.history().Unsent), 0)
	}
}

func TestMoreFailuresAtOnceThanAHistoryHoldsAreAllSent(t *testing.T) {
	const failures = 200
	r := newRig(t, telling("ops"))
	r.addManualJobs(failures, nil)
	r.fail("08:40")
	r.runUntil("08:41")
	sent, ids := r.receivers.take(), map[string]bool{}
	for _, s := range sent {
		if ids[s.ID] = true; s.When != v1alpha1.WhenFailed || s.Run.Cause != diskFull {
			t.Fatalf("sent %+v", s)
		}
	}
	equal(t, "the messages and their ids", [2]int{len(sent), len(ids)}, [2]int{failures, failures})
}

func TestAFullQueueIsTriedAgainAndDelaysNoOtherReceiver(t *testing.T) {
	r := newRig(t, telling("ops", "audit"))
	r.receivers.full = "audit"
	r.failHourly(2)
	r.hears("11:00", "ops Failed 09:00", "ops Failed 10:00")

	r.receivers.full = ""
	if retry := r.timers[queue.Key{Namespace: "shop", History: "report"}]; retry.Sub(r.clock.Now()).Abs() > 64*time.Second {
		t.Errorf("the retry is at %v", retry)
	}
	r.hears("11:02", "audit Failed 09:00", "audit Failed 10:00")
}

func TestAFailureIsSentOnceItsReceiverIsKnown(t *testing.T) {
	r := newRig(t, telling("ops"), plantest.Scheduled("0 9 * * *"))
	r.receivers.unknown = "ops"
	r.fail("09:05")
	r.hears("09:10")
	r.crash()
	r.hears("09:15")
	r.receivers.unknown = ""
	r.hears("09:20", "ops Failed 09:00")
}

func TestANotificationWaitsADayForAnUnknownReceiver(t *testing.T) {
	r := newRig(t, telling("ops"), plantest.Scheduled("0 9 12 * *"))
	r.receivers.unknown = "ops"
	r.fail("09:05")
	r.runUntil("2027-01-13 09:04")
	equal(t, "the notifications", len(r.history().Unsent), 1)
	r.runUntil("2027-01-13 09:07")
	equal(t, "the notifications a day later", len(r.history().Unsent), 0)
	equal(t, "the count", valueOf(r.counters.LostNotices), 1)
}

func TestAFailureIsSentWhileItsHistoryCannotBeRead(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.crash()
	r.historyErr = errDenied
	r.runUntil("09:00")
	r.fail("09:05")
	r.hears("09:05", "ops Failed 09:00")
	r.historyErr = nil
	r.hears("09:10")
	r.recorded("Failed 09:00")
}

func TestContainerTextIsOnlyInTheHistoryAndOnlyUntilItIsSentIfNoRunsAreKept(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.noRuns, r.receivers.down = true, "ops"
	r.crash()
	r.runUntil("09:00")
	r.fail("09:05")
	r.runUntil("09:05")
	hasText := func(object any) bool {
		text, err := json.Marshal(object)
		return err != nil || strings.Contains(string(text), "hunter2")
	}
	for _, change := range r.Changes() {
		if hasText(change.CronJob) {
			t.Fatalf("the CronJob was %+v", change.CronJob)
		}
	}
	equal(t, "the events have it", hasText(r.Events()), false)
	equal(t, "the history has it", hasText(r.history().Unsent), true)

	r.crash()
	r.receivers.down = ""
	r.hears("09:10", "ops Failed 09:00")
	equal(t, "the history has it afterwards", hasText(r.history()), false)
	r.crash()
	r.hears("09:20")
	r.recorded("NotRecorded 08:30:01 to 09:00")
}

func TestFailuresFromBeforeATakeOverAreRecordedAndNotTold(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.fail("09:05")
	r.hears("09:05", "ops Failed 09:00")
	r.crash()
	r.replaceHistory(nil)
	r.EditCronJob(r.cronJob, plantest.Wiped)
	r.hears("09:10")
	r.recorded("Failed 09:00")
}

func TestOnlyACronJobsOwnShardTellsOfIt(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.receivers.down = "ops"
	r.fail("09:05")
	r.hears("09:05")
	r.crash()
	r.selector, r.receivers.down = labels.Nothing(), ""
	r.hears("09:10")
}

func TestAFailedReadByANewLeaderReordersAndRepeatsNothing(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.receivers.down = "ops"
	r.fail("09:05")
	r.runUntil("10:01")
	r.stop()
	r.receivers.down, r.historyErr = "", errors.New("etcd has a new leader")
	r.succeed("10:05")
	r.runUntil("10:05")
	r.historyErr = nil
	r.hears("10:10", "ops Failed 09:00", "ops Recovered 10:00")
}

func TestWhatWasToldWhileTheHistoryCouldNotBeReadIsNotToldAgain(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.fail("09:05")
	r.hears("10:01", "ops Failed 09:00")
	r.stop()
	r.historyErr = errDenied
	r.succeed("10:05")
	r.runUntil("10:05")
	r.hears("10:06", "ops Recovered 10:00")
	r.historyErr = nil
	r.hears("10:10")
}

func TestARestartTellsOfNoOldMiss(t *testing.T) {
	r := newRig(t, spec{})
	r.noRuns = true
	r.stop()
	r.runUntil("10:30")
	r.govern(telling("ops"))
	r.hears("10:40")
	r.stop()
	r.hears("10:41")
}

func TestASuccessOfACronJobThatWasMadeAgainIsARecovery(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.fail("09:05")
	r.hears("09:05", "ops Failed 09:00")
	r.RemoveCronJob(r.cronJob)
	r.hears("09:10")
	r.create()
	r.succeed("10:05")
	r.hears("10:05", "ops Recovered 10:00")
}

func TestAShardLeavesACronJobsNotificationsToItsNewShard(t *testing.T) {
	inShard := func(name string) plantest.Option {
		return func(c *batchv1.CronJob) { c.Labels = map[string]string{"shard": name} }
	}
	r := newRig(t, telling("ops"), inShard("a"))
	r.crash()
	r.selector, r.receivers.full = labels.SelectorFromSet(labels.Set{"shard": "a"}), "ops"
	r.runUntil("08:31")
	r.fail("09:05")
	r.runUntil("09:10")
	r.EditCronJob(r.cronJob, inShard("b"))
	r.runUntil("09:11")

	r.receivers.full = ""
	r.hears("09:20")
	equal(t, "what the first shard has left to do", len(r.observer.Keys()), 0)
	r.crash()
	r.selector = labels.SelectorFromSet(labels.Set{"shard": "b"})
	r.hears("09:21", "ops Failed 09:00")
}
