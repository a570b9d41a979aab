package outcome

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/podlogs"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
)

const (
	// Polls slow down from firstPoll to longestPoll, to spare the API server during a long Job.
	firstPoll, longestPoll = time.Second, 5 * time.Second
	// recordedWithin is how long the controller gets to store what a Job and its Pods no longer show.
	recordedWithin = 10 * time.Second
	// longestOutage lets a wait outlast a restart of the API server.
	longestOutage = time.Minute
)

// Waiter waits for the Jobs of one CronJob.
type Waiter struct {
	env     *cli.Env
	client  *cluster.Client
	view    *cronjob.View
	deleted deletedJobs
}

// NewWaiter must be called before the Jobs are created.
func NewWaiter(ctx context.Context, env *cli.Env, client *cluster.Client, view *cronjob.View) (_ *Waiter, stop func()) {
	w := &Waiter{env: env, client: client, view: view}
	return w, w.deleted.watch(ctx, client.Clientset.BatchV1().Jobs(view.CronJob.Namespace), view.CronJob)
}

// Wait returns once a Job has ended or is gone. The run has no outcome if nothing says how it ended.
// Until then, each poll gives report what is wrong with the Job's Pods, which is zero if nothing is.
func (w *Waiter) Wait(ctx context.Context, name string, report func(trouble v1alpha1.Cause)) (v1alpha1.Run, error) {
	began := w.env.Clock.Now()
	for answered := began; ; {
		job, err := w.client.Clientset.BatchV1().Jobs(w.view.CronJob.Namespace).Get(ctx, name, metav1.GetOptions{})
		now := w.env.Clock.Now()
		switch {
		case apierrors.IsNotFound(err):
			return w.complete(ctx, v1alpha1.Run{Job: name})
		case err == nil && !metav1.IsControlledBy(job, w.view.CronJob):
			return v1alpha1.Run{}, fmt.Errorf("the Job %s no longer belongs to CronJob %s", name, w.view.CronJob.Name)
		case err == nil:
			answered = now
			run := runOf(job)
			if run.Outcome == v1alpha1.OutcomeFailed {
				run.Cause = Cause(ctx, w.client, job)
			}
			if run.Outcome != "" {
				return w.complete(ctx, run)
			}
			report(Cause(ctx, w.client, job))
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), now.Sub(answered) > longestOutage:
			return v1alpha1.Run{}, fmt.Errorf("waiting for Job %s: %w", name, err)
		}
		if err := w.env.Sleep(ctx, min(firstPoll+now.Sub(began)/30, longestPoll)); err != nil {
			return v1alpha1.Run{}, err
		}
	}
}

// Cause says what is wrong with a Job. If its Pods cannot be read, it goes by the Job alone.
func Cause(ctx context.Context, client *cluster.Client, job *batchv1.Job) v1alpha1.Cause {
	pods, _ := podlogs.Pods(ctx, client.Clientset, job)
	return explain.CauseOf(job, pods)
}

// complete fills in an outcome or a cause that went with the Job or its Pods.
func (w *Waiter) complete(ctx context.Context, run v1alpha1.Run) (v1alpha1.Run, error) {
	for began := w.env.Clock.Now(); !isComplete(&run); {
		now := w.env.Clock.Now()
		if job := w.deleted.get(run.Job); job != nil && run.Outcome == "" {
			run = runOf(job)
			run.Outcome, run.Cause = cmp.Or(run.Outcome, v1alpha1.OutcomeDeleted), explain.CauseOf(job, nil)
			continue
		}
		if recorded := w.recorded(ctx, run.Job); recorded.Outcome != "" {
			if recorded.Outcome != v1alpha1.OutcomeFailed || recorded.Cause.Reason != "" {
				return recorded, nil
			}
			run = recorded
		}
		noRecordToCome := run.Outcome != "" && (w.view.Runner == cronjob.BuiltIn || now.Sub(run.End.Time) > recordedWithin)
		if noRecordToCome || now.Sub(began) >= recordedWithin {
			break
		}
		if err := w.env.Sleep(ctx, firstPoll); err != nil {
			return run, err
		}
	}
	return run, nil
}

func isComplete(run *v1alpha1.Run) bool {
	if run.Outcome == v1alpha1.OutcomeFailed {
		return run.Cause.Reason != "" && run.Cause.Reason != v1alpha1.CauseUnknown
	}
	return run.Outcome != ""
}

// recorded has no outcome if the controller has stored none, or it cannot be read.
func (w *Waiter) recorded(ctx context.Context, job string) v1alpha1.Run {
	cronJob, err := w.client.CronJob(ctx, w.view.CronJob.Name)
	if err != nil {
		cronJob = w.view.CronJob
	}
	past := w.client.Histories().Of(ctx, cronJob.Name, cronJob, nil, w.env.Clock.Now())
	// An earlier CronJob of this name may have had a Job of this name.
	return lastOf(slices.DeleteFunc(past.Runs, func(run v1alpha1.Run) bool { return run.End.Before(&w.view.CronJob.CreationTimestamp) }), job)
}
