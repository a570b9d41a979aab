package conformance

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestPolicyWhenBlockedSkipDropsTheSlot(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("whenBlocked: Skip")
		c, manual := createOwingBehindAManualJob(n, slot)
		c.await(missed(v1alpha1.ReasonBlocked, 1, slot))
		c.await(normal("MissSchedule", manual.Name))

		n.endJob(manual, kubelet.Succeed)
		c.await(ended(manual), active())
		c.checkCount(createdJobFor(slot), 0)
	})
}

func TestPolicyManualJobsIgnoreStartsBesideOne(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("manualJobs: Ignore")
		c, manual := createOwingBehindAManualJob(n, slot)
		c.await(active(manual, c.await(createdJobFor(slot)).job))
	})
}

func createOwingBehindAManualJob(n *namespace, slot time.Time) (*subject, *batchv1.Job) {
	n.Helper()
	c := n.create(cronJob().dailyAt(slot).concurrency(batchv1.ForbidConcurrent))
	manual := n.createJob(manualJob(c))
	c.await(active(manual))
	c.setLastSchedule(slot.Add(-day))
	return c, manual
}

func TestPolicyMaxActiveCapsUnfinishedJobs(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("missedRuns: RunAll, maxActive: 2")
		c := n.createOwingDays(3, slot, cronJob())
		second := c.awaitJob(2)
		c.await(held(v1alpha1.ReasonBlocked))
		n.endJob(second, kubelet.Succeed)
		c.await(ended(second), createdJobFor(slot))
	})
}

func TestPolicyReplaceAfterTerminationWaitsForASlowPod(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("replace: AfterTermination")
		c, old, pod := replaceASlowPod(n, slot)
		c.await(normal("JobAlreadyActive", old.Name))
		n.letControllerAct()
		c.checkCount(createdJobFor(slot), 0)

		// This is how a kubelet reports that the containers have stopped.
		check.NoError(t, kubelet.EndPod(t.Context(), n.Plane.Client, n.Namespace, pod.Name, kubelet.Fail))
		check.NoError(t, n.Plane.Client.CoreV1().Pods(n.Namespace).DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{FieldSelector: "metadata.name=" + pod.Name}))
		c.await(deleted(old), createdJobFor(slot))
	})
}

func TestPolicyReplaceImmediatelyDoesNotWaitForASlowPod(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("replace: Immediately")
		c, _, pod := replaceASlowPod(n, slot)
		c.await(createdJobFor(slot))
		_, err := n.Plane.Client.CoreV1().Pods(n.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		check.NoError(t, err)
	})
}

// replaceASlowPod returns once the garbage collector has asked yesterday's Pod to stop.
func replaceASlowPod(n *namespace, slot time.Time) (c *subject, old *batchv1.Job, pod corev1.Pod) {
	n.Helper()
	// A Pod on a node stays, when deleted, until its kubelet says that it has stopped.
	onANode := func(job *batchv1.JobTemplateSpec) { job.Spec.Template.Spec.NodeName = "slow" }
	c = n.createOwing(slot, cronJob().concurrency(batchv1.ReplaceConcurrent).pods(kubelet.KeepRunning).template(onANode).suspended())
	yesterdays := scheduledJob(c, slot.Add(-day))
	yesterdays.Spec = c.Spec.JobTemplate.Spec
	old = n.createJob(yesterdays)
	findPod := func() bool {
		pods, err := n.Plane.Client.CoreV1().Pods(n.Namespace).List(n.Context(), metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + old.Name})
		check.NoError(n, err)
		if len(pods.Items) > 0 {
			pod = pods.Items[0]
		}
		return len(pods.Items) > 0
	}
	check.Eventually(n, "a running Pod", func() bool { return findPod() && pod.Status.Phase == corev1.PodRunning })
	c.await(active(old))
	c.patch(`{"spec":{"suspend":false}}`)
	check.Eventually(n, "the Pod to be terminating", func() bool { return findPod() && pod.DeletionTimestamp != nil })
	return c, old, pod
}
