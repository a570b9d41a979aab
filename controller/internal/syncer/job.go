package syncer

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
)

// NewJob makes the Job that the built-in controller would, plus the policy's timeout and variable.
func NewJob(cronJob *state.CronJob, start *plan.Start) (_ *batchv1.Job, injected []corev1.EnvVar, _ error) {
	template, err := cronJob.JobTemplate()
	if err != nil {
		return nil, nil, err
	}
	owner := metav1.NewControllerRef(cronJob.GetObjectMeta(), batchv1.SchemeGroupVersion.WithKind("CronJob"))
	owner.Controller = new(!start.Unclaimed)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cronJob.Fields.Namespace,
			Name:            start.Name,
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: template.Spec,
	}
	if job.Spec.ActiveDeadlineSeconds == nil && start.Timeout > 0 {
		job.Spec.ActiveDeadlineSeconds = new(int64(start.Timeout / time.Second))
	}
	if most := int64(start.MaxTimeout / time.Second); most > 0 {
		job.Spec.ActiveDeadlineSeconds = new(min(most, ptr.Deref(job.Spec.ActiveDeadlineSeconds, most)))
	}
	slot := start.Slot.Format(time.RFC3339)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, slot)
	if start.Env == "" {
		return job, nil, nil
	}

	injected = []corev1.EnvVar{{Name: start.Env, Value: slot}}
	pod := &job.Spec.Template.Spec
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			// It goes first, so that other variables can refer to it.
			others := slices.DeleteFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == start.Env })
			containers[i].Env = slices.Concat(injected, others)
		}
	}
	return job, injected, nil
}
