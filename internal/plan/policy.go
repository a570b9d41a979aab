package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// Policy is a CronJobPolicy, parsed once, or several added up.
type Policy struct {
	Name string
	Spec v1alpha1.CronJobPolicySpec
	// Problem names the field that makes the policy invalid.
	Problem string

	created, written time.Time
	names            sets.Set[string]
	selector         labels.Selector
	calendar         schedule.Calendar
	limits           []SharedLimit
	// parts are the policies that were added up, best first, or else only this one.
	parts     []*Policy
	conflicts []Conflict
	// setters names the parts whose value of each field is in force. Only a sum has it.
	setters map[string][]string
}

// NewPolicy parses a policy. An invalid one still selects its CronJobs, in order to hold them.
func NewPolicy(in *v1alpha1.CronJobPolicy) *Policy {
	p := &Policy{Spec: in.Spec, Name: in.Name, created: seconds(&in.CreationTimestamp), selector: labels.Nothing()}
	p.names, p.parts = sets.New(in.Spec.CronJobNames...), []*Policy{p}
	if total := in.Spec.MaxActiveTotal; total > 0 {
		p.limits = []SharedLimit{{Namespace: in.Namespace, By: "CronJobPolicy/" + in.Name, Max: int(total)}}
	}
	p.written = specWritten(&in.ObjectMeta)
	p.Spec.NotBefore, p.Spec.NotAfter = storable(p.Spec.NotBefore), storable(p.Spec.NotAfter)
	var err error
	p.calendar, err = parseCalendar(&p.Spec.Calendar)
	if err != nil {
		p.Problem = "spec." + err.Error()
	}
	if in.Spec.Selector != nil {
		if selector, err := parseSelector(in.Spec.Selector); err != nil {
			p.Problem = fmt.Sprintf("spec.selector: %v", err)
		} else {
			p.selector = selector
		}
	}
	return p
}

// specWritten is when anyone last wrote more than an object's status.
func specWritten(object *metav1.ObjectMeta) time.Time {
	written := seconds(&object.CreationTimestamp)
	for _, entry := range object.ManagedFields {
		if entry.Subresource == "" {
			written = Latest(written, seconds(entry.Time))
		}
	}
	return written
}

// storable moves a bound into the years that the ledger can hold in UTC, which
// 9999-12-31T23:59:59-05:00 is past. No slot lies outside them.
func storable(bound *metav1.Time) *metav1.Time {
	first, last := time.Time{}.Add(time.Second), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	switch {
	case bound.IsZero():
		return nil
	case bound.After(last):
		return &metav1.Time{Time: last}
	default:
		return &metav1.Time{Time: Latest(first, bound.Time)}
	}
}

func parseSelector(in *v1alpha1.Selector) (labels.Selector, error) {
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range in.MatchLabels {
		selector.MatchLabels[key] = string(value)
	}
	for _, r := range in.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: r.Key, Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func parseCalendar(in *v1alpha1.Calendar) (schedule.Calendar, error) {
	rules := schedule.Rules{AlsoAt: in.AlsoAt, OnlyOn: in.OnlyOn, NotBefore: seconds(in.NotBefore), NotAfter: seconds(in.NotAfter)}
	for _, exception := range in.Except {
		rules.Except = append(rules.Except, schedule.Exception(exception))
	}
	return schedule.NewCalendar(rules)
}

func sameCalendar(a, b *v1alpha1.Calendar) bool {
	return slices.Equal(a.AlsoAt, b.AlsoAt) && slices.Equal(a.OnlyOn, b.OnlyOn) && slices.Equal(a.Except, b.Except) &&
		seconds(a.NotBefore).Equal(seconds(b.NotBefore)) && seconds(a.NotAfter).Equal(seconds(b.NotAfter))
}
