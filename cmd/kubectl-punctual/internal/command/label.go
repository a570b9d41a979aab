package command

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// labelled reports whether the take-over label has one of its two values.
func labelled(cronJob *batchv1.CronJob) bool {
	value := cronJob.Labels[v1alpha1.TakeOverLabel]
	return value == v1alpha1.TakeOverTrue || value == v1alpha1.TakeOverPaused
}

func takenOver(cronJob *batchv1.CronJob) bool {
	return ptr.Deref(cronJob.Spec.Suspend, false) && labelled(cronJob)
}

// paused reports whether a CronJob is suspended in effect, which spec.suspend alone does not say.
func paused(cronJob *batchv1.CronJob) bool {
	return ptr.Deref(cronJob.Spec.Suspend, false) && cronJob.Labels[v1alpha1.TakeOverLabel] != v1alpha1.TakeOverTrue
}

// labelProblem says why a take-over label has no effect, if it has none.
func labelProblem(cronJob *batchv1.CronJob) string {
	switch value, present := cronJob.Labels[v1alpha1.TakeOverLabel]; {
	case !present || takenOver(cronJob):
		return ""
	case labelled(cronJob):
		return fmt.Sprintf("The label %s has no effect without suspend: true, which an apply may have reset.", v1alpha1.TakeOverLabel)
	default:
		return fmt.Sprintf("The label %s has no effect, since %q is neither true nor paused.", v1alpha1.TakeOverLabel, value)
	}
}

// resumed returns a copy that is not paused, and stays with the same controller.
func resumed(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	switch {
	case takenOver(out):
		out.Labels[v1alpha1.TakeOverLabel] = v1alpha1.TakeOverTrue
	case paused(out):
		out.Spec.Suspend = new(false)
	}
	return out
}

// pausedCopy returns a copy that is paused, and stays with the same controller.
func pausedCopy(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	switch {
	case takenOver(out):
		out.Labels[v1alpha1.TakeOverLabel] = v1alpha1.TakeOverPaused
	case labelled(out):
		// With suspend set, this label would come into effect and Punctual would run the CronJob.
		delete(out.Labels, v1alpha1.TakeOverLabel)
	}
	out.Spec.Suspend = new(true)
	return out
}

// taken returns a copy that is Punctual's, and paused if the original is.
func taken(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out, value := cronJob.DeepCopy(), v1alpha1.TakeOverTrue
	if paused(cronJob) {
		value = v1alpha1.TakeOverPaused
	}
	metav1.SetMetaDataLabel(&out.ObjectMeta, v1alpha1.TakeOverLabel, value)
	out.Spec.Suspend = new(true)
	return out
}

// givenBack returns a copy with no take-over label, and suspended if the original is paused.
func givenBack(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	if takenOver(out) {
		out.Spec.Suspend = new(paused(out))
	}
	delete(out.Labels, v1alpha1.TakeOverLabel)
	return out
}
