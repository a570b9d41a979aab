package kubelet

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SetPod gives a Pod the status of an outcome, for a caller that stores it itself.
func SetPod(pod *corev1.Pod, outcome Outcome, now time.Time) {
	if outcome == KeepRunning {
		markRunning(pod, now)
	} else {
		markEnded(pod, outcome, now)
	}
}

// SetJob is SetPod for a Job that has ended.
func SetJob(job *batchv1.Job, outcome Outcome, now time.Time) {
	job.Status = finishedStatus(job, outcome, metav1.NewTime(now))
}
