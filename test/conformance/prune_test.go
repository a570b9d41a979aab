package conformance

import (
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// pruneDelay is more than the time for which any scheduled Job is kept.
const pruneDelay = 7 * time.Second

func TestSuccessfulJobsArePrunedToTheirLimit(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		checkKeepsOneJob(n.create(cronJob().every(beat).keeps(1, 0).pods(kubelet.Succeed)))
	})
}

func TestFailedJobsArePrunedToTheirLimit(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().every(beat).keeps(0, 1).pods(kubelet.Fail))
		checkKeepsOneJob(c)
		if success := c.get().Status.LastSuccessfulTime; success != nil {
			t.Errorf("lastSuccessfulTime is %s, though every Job failed", success)
		}
	})
}

func checkKeepsOneJob(c *subject) {
	c.t.Helper()
	first, second, third := c.awaitJob(1), c.awaitJob(2), c.awaitJob(3)
	c.await(ended(second), deleted(first), normal("SuccessfulDelete", first.Name))
	c.await(ended(third), deleted(second))
}

func TestAJobIsRecordedBeforeItIsPruned(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().keeps(0, 0))
		unrecorded := n.createJob(scheduledJob(c, slot))
		n.endJob(unrecorded, kubelet.Succeed)
		time.Sleep(pruneDelay)

		ctl.start()
		c.await(lastSchedule(slot), deleted(unrecorded))
		c.await(lastSuccess(c.await(ended(unrecorded)).job), deleted(unrecorded))
		c.checkOnlyJobIsFor(slot)
	})
}

func TestAJobHeldByAFinalizerIsDeletedOnce(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		c := n.create(cronJob().keeps(0, 0))
		stuck := n.createJob(manualJob(c).finalizer("test.punctual.dev/hold"))
		n.endJob(stuck, kubelet.Succeed)
		c.await(
			jobStep("a terminating Job", func(_ watch.EventType, job *batchv1.Job) bool { return job.DeletionTimestamp != nil }),
			normal("SuccessfulDelete", stuck.Name),
		)
		for range 2 {
			c.touch()
			n.letControllerAct()
		}
		c.checkCount(normal("SuccessfulDelete", ""), 1)
	})
}

func TestPruningFreesTheQuotaForARefusedSlot(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.create(cronJob().dailyAt(slot))
		old := n.createJob(manualJob(c))
		n.endJob(old, kubelet.Succeed)
		fillQuotaOfOneJob(t, n)

		c.setLastSchedule(slot.Add(-day))
		c.awaitWarning("FailedCreate", "exceeded quota")
		c.await(held(v1alpha1.ReasonRefused))
		c.patch(`{"spec":{"successfulJobsHistoryLimit":0}}`)
		c.await(deleted(old), createdJobFor(slot), lastSchedule(slot))
	})
}

func fillQuotaOfOneJob(t *testing.T, n *namespace) {
	const jobs = "count/jobs.batch"
	quotas := n.Plane.Client.CoreV1().ResourceQuotas(n.Namespace)
	quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "one-job"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{jobs: resource.MustParse("1")}},
	}, metav1.CreateOptions{})
	check.NoError(t, err)
	check.Eventually(t, "the quota to refuse a second Job", func() bool {
		quota, err = quotas.Get(t.Context(), quota.Name, metav1.GetOptions{})
		check.NoError(t, err)
		if used := quota.Status.Used[jobs]; used.Value() != 1 {
			return false
		}
		// Admission works from a cache, which may not have that status yet.
		_, err = n.Jobs().Create(t.Context(), job("second").Job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
}

func TestRepeatedRefusalsRaiseOneEventsCount(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		n.createJob(job("first"))
		fillQuotaOfOneJob(t, n)
		c := n.create(cronJob().every(beat))
		c.allow(warning("MissSchedule", ""))
		c.awaitWarning("FailedCreate", "exceeded quota")
		refusal := warning("FailedCreate", "")
		c.await(step{"a count above 1", func(seen change) bool { return refusal.matches(seen) && seen.event.Count > 1 }})
		c.checkCount(step{"a new FailedCreate Event", func(seen change) bool { return refusal.matches(seen) && seen.verb == watch.Added }}, 1)
	})
}

func TestJobsThatCannotBeDeletedDoNotKeepTheOthers(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().keeps(100, 100))
		var kept *batchv1.Job
		// One sync tries 20 deletes.
		for i := range 21 {
			protected := job(fmt.Sprintf("a-protected-%02d", i)).of(c)
			protected.Labels = map[string]string{protectedLabel: n.Namespace}
			kept = n.createJob(protected)
			n.endJob(kept, kubelet.Succeed)
		}
		newest := n.createJob(manualJob(c))
		n.endJob(newest, kubelet.Succeed)
		protectJobs(t, n, kept)

		c.patch(`{"spec":{"successfulJobsHistoryLimit":0}}`)
		c.awaitWarning("FailedDelete", "protected")
		c.await(deleted(newest))
		n.checkJobIsKept(kept)
	})
}

const protectedLabel = "test.punctual.dev/protected"

// protectJobs refuses to delete the namespace's labelled Jobs, of which one is given.
func protectJobs(t *testing.T, n *namespace, one *batchv1.Job) {
	admission, named := n.Plane.Client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: n.Namespace}
	_, err := admission.ValidatingAdmissionPolicies().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{protectedLabel: n.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Delete},
				Rule:       admissionv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{"jobs"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "false"}},
	}}, metav1.CreateOptions{})
	check.NoError(t, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: n.Namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	check.NoError(t, err)
	check.Eventually(t, "deletes to be refused", func() bool {
		return apierrors.IsInvalid(n.Jobs().Delete(t.Context(), one.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	})
}
