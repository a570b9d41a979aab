package main

import (
	"path"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller"
)

const namespacesNotFollowed = "the take-over label on a Namespace is not followed"

// permission is one verb on one resource.
type permission struct {
	attributes authorizationv1.ResourceAttributes
	// without says what happens if Punctual runs without it. It is empty if Punctual cannot.
	without string
}

func (p permission) String() string {
	text := p.attributes.Verb + " " + path.Join(p.attributes.Resource, p.attributes.Subresource, p.attributes.Name)
	if p.attributes.Namespace != "" {
		text += " in " + p.attributes.Namespace
	}
	return text
}

// permissions lists all that Punctual uses with these options. A permission that
// is added here must be optional, so that a role from an earlier release still works.
func permissions(o *options) []permission {
	var all []permission
	optional := func(on authorizationv1.ResourceAttributes, verb, without string) {
		on.Verb = verb
		all = append(all, permission{attributes: on, without: without})
	}
	required := func(on authorizationv1.ResourceAttributes, verbs ...string) {
		for _, verb := range verbs {
			optional(on, verb, "")
		}
	}
	inShard := func(group, resource, subresource string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{Namespace: o.shard.namespace, Group: group, Resource: resource, Subresource: subresource}
	}
	policyResource := v1alpha1.PolicyResource.GroupResource()
	policies := inShard(policyResource.Group, policyResource.Resource, "")
	cronJobs := inShard(batchv1.GroupName, "cronjobs", "")
	jobs := inShard(batchv1.GroupName, "jobs", "")
	events := inShard(corev1.GroupName, "events", "")

	required(policies, "list")
	required(cronJobs, "get", "list")
	required(jobs, "get", "list")
	if o.gates.Enabled(cronJobControllerV2) {
		required(policies, "watch")
		required(cronJobs, "watch")
		required(jobs, "watch")
		if o.shard.namespace == metav1.NamespaceAll {
			crd := authorizationv1.ResourceAttributes{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: policyResource.String()}
			required(crd, "list", "watch")
		}
	}
	if o.shard.mode != controller.ModeShadow {
		required(inShard(policyResource.Group, policyResource.Resource, "status"), "patch")
		required(inShard(batchv1.GroupName, "cronjobs", "status"), "patch")
		required(jobs, "create", "delete")
		required(events, "create")
		optional(inShard(corev1.GroupName, "pods", ""), "list", "a failed Job's cause is not known, and startTimeout ends no Job")
		if o.keepHistory {
			for _, verb := range []string{"get", "list", "create", "update", "delete"} {
				optional(inShard(v1alpha1.HistoryResource.Group, v1alpha1.HistoryResource.Resource, ""), verb, "no history of runs is kept")
			}
		}
		optional(events, "patch", "a repeated event becomes a new Event, and does not raise the count of the first")
		optional(inShard(batchv1.GroupName, "cronjobs", "finalizers"), "update",
			"an API server with the admission plugin OwnerReferencesPermissionEnforcement, as on OpenShift, refuses every Job")
	}
	switch o.shard.mode {
	case controller.ModeAlongside:
		required(jobs, "patch")
	case controller.ModeReplace:
		optional(jobs, "patch", "a Job with a TTL stays a week longer, startTimeout ends no Job, and a Job that alongside mode created and did not claim stays unclaimed")
	}
	follow := func(group, resource, without string) {
		optional(inShard(group, resource, ""), "list", without)
		if o.gates.Enabled(cronJobControllerV2) {
			optional(inShard(group, resource, ""), "watch", without)
		}
	}
	if o.shard.followsNamespaces() {
		follow(corev1.GroupName, "namespaces", namespacesNotFollowed)
		follow(admissionv1.GroupName, "validatingadmissionpolicies", namespacesNotFollowed)
		follow(admissionv1.GroupName, "validatingadmissionpolicybindings", namespacesNotFollowed)
	} else if o.shard.namespace == metav1.NamespaceAll {
		follow(corev1.GroupName, "namespaces", "a namespaceSelector sees only the name of a namespace")
	}
	if o.shard.namespace == metav1.NamespaceAll {
		for _, resource := range []string{v1alpha1.ClusterPolicyResource.Resource, v1alpha1.FreezeResource.Resource} {
			follow(policyResource.Group, resource, "cluster policies and freezes are ignored")
			if o.shard.mode != controller.ModeShadow {
				optional(inShard(policyResource.Group, resource, "status"), "patch", "cluster policies and freezes get no Ready condition")
			}
		}
	}
	if o.metricsSecure && o.metricsAddress != addressOff {
		required(authorizationv1.ResourceAttributes{Group: authenticationv1.GroupName, Resource: "tokenreviews"}, "create")
		required(authorizationv1.ResourceAttributes{Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"}, "create")
	}
	if o.election.LeaderElect {
		lease := authorizationv1.ResourceAttributes{Group: coordinationv1.GroupName, Resource: "leases", Namespace: o.election.ResourceNamespace}
		required(lease, "create")
		lease.Name = o.election.ResourceName
		required(lease, "get", "update")
	}
	return all
}
