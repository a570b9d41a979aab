package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// CronJobs is the client for the namespace's.
func (c *Case) CronJobs() batchclient.CronJobInterface {
	return c.Plane.Client.BatchV1().CronJobs(c.Namespace)
}

// Jobs is the client for the namespace's.
func (c *Case) Jobs() batchclient.JobInterface { return c.Plane.Client.BatchV1().Jobs(c.Namespace) }

// Create creates what NewCronJob returns.
func (c *Case) Create(name, schedule string, edits ...Edit) *batchv1.CronJob {
	c.Helper()
	return c.CreateCronJob(NewCronJob(name, schedule, edits...))
}

// CreateCronJob returns it as it was stored.
func (c *Case) CreateCronJob(cronJob *batchv1.CronJob) *batchv1.CronJob {
	c.Helper()
	created, err := c.CronJobs().Create(c.Context(), cronJob, metav1.CreateOptions{})
	check.NoError(c, err)
	return created
}

// CreateOwing creates a daily CronJob that owes this slot, and no other.
func (c *Case) CreateOwing(name string, slot time.Time, edits ...Edit) {
	c.Helper()
	c.Create(name, DailyAt(slot), edits...)
	c.OweFrom(name, slot)
}

// OweFrom makes a daily CronJob owe its slots from this one on.
func (c *Case) OweFrom(name string, slot time.Time) {
	c.Helper()
	c.SetLastSchedule(name, slot.Add(-Day))
}

// SetLastSchedule writes status.lastScheduleTime.
func (c *Case) SetLastSchedule(name string, slot time.Time) {
	c.Helper()
	c.Patch(name, fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, slot.UTC().Format(time.RFC3339)), "status")
}

// Patch changes a CronJob. Unlike an update, it cannot conflict with a controller's write.
func (c *Case) Patch(name, mergePatch string, subresources ...string) {
	c.Helper()
	_, err := c.CronJobs().Patch(c.Context(), name, types.MergePatchType, []byte(mergePatch), metav1.PatchOptions{FieldManager: c.FieldManager}, subresources...)
	check.NoError(c, err)
}

// Get reads a CronJob.
func (c *Case) Get(name string) *batchv1.CronJob {
	c.Helper()
	cronJob, err := c.CronJobs().Get(c.Context(), name, metav1.GetOptions{})
	check.NoError(c, err)
	return cronJob
}

// Ledger is zero while the CronJob has none.
func (c *Case) Ledger(name string) v1alpha1.Ledger {
	c.Helper()
	text := c.Get(name).Annotations[v1alpha1.LedgerAnnotation]
	if text == "" {
		return v1alpha1.Ledger{}
	}
	ledger, err := v1alpha1.ParseLedger(text)
	check.NoError(c, err)
	return ledger
}

// AwaitSlot waits until the status shows the start of this slot, or of a later one.
func (c *Case) AwaitSlot(name string, slot time.Time) {
	c.Helper()
	check.Eventually(c, fmt.Sprintf("%s to start %s", name, slot), func() bool {
		last := c.Get(name).Status.LastScheduleTime
		return last != nil && !last.Time.Before(slot)
	})
}

// CreateJob returns it as it was stored.
func (c *Case) CreateJob(job *batchv1.Job) *batchv1.Job {
	c.Helper()
	created, err := c.Jobs().Create(c.Context(), job, metav1.CreateOptions{})
	check.NoError(c, err)
	return created
}

// ListJobs returns them in the order of their names.
func (c *Case) ListJobs() []batchv1.Job {
	c.Helper()
	list, err := c.Jobs().List(c.Context(), metav1.ListOptions{})
	check.NoError(c, err)
	return list.Items
}

// JobNames returns them in order.
func (c *Case) JobNames() (names []string) {
	c.Helper()
	for _, job := range c.ListJobs() {
		names = append(names, job.Name)
	}
	return names
}

// AllClaimed reports whether every Job has a controller reference.
func (c *Case) AllClaimed() bool {
	c.Helper()
	return !slices.ContainsFunc(c.ListJobs(), func(job batchv1.Job) bool { return metav1.GetControllerOf(&job) == nil })
}

// EndPodsOf ends the Pods of a Job, once it has one.
func (c *Case) EndPodsOf(job string, outcome kubelet.Outcome) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), check.Patience)
	defer cancel()
	check.NoError(c, kubelet.EndPodsOf(ctx, c.Plane.Client, c.Namespace, job, outcome))
}

// Runs returns every scheduled Job that etcd has ever stored, and fails if a slot has two. It needs Options.Record.
func (c *Case) Runs() []recorder.Run {
	c.Helper()
	runs := slices.DeleteFunc(c.Plane.recorder.Runs(), func(run recorder.Run) bool { return run.Namespace != c.Namespace })
	for i, run := range runs {
		if j := slices.IndexFunc(runs[:i], func(other recorder.Run) bool { return other.CronJob == run.CronJob && other.Slot.Equal(run.Slot) }); j >= 0 {
			c.Fatalf("a slot ran twice:\n%+v\n%+v", runs[j], run)
		}
	}
	return runs
}

// AwaitRuns returns the runs once there are this many, or more.
func (c *Case) AwaitRuns(count int) []recorder.Run {
	c.Helper()
	check.Eventually(c, fmt.Sprint(count, " runs"), func() bool { return len(c.Runs()) >= count })
	return c.Runs()
}

// ApplyPolicy creates or replaces a CronJobPolicy. The spec is one line of YAML.
func (c *Case) ApplyPolicy(name, spec string) {
	c.Helper()
	check.NoError(c, c.Plane.ApplyPolicy(c.Context(), c.Namespace, name, spec))
}

// AwaitPolicyVerdict returns the controller's verdict on the policy as it now is.
func (c *Case) AwaitPolicyVerdict(name string) (ready *metav1.Condition) {
	c.Helper()
	check.Eventually(c, "the status of policy "+name, func() bool {
		policy, err := c.Plane.Policy(c.Context(), c.Namespace, name)
		check.NoError(c, err)
		ready = meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && policy.Status.ObservedGeneration == policy.Generation
	})
	return ready
}

// AwaitPolicyReady wants that verdict to be good.
func (c *Case) AwaitPolicyReady(name string) {
	c.Helper()
	if ready := c.AwaitPolicyVerdict(name); ready.Status != metav1.ConditionTrue {
		c.Fatalf("policy %s is not ready: %s", name, ready.Message)
	}
}
