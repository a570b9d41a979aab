// Package kubelet stands in for the kubelet on the local cluster. No container
// runs: annotations on a Pod say how and when it ends.
//
//	job.Spec.Template.Annotations = kubelet.Script(kubelet.Fail, 2*time.Second)
//
// A Pod without them succeeds at once. A failed Pod fails its Job only when the
// Job's backoffLimit is used up, so set that to 0.
package kubelet

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// OutcomeAnnotation holds an Outcome. The default is Succeed.
	OutcomeAnnotation = "test.punctual.dev/outcome"
	// DurationAnnotation holds how long the Pod runs, such as "1m30s". The default is 0.
	DurationAnnotation = "test.punctual.dev/duration"
	// MessageAnnotation holds the containers' termination message.
	MessageAnnotation = "test.punctual.dev/message"
)

// Outcome is how a Pod or a Job ends.
type Outcome string

// The outcomes.
const (
	Succeed Outcome = "succeed"
	Fail    Outcome = "fail"
	// KeepRunning leaves the Pod running until EndPod or EndPodsOf ends it.
	KeepRunning Outcome = "keep-running"
	// NeverStart leaves the Pod pending, and its status to the test.
	NeverStart Outcome = "never-start"
)

// Script returns the annotations for a Pod that comes to outcome after running for duration.
func Script(outcome Outcome, duration time.Duration) map[string]string {
	return map[string]string{OutcomeAnnotation: string(outcome), DurationAnnotation: duration.String()}
}

func readScript(pod *corev1.Pod) (Outcome, time.Duration, error) {
	outcome := cmp.Or(Outcome(pod.Annotations[OutcomeAnnotation]), Succeed)
	if outcome != Succeed && outcome != Fail && outcome != KeepRunning && outcome != NeverStart {
		return "", 0, fmt.Errorf("%s is %q, not %s, %s, %s or %s", OutcomeAnnotation, outcome, Succeed, Fail, KeepRunning, NeverStart)
	}
	duration, err := time.ParseDuration(cmp.Or(pod.Annotations[DurationAnnotation], "0"))
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w", DurationAnnotation, err)
	}
	return outcome, duration, nil
}

func (o Outcome) checkFinal() error {
	if o != Succeed && o != Fail {
		return fmt.Errorf("cannot end with the outcome %q", o)
	}
	return nil
}
