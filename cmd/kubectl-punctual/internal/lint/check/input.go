package check

import (
	"cmp"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
	model "github.com/punctual-cron/punctual/internal/policy"
)

const (
	kindCronJob       = "CronJob"
	kindPolicy        = "CronJobPolicy"
	kindClusterPolicy = "ClusterCronJobPolicy"
	kindFreeze        = "CronJobFreeze"
	kindNamespace     = "Namespace"
)

// Input is the objects to check. They are checked together because a policy
// changes what a CronJob's schedule means.
type Input struct {
	// SomeCronJobsLeftOut means that a policy may select CronJobs that were not added.
	SomeCronJobsLeftOut bool
	// ClusterKindsUnchecked means that cluster policies and freezes apply, but get no findings of their own.
	ClusterKindsUnchecked bool

	cronJobs       []*cronJob
	policies       []*policy
	clusterObjects []*clusterObject
	namespaces     []*namespace
}

type cronJob struct {
	object *batchv1.CronJob
	source *source
}

type policy struct {
	object *v1alpha1.CronJobPolicy
	source *source
	// untyped is the form that the controller reads, and conversionErr is why it does not fit object.
	untyped       unstructured.Unstructured
	conversionErr error
	// validationErrs are why the controller would call the policy invalid.
	validationErrs field.ErrorList
}

// clusterObject is a ClusterCronJobPolicy or a CronJobFreeze.
type clusterObject struct {
	// One of these is set, and meta points into it.
	policy *v1alpha1.ClusterCronJobPolicy
	freeze *v1alpha1.CronJobFreeze
	meta   *metav1.ObjectMeta

	source      *source
	writtenType metav1.TypeMeta
	// untyped has the right kind even if the manifest misspells it.
	untyped       unstructured.Unstructured
	conversionErr error
}

// newClusterObject also returns the typed object to fill.
func newClusterObject(kind string) (*clusterObject, runtime.Object) {
	if kind == kindFreeze {
		freeze := &v1alpha1.CronJobFreeze{}
		return &clusterObject{freeze: freeze, meta: &freeze.ObjectMeta}, freeze
	}
	policy := &v1alpha1.ClusterCronJobPolicy{}
	return &clusterObject{policy: policy, meta: &policy.ObjectMeta}, policy
}

func (o *clusterObject) scope() *v1alpha1.Scope {
	if o.freeze != nil {
		return &o.freeze.Spec.Scope
	}
	return &o.policy.Spec.Scope
}

// namespace is read for its labels.
type namespace struct {
	object *corev1.Namespace
	source *source
}

func (in *Input) namespaceObjects() (all []corev1.Namespace) {
	for _, n := range in.namespaces {
		all = append(all, *n.object)
	}
	return all
}

// Counts returns how many objects are checked. Policies are of both kinds.
func (in *Input) Counts() (cronJobs, policies, freezes int) {
	if in.ClusterKindsUnchecked {
		return len(in.cronJobs), len(in.policies), 0
	}
	for _, o := range in.clusterObjects {
		if o.freeze != nil {
			freezes++
		}
	}
	return len(in.cronJobs), len(in.policies) + len(in.clusterObjects) - freezes, freezes
}

// AddManifest skips an object of another kind. The default namespace, which may
// be empty, is for an object that names none.
func (in *Input) AddManifest(file string, written manifest.Object, defaultNamespace string) {
	from := &source{file: file, written: written}
	switch kind := kindOf(written); kind {
	case kindCronJob:
		c := &cronJob{object: &batchv1.CronJob{}, source: from}
		_, from.decodeErrors = written.Decode(c.object)
		c.object.Namespace = cmp.Or(c.object.Namespace, defaultNamespace)
		in.cronJobs = append(in.cronJobs, c)
	case kindPolicy:
		p := &policy{object: &v1alpha1.CronJobPolicy{}, source: from}
		from.accepted, from.decodeErrors = written.Decode(p.object)
		p.object.Namespace = cmp.Or(p.object.Namespace, defaultNamespace)
		p.untyped.Object, p.conversionErr = runtime.DefaultUnstructuredConverter.ToUnstructured(p.object)
		p.validationErrs = model.NewPolicy(p.object).Errors
		in.policies = append(in.policies, p)
	case kindClusterPolicy, kindFreeze:
		o, typed := newClusterObject(kind)
		o.source, o.writtenType = from, metav1.TypeMeta{APIVersion: written.Text("apiVersion"), Kind: written.Text("kind")}
		from.accepted, from.decodeErrors = written.Decode(typed)
		// Kustomize gives a namespace to every kind that it does not know, and the API server drops it.
		o.meta.Namespace = ""
		o.untyped.Object, o.conversionErr = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		o.untyped.SetKind(kind)
		in.clusterObjects = append(in.clusterObjects, o)
	case kindNamespace:
		n := &namespace{object: &corev1.Namespace{}, source: from}
		_, from.decodeErrors = written.Decode(n.object)
		in.namespaces = append(in.namespaces, n)
	}
}

// AddStored adds objects from a cluster, which the API server has validated.
func (in *Input) AddStored(cronJobs []batchv1.CronJob, policies []unstructured.Unstructured) {
	for i := range cronJobs {
		in.cronJobs = append(in.cronJobs, &cronJob{object: &cronJobs[i]})
	}
	for _, untyped := range policies {
		p := &policy{object: &v1alpha1.CronJobPolicy{}, untyped: untyped}
		p.conversionErr = runtime.DefaultUnstructuredConverter.FromUnstructured(untyped.Object, p.object)
		p.object.Name, p.object.Namespace = untyped.GetName(), untyped.GetNamespace()
		p.validationErrs = model.NewPolicy(p.object).Errors
		in.policies = append(in.policies, p)
	}
}

// AddStoredFleet adds a cluster's ClusterCronJobPolicies and CronJobFreezes, and the Namespaces that they select by.
func (in *Input) AddStoredFleet(objects []unstructured.Unstructured, namespaces []corev1.Namespace) {
	for _, untyped := range objects {
		o, typed := newClusterObject(untyped.GetKind())
		o.untyped, o.conversionErr = untyped, runtime.DefaultUnstructuredConverter.FromUnstructured(untyped.Object, typed)
		o.meta.Name = untyped.GetName()
		in.clusterObjects = append(in.clusterObjects, o)
	}
	for i := range namespaces {
		in.namespaces = append(in.namespaces, &namespace{object: &namespaces[i]})
	}
}

// kindOf also recognises an object whose kind is misspelt, or it would pass
// unchecked. It skips another project's kind of the same name.
func kindOf(object manifest.Object) string {
	group, _, _ := strings.Cut(object.Text("apiVersion"), "/")
	foreign := strings.Contains(group, ".") && group != "batch.k8s.io" && group != v1alpha1.SchemeGroupVersion.Group
	kind := object.Text("kind")
	closest := manifest.Closest(kind, []string{kindCronJob, kindPolicy, kindClusterPolicy, kindFreeze})
	switch {
	case foreign && manifest.Closest(group, []string{v1alpha1.SchemeGroupVersion.Group}) == "":
		return ""
	case object.Has("spec.jobTemplate") && !foreign:
		return kindCronJob
	case group == "v1" && kind == kindNamespace:
		return kindNamespace
	case kind == "CronJobHistory":
		return ""
	case group == v1alpha1.SchemeGroupVersion.Group && closest != kindClusterPolicy && closest != kindFreeze:
		return kindPolicy
	case !object.Has("apiVersion") && !object.Has("metadata") && !object.Has("spec"):
		// A chart's values often have a key "kind: CronJob".
		return ""
	}
	return closest
}
