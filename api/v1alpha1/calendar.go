package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Calendar is the part of a policy that adds and removes slots. A change to it
// counts from when it is seen, as an edit of the schedule does.
//
// +kubebuilder:object:generate=true
type Calendar struct {
	// alsoAt gives more slots, as cron expressions in the CronJob's time zone. A
	// time that several name is one slot. It cannot go with an @every schedule.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:XValidation:rule="!self.contains('@every') && !self.contains('TZ=')",message="must be a cron expression with no @every and no time zone"
	AlsoAt []string `json:"alsoAt,omitempty"`

	// onlyOn keeps only the slots on one of these days of the month: L (the last),
	// LW (the last weekday), 15W (the weekday nearest the 15th), TUE#1 (the first
	// Tuesday), FRI#L (the last Friday), LB (the last business day) or 1B to 23B.
	// A business day is Monday to Friday, unless except covers the whole day.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=24
	// +kubebuilder:validation:items:XValidation:rule="self.replace(' ', '').matches('^(?i)(L|LW|LB|(0?[1-9]|[12][0-9]|3[01])W|(0?[1-9]|1[0-9]|2[0-3])B|(SUN|MON|TUE|WED|THU|FRI|SAT)[A-Z]*#[1-5L])$')",message="must be L, LW, LB, a day and W (15W), 1B to 23B, or a weekday, # and 1 to 5 or L (TUE#1, FRI#L)"
	OnlyOn []string `json:"onlyOn,omitempty"`

	// except drops slots, for holidays and freezes. They are not owed afterwards.
	// Each entry has a date, from and to, or a cron; at most 16 may have a cron.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.filter(e, has(e.cron)).size() <= 16",message="may have at most 16 cron entries"
	Except []Exception `json:"except,omitempty"`

	// notBefore drops the slots before this time, such as 2030-03-01T02:00:00Z.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:MaxLength=40
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// notAfter drops the slots after this time, such as 2030-03-01T02:00:00Z.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:MaxLength=40
	NotAfter *metav1.Time `json:"notAfter,omitempty"`
}

// Exception is a date, a range of dates or a cron expression whose slots are
// dropped. All are in the CronJob's time zone.
//
// +kubebuilder:validation:XValidation:rule="has(self.from) == has(self.to) && [has(self.date), has(self.from), has(self.cron)].exists_one(set, set)",message="set exactly one of date, from with to, and cron"
// +kubebuilder:validation:XValidation:rule="!has(self.from) || !has(self.to) || self.from <= self.to",fieldPath=".to",message="must not be before from"
type Exception struct {
	// date is one day, such as 2026-12-25.
	// +optional
	// +kubebuilder:validation:Format=date
	// +kubebuilder:validation:MaxLength=10
	Date string `json:"date,omitempty"`

	// from is the first day of a range.
	// +optional
	// +kubebuilder:validation:Format=date
	// +kubebuilder:validation:MaxLength=10
	From string `json:"from,omitempty"`

	// to is the last day of the range, which is included.
	// +optional
	// +kubebuilder:validation:Format=date
	// +kubebuilder:validation:MaxLength=10
	To string `json:"to,omitempty"`

	// cron drops each slot whose local time it matches. "* * 25 12 *" is every 25 December.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="!self.contains('@every') && !self.contains('TZ=')",message="must be a cron expression with no @every and no time zone"
	Cron string `json:"cron,omitempty"`
}
