package plan

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// These are the messages of the causes that no status gives.
const (
	noPod      = "The Job has no Pod. Its FailedCreate events say why"
	noFault    = "The image may be slow to pull, or a volume may be missing. The Pod's events say which"
	probeFails = "Its startup probe has not passed"
)

// startWarnings has the events that say why nothing starts. It lacks those of probes and hooks, which quote a container.
var startWarnings = map[string]string{
	"FailedCreate":           v1alpha1.CausePodRefused,
	"FailedScheduling":       v1alpha1.CauseUnschedulable,
	"FailedMount":            v1alpha1.CausePodPending,
	"FailedAttachVolume":     v1alpha1.CausePodPending,
	"FailedMapVolume":        v1alpha1.CausePodPending,
	"FailedCreatePodSandBox": v1alpha1.CausePodPending,
	"NetworkNotReady":        v1alpha1.CausePodPending,
	"InspectFailed":          v1alpha1.CauseImagePull,
	"ErrImageNeverPull":      v1alpha1.CauseImagePull,
	"Failed":                 v1alpha1.CauseContainerConfig,
}

var (
	// podSuffix is what the Job controller adds to a Job's name, with the index of an Indexed Job.
	podSuffix     = regexp.MustCompile(`^-(\d+-)?[a-z0-9]{5}$`)
	containerPath = regexp.MustCompile(`^spec\.\w+\{(.+)\}$`)
)

// IsVague reports whether Warning events may say more than a cause does.
func IsVague(cause v1alpha1.Cause, pods Pods) bool {
	// With no Pod to go by, a Job that ran out of time may never have started.
	return cause.Message == noPod || cause.Message == noFault || cause == v1alpha1.Cause{Reason: v1alpha1.CauseTimeout} && !pods.started
}

// IsAbout reports whether an event is about a Job, or one of its Pods.
func IsAbout(event *corev1.Event, job JobRef) bool {
	// A Pod's name keeps so much of its Job's.
	const longestPrefix, random = 58, 5
	about := &event.InvolvedObject
	suffix, named := strings.CutPrefix(about.Name, job.Name)
	isCut := len(job.Name) >= longestPrefix && len(about.Name) == longestPrefix+random && strings.HasPrefix(about.Name, job.Name[:longestPrefix])
	return about.UID == job.UID || about.Kind == "Pod" && (named && podSuffix.MatchString(suffix) || isCut)
}

// WithWarning replaces a vague cause with the latest Warning event that says why nothing started.
// events may be about any object, and of any type.
func WithWarning(job *Job, cause v1alpha1.Cause, events []corev1.Event) v1alpha1.Cause {
	var latest, started time.Time
	found := cause
	for i := range events {
		event := &events[i]
		at := Latest(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
		if !IsAbout(event, job.Ref()) || at.Before(job.Created) {
			continue
		}
		if event.Reason == "Started" || event.Reason == "SuccessfulCreate" || event.Reason == "Scheduled" {
			started = Latest(started, at)
		}
		reason := startWarnings[event.Reason]
		if event.Reason == "Failed" && strings.Contains(strings.ToLower(event.Message), "image") {
			reason = v1alpha1.CauseImagePull
		}
		// The kubelet follows its message about an image with a bare "Error: ErrImagePull".
		isEcho := reason == v1alpha1.CauseImagePull && strings.HasPrefix(event.Message, "Error: ")
		if reason == "" || isEcho || event.Type != corev1.EventTypeWarning || at.Before(latest) {
			continue
		}
		latest, found = at, v1alpha1.Cause{Reason: reason, Index: cause.Index, Message: event.Message}
		if reason == v1alpha1.CausePodPending {
			found.Container = cause.Container
		}
		if named := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); named != nil {
			found.Container = named[1]
		}
	}
	// It got past that Warning.
	if started.After(latest) {
		return cause
	}
	return boundCause(found)
}
