package plan

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// shortTTL is less time than a person can be expected to take to read a log, in seconds.
const shortTTL = 3600

// losesPods is for a failed Job. The Job controller deletes the Pods that had not ended.
func losesPods(in *batchv1.Job, failure string) bool {
	return in.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure || failure == batchv1.JobReasonDeadlineExceeded
}

// KeepsPods reports whether a failed Job will still have its Pods when someone comes to read their logs.
func (j *Job) KeepsPods() bool {
	d := j.detail()
	return !d.losesPods && (d.ttl == ttlLeftAlone || d.ownTTL >= shortTTL)
}
