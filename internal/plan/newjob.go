package plan

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Job makes the Job that the built-in controller would, plus the policy's timeout and variable.
// It changes the template, so give it a copy.
func (s *Start) Job(cronJob metav1.Object, template *batchv1.JobTemplateSpec) (_ *batchv1.Job, injected []corev1.EnvVar) {
	owner := metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))
	owner.Controller = new(!s.Unclaimed)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cronJob.GetNamespace(),
			Name:            s.Name,
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: template.Spec,
	}
	if job.Spec.ActiveDeadlineSeconds == nil && s.Timeout > 0 {
		job.Spec.ActiveDeadlineSeconds = new(int64(s.Timeout / time.Second))
	}
	if most := int64(s.MaxTimeout / time.Second); most > 0 {
		job.Spec.ActiveDeadlineSeconds = new(min(most, ptr.Deref(job.Spec.ActiveDeadlineSeconds, most)))
	}
	slot := s.Slot.Format(time.RFC3339)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, slot)
	if s.Env == "" {
		return job, nil
	}

	injected = []corev1.EnvVar{{Name: s.Env, Value: slot}}
	pod := &job.Spec.Template.Spec
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			// It goes first, so that other variables can refer to it.
			others := slices.DeleteFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == s.Env })
			containers[i].Env = slices.Concat(injected, others)
		}
	}
	return job, injected
}
