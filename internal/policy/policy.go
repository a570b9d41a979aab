package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Policy is a CronJobPolicy, parsed once. It is never changed once made.
type Policy struct {
	Meta
	Spec v1alpha1.CronJobPolicySpec

	namespace string
	names     sets.Set[string]
	selector  labels.Selector
	// alone is the Choice of each CronJob that nothing else governs.
	alone Choice
}

// NewPolicy parses a policy. An invalid one still selects its CronJobs, in order to hold them.
func NewPolicy(in *v1alpha1.CronJobPolicy) *Policy { return newPolicy(in, nil) }

func newPolicy(in *v1alpha1.CronJobPolicy, unreadable field.ErrorList) *Policy {
	p := &Policy{Meta: newMeta(KindPolicy, &in.ObjectMeta), Spec: in.Spec, namespace: in.Namespace, names: sets.New(in.Spec.CronJobNames...)}
	p.Spec.NotBefore, p.Spec.NotAfter = storable(p.Spec.NotBefore), storable(p.Spec.NotAfter)
	var selectorErrs field.ErrorList
	p.selector, selectorErrs = parseSelector("spec.selector", in.Spec.Selector, labels.Nothing())
	_, calendarErrs := ParseCalendar(&p.Spec.Calendar)
	p.Errors = slices.Concat(unreadable, selectorErrs, calendarErrs)
	p.alone = addUp([]*Policy{p})
	return p
}

// Match is how a policy selects a CronJob. The greater match wins, and then CompareAge decides.
type Match int

// The ways to select a CronJob.
const (
	NoMatch Match = iota
	MatchBySelector
	MatchByName
)

// Match says how the policy selects a CronJob of its namespace.
func (p *Policy) Match(name string, cronJobLabels labels.Set) Match {
	switch {
	case p.names.Has(name):
		return MatchByName
	case p.selector.Matches(cronJobLabels):
		return MatchBySelector
	default:
		return NoMatch
	}
}
