package policy

import (
	"reflect"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// ClusterPolicy is a ClusterCronJobPolicy, parsed once. An invalid one selects nothing.
type ClusterPolicy struct {
	Meta
	Spec v1alpha1.ClusterCronJobPolicySpec

	scope    scope
	defaults spec
	except   []v1alpha1.Exception
}

// NewClusterPolicy parses a cluster policy.
func NewClusterPolicy(in *v1alpha1.ClusterCronJobPolicy) *ClusterPolicy {
	p := &ClusterPolicy{Meta: newMeta(KindClusterPolicy, &in.ObjectMeta), Spec: in.Spec, defaults: asSpec(in.Spec.Defaults)}
	for _, holiday := range in.Spec.Except {
		p.except = append(p.except, v1alpha1.Exception{Date: holiday.Date, From: holiday.From, To: holiday.To})
	}
	p.scope, p.Errors = parseScope(&in.Spec.Scope)
	_, errs := ParseCalendar(&v1alpha1.Calendar{Except: p.except})
	p.Errors = append(p.Errors, errs...)
	return p
}

// asSpec copies each default to the policy field of the same name, so that defaults need no table of their own.
func asSpec(defaults v1alpha1.Defaults) (out spec) {
	for field, value := range reflect.ValueOf(defaults).Fields() {
		reflect.ValueOf(&out).Elem().FieldByName(field.Name).Set(value)
	}
	return out
}

// Selects reports whether the policy applies to a CronJob.
func (p *ClusterPolicy) Selects(cronJob Subject) bool {
	return len(p.Errors) == 0 && p.scope.selects(cronJob)
}
