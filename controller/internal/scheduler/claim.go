package scheduler

import (
	"context"
	"errors"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/internal/plan"
)

var errUndone = errors.New("the API server undid the change")

func claimJob(ctx context.Context, api API, cronJob *plan.CronJob, job plan.JobRef) (*batchv1.Job, error) {
	claimed, err := api.ClaimJob(ctx, cronJob.Namespace, job.Name, job.UID, cronJob.UID)
	if err == nil && plan.NewJob(claimed).Unclaimed {
		return nil, errUndone
	}
	return claimed, err
}
