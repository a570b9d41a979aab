package conformance

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestTurningTheGateOffAndOnAgainLosesAndRepeatsNothing(t *testing.T) {
	harness.Quick(t)
	n := alone(t, informers)
	slot := harness.MinutesAgo(10)
	frequent := n.create(cronJob().named("frequent").every(beat))
	late := n.createOwing(slot, cronJob().named("late").deadline(60))
	daily := n.createOwing(slot, cronJob().named("daily").keeps(0, 0))

	var previous *batchv1.Job
	for _, n.driver = range []driver{informers, sweep, informers} {
		began := time.Now()
		punctual := n.runController()
		if previous == nil {
			n.endJob(daily.awaitJob(1), kubelet.Succeed)
			daily.await(deleted(daily.awaitJob(1)))
			late.awaitWarning("MissSchedule", string(v1alpha1.ReasonDeadlineExceeded))
		} else {
			n.endJob(previous, kubelet.Succeed)
			frequent.await(lastSuccess(frequent.await(ended(previous)).job))
		}
		previous = frequent.await(createdJobAfter(began)).job
		frequent.checkSlotsAreAccountedFor(beat, harness.SlotOf(previous))
		check.NoError(t, punctual.Stop())
	}
	daily.checkCount(createdAnyJob(), 1)
	late.checkCount(createdAnyJob(), 0)
	late.checkCount(warning("MissSchedule", ""), 1)
}

func TestOnlyTheSweepLogsHowToTurnTheGateOn(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		punctual := alone(t, d).runController(harness.NoElection)
		check.NoError(t, punctual.Stop())
		if log := punctual.Log(); strings.Contains(log, informers.flag) != (d == sweep) {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestTheGateIsOffByDefault(t *testing.T) {
	harness.Quick(t)
	n := sparePlane.Case(t)
	punctual := n.Launch(cluster.PunctualOptions{Args: []string{"--namespace=" + n.Namespace, harness.NoElection}}).AwaitReady()
	check.NoError(t, punctual.Stop())
	if log := punctual.Log(); !strings.Contains(log, informers.flag) {
		t.Errorf("the log does not say how to turn the gate on:\n%s", log)
	}
}
