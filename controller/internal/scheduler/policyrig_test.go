package scheduler_test

import (
	"context"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

// policyRig is a Scheduler on the model, whose policy requests a test can disturb.
// Its clock begins at 08:30.
type policyRig struct {
	*model.Server
	t     testing.TB
	clock *testingclock.FakePassiveClock
	*process

	listErr, patchErr error
	// tamper changes each listed policy, and afterList runs before the list is returned.
	tamper    func(*unstructured.Unstructured)
	afterList func()

	deletes []metav1.DeletionPropagation
	patches int
}

func newPolicyRig(t testing.TB) *policyRig {
	r := &policyRig{t: t, clock: testingclock.NewFakePassiveClock(time.Time{}), tamper: func(*unstructured.Unstructured) {}, afterList: func() {}}
	r.setClock(8, 30)
	r.Server = model.NewServer(r.clock)
	r.process = newProcess(r, r.clock, false)
	return r
}

func (r *policyRig) ListUntyped(ctx context.Context, resource schema.GroupVersionResource, each func(*unstructured.Unstructured)) (string, error) {
	if r.listErr != nil {
		return "", r.listErr
	}
	defer r.afterList()
	return r.Server.ListUntyped(ctx, resource, func(policy *unstructured.Unstructured) {
		r.tamper(policy)
		each(policy)
	})
}

func (r *policyRig) PatchPolicyStatus(ctx context.Context, resource schema.GroupVersionResource, namespace, name string, patch []byte) (*unstructured.Unstructured, error) {
	if r.patches++; r.patchErr != nil {
		return nil, r.patchErr
	}
	policy, err := r.Server.PatchPolicyStatus(ctx, resource, namespace, name, patch)
	if err == nil {
		r.tamper(policy)
	}
	return policy, err
}

func (r *policyRig) DeleteJob(ctx context.Context, namespace, name string, uid types.UID, pods metav1.DeletionPropagation) error {
	r.deletes = append(r.deletes, pods)
	return r.Server.DeleteJob(ctx, namespace, name, uid, pods)
}

func (r *policyRig) setClock(hour, minute int) {
	r.clock.SetTime(time.Date(2027, 1, 12, hour, minute, 0, 0, time.UTC))
}

func (r *policyRig) addHourly(name string, edits ...func(*batchv1.CronJob)) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: batchv1.CronJobSpec{Schedule: "0 * * * *"}}
	for _, edit := range edits {
		edit(cronJob)
	}
	return r.AddCronJob(cronJob)
}

// govern stores a policy, which selects the CronJob of the same name unless it has a selector.
func (r *policyRig) govern(name string, spec v1alpha1.CronJobPolicySpec) *v1alpha1.CronJobPolicy {
	if spec.Selector == nil {
		spec.CronJobNames = []string{name}
	}
	r.SetPolicy(&v1alpha1.CronJobPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: spec})
	return r.Changes()[len(r.Changes())-1].Policy
}

func (r *policyRig) list() {
	r.t.Helper()
	if err := r.lister.List(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
}

// work does all that there is to do, without reading anything afresh.
func (r *policyRig) work() {
	r.t.Helper()
	for _, key := range r.table.Keys() {
		for syncs := 0; r.scheduler.Sync(r.t.Context(), key, queue.FirstLedger).Item != nil; syncs++ {
			if syncs == 100 {
				r.t.Fatalf("the work on %v never ends", key)
			}
		}
	}
}

func (r *policyRig) sweep(hour, minute int) {
	r.t.Helper()
	r.setClock(hour, minute)
	r.list()
	r.work()
}

// expectJobs takes each Job as its CronJob and the local time of its slot.
func (r *policyRig) expectJobs(want ...string) {
	r.t.Helper()
	var got []string
	for _, job := range r.Jobs() {
		slot, err := time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
		if err != nil {
			r.t.Fatal(err)
		}
		got = append(got, job.OwnerReferences[0].Name+slot.Format(" 15:04"))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("at %s the Jobs are %q, want %q", r.clock.Now().Format(time.TimeOnly), got, want)
	}
}

func keyOfObject(object metav1.Object) queue.Key {
	return queue.Key{Namespace: object.GetNamespace(), UID: object.GetUID()}
}

func asWatched(policy *v1alpha1.CronJobPolicy) *state.Policy {
	return state.NewPolicy(model.Untyped(policy))
}

func freezing(cron string) v1alpha1.CronJobPolicySpec {
	return v1alpha1.CronJobPolicySpec{Calendar: v1alpha1.Calendar{Except: []v1alpha1.Exception{{Cron: cron}}}}
}
