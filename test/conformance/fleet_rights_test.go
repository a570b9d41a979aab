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
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestTheAdminAndEditRolesCannotWriteTheClustersKinds(t *testing.T) {
	harness.Quick(t)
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
			user := strings.ToLower(fmt.Sprint(n.Namespace, "-", role, "-", kind))
			check.NoError(t, n.Plane.Apply(t.Context(), fmt.Appendf(nil, binding, kind, role, user, n.Namespace)))
			check.Eventually(t, user+" to get the chart's rights", func() bool {
				return n.May(user, authorizationv1.ResourceAttributes{Namespace: n.Namespace, Verb: "create", Group: v1alpha1.PolicyResource.Group, Resource: v1alpha1.PolicyResource.Resource})
			})
			for _, o := range objects {
				o.checkCannotBeWrittenBy(user)
			}
		}
	}
}

// addTheChartsUserRoles lets Kubernetes add them to view, edit and admin.
func (n *namespace) addTheChartsUserRoles() {
	n.Helper()
	manifests, err := os.ReadFile("../../deploy/manifests/replace/punctual.yaml")
	check.NoError(n, err)
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		if strings.Contains(document, "rbac.authorization.k8s.io/aggregate-to-") {
			check.NoError(n, n.Plane.Apply(n.Context(), []byte(document)))
		}
	}
	aggregator, err := n.Plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{"clusterrole-aggregation-controller"}})
	check.NoError(n, err)
	n.Cleanup(aggregator.Kill)
}

func (o clusterObject) checkCannotBeWrittenBy(user string) {
	t := o.in.T
	t.Helper()
	config := rest.CopyConfig(o.in.Plane.Config)
	config.Impersonate.UserName = user
	client, err := kubernetes.NewForConfig(config)
	check.NoError(t, err)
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
