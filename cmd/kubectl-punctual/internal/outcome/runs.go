// Package outcome finds out how a CronJob's Jobs ended, even if they are pruned at once.
package outcome

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// History has the runs in a CronJob's history, its ledger and its finished Jobs, oldest first.
// The CronJob must have been read already, so that a run that moves to the history is not lost between the two.
func History(ctx context.Context, client *cluster.Client, cronJob *batchv1.CronJob, jobs []batchv1.Job, now time.Time) (*v1alpha1.CronJobHistory, error) {
	var stored v1alpha1.CronJobHistory
	object, err := client.Dynamic.Resource(v1alpha1.HistoryResource).Namespace(cronJob.Namespace).Get(ctx, cronJob.Name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	return history.Merge(&stored, cronJob, jobs, now), nil
}

// runOf returns a Job as a run with no cause. It has no outcome if the Job is unfinished.
func runOf(cronJob *batchv1.CronJob, job *batchv1.Job, now time.Time) v1alpha1.Run {
	withoutLedger := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{UID: cronJob.UID}}
	return lastOf(history.Merge(nil, withoutLedger, []batchv1.Job{*job}, now).Runs, job.Name)
}

func lastOf(runs []v1alpha1.Run, job string) v1alpha1.Run {
	for _, run := range slices.Backward(runs) {
		if run.Job == job {
			return run
		}
	}
	return v1alpha1.Run{Job: job}
}

// Describe says how a Job ended, in words that follow its name.
func Describe(run *v1alpha1.Run) string {
	switch run.Outcome {
	case v1alpha1.OutcomeSucceeded:
		return "succeeded in " + run.Duration().String()
	case v1alpha1.OutcomeFailed:
		cause := run.Cause
		if cause.Reason == "" {
			cause.Reason = v1alpha1.CauseUnknown
		}
		return "failed after " + run.Duration().String() + ": " + plan.DescribeCause(cause)
	case v1alpha1.OutcomeDeleted:
		return "was deleted before it finished"
	default:
		return "is gone, and nothing says how it ended"
	}
}
