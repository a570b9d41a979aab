package conformance

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

func TestTheAdminAndEditRolesCannotWriteTheClustersKinds(t *testing.T) {
	t.Parallel()
	const binding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]s
metadata: {name: %[3]s, namespace: %[4]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{kind: User, name: %[3]s}]`
	n := steady(t, informers)
	objects := []clusterObject{n.governFleet("limit", "maxActiveTotal: 1"), n.freeze("")}
	n.addTheChartsUserRoles()
	// Even a binding for the whole cluster must not give the right.
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		for _, role := range []string{"admin", "edit"} {
			user := strings.ToLower(fmt.Sprint(n.name, "-", role, "-", kind))
			must(t, n.plane.Apply(t.Context(), fmt.Appendf(nil, binding, kind, role, user, n.name)))
			eventually(t, user+" to get the chart's rights", func() bool { return n.may(user, "create", v1alpha1.PolicyResource.Resource) })
			for _, o := range objects {
				o.checkCannotBeWrittenBy(user)
			}
		}
	}
}

// addTheChartsUserRoles lets Kubernetes add them to view, edit and admin.
func (n *namespace) addTheChartsUserRoles() {
	n.t.Helper()
	manifests, err := os.ReadFile("../../deploy/manifests/replace/punctual.yaml")
	must(n.t, err)
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		if strings.Contains(document, "rbac.authorization.k8s.io/aggregate-to-") {
			must(n.t, n.plane.Apply(n.t.Context(), []byte(document)))
		}
	}
	aggregator, err := n.plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{"clusterrole-aggregation-controller"}})
	must(n.t, err)
	n.t.Cleanup(aggregator.Kill)
}

// may asks about one of Punctual's kinds.
func (n *namespace) may(user, verb, resource string) bool {
	n.t.Helper()
	review, err := n.plane.Client.AuthorizationV1().SubjectAccessReviews().Create(n.t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: n.name, Verb: verb, Group: v1alpha1.SchemeGroupVersion.Group, Resource: resource,
		}},
	}, metav1.CreateOptions{})
	must(n.t, err)
	return review.Status.Allowed
}

func (o clusterObject) checkCannotBeWrittenBy(user string) {
	t := o.in.t
	t.Helper()
	config := rest.CopyConfig(o.in.plane.Config)
	config.Impersonate.UserName = user
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	all := "/apis/" + v1alpha1.SchemeGroupVersion.String() + "/" + o.kind.Resource
	one := all + "/" + o.name
	for _, write := range []struct{ method, path string }{
		{http.MethodPost, all}, {http.MethodDelete, all},
		{http.MethodPut, one}, {http.MethodPatch, one}, {http.MethodDelete, one}, {http.MethodPatch, one + "/status"},
	} {
		// The dry run keeps a failure here from harming other cases.
		err := client.Discovery().RESTClient().Verb(write.method).AbsPath(write.path).Param("dryRun", metav1.DryRunAll).Do(t.Context()).Error()
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s %s as %s: got %v, want a refusal", write.method, write.path, user, err)
		}
	}
}
