package conformance

import (
	"slices"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var policyCRDs = struct {
	sync.Mutex
	installed map[*plane]bool
}{installed: map[*plane]bool{}}

// needPolicyCRD installs the CRD when a plane's first case asks for it.
func (n *namespace) needPolicyCRD() {
	n.t.Helper()
	policyCRDs.Lock()
	defer policyCRDs.Unlock()
	if !policyCRDs.installed[n.plane] {
		must(n.t, n.plane.InstallPolicyCRD(n.t.Context()))
		policyCRDs.installed[n.plane] = true
	}
}

func (n *namespace) applyPolicy(name, spec string) {
	n.t.Helper()
	n.needPolicyCRD()
	must(n.t, n.plane.ApplyPolicy(n.t.Context(), n.name, name, spec))
}

// awaitReadiness returns the controller's verdict on the policy as it now is.
func (n *namespace) awaitReadiness(name string) (ready *metav1.Condition) {
	n.t.Helper()
	eventually(n.t, "the status of policy "+name, func() bool {
		policy, err := n.plane.Policy(n.t.Context(), n.name, name)
		must(n.t, err)
		ready = meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && policy.Status.ObservedGeneration == policy.Generation
	})
	return ready
}

func (n *namespace) checkPolicyIsReady(name string) {
	n.t.Helper()
	if ready := n.awaitReadiness(name); ready.Status != metav1.ConditionTrue {
		n.t.Fatalf("policy %s is not ready: %s", name, ready.Message)
	}
}

// govern returns once a running controller has the CronJob "report" under these settings.
func (n *namespace) govern(settings string) {
	n.t.Helper()
	n.applyPolicy("report", "cronJobNames: [report], "+settings)
	n.checkPolicyIsReady("report")
}

// createOwingDays creates a daily CronJob that owes that many slots, up to the given one.
func (n *namespace) createOwingDays(days time.Duration, last time.Time, b cronJobBuilder) *subject {
	n.t.Helper()
	c := n.create(b.dailyAt(last))
	c.setLastSchedule(last.Add(-days * day))
	return c
}

// checkJobsAreFor checks that these slots start, in this order, and no others.
func (c *subject) checkJobsAreFor(slots ...time.Time) {
	c.t.Helper()
	c.awaitJob(len(slots))
	c.in.letControllerAct()
	var got []time.Time
	for _, seen := range c.matching(createdAnyJob()) {
		got = append(got, slotOf(seen.job))
	}
	if !slices.EqualFunc(got, slots, time.Time.Equal) {
		c.t.Errorf("%s started %v, want %v", c.Name, got, slots)
	}
}

func (b cronJobBuilder) withLabel(key, value string) cronJobBuilder {
	metav1.SetMetaDataLabel(&b.ObjectMeta, key, value)
	return b
}

// checkGovernor tells policies apart by the scheduledTimeEnv that each sets.
func checkGovernor(t *testing.T, job *batchv1.Job, want ...string) {
	t.Helper()
	var got []string
	for _, variable := range job.Spec.Template.Spec.Containers[0].Env {
		got = append(got, variable.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("Job %s has the variables %v, want %v", job.Name, got, want)
	}
}
