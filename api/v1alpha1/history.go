package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CronJobHistory is what became of the runs of the CronJob of the same name.
// Punctual writes it. It has no owner, so it outlives a CronJob that is deleted
// and made again, and it is removed 35 days after its CronJob.
//
// A run reaches it within 5 minutes. Until then the run is in the CronJob's
// ledger; `kubectl punctual history` reads both.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=cjh,categories=punctual-schema-1
// +kubebuilder:printcolumn:name="Last outcome",type=string,JSONPath=`.runs[-1:].outcome`
// +kubebuilder:printcolumn:name="Cause",type=string,JSONPath=`.runs[-1:].cause.reason`
// +kubebuilder:printcolumn:name="Ended",type=date,JSONPath=`.runs[-1:].end`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CronJobHistory struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// runs has the last 100 runs and misses, and the last 20 failures however old,
	// in the order in which they were recorded.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=120
	Runs []Run `json:"runs,omitempty"`
	// droppedThrough is the end of the newest run that has been dropped from runs.
	// +optional
	DroppedThrough metav1.Time `json:"droppedThrough,omitzero"`
	// days has totals for the last 62 days in UTC, oldest first. A day on which
	// nothing ended or was missed is left out.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=62
	Days []Day `json:"days,omitempty"`
}

// CronJobHistoryList is a list of CronJobHistories.
//
// +kubebuilder:object:root=true
type CronJobHistoryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CronJobHistory `json:"items"`
}

// Day has the totals of the Jobs that began, and the slots that were missed, on one day in UTC.
type Day struct {
	// date is YYYY-MM-DD.
	// +kubebuilder:validation:Format=date
	Date string `json:"date"`
	// succeeded counts Jobs.
	// +optional
	Succeeded int64 `json:"succeeded,omitempty"`
	// failed counts Jobs.
	// +optional
	Failed int64 `json:"failed,omitempty"`
	// missed counts slots.
	// +optional
	Missed int64 `json:"missed,omitempty"`
	// seconds is how long the Jobs that succeeded or failed took, all together.
	// +optional
	Seconds int64 `json:"seconds,omitempty"`
	// longest is the seconds that the longest of them took.
	// +optional
	Longest int64 `json:"longest,omitempty"`
}
