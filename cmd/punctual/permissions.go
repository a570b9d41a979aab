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

// permissions lists all that Punctual uses with these options. A permission is
// optional only if every slot can be decided and stored without it.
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
	cronJobs := inShard(batchv1.GroupName, "cronjobs", "")
	jobs := inShard(batchv1.GroupName, "jobs", "")
	events := inShard(corev1.GroupName, "events", "")
	follow := func(group, resource string) {
		required(inShard(group, resource, ""), "list")
		if o.gates.Enabled(cronJobControllerV2) {
			required(inShard(group, resource, ""), "watch")
		}
	}

	required(cronJobs, "get")
	required(jobs, "get")
	follow(batchv1.GroupName, "cronjobs")
	follow(batchv1.GroupName, "jobs")
	policies := []string{policyResource.Resource}
	if o.shard.namespace == metav1.NamespaceAll {
		policies = append(policies, v1alpha1.ClusterPolicyResource.Resource, v1alpha1.FreezeResource.Resource)
		follow(corev1.GroupName, "namespaces")
		if o.gates.Enabled(cronJobControllerV2) {
			crd := authorizationv1.ResourceAttributes{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: policyResource.String()}
			required(crd, "list", "watch")
		}
	}
	for _, resource := range policies {
		follow(policyResource.Group, resource)
		if status := inShard(policyResource.Group, resource, "status"); o.shard.mode == controller.ModeShadow {
			optional(status, "patch", "policies and freezes get no status")
		} else {
			required(status, "patch")
		}
	}
	if o.shard.mode != controller.ModeShadow {
		required(inShard(batchv1.GroupName, "cronjobs", "status"), "patch")
		required(jobs, "create", "delete", "patch")
		required(events, "create")
		optional(events, "patch", "a repeated event becomes a new Event, and does not raise the count of the first")
		optional(inShard(batchv1.GroupName, "cronjobs", "finalizers"), "update",
			"an API server with the admission plugin OwnerReferencesPermissionEnforcement, as on OpenShift, refuses every Job")
	}
	// pods/log is left out: only keepLog needs it, and that policy's status says if it is missing.
	pods := inShard(corev1.GroupName, "pods", "")
	optional(pods, "list", "a failed Job's cause is not known, and startTimeout ends no Job")
	if o.gates.Enabled(cronJobControllerV2) {
		optional(pods, "watch", "Pods are listed every 10 seconds, and a cause can be lost with its Pod")
	}
	optional(events, "list", "a cause does not name a missing volume or a full quota")
	if o.keepHistory {
		for _, verb := range []string{"get", "list", "create", "update", "delete"} {
			optional(inShard(v1alpha1.HistoryResource.Group, v1alpha1.HistoryResource.Resource, ""), verb, "no history of runs is kept")
		}
	}
	if o.shard.followsNamespaces() {
		follow(admissionv1.GroupName, "validatingadmissionpolicies")
		follow(admissionv1.GroupName, "validatingadmissionpolicybindings")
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
