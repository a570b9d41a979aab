package explain

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// CauseOf says why a Job failed, as the controller would record it. For one that has
// not failed, it says what is wrong with its newest troubled Pod, and is zero if nothing is.
func CauseOf(job *batchv1.Job, pods []corev1.Pod) v1alpha1.Cause {
	return plan.CauseOf(new(plan.NewJob(job)), pods)
}
