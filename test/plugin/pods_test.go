package plugin

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestSweepsOfOneNamespaceFollowPods(t *testing.T) {
	harness.Slow(t)
	c := harness.Start(t, harness.Options{CRDs: true}).Case(t)
	c.ApplyPolicy("rules", "selector: {}, startTimeout: 1h, keepLog: true")
	schedule, lastSlot := daily()
	createHavingRun(c, unending("export", schedule), lastSlot.AddDate(0, 0, -1))
	c.StartController(harness.GateOff, harness.NoElection, "--namespace="+c.Namespace)

	// The timeout is far off, so only a sweep's list can show this.
	check.Eventually(c, "the ledger to show that the Job has started", func() bool { return len(c.Ledger("export").UnderWay) == 1 })
	if ready := c.AwaitPolicyVerdict("rules"); ready.Reason != "LogsUnreadable" {
		c.Errorf("the policy has no right to logs, and is %+v", ready)
	}

	setPodState(c, corev1.PodFailed, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}})
	check.Eventually(c, "the failure to be stored", func() bool { return len(c.History("export").Runs) == 1 })
	if run := c.History("export").Runs[0]; run.Cause.ExitCode != 3 || run.Log != "" {
		c.Errorf("the run is %+v", run)
	}
}
