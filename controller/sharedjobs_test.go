package controller_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/runner"
)

// oddJobs are the ways in which a Job can differ from a plain, unfinished one.
var oddJobs = []func(job *batchv1.Job, other *batchv1.CronJob){
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.Annotations = nil },
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.Spec.Suspend = new(true) },
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.DeletionTimestamp = &job.CreationTimestamp },
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.Namespace = "elsewhere" },
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.OwnerReferences[0].Controller = nil },
	func(job *batchv1.Job, _ *batchv1.CronJob) { job.OwnerReferences[0].UID = "deleted" },
	func(job *batchv1.Job, other *batchv1.CronJob) {
		job.OwnerReferences = append(job.OwnerReferences, metav1.OwnerReference{APIVersion: "batch/v1", Kind: "CronJob", Name: other.Name, UID: other.UID})
	},
	func(job *batchv1.Job, _ *batchv1.CronJob) {
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}}
	},
	func(job *batchv1.Job, _ *batchv1.CronJob) {
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	},
}

// randomFleet has CronJobs of two namespaces, two shards and both controllers. Punctual runs the first.
func randomFleet(random *rand.Rand, now time.Time) (cronJobs []batchv1.CronJob, jobs []batchv1.Job) {
	oneOf := func(values ...string) string { return values[random.IntN(len(values))] }
	for i := range 6 {
		name := fmt.Sprint("cronjob-", i)
		cronJob := batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"shard": "a", "db": "yes", v1alpha1.TakeOverLabel: v1alpha1.TakeOverTrue}},
			Spec:       batchv1.CronJobSpec{Schedule: "@daily", Suspend: new(true)},
		}
		if i > 0 {
			cronJob.Namespace = oneOf("shop", "bank")
			cronJob.Labels = map[string]string{"shard": oneOf("a", "b"), "db": oneOf("yes", "yes", "no"), v1alpha1.TakeOverLabel: oneOf(v1alpha1.TakeOverTrue, "no")}
		}
		cronJobs = append(cronJobs, cronJob)
	}
	for i := range 10 {
		owner, name := &cronJobs[random.IntN(len(cronJobs))], fmt.Sprint("job-", i)
		job := batchv1.Job{ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.Namespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(now),
			Annotations:     map[string]string{batchv1.CronJobScheduledTimestampAnnotation: now.Format(time.RFC3339)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		}}
		for range random.IntN(3) {
			oddJobs[random.IntN(len(oddJobs))](&job, &cronJobs[0])
		}
		jobs = append(jobs, job)
	}
	return cronJobs, jobs
}

// The table does not tell its count, so each limit is tried: the first with room is one above it.
func TestExplainCountsTheSameJobsTowardALimitAsTheController(t *testing.T) {
	now := time.Date(2027, 1, 12, 8, 0, 0, 0, time.UTC)
	for seed := range uint64(100) {
		cronJobs, jobs := randomFleet(rand.New(rand.NewPCG(seed, 0)), now)
		for _, head := range []string{"kind: ClusterCronJobPolicy, metadata: {name: db, uid: db}", "kind: CronJobPolicy, metadata: {namespace: shop, name: db, uid: db}"} {
			for limit, full := 1, true; full; limit++ {
				objects := make([]unstructured.Unstructured, 1)
				if err := yaml.Unmarshal(fmt.Appendf(nil, "{%s, spec: {selector: {matchLabels: {db: 'yes'}}, maxActiveTotal: %d}}", head, limit), &objects[0].Object); err != nil {
					t.Fatal(err)
				}
				table := state.NewTable(runner.Scope{Mode: runner.Alongside, Selector: labels.SelectorFromSet(labels.Set{"shard": "a"})}, clocktesting.NewFakePassiveClock(now))
				watcher := state.Watcher{Table: table, Enqueue: func(queue.Key) {}}
				watcher.PolicyChanged(state.NewPolicy(&objects[0]))
				for i := range cronJobs {
					watcher.CronJobChanged(nil, state.NewCronJob(&cronJobs[i]))
				}
				for i := range jobs {
					watcher.JobChanged(nil, state.NewJob(&jobs[i]))
				}
				want := table.Row(state.NewCronJob(&cronJobs[0]).Key()).WaitForPlace(&queue.Waiter{}).Limit.By

				e := explain.Explain(&cronJobs[0], jobs, explain.NewPolicySet(objects).WithCluster(objects, nil).WithJobs(cronJobs, jobs), nil, now)
				if e.FullLimit != want {
					t.Fatalf("seed %d: the controller waits for %q, and Explain for %q, with %+v", seed, want, e.FullLimit, e.SharedLimits())
				}
				if full = want.Name != ""; !full && len(e.JobsToward(e.SharedLimits()[0])) != limit-1 {
					t.Fatalf("seed %d: the controller counts %d Jobs, and Explain %+v", seed, limit-1, e.SharedLimits())
				}
			}
		}
	}
}
