package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CronJobFreeze keeps CronJobs from starting Jobs for a time, whatever their policies
// say. It changes no CronJob's spec, and stops only what Punctual runs. Jobs that
// are running go on. If it is invalid, its Ready condition says why.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=cronjobfreezes,scope=Cluster,shortName=cjf,categories=punctual-schema-1
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.spec.from`
// +kubebuilder:printcolumn:name="Until",type=string,JSONPath=`.spec.until`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CronJobFreeze struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec chooses the CronJobs and the time.
	// +required
	Spec CronJobFreezeSpec `json:"spec"`
	// status says whether the freeze is valid.
	// +optional
	Status CronJobPolicyStatus `json:"status,omitzero"`
}

// CronJobFreezeList is a list of CronJobFreezes.
//
// +kubebuilder:object:root=true
type CronJobFreezeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CronJobFreeze `json:"items"`
}

// CronJobFreezeSpec chooses the CronJobs and the time.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:XValidation:rule="!has(self.from) || !has(self.until) || self.from <= self.until",fieldPath=".until",message="must not be before from"
type CronJobFreezeSpec struct {
	Scope `json:",inline"`

	// cronJobNames keeps, of the CronJobs that the selectors choose, only those with these names.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=52
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	CronJobNames []string `json:"cronJobNames,omitempty"`

	// from is when the freeze begins, such as 2030-03-01T02:00:00Z. By default, at once.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:MaxLength=40
	From *metav1.Time `json:"from,omitempty"`

	// until is when it ends. A slot at that very time runs. By default it has no end.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:MaxLength=40
	Until *metav1.Time `json:"until,omitempty"`

	// reason is for people. It is copied to the ledger of each CronJob that is held,
	// so the CronJob's owners can read it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// resumeOver spreads the starts that are owed when the freeze ends, or is deleted, over this
	// long, such as 10m. None is delayed to its next slot or its deadline. By default all start at once.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(h|m|s)){1,3}$') && duration(self) <= duration('24h')",message="must be whole hours, minutes and seconds up to 24h, such as 90s, 5m or 1h30m"
	ResumeOver *metav1.Duration `json:"resumeOver,omitempty"`
}
