package conformance

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestAllowRunsJobsSideBySide(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().every(beat).concurrency(batchv1.AllowConcurrent).pods(kubelet.KeepRunning))
		first, second := c.awaitJob(1), c.awaitJob(2)
		both := c.await(listsAsActive(second))
		if !listsAsActive(first).matches(both) {
			t.Errorf("%s is no longer active in: %s", first.Name, both)
		}
		n.checkJobIsKept(first)
	})
}

func TestForbidStartsNoJobUntilTheRunningOneEnds(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		c := n.create(cronJob().every(beat).concurrency(batchv1.ForbidConcurrent).pods(kubelet.KeepRunning))
		first := c.awaitJob(1)
		c.await(normal("JobAlreadyActive", first.Name))
		c.awaitWarning("MissSchedule", "held by Job "+first.Name)

		n.endJob(first, kubelet.Succeed)
		second := c.awaitJob(2)
		c.allow(warning("MissSchedule", "held by Job "+second.Name))
		c.await(created(first), active(first), ended(first), created(second), active(second))
	})
}

func TestForbidWaitsForAManualJob(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.create(cronJob().dailyAt(slot).concurrency(batchv1.ForbidConcurrent))
		manual := n.createJob(manualJob(c))
		c.await(active(manual))
		c.setLastSchedule(slot.Add(-day))
		c.await(normal("JobAlreadyActive", manual.Name))

		n.endJob(manual, kubelet.Succeed)
		c.await(ended(manual), createdJobFor(slot))
	})
}

func TestForbidWaitsForAJobThatStatusDoesNotList(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().concurrency(batchv1.ForbidConcurrent))
		yesterdays := n.createJob(scheduledJob(c, slot.Add(-day)))
		ctl.start()
		c.await(active(yesterdays))
		c.await(held(v1alpha1.ReasonBlocked))

		n.endJob(yesterdays, kubelet.Fail)
		c.await(ended(yesterdays), createdJobFor(slot))
	})
}

func TestForbidWaitsForAJobThatIsAboutToFail(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.create(cronJob().dailyAt(slot).concurrency(batchv1.ForbidConcurrent))
		failing := n.createJob(manualJob(c))
		failing.Status.StartTime = &failing.CreationTimestamp
		failing.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}}
		_, err := n.Jobs().UpdateStatus(t.Context(), failing, metav1.UpdateOptions{})
		check.NoError(t, err)
		c.await(active(failing))
		c.setLastSchedule(slot.Add(-day))
		c.await(normal("JobAlreadyActive", failing.Name))

		n.endJob(failing, kubelet.Fail)
		c.await(ended(failing), createdJobFor(slot))
	})
}

func TestReplaceDeletesTheRunningJobAndItsPods(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().every(beat).concurrency(batchv1.ReplaceConcurrent).pods(kubelet.KeepRunning))
		first, second := c.awaitJob(1), c.awaitJob(2)
		c.await(created(first), deleted(first), created(second), active(second))
		c.await(normal("SuccessfulDelete", first.Name))
		c.checkCount(normal("MissingJob", ""), 0)

		check.Eventually(t, "the replaced Job's Pods to go", func() bool {
			pods, err := n.Plane.Client.CoreV1().Pods(n.Namespace).List(t.Context(), metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + first.Name})
			check.NoError(t, err)
			return len(pods.Items) == 0
		})
	})
}

func TestReplaceSparesAManualJob(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.create(cronJob().dailyAt(slot).concurrency(batchv1.ReplaceConcurrent))
		manual := n.createJob(manualJob(c))
		c.await(active(manual))
		c.setLastSchedule(slot.Add(-day))
		c.await(active(manual, c.await(createdJobFor(slot)).job))
		n.checkJobIsKept(manual)
	})
}
