package guard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// The subtests take turns, each with a Punctual of its own, because each changes the whole cluster.
func TestOtherSetups(t *testing.T) {
	s := newSite(t)
	for _, test := range []struct {
		name string
		play func(*tenant)
	}{
		{"no guard", reportAMissingGuard},
		{"a guard against the wrong user", holdUnderAWrongGuard},
		{"the gate off", sweep},
	} {
		t.Run(test.name, func(t *testing.T) {
			must(t, s.plane.RemoveGuard(t.Context()))
			n := s.newTenant(t)
			test.play(n)
			n.giveBack()
		})
	}
}

func reportAMissingGuard(n *tenant) {
	punctual := n.site.startPunctual(n.t)
	n.takeOver()
	slot := anHourAgo()
	n.create(report, dailyAt(slot))
	// No slot has come yet.
	n.awaitWarning("GuardMissing")
	if count := metric(n.t, punctual, unguardedMetric); count != 1 {
		n.t.Errorf("%s is %g, want 1", unguardedMetric, count)
	}
	n.oweFrom(report, slot)
	n.checkRunsAre(slot)
	if n.runs()[0].Ours {
		n.t.Error("Punctual started the Job")
	}

	must(n.t, n.site.plane.ApplyGuard(n.t.Context(), cluster.BuiltInCronJobUser))
	await(n.t, "the guard to be noticed", func() bool { return metric(n.t, punctual, unguardedMetric) == 0 })
	checkNothingIsReported(n.t, punctual)
}

func holdUnderAWrongGuard(n *tenant) {
	const wrongUser = "system:serviceaccount:kube-system:cron-controller"
	must(n.t, n.site.plane.ApplyGuard(n.t.Context(), wrongUser))
	punctual := n.site.startPunctual(n.t)
	n.takeOver()
	must(n.t, n.site.plane.AwaitGuarded(n.t.Context(), n.namespace, wrongUser))
	freezeBehindARunningJob(n)
	n.checkBuiltInWroteNothing()
	checkNothingIsReported(n.t, punctual)

	// The guard cannot tell a controller that names its field manager from kubectl.
	status := fmt.Appendf(nil, `{"status":{"lastScheduleTime":%q}}`, fromNow(0).Format(time.RFC3339))
	_, err := n.site.plane.Client.BatchV1().CronJobs(n.namespace).
		Patch(n.t.Context(), report, types.MergePatchType, status, metav1.PatchOptions{FieldManager: "other-cron"}, "status")
	must(n.t, err)
	if warning := n.awaitWarning("GuardBypassed"); !strings.Contains(warning.Message, "field manager other-cron") {
		n.t.Errorf("the Warning does not name the writer: %s", warning.Message)
	}
	if metric(n.t, punctual, bypassesMetric) == 0 {
		n.t.Errorf("%s is 0", bypassesMetric)
	}
}

// freezeBehindARunningJob gives the built-in controller a Job to replace, and then a slot to start.
func freezeBehindARunningJob(n *tenant) {
	spec := fmt.Sprintf("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, reason: test", n.namespace)
	must(n.t, n.site.plane.ApplyClusterObject(n.t.Context(), cluster.Freeze, n.namespace, spec))
	await(n.t, "Punctual to see the freeze", func() bool {
		_, current, err := n.site.plane.ClusterObjectStatus(n.t.Context(), cluster.Freeze, n.namespace)
		must(n.t, err)
		return current
	})
	slot := anHourAgo()
	n.create(report, dailyAt(slot), concurrency(batchv1.ReplaceConcurrent), pods(kubelet.KeepRunning))
	manual := n.startManualJob(report)
	n.oweFrom(report, slot)
	n.checkRunsAre()
	if jobs := n.jobs(); len(jobs) != 1 || jobs[0].Name != manual {
		n.t.Errorf("there are %d Jobs, and not just %s", len(jobs), manual)
	}

	must(n.t, kubelet.EndPodsOf(n.t.Context(), n.site.plane.Client, n.namespace, manual, kubelet.Succeed))
	await(n.t, "the Job to end", func() bool { return len(n.get(report).Status.Active) == 0 })
	n.checkRunsAre()
	n.checkNoWarnings()
}

func TestWhereAllBuiltInControllersShareAUser(t *testing.T) {
	s := newSite(t, "--use-service-account-credentials=false")
	must(t, s.plane.Apply(t.Context(), []byte(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: all-controllers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: "system:kube-controller-manager"}]
`)))
	must(t, s.plane.ApplyGuard(t.Context(), cluster.BuiltInCronJobUser))
	punctual := s.startPunctual(t)
	t.Cleanup(func() { checkNothingIsReported(t, punctual) })
	// This shows that the built-in controller is at work.
	unlabelled := s.newTenant(t)
	unlabelled.checkRunsAre(oweDays(unlabelled, 1))

	for name, play := range map[string]func(*tenant){
		"a freeze holds": freezeBehindARunningJob,
		"the garbage collector deletes Jobs": func(n *tenant) {
			n.checkRunsAre(oweDays(n, 1))
			must(n.t, n.site.plane.Client.BatchV1().CronJobs(n.namespace).Delete(n.t.Context(), report, metav1.DeleteOptions{}))
			await(n.t, "the Job to go", func() bool { return len(n.jobs()) == 0 })
		},
		"the TTL controller deletes Jobs": func(n *tenant) {
			n.checkRunsAre(oweDays(n, 1, func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(1)) }))
			await(n.t, "the Job to go", func() bool { return len(n.jobs()) == 0 })
		},
		"the namespace controller deletes Jobs": func(n *tenant) {
			n.checkRunsAre(oweDays(n, 1))
			// While the CronJob stays, the garbage collector leaves its Job alone.
			n.patch(report, `{"metadata":{"finalizers":["example.com/keep"]}}`)
			must(n.t, n.site.plane.Client.CoreV1().Namespaces().Delete(n.t.Context(), n.namespace, metav1.DeleteOptions{}))
			await(n.t, "the Job to go", func() bool { return len(n.jobs()) == 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(s.newGuardedTenant(t))
		})
	}
}

func sweep(n *tenant) {
	must(n.t, n.site.plane.ApplyGuard(n.t.Context(), cluster.BuiltInCronJobUser))
	punctual := n.site.startPunctual(n.t, "--feature-gates=CronJobControllerV2=false")
	n.takeOver()
	n.awaitGuarded()
	catchUp(n)
	n.checkBuiltInWroteNothing()
	n.checkNoWarnings()
	checkNothingIsReported(n.t, punctual)
}
