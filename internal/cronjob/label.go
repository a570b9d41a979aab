package cronjob

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/runner"
)

// LabelProblem says why a take-over label has no effect, if it has none.
func LabelProblem(cronJob *batchv1.CronJob) string {
	switch value, present := cronJob.Labels[v1alpha1.TakeOverLabel]; {
	case !present || runner.IsTakenOver(cronJob):
		return ""
	case runner.HasLabel(cronJob):
		return fmt.Sprintf("The label %s has no effect without suspend: true, which an apply may have reset.", v1alpha1.TakeOverLabel)
	default:
		return fmt.Sprintf("The label %s has no effect, since %q is neither true nor paused.", v1alpha1.TakeOverLabel, value)
	}
}

// Resume returns a copy that is not paused, and stays with the same controller.
func Resume(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	switch {
	case runner.IsTakenOver(out):
		out.Labels[v1alpha1.TakeOverLabel] = v1alpha1.TakeOverTrue
	case runner.IsPaused(out):
		out.Spec.Suspend = new(false)
	}
	return out
}

// Pause returns a copy that is paused, and stays with the same controller.
func Pause(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	switch {
	case runner.IsTakenOver(out):
		out.Labels[v1alpha1.TakeOverLabel] = v1alpha1.TakeOverPaused
	case runner.HasLabel(out):
		// With suspend set, this label would come into effect and Punctual would run the CronJob.
		delete(out.Labels, v1alpha1.TakeOverLabel)
	}
	out.Spec.Suspend = new(true)
	return out
}

// TakeOver returns a copy that is Punctual's, and paused if the original is.
func TakeOver(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out, value := cronJob.DeepCopy(), v1alpha1.TakeOverTrue
	if runner.IsPaused(cronJob) {
		value = v1alpha1.TakeOverPaused
	}
	metav1.SetMetaDataLabel(&out.ObjectMeta, v1alpha1.TakeOverLabel, value)
	out.Spec.Suspend = new(true)
	return out
}

// GiveBack returns a copy with no take-over label, and suspended if the original is paused.
func GiveBack(cronJob *batchv1.CronJob) *batchv1.CronJob {
	out := cronJob.DeepCopy()
	if runner.IsTakenOver(out) {
		out.Spec.Suspend = new(runner.IsPaused(out))
	}
	delete(out.Labels, v1alpha1.TakeOverLabel)
	return out
}
