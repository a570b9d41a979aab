// Package runner says who runs a CronJob. A controller asks it with its own
// flags, and the plugin with what that controller's Lease says of them.
package runner

import (
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Runner says who runs a CronJob, as one controller sees it.
type Runner uint8

const (
	// PunctualAlone means that controller, with nothing else touching the Jobs.
	PunctualAlone Runner = iota
	// PunctualBesideBuiltIn means that controller. The built-in one takes the
	// CronJob for suspended, and still prunes its history and reports Jobs that end.
	PunctualBesideBuiltIn
	// BuiltIn means the controller in kube-controller-manager.
	BuiltIn
	// OtherPunctual means another installation, such as another shard.
	OtherPunctual
)

// IsPunctual reports whether that controller starts the CronJob's Jobs.
func (r Runner) IsPunctual() bool { return r == PunctualAlone || r == PunctualBesideBuiltIn }

// Mode is how a controller gets on with the built-in one.
type Mode string

// The modes, as package controller describes them.
const (
	Replace   Mode = "replace"
	Alongside Mode = "alongside"
	Shadow    Mode = "shadow"
)

// IsValid reports whether the mode is one of those.
func (m Mode) IsValid() bool { return m == Replace || m == Alongside || m == Shadow }

// Scope says which CronJobs a controller runs. The zero value runs all.
type Scope struct {
	Mode Mode
	// Namespace is "" for all, and Selector is nil for all.
	Namespace string
	Selector  labels.Selector
}

// Selects reports whether a CronJob is in the controller's shard.
func (s Scope) Selects(namespace string, cronJobLabels labels.Set) bool {
	return (s.Namespace == "" || s.Namespace == namespace) && (s.Selector == nil || s.Selector.Matches(cronJobLabels))
}

// CronJob is all that matters of one.
type CronJob struct {
	Namespace string
	Labels    labels.Set
	// TakenOver is what IsTakenOver says.
	TakenOver bool
	// Guarded means that its namespace has the take-over label, and that the guard exists.
	Guarded bool
}

// NewCronJob is told whether the namespace is taken over.
func NewCronJob(in *batchv1.CronJob, guarded bool) CronJob {
	return CronJob{Namespace: in.Namespace, Labels: in.Labels, TakenOver: IsTakenOver(in), Guarded: guarded}
}

// Of is the one place that says who runs a CronJob.
func Of(cronJob CronJob, scope Scope) Runner {
	// A controller that is kept to one namespace cannot read the guard.
	guarded := cronJob.Guarded && scope.Namespace == ""
	switch {
	case !scope.Selects(cronJob.Namespace, cronJob.Labels):
		return OtherPunctual
	case scope.Mode == Replace || scope.Mode == "":
		return PunctualAlone
	case !guarded && !cronJob.TakenOver:
		return BuiltIn
	case scope.Mode == Shadow:
		return OtherPunctual
	case guarded:
		return PunctualAlone
	default:
		return PunctualBesideBuiltIn
	}
}

// HasLabel reports whether a CronJob's own take-over label has one of its two values.
func HasLabel(cronJob *batchv1.CronJob) bool {
	value := cronJob.Labels[v1alpha1.TakeOverLabel]
	return value == v1alpha1.TakeOverTrue || value == v1alpha1.TakeOverPaused
}

// IsTakenOver reports whether that label is in effect, which needs spec.suspend.
func IsTakenOver(cronJob *batchv1.CronJob) bool {
	return ptr.Deref(cronJob.Spec.Suspend, false) && HasLabel(cronJob)
}

// IsPaused reports whether a CronJob is suspended in effect, which spec.suspend alone does not say.
func IsPaused(cronJob *batchv1.CronJob) bool {
	return ptr.Deref(cronJob.Spec.Suspend, false) && cronJob.Labels[v1alpha1.TakeOverLabel] != v1alpha1.TakeOverTrue
}
