package plan

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Blame is a cause, and the log that goes with it.
type Blame struct {
	Cause v1alpha1.Cause
	// Log is zero if no container has run.
	Log LogSource
}

// LogSource is one start of a container.
type LogSource struct {
	Pod, Container string
	// Previous means that the container has been restarted since, or is about to be.
	Previous bool
	// Ended is zero unless the container has failed.
	Ended time.Time
}

// CauseOf is BlameFor's cause, for one list of Pods.
func CauseOf(job *Job, pods []corev1.Pod) v1alpha1.Cause {
	return BlameFor(job, Pods{}.Listed(pods)).Cause
}

// BlameFor says why a Job failed. For one that has not, it says what is wrong with its newest
// troubled Pod. If nothing is, it has no cause, and the log of a container that is running.
func BlameFor(job *Job, pods Pods) Blame {
	details := job.detail()
	suspects := suspectsOf(job, pods)
	var blame Blame
	if job.Failing() && !job.wasCutShort() {
		blame = blameFailedPod(job, suspects)
	}
	if blame.Cause.Reason == "" {
		blame = blameNewestFault(job, suspects, pods.lastStarted)
	}
	if blame.Cause.Reason == "" {
		blame = blameNoFault(job, suspects, pods.started)
	}
	if details.endedFor.Reason != "" {
		blame.Cause = details.endedFor
	}
	blame.Cause = boundCause(blame.Cause)
	return blame
}

// suspectsOf returns the Pods that could have failed a Job, newest first.
func suspectsOf(job *Job, pods Pods) []Pod {
	details, all := job.detail(), pods.newestFirst()
	if i := pods.index(details.failedPod); i >= 0 && details.failedPod != "" && pods.list[i].hasFault() {
		return pods.list[i : i+1]
	}
	succeeded := func(index string) bool {
		return index != "" && slices.ContainsFunc(pods.list, func(pod Pod) bool { return pod.succeeded && pod.details.Value().index == index })
	}
	all = slices.DeleteFunc(all, func(pod Pod) bool {
		index := pod.details.Value().index
		return pod.succeeded || hasIndex(details.completedIndexes, index) || succeeded(index)
	})
	failed := slices.DeleteFunc(slices.Clone(all), func(pod Pod) bool {
		return !pod.hasFault() || !hasIndex(details.failedIndexes, pod.details.Value().index)
	})
	if len(failed) > 0 {
		return failed
	}
	return all
}

// blameFailedPod takes the last failure before the Job's own. The Job controller kills the other Pods after that.
func blameFailedPod(job *Job, suspects []Pod) Blame {
	failed := slices.DeleteFunc(slices.Clone(suspects), func(pod Pod) bool { return pod.details.Value().failure.cause.Reason == "" })
	if len(failed) == 0 {
		return Blame{}
	}
	at := func(pod *Pod) time.Time { return cmp.Or(pod.details.Value().failure.at, pod.created) }
	pod := slices.MinFunc(failed, func(a, b Pod) int {
		return cmp.Or(trueFirst(!a.wasKilledBy(job), !b.wasKilledBy(job)), at(&b).Compare(at(&a)))
	})
	details := pod.details.Value()
	if details.failure.cause.Reason == v1alpha1.CauseTimeout && !pod.started {
		// The Pod's own deadline.
		return pod.blame(cmp.Or(details.obstacle, pod.whyPending()))
	}
	return pod.blame(details.failure.cause)
}

func blameNewestFault(job *Job, suspects []Pod, lastStarted time.Time) Blame {
	for _, pod := range suspects {
		details := pod.details.Value()
		failure := details.failure.cause
		switch {
		case details.obstacle.Reason != "" && (pod.isLive() || !pod.created.Before(lastStarted)):
			return pod.blame(details.obstacle)
		case failure.Reason == "":
		case !job.wasCutShort():
			return pod.blame(failure)
		case !pod.wasKilledBy(job) && (failure.Reason != v1alpha1.CauseEvicted || !lastStarted.After(pod.created)):
			// The deadline's own signal explains nothing, nor does an eviction that the Job got over.
			return pod.blame(failure)
		}
	}
	return Blame{}
}

func blameNoFault(job *Job, suspects []Pod, started bool) (blame Blame) {
	details := job.detail()
	var busy podDetails
	isBusy := func(pod Pod) bool {
		return pod.details.Value().running != "" && pod.details.Value().failure.cause.Reason != v1alpha1.CauseEvicted
	}
	if i := slices.IndexFunc(suspects, isBusy); i >= 0 {
		blame, busy = suspects[i].blame(v1alpha1.Cause{}), suspects[i].details.Value()
	}
	switch {
	case !job.Failing():
	case details.failure == replacedUnstarted, job.wasCutShort() && len(suspects) > 0 && !started && !details.progressed && !busy.initializing:
		blame.Cause = whyNothingStarted(job, suspects)
	case job.wasCutShort():
		blame.Cause.Reason = v1alpha1.CauseTimeout
		if busy.leftOver || busy.initializing {
			blame.Cause.Container = busy.running
		}
	case details.failure == batchv1.JobReasonBackoffLimitExceeded && len(suspects) == 1 && !suspects[0].details.Value().stopBy.IsZero():
		blame.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseEvicted, Message: "It was deleted before it had finished"}
	default:
		blame.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseUnknown, Message: "The Job says " + details.failure + ", and no Pod shows why"}
	}
	return blame
}

// whyNothingStarted is for Pods that show no fault. Their events may say more: see WithWarning.
func whyNothingStarted(job *Job, pods []Pod) v1alpha1.Cause {
	switch {
	case job.Suspended:
		return v1alpha1.Cause{Reason: v1alpha1.CausePodPending, Message: "The Job was suspended"}
	case len(pods) == 0:
		return v1alpha1.Cause{Reason: v1alpha1.CausePodRefused, Message: noPod}
	default:
		return pods[0].whyPending()
	}
}

func (p *Pod) whyPending() v1alpha1.Cause {
	details := p.details.Value()
	if details.initializing {
		return v1alpha1.Cause{Reason: v1alpha1.CauseTimeout, Container: details.running}
	}
	return v1alpha1.Cause{Reason: v1alpha1.CausePodPending, Container: details.waiting, Message: noFault}
}

// wasKilledBy reports whether the Pod's failure came only from the end of its Job.
func (p *Pod) wasKilledBy(job *Job) bool {
	failure, since := p.details.Value().failure, job.detail().failingSince
	isExit := failure.cause.Reason == v1alpha1.CauseExitCode && !failure.previous
	return isExit && !failure.at.Before(since) && (job.wasCutShort() || !p.details.Value().stopBy.IsZero())
}

func (p *Pod) blame(cause v1alpha1.Cause) Blame {
	details := p.details.Value()
	out := Blame{Cause: cause, Log: LogSource{Pod: p.Name, Container: cmp.Or(cause.Container, details.running)}}
	switch {
	case cause.Reason == "":
	case cause == details.failure.cause && cause.Container != "":
		out.Log.Previous, out.Log.Ended = details.failure.previous, details.failure.at
	case cause.ExitCode == 0 && cause.Container != "" && cause.Reason != v1alpha1.CauseTimeout && cause.Message != probeFails:
		out.Log.Container = ""
	}
	if out.Log.Container == "" {
		out.Log = LogSource{}
	}
	if cause.Reason != "" {
		out.Cause.Index = details.index
	}
	return out
}
