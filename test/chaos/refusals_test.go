package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestReplaceKeepsAJobWhoseSlotCannotBeStored(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	f := s.create(fleet{namespace: "replaced", count: 1, every: schedule.MinInterval, adjust: func(c *batchv1.CronJob) {
		c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent
		c.Spec.JobTemplate.Labels = map[string]string{endless: "true"}
	}})
	dryRun := []string{metav1.DryRunAll}
	allowStatus := s.refuse("cronjobs/status", registrationv1.Update, func() error {
		_, err := s.Plane.Client.BatchV1().CronJobs(f.namespace).Patch(s.Context(), cronJobName(0), types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun}, "status")
		return err
	})
	r := s.start(harness.NoElection)
	f.awaitRuns(f.first)
	allowCreates := s.refuse("jobs", registrationv1.Create, func() error {
		probe := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: harness.JobSpec()}
		_, err := s.Plane.Client.BatchV1().Jobs(f.namespace).Create(s.Context(), probe, metav1.CreateOptions{DryRun: dryRun})
		return err
	})

	time.Sleep(time.Until(f.nextSlot().Add(lag)))
	s.injected(r.count(proxy.BatchWrites, failed), "writes refused")
	if deletes := r.count(mayHaveDeleted); deletes > 0 {
		t.Errorf("%d Jobs were deleted while no slot could be stored", deletes)
	}
	s.mark(invariant.Interrupted)
	r.Kill()
	allowStatus()
	allowCreates()
	s.start(harness.NoElection)
	f.awaitRuns(f.nextSlot())
	s.mark(invariant.Resumed)
	s.finish()
}

// refuse has an admission policy deny one kind of write. It returns once the probe
// is denied, and allow returns once it no longer is.
func (s *scenario) refuse(resource string, operation registrationv1.OperationType, probe func() error) (allow func()) {
	s.Helper()
	admission, name := s.Plane.Client.AdmissionregistrationV1(), strings.ReplaceAll(resource, "/", "-")
	_, err := admission.ValidatingAdmissionPolicies().Create(s.Context(), &registrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &registrationv1.MatchResources{ResourceRules: []registrationv1.NamedRuleWithOperations{{
				RuleWithOperations: registrationv1.RuleWithOperations{
					Operations: []registrationv1.OperationType{operation},
					Rule:       registrationv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{resource}},
				},
			}}},
			Validations: []registrationv1.Validation{{Expression: "false", Message: denial}},
		},
	}, metav1.CreateOptions{})
	check.NoError(s, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(s.Context(), &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny}},
	}, metav1.CreateOptions{})
	check.NoError(s, err)
	check.Eventually(s, "the refusal of "+resource, func() bool { return strings.Contains(fmt.Sprint(probe()), denial) })
	return func() {
		check.NoError(s, admission.ValidatingAdmissionPolicyBindings().Delete(s.Context(), name, metav1.DeleteOptions{}))
		check.Eventually(s, "the end of the refusal of "+resource, func() bool { return probe() == nil })
	}
}
