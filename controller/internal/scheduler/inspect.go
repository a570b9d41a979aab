package scheduler

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/patch"
	"github.com/punctual-cron/punctual/internal/plan"
)

const (
	// inspectTimeout keeps a slow list of Pods from holding up its CronJob's next start.
	inspectTimeout = 5 * time.Second
	// causeAttempts is how often the Pods of a failed Job are asked for, before its cause is given up.
	causeAttempts = 3
)

// inspector reads the Pods of Jobs that are failing or may be stuck. It keeps no Pod.
type inspector struct {
	api    API
	clock  clock.PassiveClock
	logger klog.Logger
}

func (i *inspector) inspect(ctx context.Context, e *evaluation) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	runs, failed := &e.memory.runs, false
	for _, job := range e.plan.Inspect[:min(len(e.plan.Inspect), jobsPerSync)] {
		look := i.applyStartTimeout
		if job.Failing() {
			look = i.readCause
		}
		found, err := look(ctx, e, &job)
		if err == nil {
			runs.setInspection(job.UID, found)
			continue
		}
		failed = true
		i.logger.V(2).Info("Could not inspect a Job", "cronJob", e.logRef(), "job", job.Name, "err", err)
		if !job.Failing() && runs.inspectRetry.failures == failuresBeforeWarning-1 {
			message := fmt.Sprintf("Could not apply startTimeout to Job %s, and will keep trying: %v", job.Name, err)
			e.memory.outbox.Add(plan.Warning(plan.EventStartTimeout, message).About("inspect"))
		}
		if ctx.Err() != nil {
			break
		}
	}
	if failed {
		runs.inspectRetry.fail(i.clock.Now())
	} else {
		runs.inspectRetry.reset()
	}
}

func (i *inspector) readCause(ctx context.Context, e *evaluation, job *plan.Job) (plan.Inspection, error) {
	pods, err := i.api.ListPods(ctx, e.cronJob().Namespace, job.UID)
	if err != nil && !apierrors.IsForbidden(err) && e.memory.runs.inspectRetry.failures < causeAttempts-1 {
		return plan.Inspection{}, err
	}
	cause := plan.CauseOf(job, pods)
	if err != nil && cause.Reason == v1alpha1.CauseUnknown {
		cause.Message = "Its Pods could not be read: " + plan.Shorten(err.Error(), 200)
	}
	return plan.Inspection{Cause: cause}, nil
}

func (i *inspector) applyStartTimeout(ctx context.Context, e *evaluation, known *plan.Job) (plan.Inspection, error) {
	namespace, timeout := e.cronJob().Namespace, e.known.Choice.Settings().StartTimeout.Duration
	// The table has too little of the Job, and may be behind.
	job, err := getJob(ctx, i.api, namespace, known.Name)
	if err != nil || job == nil || job.UID != known.UID {
		return plan.Inspection{UnderWay: true}, err
	}
	pods, err := i.api.ListPods(ctx, namespace, job.UID)
	if err != nil {
		return plan.Inspection{}, fmt.Errorf("listing its Pods: %w", err)
	}
	found, stuck := plan.JudgeStart(job, pods, timeout, i.clock.Now())
	if stuck.Reason == "" {
		return found, nil
	}
	ended, err := i.end(ctx, job, stuck)
	if err != nil {
		return plan.Inspection{}, fmt.Errorf("ending it: %w", err)
	}
	e.row.UpdateJob(ended)
	message := fmt.Sprintf("Ended Job %s, which did not start within %s: %s", job.Name, timeout, plan.DescribeCause(stuck))
	e.memory.outbox.Add(plan.Warning(plan.EventStartTimeout, message).About("ended"))
	return found, nil
}

func (i *inspector) end(ctx context.Context, job *batchv1.Job, cause v1alpha1.Cause) (*batchv1.Job, error) {
	body, err := patch.EndJob(job, cause)
	if err != nil {
		return nil, err
	}
	return i.api.PatchJob(ctx, job.Namespace, job.Name, body)
}
