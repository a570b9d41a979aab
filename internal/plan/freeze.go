package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// FreezeKind begins the By of a hold that a freeze causes.
const FreezeKind = "CronJobFreeze/"

// Freeze is a CronJobFreeze, parsed once.
type Freeze struct {
	Name, Reason string
	// From is zero if it holds from the first, and Until if it has no end.
	From, Until time.Time
	Created     time.Time
	ResumeOver  time.Duration
	// Problem names the field that makes the freeze invalid. With a bad selector it selects nothing.
	Problem string

	written time.Time
	scope   scope
	names   sets.Set[string]
}

// NewFreeze parses a freeze.
func NewFreeze(in *v1alpha1.CronJobFreeze) *Freeze {
	f := &Freeze{
		Name: in.Name, Reason: Printable(in.Spec.Reason), From: seconds(in.Spec.From), Until: seconds(in.Spec.Until),
		Created: seconds(&in.CreationTimestamp), ResumeOver: ptr.Deref(in.Spec.ResumeOver, metav1.Duration{}).Duration,
		names: sets.New(in.Spec.CronJobNames...), written: specWritten(&in.ObjectMeta),
	}
	var err error
	if f.scope, err = parseScope(&in.Spec.Scope); err != nil {
		f.Problem, f.scope = "spec."+err.Error(), scope{namespaces: labels.Nothing(), cronJobs: labels.Nothing()}
	}
	return f
}

// Selects reports whether the freeze is for a CronJob.
func (f *Freeze) Selects(cronJob Subject) bool {
	return (len(f.names) == 0 || f.names.Has(cronJob.Name)) && f.scope.selects(cronJob)
}

// Began is From, or the freeze's creation if that is later.
func (f *Freeze) Began() time.Time { return Latest(f.From, f.Created) }

func (f *Freeze) isOver(at time.Time) bool { return Reached(f.Until, at) }

func (f *Freeze) hold() v1alpha1.Hold {
	return v1alpha1.Hold{Reason: v1alpha1.ReasonFrozen, From: f.Began(), By: FreezeKind + f.Name, Note: f.Reason}
}

func (f *Freeze) record() v1alpha1.Freeze {
	return v1alpha1.Freeze{Name: f.Name, Reason: f.Reason, From: f.Began(), Until: f.Until, ResumeOverSeconds: int32(f.ResumeOver / time.Second)}
}

// RecordedFreeze returns the freeze that a ledger tells of. It cannot say what else it selects.
func RecordedFreeze(in v1alpha1.Freeze) *Freeze {
	return &Freeze{
		Name: Printable(in.Name), Reason: Printable(in.Reason), From: in.From, Until: in.Until,
		ResumeOver: time.Duration(in.ResumeOverSeconds) * time.Second,
	}
}

// FreezeAt returns the freeze that holds at a time, or nil. Of several, it is the one that ends last.
func (c Choice) FreezeAt(at time.Time) *Freeze { return freezeAt(c.Freezes(), at) }

func freezeAt(freezes []*Freeze, at time.Time) (last *Freeze) {
	for _, f := range freezes {
		if !at.Before(f.From) && !f.isOver(at) && (last == nil || !last.Until.IsZero() && !f.isOver(last.Until)) {
			last = f
		}
	}
	return last
}

// nextFreeze is when the next freeze begins, or zero if none does.
func nextFreeze(in *Input, now time.Time) (first time.Time) {
	for _, f := range in.Choice.Freezes() {
		if f.From.After(now) && !f.isOver(f.From) {
			first = Earliest(first, f.From)
		}
	}
	return first
}

// recallFreezes returns the freezes that hold the CronJob or have held it, each from when it began to.
// The one in the ledger comes first, and ends now, if it was deleted, planned anew or selects the CronJob no longer.
func recallFreezes(in *Input, before *previous, now time.Time) (freezes []*Freeze) {
	recorded, isGone := before.freeze, before.freeze.Name != ""
	hasWatched := in.Remembered != nil && !in.FirstPlan
	for _, object := range in.Choice.Freezes() {
		f := *object
		switch {
		case f.Name == recorded.Name && !f.Began().After(recorded.From) && !f.From.After(now):
			f.From, isGone = recorded.From, false
		case f.From.After(now), f.isOver(f.Began()):
			continue
		case (hasWatched || before.record.Status.LastSchedule.After(f.Began())) && !f.isOver(f.written):
			// It did not hold when it was made, so an edit may have put an old freeze to new use.
			f.From = Latest(f.From, f.written)
		}
		// Another machine's clock gave some of these dates.
		f.From, f.Created = Earliest(f.Began(), now), time.Time{}
		freezes = append(freezes, &f)
	}
	if !isGone {
		return freezes
	}
	gone := RecordedFreeze(recorded)
	gone.From, gone.Until = Earliest(gone.From, now), Earliest(gone.Until, before.holdOverBy, now)
	return slices.Insert(freezes, 0, gone)
}

// holdForFreeze holds every slot during a freeze, and after it until this CronJob's turn to
// resume. The ledger tells of a freeze even while something else holds the CronJob.
func holdForFreeze(in *Input, freezes []*Freeze, slots *account, out *Plan) {
	ledger := &out.Record.Ledger
	out.wakeBy(nextFreeze(in, slots.now), slots.now)
	if f := freezeAt(freezes, slots.now); f != nil {
		ledger.Freeze, ledger.Hold = f.record(), cmp.Or(ledger.Hold, f.hold())
		out.wakeBy(f.Until, slots.now)
		return
	}
	if len(freezes) == 0 || ledger.Hold.Reason != "" {
		return
	}
	ended := slices.MaxFunc(freezes, func(a, b *Freeze) int { return a.Until.Compare(b.Until) })
	if at := resumeAt(in, ended, slots); at.After(slots.now) {
		ledger.Freeze, ledger.Hold, out.ResumeAt = ended.record(), ended.hold(), at
		out.wakeBy(at, slots.now)
	}
}

// resumeAt is resumeOver. It is zero if no start is owed.
func resumeAt(in *Input, ended *Freeze, slots *account) time.Time {
	if in.Settings().OnResume == v1alpha1.OnResumeSkip {
		return time.Time{}
	}
	heldThrough := slots.dueBefore(ended.Until)
	owed := slots.owedThrough(heldThrough)
	if owed.count == 0 {
		return time.Time{}
	}
	// The delay must cost no slot.
	limits := []time.Duration{ended.ResumeOver}
	if next := slots.nextDue(heldThrough); !next.IsZero() {
		limits = append(limits, next.Sub(ended.Until))
	}
	if tooLate := firstDeadline(in, ended, slots, owed); !tooLate.IsZero() {
		limits = append(limits, tooLate.Sub(ended.Until)/2)
	}
	if next := nextFreeze(in, ended.Until); !next.IsZero() {
		limits = append(limits, next.Sub(ended.Until))
	}
	return ended.Until.Add(schedule.Spread(in.CronJob.Namespace+"/"+in.CronJob.Name, slices.Min(limits)))
}

// firstDeadline is the earliest deadline of the owed slots that could start when a freeze ended. It may be zero, or have passed.
func firstDeadline(in *Input, ended *Freeze, slots *account, owed span) time.Time {
	at, newest := ended.Until, in.CronJob.TooLate(slots.timeline.due(owed.last))
	if !newest.After(at) || in.Settings().MissedRuns != v1alpha1.MissedRunsRunAll {
		return newest
	}
	if slots.record.Status.LastSchedule.After(ended.Began()) {
		return at // the backlog has begun, and must not wait again for the next slot's deadline
	}
	allowed := in.CronJob.TooLate(at).Sub(at)
	return in.CronJob.TooLate(slots.nextDue(slots.dueBy(at.Add(-allowed))))
}
