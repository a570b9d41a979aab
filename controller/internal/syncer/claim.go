package syncer

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
)

var errUndone = errors.New("the API server undid the change")

func claimJob(ctx context.Context, api API, cronJob *plan.CronJob, job plan.JobRef) (*batchv1.Job, error) {
	claimed, err := api.ClaimJob(ctx, cronJob.Namespace, job.Name, job.UID, cronJob.UID)
	if err == nil && plan.NewJob(claimed).Unclaimed {
		return nil, errUndone
	}
	return claimed, err
}

// ClaimAll does at once what a sync does for a CronJob that was given back: it
// stores the slots of the unclaimed Jobs, and then claims them.
func ClaimAll(ctx context.Context, api API, cronJob *batchv1.CronJob, jobs []plan.Job) error {
	var p plan.Plan
	var current *state.CronJob
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := api.GetCronJob(ctx, cronJob.Namespace, cronJob.Name)
		if err != nil {
			return err
		}
		if object.UID != cronJob.UID {
			return apierrors.NewNotFound(batchv1.Resource("cronjobs"), cronJob.Name)
		}
		current = state.NewCronJob(object)
		// This plan does not depend on the time.
		p = plan.Make(plan.Input{Runner: runner.BuiltIn, CronJob: &current.Fields, Jobs: jobs}, current.Fields.Created)
		if p.Record.Status.Equal(&current.Fields.Stored.Status) {
			return nil
		}
		_, err = patchRecord(ctx, api, current, plan.Record{Status: p.Record.Status})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("could not store the slots of the unclaimed Jobs: %w", err)
	}
	for _, job := range p.Claim {
		if _, err := claimJob(ctx, api, &current.Fields, job); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("could not claim Job %s: %w", job.Name, err)
		}
	}
	return nil
}
