package scheduler_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
)

// watchCluster shows the table an object of a cluster kind, as its watch would.
func (r *policyRig) watchCluster(text string) *state.Policy {
	r.t.Helper()
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		r.t.Fatal(err)
	}
	policy := state.NewPolicy(&object)
	r.watcher.PolicyChanged(policy)
	return policy
}

// badCreates fails the creates of one CronJob, and every read of a Job.
type badCreates struct {
	server
	cronJob string
	// lostReply means that the Job is created all the same.
	lostReply bool
}

func (b badCreates) CreateJob(ctx context.Context, job *batchv1.Job, env ...corev1.EnvVar) (*batchv1.Job, error) {
	switch {
	case !strings.HasPrefix(job.Name, b.cronJob):
		return b.server.CreateJob(ctx, job, env...)
	case b.lostReply:
		_, err := b.server.CreateJob(ctx, job, env...)
		return nil, errors.Join(err, errors.New("connection reset"))
	default:
		return nil, apierrors.NewForbidden(batchv1.Resource("jobs"), job.Name, errors.New("quota"))
	}
}

func (b badCreates) GetJob(context.Context, string, string) (*batchv1.Job, error) {
	return nil, errors.New("connection refused")
}

func oneAtATime(t *testing.T) *policyRig {
	r := newPolicyRig(t)
	r.addHourly("a")
	r.addHourly("b")
	r.govern("database", v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, MaxActiveTotal: 1})
	r.sweep(8, 30)
	return r
}

func TestAJobWhoseReplyWasLostKeepsItsPlace(t *testing.T) {
	r := oneAtATime(t)
	r.to.server = badCreates{server: r, cronJob: "a", lostReply: true}
	r.setClock(9, 0)
	r.work()
	r.work()
	r.expectJobs("a 09:00")
}

func TestARefusedSlotKeepsNoPlace(t *testing.T) {
	r := oneAtATime(t)
	r.to.server = badCreates{server: r, cronJob: "a"}
	r.sweep(9, 0)
	r.expectJobs("b 09:00")
}

// slowly runs a function while a create or a delete is under way. The request fails if that does.
type slowly struct {
	server
	meanwhile func(job string) error
}

func (s slowly) CreateJob(ctx context.Context, job *batchv1.Job, env ...corev1.EnvVar) (*batchv1.Job, error) {
	if err := s.meanwhile(job.Name); err != nil {
		return nil, err
	}
	return s.server.CreateJob(ctx, job, env...)
}

func (s slowly) DeleteJob(ctx context.Context, namespace, name string, uid types.UID, pods metav1.DeletionPropagation) error {
	if err := s.meanwhile(name); err != nil {
		return err
	}
	return s.server.DeleteJob(ctx, namespace, name, uid, pods)
}

func TestStartsThatHangDoNotKeepALimitFromTheOthers(t *testing.T) {
	r := oneAtATime(t)
	r.addHourly("healthy", func(c *batchv1.CronJob) { c.Spec.Schedule = "1 * * * *" })
	r.sweep(8, 31)
	var busy queue.Key
	planOthers := func() {
		for _, key := range r.table.Keys() {
			if key != busy {
				r.scheduler.Sync(t.Context(), key, queue.Evaluate)
			}
		}
	}
	r.to.server = slowly{server: r, meanwhile: func(job string) error {
		if strings.HasPrefix(job, "healthy") {
			return nil
		}
		r.clock.SetTime(r.clock.Now().Add(30 * time.Second))
		planOthers()
		return apierrors.NewForbidden(batchv1.Resource("jobs"), job, errors.New("the webhook did not answer"))
	}}
	r.setClock(9, 1)
	planOthers()
	for range 3 {
		for _, busy = range r.table.Keys() {
			r.scheduler.Sync(t.Context(), busy, queue.Start)
		}
	}
	r.expectJobs("healthy 09:01")
}

func TestAJobKeepsItsPlaceWhileItIsBeingReplaced(t *testing.T) {
	r := newPolicyRig(t)
	replacing := r.addHourly("a", func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	waiting := r.addHourly("b", func(c *batchv1.CronJob) { c.Spec.Schedule = "30 9 * * *" })
	r.govern("database", v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, MaxActiveTotal: 1})
	r.sweep(8, 30)
	r.sweep(9, 0)
	r.sweep(9, 30)
	deletes := 0
	r.to.server = slowly{server: r, meanwhile: func(job string) error {
		if strings.HasPrefix(job, "b") {
			return nil
		}
		deletes++
		r.scheduler.Sync(t.Context(), keyOfObject(waiting), queue.Start)
		return apierrors.NewForbidden(batchv1.Resource("jobs"), job, errors.New("a webhook protects it"))
	}}
	r.setClock(10, 0)
	r.scheduler.Sync(t.Context(), keyOfObject(replacing), queue.Start)
	if deletes != 1 {
		t.Fatalf("%d deletes were sent, want 1", deletes)
	}
	r.expectJobs("a 09:00")
}

func TestAFreezeThatBeginsDuringAStartStopsIt(t *testing.T) {
	r := newPolicyRig(t)
	r.addHourly("report", func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	r.watchCluster(`{kind: CronJobFreeze, metadata: {name: upgrade, uid: upgrade, resourceVersion: "1"},
 spec: {from: "2027-01-12T10:00:10Z", until: "2027-01-12T10:30:00Z"}}`)
	r.sweep(9, 0)
	r.to.server = slowly{server: r, meanwhile: func(string) error {
		r.clock.SetTime(r.clock.Now().Add(10 * time.Second))
		return nil
	}}
	r.sweep(10, 0)
	r.expectJobs()
	r.sweep(10, 30)
	r.expectJobs("report 10:00")
}

func TestANewLeaderCountsItsPredecessorsJobs(t *testing.T) {
	r := oneAtATime(t)
	r.sweep(9, 0)
	r.process = newProcess(r, r.clock, false)
	r.sweep(9, 1)
	r.expectJobs("a 09:00")

	r.govern("database", v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, MaxActiveTotal: 2})
	r.sweep(9, 2)
	r.expectJobs("a 09:00", "b 09:00")
}

func TestAClusterLimitLowersTheTemplatesDeadlineInTheNamespacesThatItSelects(t *testing.T) {
	r := newPolicyRig(t)
	r.addHourly("vendor", func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.ActiveDeadlineSeconds = new(int64(9000)) })
	r.watchCluster(`{kind: ClusterCronJobPolicy, metadata: {name: cap, uid: cap, resourceVersion: "1"},
 spec: {namespaceSelector: {matchLabels: {tier: shared}}, limits: {timeout: 1h}}}`)
	r.sweep(9, 0)

	namespace := &corev1.Namespace{}
	namespace.Name, namespace.ResourceVersion, namespace.Labels = "shop", "2", map[string]string{"tier": "shared"}
	r.watcher.NamespaceChanged(state.NewNamespace(namespace))
	r.sweep(10, 0)
	for i, want := range []int64{9000, 3600} {
		if got := ptr.Deref(r.Jobs()[i].Spec.ActiveDeadlineSeconds, 0); got != want {
			t.Errorf("Job %d has the deadline %d, want %d", i, got, want)
		}
	}
}

func TestAFreezeWithAnUnreadableTimeHoldsWhatItSelectsAndNoMore(t *testing.T) {
	for field, dates := range map[string]string{
		"spec.until": `until: "2020-01-01T00:00:00z"`,
		"spec.from":  `from: "2040-01-01t00:00:00Z", until: "2041-01-01T00:00:00Z"`,
	} {
		r := newPolicyRig(t)
		r.addHourly("report")
		r.addHourly("other")
		broken := r.watchCluster(`{kind: CronJobFreeze, metadata: {name: a, uid: a, resourceVersion: "1"}, spec: {cronJobNames: [report], ` + dates + `}}`)
		r.watchCluster(`{kind: CronJobFreeze, metadata: {name: b, uid: b, resourceVersion: "2"}, spec: {namespaceSelector: {matchLabels: {tier: far}}, ` + dates + `}}`)
		r.sweep(9, 0)
		r.expectJobs("other 09:00")
		if !strings.HasPrefix(broken.Problem(), field) {
			t.Errorf("the problem is %q", broken.Problem())
		}

		r.watcher.PolicyDeleted(broken)
		r.sweep(9, 1)
		r.expectJobs("other 09:00", "report 09:00")
	}
}
