package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// These are the limits of the CronJobHistory's schema.
const (
	maxCauseMessage = 256
	maxCauseName    = 63
)

// Causes lists every reason that a failed Job can get.
var Causes = []string{
	v1alpha1.CauseExitCode, v1alpha1.CauseOOMKilled, v1alpha1.CauseEvicted, v1alpha1.CauseImagePull, v1alpha1.CauseContainerConfig,
	v1alpha1.CauseUnschedulable, v1alpha1.CausePodRefused, v1alpha1.CausePodPending, v1alpha1.CauseTimeout, v1alpha1.CauseReplaced, v1alpha1.CauseUnknown,
}

var (
	imageReasons  = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable"}
	configReasons = []string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
)

// Failing reports whether the Job has failed, or is about to. Its Pods may then be deleted at any moment.
func (j *Job) Failing() bool { return j.detail().failure != "" }

// CauseOf says why a Job failed. For one that has not, it says what is wrong with
// its newest troubled Pod, and is zero if nothing is.
func CauseOf(job *Job, pods []corev1.Pod) v1alpha1.Cause {
	details := job.detail()
	if details.endedFor.Reason != "" {
		return details.endedFor
	}
	timedOut := details.failure == batchv1.JobReasonDeadlineExceeded
	pods = slices.Clone(pods)
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for i := range pods {
		if cause := whyNotStarted(&pods[i]); cause.Reason != "" {
			return boundCause(cause)
		}
		if timedOut {
			// The deadline's own signal gives the containers an exit code that explains nothing.
			break
		}
		if cause := whyEnded(&pods[i]); cause.Reason != "" {
			return boundCause(cause)
		}
	}
	switch {
	case timedOut:
		return v1alpha1.Cause{Reason: v1alpha1.CauseTimeout}
	case job.Failing():
		return boundCause(v1alpha1.Cause{Reason: v1alpha1.CauseUnknown, Message: "The Job says " + details.failure + ", and no Pod shows why"})
	default:
		return v1alpha1.Cause{}
	}
}

func whyNotStarted(pod *corev1.Pod) v1alpha1.Cause {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := container.State.Waiting; {
		case waiting == nil:
		case slices.Contains(imageReasons, waiting.Reason):
			// The kubelet's message may name the image only after its first 256 bytes.
			return v1alpha1.Cause{Reason: v1alpha1.CauseImagePull, Container: container.Name, Message: container.Image + ": " + cmp.Or(waiting.Message, waiting.Reason)}
		case slices.Contains(configReasons, waiting.Reason):
			return v1alpha1.Cause{Reason: v1alpha1.CauseContainerConfig, Container: container.Name, Message: waiting.Message}
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return v1alpha1.Cause{Reason: v1alpha1.CauseUnschedulable, Message: condition.Message}
		}
	}
	return v1alpha1.Cause{}
}

func whyEnded(pod *corev1.Pod) v1alpha1.Cause {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return v1alpha1.Cause{Reason: v1alpha1.CauseEvicted, Message: cmp.Or(condition.Message, condition.Reason)}
		}
	}
	switch pod.Status.Reason {
	case "Evicted":
		return v1alpha1.Cause{Reason: v1alpha1.CauseEvicted, Message: pod.Status.Message}
	case "DeadlineExceeded":
		return v1alpha1.Cause{Reason: v1alpha1.CauseTimeout, Message: pod.Status.Message}
	}
	container, ended := firstFailure(pod)
	switch {
	case ended != nil && ended.Reason == "OOMKilled":
		return v1alpha1.Cause{Reason: v1alpha1.CauseOOMKilled, Container: container, ExitCode: ended.ExitCode, Message: tail(ended.Message)}
	case ended != nil:
		return v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: container, ExitCode: ended.ExitCode, Message: tail(ended.Message)}
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		// The kubelet turned it away, as for OutOfcpu.
		return v1alpha1.Cause{Reason: v1alpha1.CausePodRefused, Message: pod.Status.Reason + ": " + pod.Status.Message}
	default:
		return v1alpha1.Cause{}
	}
}

// firstFailure returns the container that failed first, since that often takes the others with it.
func firstFailure(pod *corev1.Pod) (name string, first *corev1.ContainerStateTerminated) {
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		ended := container.State.Terminated
		// Under restartPolicy: OnFailure, the present attempt may have been killed with the Pod.
		if last := container.LastTerminationState.Terminated; last != nil && (ended == nil || ended.ExitCode != 0 && pod.DeletionTimestamp != nil) {
			ended = last
		}
		if ended != nil && ended.ExitCode != 0 && !isSidecar(pod, container.Name) && (first == nil || ended.FinishedAt.Before(&first.FinishedAt)) {
			name, first = container.Name, ended
		}
	}
	return name, first
}

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

// tail keeps the end of a message, which is where a log has its error.
func tail(message string) string {
	message = strings.TrimSpace(message)
	if len(message) > maxCauseMessage {
		return "..." + message[len(message)-maxCauseMessage+len("..."):]
	}
	return message
}

// boundCause makes a cause fit to store and to show, whoever wrote it.
func boundCause(cause v1alpha1.Cause) v1alpha1.Cause {
	cause.Reason, cause.Container = Shorten(cause.Reason, maxCauseName), Shorten(cause.Container, maxCauseName)
	cause.Message = Shorten(cause.Message, maxCauseMessage)
	return cause
}

var causeTexts = map[string]string{
	v1alpha1.CauseOOMKilled:       "ran out of memory",
	v1alpha1.CauseEvicted:         "the Pod was evicted",
	v1alpha1.CauseImagePull:       "could not pull its image",
	v1alpha1.CauseContainerConfig: "could not be set up",
	v1alpha1.CauseUnschedulable:   "no node could take the Pod",
	v1alpha1.CausePodRefused:      "the Pod was refused",
	v1alpha1.CausePodPending:      "no container started",
	v1alpha1.CauseTimeout:         "it ran out of time",
	v1alpha1.CauseReplaced:        "a manual Job took its place",
	v1alpha1.CauseUnknown:         "the cause is not known",
}

// DescribeCause puts a failure's or a miss's cause into words, with no capital letter or full stop.
func DescribeCause(cause v1alpha1.Cause) string {
	text := cmp.Or(causeTexts[cause.Reason], cause.Reason)
	if miss := v1alpha1.Reason(cause.Reason); miss.IsKnown() {
		text = miss.Text()
	}
	if cause.Reason == v1alpha1.CauseExitCode {
		text = fmt.Sprintf("exited with code %d", cause.ExitCode)
	}
	if cause.Container != "" {
		text = "container " + cause.Container + " " + text
	}
	if cause.Reason == v1alpha1.CausePodNotStopping {
		text = describeLingering(cause)
	}
	if cause.Index != "" {
		text = "in index " + cause.Index + ", " + text
	}
	if cause.Message != "" {
		text += ": " + cause.Message
	}
	return Printable(text)
}

func describeLingering(cause v1alpha1.Cause) string {
	switch {
	case cause.Pod == "":
		return "it has failed, and cannot end"
	case cause.Node == "":
		return "its Pod " + cause.Pod + " does not stop"
	default:
		return "its Pod " + cause.Pod + " on node " + cause.Node + " does not stop"
	}
}
