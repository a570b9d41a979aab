package install

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

var clusterKinds = []string{v1alpha1.ClusterPolicyResource.Resource, v1alpha1.FreezeResource.Resource}

func TestOnlyAClusterAdministratorWritesTheClusterKinds(t *testing.T) {
	t.Parallel()
	const controller, shadow = "system:serviceaccount:ops:punctual", "system:serviceaccount:ops:punctual-trial"
	c := newCase(t)
	_, err := c.Plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{"clusterrole-aggregation-controller"}})
	check.NoError(t, err)
	c.Do("helm install punctual deploy/chart -n ops")
	c.Do("helm install punctual-trial deploy/chart -n ops --set mode=shadow")
	// Each user is named after the role, which is bound for the whole cluster.
	for _, role := range []string{"view", "edit", "admin", "cluster-admin"} {
		c.Do(fmt.Sprintf("kubectl create clusterrolebinding user-%s --clusterrole=%[1]s --user=%[1]s", role))
	}
	for _, user := range []string{"edit", "admin"} {
		check.Eventually(t, "the chart's rules to reach "+user, func() bool { return may(c, user, "create", v1alpha1.PolicyResource.Resource) })
	}

	for _, kind := range clusterKinds {
		for _, user := range []string{"view", "edit", "admin", controller, shadow, "cluster-admin"} {
			check.Eventually(t, user+"'s right to list "+kind, func() bool { return may(c, user, "list", kind) })
			for _, verb := range []string{"create", "update", "patch", "delete", "deletecollection"} {
				if got := may(c, user, verb, kind); got != (user == "cluster-admin") {
					t.Errorf("%s may %s %s: %t", user, verb, kind, got)
				}
			}
			if got := may(c, user, "patch", kind+"/status"); got != (user == "cluster-admin" || user == controller || user == shadow) {
				t.Errorf("%s may patch the status of %s: %t", user, kind, got)
			}
		}
	}

	t.Log("A release for one namespace says that it ignores them")
	check.Contains(t, c.Do("helm install punctual-team deploy/chart -n team --set watchNamespace=team"), "ignores ClusterCronJobPolicies and CronJobFreezes")
}

func TestAReleaseForOneNamespaceHasNoRightToTheClusterKinds(t *testing.T) {
	for _, mode := range []string{"shadow", "alongside", "replace"} {
		// The roles for users are left out, since view names the kinds.
		out, err := render(t, "--set watchNamespace=team,rbac.aggregate=false,mode="+mode)
		check.NoError(t, err)
		check.Contains(t, out, "\nkind: Role\n", "[cronjobpolicies]")
		for _, resource := range append([]string{"[namespaces]"}, clusterKinds...) {
			if strings.Contains(out, resource) {
				t.Errorf("in %s mode, a role names %s", mode, resource)
			}
		}
	}
}

// may asks if a user has a right to one of Punctual's resources, in the whole cluster.
func may(c *harness.Case, user, verb, resource string) bool {
	resource, subresource, _ := strings.Cut(resource, "/")
	return c.May(user, authorizationv1.ResourceAttributes{Verb: verb, Group: v1alpha1.SchemeGroupVersion.Group, Resource: resource, Subresource: subresource})
}
