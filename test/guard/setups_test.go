package guard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// The subtests take turns, each with a Punctual of its own, because each changes the whole cluster.
func TestOtherSetups(t *testing.T) {
	harness.Quick(t)
	plane := startPlane(t)
	for _, test := range []struct {
		name string
		play func(*harness.Case)
	}{
		{"no guard", reportAMissingGuard},
		{"a guard against the wrong user", holdUnderAWrongGuard},
		{"the gate off", sweep},
	} {
		t.Run(test.name, func(t *testing.T) {
			check.NoError(t, plane.RemoveGuard(t.Context()))
			c := newCase(t, plane)
			test.play(c)
			giveBack(c)
		})
	}
}

func reportAMissingGuard(c *harness.Case) {
	punctual := c.StartController(harness.Alongside)
	takeOver(c)
	slot := harness.MinutesAgo(60)
	c.Create(report, harness.DailyAt(slot))
	// No slot has come yet.
	c.AwaitWarning("GuardMissing")
	if count := punctual.Metric(unguardedMetric); count != 1 {
		c.Errorf("%s is %g, want 1", unguardedMetric, count)
	}
	c.OweFrom(report, slot)
	checkRunsAre(c, slot)
	if c.Runs()[0].Ours {
		c.Error("Punctual started the Job")
	}

	check.NoError(c, c.Plane.ApplyGuard(c.Context(), cluster.BuiltInCronJobUser))
	check.Eventually(c, "the guard to be noticed", func() bool { return punctual.Metric(unguardedMetric) == 0 })
	checkNothingIsReported(c, punctual)
}

func holdUnderAWrongGuard(c *harness.Case) {
	const wrongUser = "system:serviceaccount:kube-system:cron-controller"
	check.NoError(c, c.Plane.ApplyGuard(c.Context(), wrongUser))
	punctual := c.StartController(harness.Alongside)
	takeOver(c)
	check.NoError(c, c.Plane.AwaitGuarded(c.Context(), c.Namespace, wrongUser))
	freezeBehindARunningJob(c)
	checkBuiltInWroteNothing(c)
	checkNothingIsReported(c, punctual)

	// The guard cannot tell a controller that names its field manager from kubectl.
	status := fmt.Appendf(nil, `{"status":{"lastScheduleTime":%q}}`, harness.ThisSecond().Format(time.RFC3339))
	_, err := c.CronJobs().
		Patch(c.Context(), report, types.MergePatchType, status, metav1.PatchOptions{FieldManager: "other-cron"}, "status")
	check.NoError(c, err)
	if warning := c.AwaitWarning("GuardBypassed"); !strings.Contains(warning.Message, "field manager other-cron") {
		c.Errorf("the Warning does not name the writer: %s", warning.Message)
	}
	if punctual.Metric(bypassesMetric) == 0 {
		c.Errorf("%s is 0", bypassesMetric)
	}
}

// freezeBehindARunningJob gives the built-in controller a Job to replace, and then a slot to start.
func freezeBehindARunningJob(c *harness.Case) {
	spec := fmt.Sprintf("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, reason: test", c.Namespace)
	check.NoError(c, c.Plane.ApplyClusterObject(c.Context(), cluster.Freeze, c.Namespace, spec))
	check.Eventually(c, "Punctual to see the freeze", func() bool {
		_, current, err := c.Plane.ClusterObjectStatus(c.Context(), cluster.Freeze, c.Namespace)
		check.NoError(c, err)
		return current
	})
	slot := harness.MinutesAgo(60)
	c.Create(report, harness.DailyAt(slot), harness.Concurrency(batchv1.ReplaceConcurrent), harness.Pods(kubelet.KeepRunning))
	manual := startManualJob(c, report)
	c.OweFrom(report, slot)
	checkRunsAre(c)
	if jobs := c.ListJobs(); len(jobs) != 1 || jobs[0].Name != manual {
		c.Errorf("there are %d Jobs, and not just %s", len(jobs), manual)
	}

	c.EndPodsOf(manual, kubelet.Succeed)
	check.Eventually(c, "the Job to end", func() bool { return len(c.Get(report).Status.Active) == 0 })
	checkRunsAre(c)
	checkNoWarnings(c)
}

func TestWhereAllBuiltInControllersShareAUser(t *testing.T) {
	harness.Slow(t)
	plane := startPlane(t, "--use-service-account-credentials=false")
	check.NoError(t, plane.Apply(t.Context(), []byte(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: all-controllers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: "system:kube-controller-manager"}]
`)))
	check.NoError(t, plane.ApplyGuard(t.Context(), cluster.BuiltInCronJobUser))
	punctual := newCase(t, plane).StartController(harness.Alongside)
	t.Cleanup(func() { checkNothingIsReported(t, punctual) })
	// This shows that the built-in controller is at work.
	unlabelled := newCase(t, plane)
	checkRunsAre(unlabelled, oweDays(unlabelled, 1))

	for name, play := range map[string]func(*harness.Case){
		"a freeze holds": freezeBehindARunningJob,
		"the garbage collector deletes Jobs": func(c *harness.Case) {
			checkRunsAre(c, oweDays(c, 1))
			check.NoError(c, c.CronJobs().Delete(c.Context(), report, metav1.DeleteOptions{}))
			check.Eventually(c, "the Job to go", func() bool { return len(c.ListJobs()) == 0 })
		},
		"the TTL controller deletes Jobs": func(c *harness.Case) {
			checkRunsAre(c, oweDays(c, 1, func(cronJob *batchv1.CronJob) { cronJob.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(1)) }))
			check.Eventually(c, "the Job to go", func() bool { return len(c.ListJobs()) == 0 })
		},
		"the namespace controller deletes Jobs": func(c *harness.Case) {
			checkRunsAre(c, oweDays(c, 1))
			// While the CronJob stays, the garbage collector leaves its Job alone.
			c.Patch(report, `{"metadata":{"finalizers":["example.com/keep"]}}`)
			check.NoError(c, c.Plane.Client.CoreV1().Namespaces().Delete(c.Context(), c.Namespace, metav1.DeleteOptions{}))
			check.Eventually(c, "the Job to go", func() bool { return len(c.ListJobs()) == 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newGuardedCase(t, plane))
		})
	}
}

func sweep(c *harness.Case) {
	check.NoError(c, c.Plane.ApplyGuard(c.Context(), cluster.BuiltInCronJobUser))
	punctual := c.StartController(harness.Alongside, harness.GateOff)
	takeOver(c)
	awaitGuarded(c)
	catchUp(c)
	checkBuiltInWroteNothing(c)
	checkNoWarnings(c)
	checkNothingIsReported(c, punctual)
}
