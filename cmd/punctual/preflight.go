package main

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller"
)

const preflightTimeout = 15 * time.Second

// preflight turns a wrong address or role into one error at start, where it
// would otherwise be a stream of retries, or a surprise at the first slot.
func preflight(ctx context.Context, client kubernetes.Interface, host string, o *options) error {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	var missing []string
	for _, needed := range permissions(o) {
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &needed},
		}, metav1.CreateOptions{})
		switch {
		case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
			return fmt.Errorf("the API server at %s does not accept these credentials: %w", host, err)
		case err != nil:
			return fmt.Errorf("cannot reach the API server at %s: %w", host, err)
		case !review.Status.Allowed:
			missing = append(missing, describePermission(&needed))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing permission to %s (deploy/rbac.yaml has a role with all that is needed)", strings.Join(missing, ", "))
	}
	return nil
}

func permissions(o *options) (all []authorizationv1.ResourceAttributes) {
	need := func(on authorizationv1.ResourceAttributes, verbs ...string) {
		for _, on.Verb = range verbs {
			all = append(all, on)
		}
	}
	on := func(group, resource, subresource string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{Namespace: o.namespace, Group: group, Resource: resource, Subresource: subresource}
	}
	policies := v1alpha1.PolicyResource.GroupResource()
	read := []string{"get", "list"}
	if o.gates.Enabled(cronJobControllerV2) {
		read = append(read, "watch")
		if o.namespace == metav1.NamespaceAll {
			need(authorizationv1.ResourceAttributes{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: policies.String()}, read[1:]...)
		}
	}
	need(on(policies.Group, policies.Resource, ""), read[1:]...)
	need(on(batchv1.GroupName, "cronjobs", ""), read...)
	need(on(batchv1.GroupName, "jobs", ""), read...)
	if o.mode != controller.ModeShadow {
		need(on(policies.Group, policies.Resource, "status"), "patch")
		need(on(batchv1.GroupName, "cronjobs", "status"), "patch")
		need(on(batchv1.GroupName, "jobs", ""), "create", "delete")
		need(on("", "events", ""), "create")
	}
	if o.mode == controller.ModeAlongside {
		need(on(batchv1.GroupName, "jobs", ""), "patch")
	}
	if o.metricsSecure && o.metricsAddress != addressOff {
		need(authorizationv1.ResourceAttributes{Group: "authentication.k8s.io", Resource: "tokenreviews"}, "create")
		need(authorizationv1.ResourceAttributes{Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"}, "create")
	}
	if o.election.LeaderElect {
		lease := authorizationv1.ResourceAttributes{Group: coordinationv1.GroupName, Resource: "leases", Namespace: o.election.ResourceNamespace}
		need(lease, "create")
		lease.Name = o.election.ResourceName
		need(lease, "get", "update")
	}
	return all
}

func describePermission(p *authorizationv1.ResourceAttributes) string {
	text := p.Verb + " " + path.Join(p.Resource, p.Subresource, p.Name)
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}
