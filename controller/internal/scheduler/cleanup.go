package scheduler

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/internal/patch"
	"github.com/punctual-cron/punctual/internal/plan"
)

// cleanupState has the Jobs whose request has failed.
type cleanupState struct{ prunes, claims, ttls jobRetries }

// cleaner claims Jobs and lets them go, which is safe only once the record shows them.
type cleaner struct {
	api    API
	clock  clock.PassiveClock
	logger klog.Logger
}

func (c *cleaner) claim(ctx context.Context, e *evaluation) {
	failed := plan.Warning(plan.EventFailedRecord, "Could not make this CronJob the controller of Job").About("claim")
	c.patchEach(e, e.plan.Claim, &e.memory.cleanup.claims, failed, func(job plan.JobRef) (*batchv1.Job, error) {
		return claimJob(ctx, c.api, e.cronJob(), job)
	})
}

// raiseTTLs gives up at the first refusal, since an admission policy may cap the TTL.
func (c *cleaner) raiseTTLs(ctx context.Context, e *evaluation) {
	failed := plan.Warning(plan.EventTTLRefused, "Could not raise the ttlSecondsAfterFinished of Job").About("raise")
	c.patchEach(e, e.plan.RaiseTTL, &e.memory.cleanup.ttls, failed, func(ref plan.JobRef) (*batchv1.Job, error) {
		patched, err := c.api.PatchJob(ctx, e.cronJob().Namespace, ref.Name, patch.RaiseTTL(e.job(ref)))
		if mayRefuseTTL(err) || err == nil && !new(plan.NewJob(patched)).HasRaisedTTL() {
			e.row.MarkJob(ref, func(known *plan.Job) { known.TTLRefused = true })
			message := fmt.Sprintf("Job %s keeps its own ttlSecondsAfterFinished, so an outage could lose its run. A week more was refused", ref.Name)
			e.memory.outbox.Add(plan.Warning(plan.EventTTLRefused, message).About("raise"))
		}
		return patched, err
	})
}

func (c *cleaner) restoreTTLs(ctx context.Context, e *evaluation) {
	failed := plan.Warning(plan.EventTTLRefused, "Could not set the template's ttlSecondsAfterFinished on Job").About("restore")
	c.patchEach(e, e.plan.RestoreTTL, &e.memory.cleanup.ttls, failed, func(ref plan.JobRef) (*batchv1.Job, error) {
		patched, err := c.api.PatchJob(ctx, e.cronJob().Namespace, ref.Name, patch.RestoreTTL(e.job(ref)))
		if err == nil && new(plan.NewJob(patched)).HasRaisedTTL() {
			return nil, errUndone
		}
		return patched, err
	})
}

// patchEach sends a Warning, which it completes with the Job's name, for a Job that keeps failing.
func (c *cleaner) patchEach(e *evaluation, jobs []plan.JobRef, retries *jobRetries, failed plan.Event, send func(plan.JobRef) (*batchv1.Job, error)) {
	for _, job := range retries.batch(jobs) {
		patched, err := send(job)
		if err == nil {
			e.row.UpdateJob(patched)
			continue
		}
		c.logger.V(2).Info("Could not patch a Job", "cronJob", e.logRef(), "job", job.Name, "purpose", failed.Topic, "err", err)
		retries.fail(job, c.clock.Now())
		if retries.failures[job.UID] == failuresBeforeWarning {
			message := fmt.Sprintf("%s %s, and will keep trying: %v", failed.Message, job.Name, err)
			e.memory.outbox.Add(plan.Warning(failed.Reason, message).About(failed.Topic))
		}
	}
}

func (c *cleaner) prune(ctx context.Context, e *evaluation) {
	m := e.memory
	for i, job := range m.cleanup.prunes.batch(e.plan.Prune) {
		if wake := e.plan.WakeAt; i > 0 && !wake.IsZero() && !c.clock.Now().Before(wake) {
			return // a slot may be due
		}
		err := c.deleteJob(ctx, e, job, metav1.DeletePropagationBackground)
		if err == nil {
			// That may have freed the quota that a start is waiting for.
			m.start.retry.Reset()
			continue
		}
		if len(m.cleanup.prunes.failures) == 0 {
			m.outbox.Add(failedDelete(job.Name, err))
		}
		m.cleanup.prunes.fail(job, c.clock.Now())
	}
}

func (c *cleaner) deleteJob(ctx context.Context, e *evaluation, job plan.JobRef, pods metav1.DeletionPropagation) error {
	foreground := pods == metav1.DeletePropagationForeground
	// The mark comes first, because the watch event can overtake the reply.
	e.row.MarkJob(job, func(known *plan.Job) { known.Deleted, known.Foreground = true, foreground })
	err := c.api.DeleteJob(ctx, e.cronJob().Namespace, job.Name, job.UID, pods)
	switch {
	case err == nil:
		e.memory.outbox.Add(plan.Normal(plan.EventSuccessfulDelete, "Deleted job "+job.Name))
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		// It is gone already. A conflict means that its name is now another Job's.
		if foreground {
			e.row.MarkJobMissing(job) // a slot waits for it, and no watch may ever show it
		}
	default:
		e.row.MarkJob(job, func(known *plan.Job) { known.Deleted = false })
		c.logger.V(2).Info("Could not delete a Job", "cronJob", e.logRef(), "job", job.Name, "err", err)
		return err
	}
	return nil
}

func failedDelete(name string, err error) plan.Event {
	return plan.Warning(plan.EventFailedDelete, fmt.Sprintf("Could not delete Job %s, and will keep trying: %v", name, err)).About("delete")
}
