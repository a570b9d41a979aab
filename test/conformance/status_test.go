package conformance

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestARunShowsInStatusAndEventsWithNoWarning(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().pods(kubelet.KeepRunning))
		run := c.awaitJob(1)
		status := c.await(created(run), active(run)).cronJob.Status
		want := corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: n.Namespace, Name: run.Name, UID: run.UID}
		if status.Active[0] != want || !status.LastScheduleTime.Time.Equal(slot) || status.LastSuccessfulTime != nil {
			t.Errorf("while %s runs for %s, the status is %+v", run.Name, slot, status)
		}
		if source := c.await(normal("SuccessfulCreate", run.Name)).event.Source.Component; source != "cronjob-controller" {
			t.Errorf("the event's source is %q, not the built-in controller's", source)
		}

		n.endJob(run, kubelet.Succeed)
		c.await(ended(run), active(), normal("SawCompletedJob", run.Name))
		c.await(lastSuccess(c.await(ended(run)).job))
		c.checkOnlyJobIsFor(slot)
		c.checkCount(normal("SuccessfulCreate", ""), 1)
		c.checkCount(normal("SawCompletedJob", ""), 1)
		c.checkCount(normal("MissingJob", ""), 0)
	})
}

func TestADeletedJobLeavesActiveAndDoesNotRunAgain(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().concurrency(batchv1.ForbidConcurrent).pods(kubelet.KeepRunning))
		run := c.awaitJob(1)
		c.await(active(run))

		n.deleteJob(run)
		c.await(deleted(run), active(), normal("MissingJob", run.Name))
		c.checkOnlyJobIsFor(slot)
		c.checkCount(normal("MissingJob", ""), 1)
	})
}

func TestJobsThatVanishAsTheyEndAreAllAccountedFor(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		var all []*subject
		for i := range 20 {
			all = append(all, n.createOwing(slot, cronJob().named(fmt.Sprint("brief", i)).ttl(0)))
		}
		for _, c := range all {
			c.await(active(c.awaitJob(1)))
		}
		for _, c := range all {
			n.endJob(c.awaitJob(1), kubelet.Succeed)
		}

		for _, c := range all {
			run := c.await(deleted(c.awaitJob(1))).job
			c.await(ended(run), active())
			c.await(lastSuccess(run))
		}
		n.letControllerAct()
		for _, c := range all {
			c.checkCount(createdAnyJob(), 1)
		}
	})
}
