package conformance

import (
	"maps"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestAJobLooksLikeTheBuiltInControllers(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		labels := map[string]string{"team": "billing"}
		c := n.createOwing(slot, cronJob().template(func(template *batchv1.JobTemplateSpec) {
			template.Labels, template.Annotations = labels, map[string]string{"runbook": "page 4"}
		}))
		run := c.awaitJob(1)

		if want := harness.JobName(c.Name, slot); run.Name != want {
			t.Errorf("the name is %s, want %s", run.Name, want)
		}
		if !maps.Equal(run.Labels, labels) {
			t.Errorf("the labels are %v, want %v", run.Labels, labels)
		}
		annotations := map[string]string{"runbook": "page 4", "batch.kubernetes.io/cronjob-scheduled-timestamp": slot.Format(time.RFC3339)}
		if !maps.Equal(run.Annotations, annotations) {
			t.Errorf("the annotations are %v, want %v", run.Annotations, annotations)
		}
		owners := []metav1.OwnerReference{{
			APIVersion: "batch/v1", Kind: "CronJob", Name: c.Name, UID: c.UID, Controller: new(true), BlockOwnerDeletion: new(true),
		}}
		if !equality.Semantic.DeepEqual(run.OwnerReferences, owners) {
			t.Errorf("the owners are %v, want %v", run.OwnerReferences, owners)
		}
	})
}

func TestTheTemplateReachesTheJobUnchanged(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.createOwing(harness.MinutesAgo(10), cronJob().template(func(template *batchv1.JobTemplateSpec) {
			spec := &template.Spec
			spec.Template.Spec.RuntimeClassName = new("sandboxed")
			spec.Template.Spec.Tolerations = []corev1.Toleration{{
				Key: "batch-only", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(30)),
			}}
			spec.PodReplacementPolicy = new(batchv1.Failed)
			spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:      batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{42}},
			}}}
		}))
		got, want := c.awaitJob(1).Spec, c.Spec.JobTemplate.Spec

		// The API server fills these in for a Job, but not for a template.
		want.Selector, want.ManualSelector, want.Template.Labels = got.Selector, got.ManualSelector, got.Template.Labels
		want.Parallelism, want.Completions, want.CompletionMode = new(int32(1)), new(int32(1)), new(batchv1.NonIndexedCompletion)
		want.Suspend = new(false)
		if !equality.Semantic.DeepEqual(got, want) {
			t.Errorf("the Job's spec is\n%s\nwant\n%s", &got, &want)
		}
	})
}

func TestAnInvalidTemplateWarnsOnceAndRunsWhenMended(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().template(func(template *batchv1.JobTemplateSpec) {
			template.Labels = map[string]string{"team": "not a label value"}
		}))
		c.awaitWarning("FailedCreate", "not a label value")
		c.await(held(v1alpha1.ReasonRefused))
		c.touch()
		c.checkNoJobStarts()
		c.checkCount(lastSchedule(slot), 0)

		c.patch(`{"spec":{"jobTemplate":{"metadata":{"labels":{"team":"billing"}}}}}`)
		c.checkOnlyJobIsFor(slot)
		c.checkCount(warning("FailedCreate", ""), 1)
	})
}
