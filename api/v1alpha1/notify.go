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
	// when lists what to tell it. The default is Failed, Missed, Stuck, Stopped, NoRecentSuccess
	// and Recovered. A healthchecks receiver always gets Started, Succeeded and Failed, and no more.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	When []When `json:"when,omitempty"`
	// afterFailures tells it of failures only from this many in a row. The default is 1.
	// It holds back nothing but Failed, and nothing from a healthchecks receiver.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	AfterFailures int32 `json:"afterFailures,omitempty"`
}

// When is something that a receiver can be told of.
//
// +kubebuilder:validation:Enum=Started;Succeeded;Failed;Missed;Stuck;Stopped;NoRecentSuccess;Recovered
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
	// WhenStuck is for a Job that has not started for 5 minutes, or has failed and cannot end.
	WhenStuck When = "Stuck"
	// WhenStopped means that nothing will start until someone acts.
	WhenStopped When = "Stopped"
	// WhenNoRecentSuccess is sent once, when expectSuccessWithin has passed.
	WhenNoRecentSuccess When = "NoRecentSuccess"
	// WhenRecovered is for the first success after any of those, or after a failure.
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
	// For Stuck it has no end, and start is since when. For Stopped it has only start and cause.
	Run Run `json:"run"`
	// tally is the series as it stood.
	// +optional
	Tally Tally `json:"tally,omitzero"`
	// repeat means that a receiver for people does not get it, having heard of its cause.
	// +optional
	Repeat bool `json:"repeat,omitempty"`
	// reminder means that it only says that the trouble goes on.
	// +optional
	Reminder bool `json:"reminder,omitempty"`
	// hasLog means that the failed container's log could still be read, from its Pod or from the history.
	// +optional
	HasLog bool `json:"hasLog,omitempty"`
}

// Tally says since when a CronJob has been in trouble, and how often.
//
// +kubebuilder:object:generate=true
type Tally struct {
	// since is when the trouble began.
	// +optional
	Since metav1.Time `json:"since,omitzero"`
	// failed counts Jobs.
	// +optional
	Failed int64 `json:"failed,omitempty"`
	// missed counts slots.
	// +optional
	Missed int64 `json:"missed,omitempty"`
}

// Series is a CronJob's trouble from its beginning until a recovery, and who has heard what of it.
//
// +kubebuilder:object:generate=true
type Series struct {
	Tally `json:",inline"`
	// latest is the time of its latest trouble. Only a success from then on ends it.
	// +optional
	Latest metav1.Time `json:"latest,omitzero"`
	// lastMiss is the latest slot that was missed. A Job from before it does not end the series.
	// +optional
	LastMiss metav1.Time `json:"lastMiss,omitzero"`
	// inARow counts the failures since the last success.
	// +optional
	InARow int64 `json:"inARow,omitempty"`
	// stuck is the id of the Job that was last stuck. The series lasts while that Job does.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	Stuck string `json:"stuck,omitempty"`
	// told has the receivers that have heard of it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Told []Told `json:"told,omitempty"`
}

// Told is what one receiver has heard of a Series.
//
// +kubebuilder:object:generate=true
type Told struct {
	// receiver is a name in the operator's receivers file.
	// +kubebuilder:validation:MaxLength=63
	Receiver string `json:"receiver"`
	// heard has a key for each cause and each stuck Job, the most recent last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=200
	Heard []string `json:"heard,omitempty"`
	// remindAt is the earliest time for a reminder.
	// +optional
	RemindAt metav1.Time `json:"remindAt,omitzero"`
	// withheld is the latest failure or miss, if that was a repeat. It has none of a container's text.
	// +optional
	Withheld Run `json:"withheld,omitzero"`
}
