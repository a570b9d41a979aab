package observer

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

const (
	// causeTimeout is for all the lists of Pods in one sync, which are at most causesPerSync.
	causeTimeout  = 5 * time.Second
	causesPerSync = 20
	// causeAttempts is how often the Pods of a failed Job are asked for, before its cause is given up.
	causeAttempts = 3
)

// PodAPI lists a Job's Pods.
type PodAPI interface {
	ListPods(ctx context.Context, namespace string, job types.UID) ([]corev1.Pod, error)
}

// unreadCauses returns the Jobs whose Pods are to be read. Those that are still failing come first, since their Pods may go.
func (j *journal) unreadCauses(m mode) (unread []plan.Job) {
	if m == off {
		return nil
	}
	for _, job := range j.jobs.running {
		if job.Failing() && job.cause.Reason == "" {
			unread = append(unread, job.Job)
		}
	}
	slices.SortFunc(unread, func(a, b plan.Job) int { return cmp.Compare(a.UID, b.UID) })
	for i := range j.pending {
		if run := &j.pending[i]; run.failed != nil && (!run.inherited || !run.counted && j.isBlind(m)) {
			unread = append(unread, *run.failed)
		}
	}
	return unread
}

func (j *journal) setCause(job types.UID, cause v1alpha1.Cause) {
	if running := j.jobs.running[job]; running != nil {
		running.cause = cause
	}
	for i := range j.pending {
		if run := &j.pending[i]; run.job == job && run.failed != nil {
			run.Cause, run.failed = cause, nil
		}
	}
}

// readCauses keeps no Pod.
func (o *Observer) readCauses(ctx context.Context, j *journal) {
	ctx, cancel := context.WithTimeout(ctx, causeTimeout)
	defer cancel()
	var unread []plan.Job
	var isLastAttempt, failed bool
	o.locked(func() {
		unread, isLastAttempt = j.unreadCauses(o.modeOf(j)), j.causeRetry.Failures >= causeAttempts-1
	})

	for _, job := range unread[:min(len(unread), causesPerSync)] {
		pods, err := o.config.Pods.ListPods(ctx, j.key.Namespace, job.UID)
		if err != nil && !apierrors.IsForbidden(err) && !isLastAttempt {
			o.config.Logger.V(2).Info("Could not read a failed Job's Pods", "cronJob", j.logRef(), "job", job.Name, "err", err)
			failed = true
			break
		}
		cause := plan.CauseOf(&job, pods)
		if err != nil && cause.Reason == v1alpha1.CauseUnknown {
			cause.Message = "Its Pods could not be read: " + plan.Shorten(err.Error(), 200)
		}
		o.locked(func() { j.setCause(job.UID, cause) })
	}

	o.locked(func() {
		if failed {
			j.causeRetry.Fail(o.config.Clock.Now())
		} else {
			j.causeRetry.Reset()
		}
	})
}
