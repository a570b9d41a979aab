package conformance

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

var dryRun = []string{metav1.DryRunAll}

func (b cronJobBuilder) ttl(seconds int32) cronJobBuilder {
	b.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = &seconds
	return b
}

// admitOnly returns once the API server refuses the probe. The function that it returns lifts the rule.
func (n *namespace) admitOnly(resource, expression string, probe func() error) (lift func()) {
	n.Helper()
	manifest := fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]
  validations: [{expression: %q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, n.Namespace, resource, expression)
	n.Kubectl(manifest, "apply", "--filename=-")
	check.Eventually(n, "the admission policy", func() bool { return apierrors.IsInvalid(probe()) })
	return func() {
		n.Kubectl(manifest, "delete", "--filename=-")
		check.Eventually(n, "the end of the admission policy", func() bool { return probe() == nil })
	}
}

func TestATTLOfZeroDeletesNoJobBeforeItsRunIsStored(t *testing.T) {
	harness.Quick(t)
	n, slot := alone(t, informers), harness.MinutesAgo(10)
	collectors, err := n.Plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{"ttl-after-finished-controller", "garbage-collector-controller"}})
	check.NoError(t, err)
	t.Cleanup(collectors.Kill)
	c := n.createOwing(slot, cronJob().ttl(0))
	lift := n.admitOnly("cronjobs/status", "false", func() error {
		_, err := n.CronJobs().Patch(t.Context(), c.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun}, "status")
		return err
	})
	c.allow(warning("FailedRecord", ""))
	first := n.runController(harness.NoElection)
	job := c.await(createdJobFor(slot)).job
	first.Kill()
	n.endJob(job, kubelet.Succeed)

	// Another Job with no TTL to spare shows that Kubernetes has had its chance.
	canary := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "canary"}, Spec: jobSpec()}
	canary.Spec.TTLSecondsAfterFinished = new(int32(0))
	n.endJob(n.CreateJob(canary), kubelet.Succeed)
	check.Eventually(t, "the deletion of the other Job", func() bool {
		_, err := n.Jobs().Get(t.Context(), canary.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	lift()

	n.runController(harness.NoElection)
	c.await(lastSuccess(c.await(ended(job)).job), deleted(job))
	c.checkOnlyJobIsFor(slot)
}

func TestAJobStartsWithItsOwnTTLIfAdmissionRefusesMore(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		defer n.admitOnly("jobs", "object.spec.ttlSecondsAfterFinished <= 3600", func() error {
			probe := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: jobSpec()}
			probe.Spec.TTLSecondsAfterFinished = new(int32(3601))
			_, err := n.Plane.Client.BatchV1().Jobs(n.Namespace).Create(t.Context(), probe, metav1.CreateOptions{DryRun: dryRun})
			return err
		})()
		c := n.createOwing(harness.MinutesAgo(10), cronJob().ttl(60))
		if ttl := *c.awaitJob(1).Spec.TTLSecondsAfterFinished; ttl != 60 {
			t.Errorf("the Job has a TTL of %d", ttl)
		}
		c.awaitWarning("TTLRefused", "a crash could lose its run")
	})
}
