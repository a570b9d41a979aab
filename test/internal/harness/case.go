package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// Case is a test that works in one namespace, as an administrator. An error ends the test.
type Case struct {
	*testing.T
	Plane     *Plane
	Namespace string
	// FieldManager signs what Patch writes. Punctual takes any writer of a status but kubectl for a controller.
	FieldManager string
}

// CaseIn makes the namespace, if there is none of this name.
func (p *Plane) CaseIn(t *testing.T, namespace string) *Case {
	t.Helper()
	_, err := p.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		check.NoError(t, err)
	}
	// The API server gives this name to the test's other writes.
	return &Case{T: t, Plane: p, Namespace: namespace, FieldManager: filepath.Base(os.Args[0])}
}

// Apply takes a YAML stream, in which NAMESPACE stands for the case's.
func (c *Case) Apply(manifest string) {
	c.Helper()
	check.NoError(c, c.Plane.Apply(c.Context(), []byte(strings.ReplaceAll(manifest, "NAMESPACE", c.Namespace))))
}

// Label takes the Namespace's labels as a merge patch has them.
func (c *Case) Label(labels string) {
	c.Helper()
	_, err := c.Plane.Client.CoreV1().Namespaces().Patch(c.Context(), c.Namespace, types.MergePatchType, []byte(`{"metadata":{"labels":`+labels+`}}`), metav1.PatchOptions{})
	check.NoError(c, err)
}

// Warnings returns those on CronJobs, from either controller.
func (c *Case) Warnings() []corev1.Event {
	c.Helper()
	events, err := c.Plane.Client.CoreV1().Events(c.Namespace).List(c.Context(), metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.kind=CronJob"})
	check.NoError(c, err)
	return events.Items
}

// AwaitWarning returns the first with this reason.
func (c *Case) AwaitWarning(reason string) corev1.Event {
	c.Helper()
	var found []corev1.Event
	check.Eventually(c, "the Warning "+reason, func() bool {
		found = slices.DeleteFunc(c.Warnings(), func(event corev1.Event) bool { return event.Reason != reason })
		return len(found) > 0
	})
	return found[0]
}

// May asks whether a user has a right.
func (c *Case) May(user string, right authorizationv1.ResourceAttributes) bool {
	c.Helper()
	review, err := c.Plane.Client.AuthorizationV1().SubjectAccessReviews().Create(c.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	check.NoError(c, err)
	return review.Status.Allowed
}

// ServiceAccountUser returns the name by which RBAC knows a service account.
func ServiceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// Grant gives a user a Role in the namespace, and returns once that is in force. The rules are a YAML list.
func (c *Case) Grant(user, rules string) {
	c.Helper()
	c.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]q, namespace: NAMESPACE}
rules: %[2]s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]q, namespace: NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]q}
subjects: [{kind: User, name: %[1]q}]
`, user, rules))
	role, err := c.Plane.Client.RbacV1().Roles(c.Namespace).Get(c.Context(), user, metav1.GetOptions{})
	check.NoError(c, err)
	// RBAC works from a cache.
	first := role.Rules[0]
	right := authorizationv1.ResourceAttributes{Namespace: c.Namespace, Verb: first.Verbs[0], Group: first.APIGroups[0], Resource: first.Resources[0]}
	check.Eventually(c, "the Role of "+user, func() bool { return c.May(user, right) })
}

// StartBuiltIn runs the built-in CronJob controller, for the whole cluster, until the test ends.
func (c *Case) StartBuiltIn(args ...string) *cluster.Process {
	c.Helper()
	builtIn, err := c.Plane.startBuiltIn(args...)
	check.NoError(c, err)
	c.Cleanup(builtIn.Kill)
	return builtIn
}

// DeleteCronJobsAtEnd keeps them from busying a shared plane. Deleting the namespace would cost it far more.
func (c *Case) DeleteCronJobsAtEnd() {
	c.Cleanup(func() {
		check.NoError(c, c.CronJobs().DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
}
