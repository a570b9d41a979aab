package plan

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// lookAgainAfter spaces out the looks at a Job that is neither stuck nor under way.
const lookAgainAfter = 30 * time.Second

// maxUnderWay caps Ledger.UnderWay. Only this process remembers the newer Jobs.
const maxUnderWay = 100

// Inspection is what a look at one Job's Pods found.
type Inspection struct {
	// UnderWay means that startTimeout can no longer end the Job.
	UnderWay bool
	// LookAgain is the earliest time at which it could.
	LookAgain time.Time
}

// listInspections names the Jobs whose Pods must be read for startTimeout.
func listInspections(in *Input, out *Plan, now time.Time) {
	timeout := in.Settings().StartTimeout
	ledger := &out.Record.Ledger
	var underWay []string
	for _, job := range in.JobsWhere(func(job *Job) bool { return timeout != nil && job.Active() && !job.Failing() }) {
		switch found := in.Inspections[job.UID]; {
		case found.UnderWay, in.Pods[job.UID].started, slices.Contains(ledger.UnderWay, digest(string(job.UID))):
			// The Pod that shows it may be evicted, and a later look would then find none that started.
			underWay = append(underWay, digest(string(job.UID)))
		case job.Suspended, job.Uncontrolled, !job.deletable(), job.detail().endedFor.Reason != "":
		default:
			due := Latest(job.Created.Add(timeout.Duration), found.LookAgain)
			out.wakeBy(due, now)
			if !due.After(now) {
				out.Inspect = append(out.Inspect, *job)
			}
		}
	}
	ledger.UnderWay = underWay[:min(len(underWay), maxUnderWay)]
}

// JudgeStart applies startTimeout to a Job and its Pods. If the Job is stuck, it returns why.
func JudgeStart(job *batchv1.Job, pods Pods, timeout time.Duration, now time.Time) (_ Inspection, stuck v1alpha1.Cause) {
	now = WholeSeconds(now)
	fields := NewJob(job)
	if fields.detail().managedByOther || isUnderWay(job, pods) {
		return Inspection{UnderWay: true}, stuck
	}
	later := Inspection{LookAgain: now.Add(min(timeout, lookAgainAfter))}
	if job.Status.StartTime == nil || fields.Suspended || isResuming(job) || fields.Failing() || !fields.Active() {
		return later, stuck
	}
	// The time counts from the Job's start or resumption, and afresh from each init container that succeeds.
	progress, initializing := pods.progress()
	if initializing {
		return later, stuck
	}
	if due := Latest(seconds(job.Status.StartTime), progress).Add(timeout); due.After(now) {
		return Inspection{LookAgain: due}, stuck
	}
	live := slices.DeleteFunc(pods.newestFirst(), func(pod Pod) bool { return !pod.isLive() })
	return later, cmp.Or(BlameFor(&fields, pods).Cause, whyNothingStarted(&fields, live))
}

// isResuming reports whether the Job controller has yet to give a resumed Job its new start time.
func isResuming(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobSuspended && c.Status == corev1.ConditionTrue
	})
}

func isUnderWay(job *batchv1.Job, pods Pods) bool {
	var failed int32
	for _, pod := range pods.list {
		if !pod.isLive() {
			failed++
		}
	}
	// A Pod that ended unseen may have run, and a list has only some of a large Job's Pods.
	return pods.started || job.Status.Succeeded > 0 || job.Status.Failed > failed || ptr.Deref(job.Status.Ready, 0) > 0
}
