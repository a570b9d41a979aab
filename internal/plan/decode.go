package plan

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Object is a CronJobPolicy, a ClusterCronJobPolicy or a CronJobFreeze.
type Object struct {
	Resource schema.GroupVersionResource
	Status   v1alpha1.CronJobPolicyStatus

	// One of these is set.
	Parsed  *Policy
	Cluster *ClusterPolicy
	Freeze  *Freeze
}

// Decode parses an object of any of the three kinds.
func Decode(in *unstructured.Unstructured) (o Object) {
	switch in.GetKind() {
	case "ClusterCronJobPolicy":
		typed, problem := decode[v1alpha1.ClusterCronJobPolicy](in)
		o.Resource, o.Status, o.Cluster = v1alpha1.ClusterPolicyResource, typed.Status, NewClusterPolicy(typed)
		if problem != nil {
			o.Cluster.Problem = fmt.Sprintf("spec cannot be read: %v", problem)
		}
	case "CronJobFreeze":
		typed, problem := DecodeFreeze(in)
		o.Resource, o.Status, o.Freeze = v1alpha1.FreezeResource, typed.Status, NewFreeze(typed)
		o.Freeze.Problem = cmp.Or(o.Freeze.Problem, problem)
	default:
		typed, problem := decode[v1alpha1.CronJobPolicy](in)
		o.Resource, o.Status, o.Parsed = v1alpha1.PolicyResource, typed.Status, NewPolicy(typed)
		if problem != nil {
			o.Parsed.Problem = fmt.Sprintf("spec.notBefore, spec.notAfter or spec.spread cannot be read: %v", problem)
		}
	}
	return o
}

// DecodeFreeze leaves out what cannot be read, and says what that is.
func DecodeFreeze(in *unstructured.Unstructured) (_ *v1alpha1.CronJobFreeze, problem string) {
	readable, problem := withoutUnreadableTimes(in)
	typed, err := decode[v1alpha1.CronJobFreeze](readable)
	if err != nil {
		problem = fmt.Sprintf("spec cannot be read, so the freeze holds with no end: %v", err)
	}
	return typed, problem
}

// withoutUnreadableTimes leaves a freeze open at each end that cannot be read, so that a typo starts no Job.
func withoutUnreadableTimes(in *unstructured.Unstructured) (_ *unstructured.Unstructured, problem string) {
	in = in.DeepCopy()
	for _, bound := range []struct{ field, instead string }{{"from", "at once"}, {"until", "with no end"}} {
		text, found, _ := unstructured.NestedString(in.Object, "spec", bound.field)
		if _, err := time.Parse(time.RFC3339, text); found && err != nil {
			unstructured.RemoveNestedField(in.Object, "spec", bound.field)
			problem = fmt.Sprintf("spec.%s cannot be read, so the freeze holds %s: %q is not a time such as 2030-03-01T02:00:00Z", bound.field, bound.instead, text)
		}
	}
	return in, problem
}

// decode returns an object even with an error. Of the spec it then has only what
// that selects, so that a CronJobPolicy or a freeze can hold its CronJobs.
func decode[T any](in *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object, typed)
	if err == nil {
		return typed, nil
	}
	in, typed = in.DeepCopy(), new(T)
	if spec, ok := in.Object["spec"].(map[string]any); ok {
		in.Object["spec"] = map[string]any{"cronJobNames": spec["cronJobNames"], "selector": spec["selector"], "namespaceSelector": spec["namespaceSelector"]}
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object, typed)
	return typed, err
}

// Problem names the field that makes the object invalid, if any.
func (p *Object) Problem() string {
	switch {
	case p.Cluster != nil:
		return p.Cluster.Problem
	case p.Freeze != nil:
		return p.Freeze.Problem
	default:
		return p.Parsed.Problem
	}
}

// Notify returns the receivers that the object names, and the path of that field.
func (p *Object) Notify() (_ []v1alpha1.Notification, field string) {
	switch {
	case p.Parsed != nil:
		return p.Parsed.Spec.Notify, "spec.notify"
	case p.Cluster != nil:
		return p.Cluster.Spec.Defaults.Notify, "spec.defaults.notify"
	default:
		return nil, ""
	}
}
