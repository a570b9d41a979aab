package plan

import (
	"cmp"
	"slices"
	"time"
	"unique"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const (
	// StuckAfter is how long a Job may fail to start, or to end, before it is stuck.
	StuckAfter = 5 * time.Minute
	// stopPatience is how long a kubelet may take to report a Pod's end, after its grace period.
	stopPatience = 30 * time.Second
	// startPatience is how long a Pod that shows no fault may take to start, without that being one.
	startPatience = 30 * time.Second
	// replacedUnstarted stands for the reason of a Failed condition, which such a Job never got.
	replacedUnstarted = "ReplacedUnstarted"
)

// Stuck is an unfinished Job that has not started for StuckAfter, or has failed and cannot end.
type Stuck struct {
	Job Job
	// Since is when it should have started, or ended.
	Since time.Time
	// Cause has the reason PodNotStopping if the Job cannot end.
	Cause v1alpha1.Cause
}

// listStuck sets out.Stuck, and the wake-up for it. It reads only the input, so it serves any CronJob, whoever runs it.
func listStuck(in *Input, out *Plan, now time.Time) {
	for _, job := range in.JobsWhere((*Job).Active) {
		pods, known := in.Pods[job.UID]
		if !known && !job.Failing() {
			continue
		}
		// From then on, each change of its Pods is worth a plan.
		if known {
			out.wakeBy(job.Created.Add(StuckAfter), now)
		}
		if stuck, due := StuckFrom(job, pods); due.After(now) {
			out.wakeBy(due, now)
		} else if !due.IsZero() {
			out.Stuck = append(out.Stuck, stuck)
		}
	}
}

// StuckFrom says from when an unfinished Job is stuck, if its Pods do not change. The time is zero if it never is.
func StuckFrom(job *Job, pods Pods) (_ Stuck, due time.Time) {
	stuck, details := Stuck{Job: *job}, job.detail()
	switch {
	case job.Failing() || job.Terminating:
		stuck.Since, stuck.Cause, due = whyNotEnding(job, pods)
	case !job.Suspended && !details.resuming && !details.managedByOther:
		if stuck.Since, stuck.Cause = whyNotStarting(job, pods); !stuck.Since.IsZero() {
			due = stuck.Since.Add(StuckAfter)
		}
	}
	stuck.Cause = boundCause(stuck.Cause)
	return stuck, due
}

func whyNotEnding(job *Job, pods Pods) (since time.Time, cause v1alpha1.Cause, due time.Time) {
	since, cause = job.detail().failingSince, v1alpha1.Cause{Reason: v1alpha1.CausePodNotStopping}
	var stopBy time.Time
	for _, pod := range pods.newestFirst() {
		if details := pod.details.Value(); pod.lingers() {
			cause.Pod, cause.Node, stopBy = pod.Name, details.node, details.stopBy
		}
	}
	if since = cmp.Or(since, stopBy); since.IsZero() {
		return since, cause, since
	}
	// A long grace period is the user's choice.
	return since, cause, Latest(since.Add(StuckAfter), stopBy.Add(stopPatience))
}

// whyNotStarting returns a zero time if nothing waits to start.
func whyNotStarting(job *Job, pods Pods) (since time.Time, cause v1alpha1.Cause) {
	details, all := job.detail(), pods.newestFirst()
	began, underWay := job.Created.Add(details.lateStart), pods.started || details.progressed
	for _, pod := range all {
		found := pod.details.Value()
		fault := cmp.Or(found.obstacle, found.failure.cause)
		// The Pods of a large Job may well wait for room while others work.
		takesTurns := underWay && details.parallel && (fault.Reason == "" || fault.Reason == v1alpha1.CauseUnschedulable)
		if pod.started || !pod.isLive() || takesTurns || found.initializing && fault.Reason == "" {
			continue
		}
		if waits := Latest(began, pod.created, found.progress); since.IsZero() || !waits.After(since) {
			since, cause = waits, pod.blame(cmp.Or(fault, pod.whyPending())).Cause
		}
	}
	if underWay || slices.ContainsFunc(all, func(pod Pod) bool { return pod.isLive() }) {
		return since, cause
	}
	if len(all) > 0 {
		began = Latest(began, all[0].created)
	}
	return began, cmp.Or(BlameFor(job, pods).Cause, whyNothingStarted(job, nil))
}

// FailedByDeletion takes a Job that is being deleted unfinished. If that is a failure, it returns the Job as
// BlameFor needs it. So it is if the Job had failed already, or if Replace deletes it before it ever started.
func FailedByDeletion(in *Input, job Job, pods Pods, now time.Time) (_ Job, failed bool) {
	if job.Failing() {
		return job, true
	}
	details := job.detail()
	// Nothing says who deleted a Job of the built-in controller's.
	replaced := in.CronJob.Concurrency == batchv1.ReplaceConcurrent && job.Scheduled() && !in.CronJob.Deleting && (job.Deleted || !in.Runner.IsPunctual())
	hadItsChance := now.Sub(job.Created) >= startPatience || slices.ContainsFunc(pods.list, func(pod Pod) bool { return pod.hasFault() })
	if !replaced || !hadItsChance || pods.started || details.progressed || details.managedByOther {
		return job, false
	}
	details.failure, details.failingSince = replacedUnstarted, now
	job.details = unique.Make(details)
	return job, true
}
