package policy

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Freeze is a CronJobFreeze, parsed once.
type Freeze struct {
	Meta
	// Reason is as its author wrote it, and may have control codes.
	Reason string
	// From is zero if it holds from the first, and Until if it has no end.
	From, Until time.Time
	ResumeOver  time.Duration
	// Ignored means that a selector is invalid, so it selects nothing. With any other error it still holds.
	Ignored bool

	scope scope
	names sets.Set[string]
}

// NewFreeze parses a freeze.
func NewFreeze(in *v1alpha1.CronJobFreeze) *Freeze {
	f := &Freeze{
		Meta: newMeta(KindFreeze, &in.ObjectMeta), Reason: in.Spec.Reason, From: seconds(in.Spec.From), Until: seconds(in.Spec.Until),
		ResumeOver: ptr.Deref(in.Spec.ResumeOver, metav1.Duration{}).Duration, names: sets.New(in.Spec.CronJobNames...),
	}
	f.scope, f.Errors = parseScope(&in.Spec.Scope)
	f.Ignored = len(f.Errors) > 0
	return f
}

// Selects reports whether the freeze is for a CronJob.
func (f *Freeze) Selects(cronJob Subject) bool {
	return (len(f.names) == 0 || f.names.Has(cronJob.Name)) && f.scope.selects(cronJob)
}

// Began is From, or the freeze's creation if that is later.
func (f *Freeze) Began() time.Time {
	if f.Created.After(f.From) {
		return f.Created
	}
	return f.From
}

// IsOver reports whether the freeze has an end, and that has come.
func (f *Freeze) IsOver(at time.Time) bool { return !f.Until.IsZero() && !at.Before(f.Until) }

// FreezeAt returns the freeze that holds at a time, or nil. Of several, it is the one that ends last.
func FreezeAt(freezes []*Freeze, at time.Time) (last *Freeze) {
	for _, f := range freezes {
		if !at.Before(f.From) && !f.IsOver(at) && (last == nil || !last.Until.IsZero() && !f.IsOver(last.Until)) {
			last = f
		}
	}
	return last
}
