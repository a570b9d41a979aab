package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

const (
	kindCronJob = "CronJob"
	kindPolicy  = "CronJobPolicy"
)

// Input is the objects to check. They are checked together because a policy
// changes what a CronJob's schedule means.
type Input struct {
	cronJobs []*cronJob
	policies []*policy
}

type cronJob struct {
	subject
	*batchv1.CronJob
}

type policy struct {
	subject
	*v1alpha1.CronJobPolicy
	// decodeErr is why a stored policy does not fit the type.
	decodeErr error
	untyped   unstructured.Unstructured
}

// Counts returns how many objects of each kind were added.
func (in *Input) Counts() (cronJobs, policies int) { return len(in.cronJobs), len(in.policies) }

// AddManifest passes over an object of another kind. The namespace, which may
// be empty, is for an object that names none.
func (in *Input) AddManifest(file string, object *manifest.Value, namespace string) {
	switch kindOf(object) {
	case kindCronJob:
		c := &cronJob{CronJob: &batchv1.CronJob{}}
		c.subject = subject{kind: kindCronJob, meta: &c.ObjectMeta, file: file, source: manifest.Decode(object, c.CronJob)}
		c.Namespace = cmp.Or(c.Namespace, namespace)
		in.cronJobs = append(in.cronJobs, c)
	case kindPolicy:
		p := &policy{CronJobPolicy: &v1alpha1.CronJobPolicy{}}
		p.subject = subject{kind: kindPolicy, meta: &p.ObjectMeta, file: file, source: manifest.Decode(object, p.CronJobPolicy)}
		p.Namespace = cmp.Or(p.Namespace, namespace)
		p.untyped.Object, p.decodeErr = runtime.DefaultUnstructuredConverter.ToUnstructured(p.CronJobPolicy)
		in.policies = append(in.policies, p)
	}
}

// AddStored adds objects from a cluster, which the API server has validated.
func (in *Input) AddStored(cronJobs []batchv1.CronJob, policies []unstructured.Unstructured) {
	for i := range cronJobs {
		in.cronJobs = append(in.cronJobs, &cronJob{subject{kind: kindCronJob, meta: &cronJobs[i].ObjectMeta}, &cronJobs[i]})
	}
	for _, untyped := range policies {
		p := &policy{CronJobPolicy: &v1alpha1.CronJobPolicy{}, untyped: untyped}
		p.decodeErr = runtime.DefaultUnstructuredConverter.FromUnstructured(untyped.Object, p.CronJobPolicy)
		p.Name, p.Namespace = untyped.GetName(), untyped.GetNamespace()
		p.subject = subject{kind: kindPolicy, meta: &p.ObjectMeta}
		in.policies = append(in.policies, p)
	}
}

// kindOf also claims an object whose kind is misspelt, or it would pass
// unchecked. It leaves alone another project's kind of the same name.
func kindOf(object *manifest.Value) string {
	group, _, _ := strings.Cut(object.Text("apiVersion"), "/")
	foreign := strings.Contains(group, ".") && group != "batch.k8s.io" && group != v1alpha1.SchemeGroupVersion.Group
	kind := object.Text("kind")
	switch {
	case foreign && manifest.Closest(group, []string{v1alpha1.SchemeGroupVersion.Group}) == "":
		return ""
	case object.Has("spec", "jobTemplate") && !foreign:
		return kindCronJob
	case group == v1alpha1.SchemeGroupVersion.Group:
		return kindPolicy
	case !object.Has("apiVersion") && !object.Has("metadata") && !object.Has("spec"):
		// A chart's values often have a key "kind: CronJob".
		return ""
	}
	return manifest.Closest(kind, []string{kindCronJob, kindPolicy})
}

// Check returns the findings as of now, in no particular order.
func (in *Input) Check(now time.Time) []Finding {
	var findings []Finding
	for _, p := range in.policies {
		p := *p
		p.check()
		findings = append(findings, p.findings...)
	}
	for _, c := range in.cronJobs {
		c := *c
		c.check(in.choose(&c, now), now)
		findings = append(findings, c.findings...)
	}
	return findings
}

func (s *subject) checkType(apiVersion, kind, wantVersion string) {
	switch {
	case apiVersion == wantVersion:
	case s.kind == kindCronJob && slices.Contains([]string{"batch/v1beta1", "batch/v2alpha1"}, apiVersion):
		s.add(ruleAPIVersion, "apiVersion", apiVersion+" was removed from Kubernetes; use "+wantVersion)
	default:
		s.add(ruleAPIVersion, "apiVersion", fmt.Sprintf("must be %s, not %s", wantVersion, quote(apiVersion)))
	}
	if kind != s.kind {
		s.add(ruleAPIVersion, "kind", fmt.Sprintf("must be %s, not %s", s.kind, quote(kind)))
	}
}
