package plugin

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// storeSlotAsK3s writes what the built-in controller does on k3s, where it has that name.
func storeSlotAsK3s(c *harness.Case, name string, slot time.Time) {
	patch := `{"status":{"lastScheduleTime":"` + slot.UTC().Format(time.RFC3339) + `"}}`
	_, err := c.CronJobs().Patch(c.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "k3s"}, "status")
	check.NoError(c, err)
}

func testRemoval(c *harness.Case) {
	schedule, lastSlot := daily()
	c.Create("monthly", schedule)
	c.ApplyPolicy("month-end", `cronJobNames: [monthly], onlyOn: [LW], scheduledTimeEnv: SLOT`)
	often := harness.NewCronJob("often", "@every 10s")
	often.Spec.SuccessfulJobsHistoryLimit = new(int32(0))
	c.CreateCronJob(often)
	punctual := startLeader(c)

	check.Eventually(c, "a run", func() bool { return c.Get("often").Status.LastSuccessfulTime != nil })
	ran := c.Get("often").Status.LastScheduleTime.Time
	hasCalendar := func() bool { return strings.Contains(c.Get("often").Annotations[v1alpha1.LedgerAnnotation], "2999") }
	c.ApplyPolicy("holiday", `cronJobNames: [often], except: [{date: "2999-01-01"}]`)
	check.Eventually(c, "the calendar to be stored", hasCalendar)
	check.NoError(c, c.Plane.Client.BatchV1().RESTClient().Delete().
		AbsPath("/apis", v1alpha1.PolicyResource.GroupVersion().String(), "namespaces", c.Namespace, "cronjobpolicies/holiday").Do(c.Context()).Error())
	check.Eventually(c, "the calendar to go", func() bool { return !hasCalendar() })
	c.AwaitSlot("often", ran.Add(time.Second))
	c.RunPlugin(0, "why often --at "+ran.Format(time.RFC3339), "It ran and its Job was deleted")

	c.Create("contested", schedule)
	storeSlotAsK3s(c, "contested", lastSlot)
	c.RunPlugin(0, "list", "Another controller, k3s, also starts Jobs for 1 of these")

	check.NoError(c, punctual.Stop())
	c.RunPlugin(0, "why monthly", "No controller is alive to run this CronJob")
	c.AwaitPlugin("why often", "is due, but no controller is alive")
	c.RunPlugin(0, "list", "No controller is alive", "Overdue")
	c.RunPlugin(0, "check-rollback", "1 run a month becomes 31")

	check.NoError(c, c.Plane.Client.CoordinationV1().Leases(cluster.PunctualNamespace).Delete(c.Context(), "punctual", metav1.DeleteOptions{}))
	check.NoError(c, c.CronJobs().Delete(c.Context(), "often", metav1.DeleteOptions{}))
	c.RunPlugin(0, "why monthly", "Controller not known: Punctual has no Lease. This answer is for Punctual.")
	storeSlotAsK3s(c, "monthly", lastSlot)
	c.RunPlugin(0, "why monthly", "The built-in controller runs this CronJob")
	if next := harness.PluginJSON[[]time.Time](c, "next monthly --count 2"); !next[1].Equal(lastSlot.AddDate(0, 0, 2)) {
		c.Errorf("next gave %v", next)
	}
	job := harness.PluginJSON[batchv1.Job](c, "trigger monthly")
	if env := job.Spec.Template.Spec.Containers[0].Env; len(env) != 1 || env[0].Value == "" {
		c.Errorf("the manual Job has the variables %v", env)
	}
}

const refuseClaims = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuse-claims}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: stuck}}
    resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs]}]
  validations: [{expression: "false", message: Jobs are frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuse-claims}
spec: {policyName: refuse-claims, validationActions: [Deny]}
`

func testStuckJobs(c *harness.Case) {
	c.Apply(refuseClaims)
	schedule, lastSlot := daily()
	pulling := harness.NewCronJob("pulling", schedule)
	pulling.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	pulling.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(kubelet.KeepRunning, 0)
	c.CreateCronJob(pulling)
	job := harness.PluginJSON[batchv1.Job](c, "trigger pulling")
	pods := c.Plane.Client.CoreV1().Pods(c.Namespace)
	var pod corev1.Pod
	check.Eventually(c, "a running Pod", func() bool {
		list, err := pods.List(c.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
		check.NoError(c, err)
		if len(list.Items) > 0 {
			pod = list.Items[0]
		}
		return pod.Name != ""
	})
	if answer := harness.PluginJSON[struct{ Blocker *struct{} }](c, "why pulling"); answer.Blocker != nil {
		c.Error("a healthy Job is in the way")
	}

	const backOff = `{"status":{"phase":"Pending","containerStatuses":[{"name":"main","image":"example","state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}`
	_, err := pods.Patch(c.Context(), pod.Name, types.MergePatchType, []byte(backOff), metav1.PatchOptions{}, "status")
	check.NoError(c, err)
	c.RunPlugin(0, "why pulling", "could not pull its image: example: ImagePullBackOff", "kubectl delete job -n stuck "+job.Name)

	check.Eventually(c, "the admission policy", func() bool {
		_, err := c.Jobs().Patch(c.Context(), job.Name, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	createHavingRun(c, harness.NewCronJob("report", schedule), lastSlot.AddDate(0, 0, -1))
	c.RunPlugin(0, "take-over report --force")
	startLeader(c, harness.Alongside)
	c.AwaitPlugin("why report", "Jobs are frozen")
	c.RunPlugin(0, "why report", "Job "+harness.JobName("report", lastSlot)+" is stuck without a controller reference")
}

func testMarks(c *harness.Case) {
	schedule, lastSlot := daily()
	c.Create("new", schedule)
	c.RunPlugin(0, "backfill new --from "+lastSlot.Format(time.RFC3339)+" --to now", "1 started")
	c.RunPlugin(0, "suspend --all")
	if entries := c.Get("new").ManagedFields; slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(e.Manager, "kubectl") }) {
		c.Errorf("Flux would take over one of %v", entries)
	}
	c.RunPlugin(0, "resume --all", "1 resumed")
}

func testLostRights(c *harness.Case) {
	startLeader(c)
	c.Create("tick", "@every 10s", harness.Keeps(0))
	check.Eventually(c, "a run", func() bool { return len(c.History("tick").Runs) > 0 })
	bindings := c.Plane.Client.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(c.Context(), "punctual", metav1.GetOptions{})
	check.NoError(c, err)
	check.NoError(c, bindings.Delete(c.Context(), binding.Name, metav1.DeleteOptions{}))
	restore := sync.OnceFunc(func() {
		binding.ResourceVersion, binding.UID = "", ""
		_, err := bindings.Create(context.WithoutCancel(c.Context()), binding, metav1.CreateOptions{})
		check.NoError(c, err)
	})
	defer restore()

	const problem = "The holder of kube-system/punctual says:"
	told := func() bool {
		// The exit code changes with the answer.
		out, _ := c.Plugin("status").Output()
		return strings.Contains(string(out), problem)
	}
	check.Eventually(c, "status to tell of the lost rights", told)
	c.RunPlugin(1, "status", "Something is wrong", "forbidden")
	check.Contains(c, check.GetOK(c, c.Plane.ServePage(c, "-n", c.Namespace).Address), problem)
	restore()
	check.Eventually(c, "status to see that they are back", func() bool { return !told() })
	back := time.Now()
	check.Eventually(c, "a run or a miss for every slot", func() bool {
		history, slots := c.History("tick"), int64(0)
		for _, run := range history.Runs {
			slots += max(1, run.Missed)
		}
		first, through := history.Runs[0].Slot.Time, history.Observed.Through.Time
		return through.After(back) && len(history.Gaps) == 0 && slots+int64(len(history.Observed.Running)) == 1+int64(through.Sub(first)/(10*time.Second))
	})
	check.NoError(c, c.CronJobs().Delete(c.Context(), "tick", metav1.DeleteOptions{}))
	c.RunPlugin(0, "status", "All is well")
}
