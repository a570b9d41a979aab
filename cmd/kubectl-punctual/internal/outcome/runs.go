// Package outcome finds out how a CronJob's Jobs ended, even if they are pruned at once.
package outcome

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// runOf returns a Job as a run with no cause. It has no outcome if the Job is unfinished.
func runOf(in *batchv1.Job) v1alpha1.Run {
	if job := plan.NewJob(in); job.Outcome != plan.Unfinished {
		return history.RunOf(&job)
	}
	return v1alpha1.Run{Job: in.Name}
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
