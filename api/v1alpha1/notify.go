package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Notification says what to tell one receiver.
//
// +kubebuilder:object:generate=true
type Notification struct {
	// receiver is a name in the operator's receivers file.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Receiver string `json:"receiver"`
	// when lists what to tell it. The default is Failed, Missed, NoRecentSuccess and
	// Recovered. A healthchecks receiver always gets Started, Succeeded and Failed, and no more.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=6
	When []When `json:"when,omitempty"`
}

// When is something that a receiver can be told of.
//
// +kubebuilder:validation:Enum=Started;Succeeded;Failed;Missed;NoRecentSuccess;Recovered
type When string

const (
	// WhenStarted is for each new Job.
	WhenStarted When = "Started"
	// WhenSucceeded is for each Job that succeeds.
	WhenSucceeded When = "Succeeded"
	// WhenFailed is for each Job that fails.
	WhenFailed When = "Failed"
	// WhenMissed is for slots that got no Job, unless a setting asked for that.
	WhenMissed When = "Missed"
	// WhenNoRecentSuccess is sent once, when expectSuccessWithin has passed.
	WhenNoRecentSuccess When = "NoRecentSuccess"
	// WhenRecovered is for the first success after a failure or after NoRecentSuccess.
	WhenRecovered When = "Recovered"
)

// Unsent is a notification that one receiver has yet to get.
//
// +kubebuilder:object:generate=true
type Unsent struct {
	// id is the same each time that it is sent.
	// +kubebuilder:validation:MaxLength=200
	ID string `json:"id"`
	// receiver is a name in the operator's receivers file.
	// +kubebuilder:validation:MaxLength=63
	Receiver string `json:"receiver"`
	// made is when it began to wait.
	Made metav1.Time `json:"made"`
	// when says what happened. It is unset if omitted is set.
	// +optional
	When When `json:"when,omitempty"`
	// omitted counts the notifications that there was no room for. They were made from the run's start to its end.
	// +optional
	Omitted int64 `json:"omitted,omitempty"`
	// run has no end or outcome for Started. For NoRecentSuccess it has only start, the
	// last success or else the CronJob's creation, and end, when the time ran out.
	// For Recovered it has only end and outcome, if the success is known only from status.
	Run Run `json:"run"`
}
