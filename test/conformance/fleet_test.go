package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// clusterObject is a ClusterCronJobPolicy or a CronJobFreeze. Cases share a
// plane, so each must select only its own case's CronJobs.
type clusterObject struct {
	in   *namespace
	kind cluster.Kind
	name string
}

// clusterObject names one, and deletes it when the case ends.
func (n *namespace) clusterObject(kind cluster.Kind, name string) clusterObject {
	n.Helper()
	o := clusterObject{n, kind, n.Namespace + "-" + name}
	n.Cleanup(func() { _ = n.Plane.DeleteClusterObject(context.Background(), kind, o.name) }) // the case may have done so
	return o
}

// governFleet returns once a running controller has a cluster policy for this namespace.
func (n *namespace) governFleet(name, settings string) clusterObject {
	n.Helper()
	return n.clusterObject(cluster.ClusterPolicy, name).enforce(within(n) + settings)
}

// freeze does the same for a freeze.
func (n *namespace) freeze(settings string) clusterObject {
	n.Helper()
	return n.clusterObject(cluster.Freeze, "freeze").enforce(within(n) + settings)
}

// within begins a spec that selects these namespaces.
func within(namespaces ...*namespace) string {
	var names []string
	for _, n := range namespaces {
		names = append(names, n.Namespace)
	}
	return fmt.Sprintf("namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%s]}]}, ", strings.Join(names, ", "))
}

func (o clusterObject) apply(spec string) {
	o.in.Helper()
	check.NoError(o.in, o.in.Plane.ApplyClusterObject(o.in.Context(), o.kind, o.name, spec))
}

func (o clusterObject) enforce(spec string) clusterObject {
	o.in.Helper()
	o.apply(spec)
	o.checkIsReady()
	return o
}

// edit takes a merge patch of the spec, and returns once the controller has seen it.
func (o clusterObject) edit(spec string) {
	o.in.Helper()
	check.NoError(o.in, o.in.Plane.Client.Discovery().RESTClient().Patch(types.MergePatchType).
		AbsPath("/apis", v1alpha1.SchemeGroupVersion.String(), o.kind.Resource, o.name).Body([]byte(`{"spec":`+spec+`}`)).Do(o.in.Context()).Error())
	o.checkIsReady()
}

func (o clusterObject) delete() {
	o.in.Helper()
	check.NoError(o.in, o.in.Plane.DeleteClusterObject(o.in.Context(), o.kind, o.name))
}

func (o clusterObject) awaitReadiness() (ready *metav1.Condition) {
	o.in.Helper()
	check.Eventually(o.in, "the status of "+o.ref(), func() bool {
		status, current, err := o.in.Plane.ClusterObjectStatus(o.in.Context(), o.kind, o.name)
		check.NoError(o.in, err)
		ready = meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && current
	})
	return ready
}

func (o clusterObject) checkIsReady() {
	o.in.Helper()
	if ready := o.awaitReadiness(); ready.Status != metav1.ConditionTrue {
		o.in.Fatalf("%s is not ready: %s", o.ref(), ready.Message)
	}
}

func (o clusterObject) ref() string { return o.kind.Name + "/" + o.name }

func heldBy(reason v1alpha1.Reason, by string) step {
	return ledgerWith(fmt.Sprintf("the hold %s by %s", reason, by), func(l v1alpha1.Ledger) bool { return l.Hold.Reason == reason && l.Hold.By == by })
}

// checkMostUnfinished needs the histories to have every end of a Job that made room for another.
func checkMostUnfinished(want int, namespaces ...*namespace) {
	t := namespaces[0].T
	t.Helper()
	var changes []change
	for _, n := range namespaces {
		changes = append(changes, n.history.all()...)
	}
	var writes []*batchv1.Job
	for _, seen := range slices.SortedFunc(slices.Values(changes), func(a, b change) int { return cmp.Compare(a.version, b.version) }) {
		if seen.job != nil {
			writes = append(writes, seen.job)
		}
	}
	if got := recorder.MostUnfinished(writes); got != want {
		t.Errorf("up to %d Jobs were unfinished at once, want %d", got, want)
	}
}

func (c *subject) checkTimeout(want time.Duration) {
	c.t.Helper()
	var got time.Duration
	if seconds := c.awaitJob(1).Spec.ActiveDeadlineSeconds; seconds != nil {
		got = time.Duration(*seconds) * time.Second
	}
	if got != want {
		c.t.Errorf("the Job of %s may run for %s, want %s", c.Name, got, want)
	}
}

func (b cronJobBuilder) timeout(limit time.Duration) cronJobBuilder {
	b.Spec.JobTemplate.Spec.ActiveDeadlineSeconds = new(int64(limit.Seconds()))
	return b
}
