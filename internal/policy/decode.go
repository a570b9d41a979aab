package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Object is a CronJobPolicy, a ClusterCronJobPolicy or a CronJobFreeze.
type Object struct {
	*Meta
	Resource schema.GroupVersionResource
	Status   v1alpha1.CronJobPolicyStatus

	// One of these is set.
	Own     *Policy
	Cluster *ClusterPolicy
	Freeze  *Freeze
}

// Decode parses and validates an object of any of the three kinds. It takes them
// untyped, since one that cannot be decoded may still have to hold the CronJobs that it selects.
func Decode(in *unstructured.Unstructured) Object {
	switch Kind(in.GetKind()) {
	case KindClusterPolicy:
		typed, errs := decode[v1alpha1.ClusterCronJobPolicy](in, "cannot be read")
		p := NewClusterPolicy(typed)
		p.Errors = slices.Concat(errs, p.Errors)
		return Object{Meta: &p.Meta, Resource: v1alpha1.ClusterPolicyResource, Status: typed.Status, Cluster: p}
	case KindFreeze:
		typed, errs := DecodeFreeze(in)
		f := NewFreeze(typed)
		if !f.Ignored { // the others say that it holds
			f.Errors = errs
		}
		return Object{Meta: &f.Meta, Resource: v1alpha1.FreezeResource, Status: typed.Status, Freeze: f}
	default:
		typed, errs := decode[v1alpha1.CronJobPolicy](in, "cannot be read")
		p := newPolicy(typed, errs)
		return Object{Meta: &p.Meta, Resource: v1alpha1.PolicyResource, Status: typed.Status, Own: p}
	}
}

// DecodeFreeze leaves a freeze open at each end that cannot be read, so that a typo starts no Job.
func DecodeFreeze(in *unstructured.Unstructured) (_ *v1alpha1.CronJobFreeze, errs field.ErrorList) {
	in = in.DeepCopy()
	for _, bound := range []struct{ field, instead string }{{"from", "at once"}, {"until", "with no end"}} {
		text, found, _ := unstructured.NestedString(in.Object, "spec", bound.field)
		if _, err := time.Parse(time.RFC3339, text); found && err != nil {
			unstructured.RemoveNestedField(in.Object, "spec", bound.field)
			errs = append(errs, invalid("spec."+bound.field,
				fmt.Sprintf("cannot be read, so the freeze holds %s: %q is not a time such as 2030-03-01T02:00:00Z", bound.instead, text))...)
		}
	}
	typed, others := decode[v1alpha1.CronJobFreeze](in, "cannot be read, so the freeze holds with no end")
	return typed, append(errs, others...)
}

// decode returns an object even with errors. Of the spec it then has only what that selects, and whom it tells.
func decode[T any](in *unstructured.Unstructured, complaint string) (_ *T, errs field.ErrorList) {
	convert, typed := runtime.DefaultUnstructuredConverter.FromUnstructured, new(T)
	err := convert(in.Object, typed)
	if err == nil {
		return typed, nil
	}
	in, typed = in.DeepCopy(), new(T)
	if spec, ok := in.Object["spec"].(map[string]any); ok {
		kept := map[string]any{"cronJobNames": spec["cronJobNames"], "selector": spec["selector"], "namespaceSelector": spec["namespaceSelector"]}
		// The converter does not say which field it failed on.
		for _, name := range slices.Sorted(maps.Keys(spec)) {
			if err := convert(map[string]any{"spec": map[string]any{name: spec[name]}}, new(T)); err != nil {
				errs = append(errs, invalid("spec."+name, fmt.Sprintf("%s: %v", complaint, err))...)
			} else if name == "notify" {
				kept[name] = spec[name]
			}
		}
		in.Object["spec"] = kept
	}
	if len(errs) == 0 {
		errs = invalid("spec", fmt.Sprintf("%s: %v", complaint, err))
	}
	_ = convert(in.Object, typed)
	return typed, errs
}

// Notify returns the receivers that the object names, and the path of that field.
func (o *Object) Notify() (_ []v1alpha1.Notification, path string) {
	switch {
	case o.Own != nil:
		return o.Own.Spec.Notify, "spec.notify"
	case o.Cluster != nil:
		return o.Cluster.Spec.Defaults.Notify, "spec.defaults.notify"
	default:
		return nil, ""
	}
}

// KeepsLog returns the path of keepLog if that is true, and otherwise "".
func (o *Object) KeepsLog() (path string) {
	switch {
	case o.Own != nil && ptr.Deref(o.Own.Spec.KeepLog, false):
		return "spec.keepLog"
	case o.Cluster != nil && ptr.Deref(o.Cluster.Spec.Defaults.KeepLog, false):
		return "spec.defaults.keepLog"
	default:
		return ""
	}
}
