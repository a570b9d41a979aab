package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/patch"
	"github.com/punctual-cron/punctual/internal/plan"
)

// inspectTimeout keeps a slow list of Pods from holding up its CronJob's next start.
const inspectTimeout = 5 * time.Second

// inspectState is what has been found in the Pods of a CronJob's unfinished Jobs.
type inspectState struct {
	found map[types.UID]plan.Inspection
	retry queue.Backoff
}

// keepOnly forgets the Jobs that are no longer running.
func (s *inspectState) keepOnly(jobs []plan.Job) {
	maps.DeleteFunc(s.found, func(uid types.UID, _ plan.Inspection) bool {
		return !slices.ContainsFunc(jobs, func(job plan.Job) bool { return job.UID == uid && job.Outcome == plan.Unfinished })
	})
	if len(s.found) == 0 {
		s.found = nil
	}
}

// inspector applies startTimeout. It reads a Job and its Pods afresh before it ends one, since a watch may be behind.
type inspector struct {
	api    API
	clock  clock.PassiveClock
	logger klog.Logger
}

func (i *inspector) inspect(ctx context.Context, e *evaluation) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	state, failed := &e.memory.inspect, false
	for _, job := range e.plan.Inspect[:min(len(e.plan.Inspect), jobsPerSync)] {
		found, err := i.applyStartTimeout(ctx, e, &job)
		if err == nil {
			if state.found == nil {
				state.found = map[types.UID]plan.Inspection{}
			}
			state.found[job.UID] = found
			continue
		}
		failed = true
		i.logger.V(2).Info("Could not inspect a Job", "cronJob", e.logRef(), "job", job.Name, "err", err)
		if state.retry.Failures == failuresBeforeWarning-1 {
			message := fmt.Sprintf("Could not apply startTimeout to Job %s, and will keep trying: %v", job.Name, err)
			e.memory.outbox.Add(plan.Warning(plan.EventStartTimeout, message).About("inspect"))
		}
		if ctx.Err() != nil {
			break
		}
	}
	if failed {
		state.retry.Fail(i.clock.Now())
	} else {
		state.retry.Reset()
	}
}

func (i *inspector) applyStartTimeout(ctx context.Context, e *evaluation, known *plan.Job) (plan.Inspection, error) {
	namespace, timeout := e.cronJob().Namespace, e.known.Choice.Settings().StartTimeout.Duration
	// The table has too little of the Job, and may be behind.
	job, err := getJob(ctx, i.api, namespace, known.Name)
	if err != nil || job == nil || job.UID != known.UID {
		return plan.Inspection{UnderWay: true}, err
	}
	listed, err := i.api.ListPods(ctx, namespace, job.UID)
	if err != nil {
		return plan.Inspection{}, fmt.Errorf("listing its Pods: %w", err)
	}
	pods := e.known.Pods[job.UID].Listed(listed)
	found, stuck := plan.JudgeStart(job, pods, timeout, i.clock.Now())
	if stuck.Reason == "" {
		return found, nil
	}
	if plan.IsVague(stuck, pods) {
		// Without them the cause is only less exact.
		events, _ := i.api.ListEvents(ctx, namespace, known.Ref())
		stuck = plan.WithWarning(known, stuck, events)
	}
	ended, err := i.end(ctx, job, stuck)
	if err != nil {
		return plan.Inspection{}, fmt.Errorf("ending it: %w", err)
	}
	e.row.UpdateJob(ended)
	if stuck.ExitCode != 0 {
		stuck.Message = "" // a container wrote it, and an event has more readers than a history
	}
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
