package sim

import (
	"context"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

var (
	errDead      = errors.New("the process is dead")
	errLostReply = errors.New("connection reset")
)

// network carries one replica's requests, badly.
type network struct{ *replica }

// call makes a request. Before and after it anything may happen, a crash included.
func call[T any](n network, verb string, request func() (T, error)) (result T, err error) {
	var none T
	w := n.w
	n.meanwhile(true)
	if n.fault("crash before " + verb) {
		w.crash(n.replica)
	}
	if n.dead {
		return none, errDead
	}
	if n.fault("error in " + verb) {
		w.server.Mark(invariant.Change{Kind: invariant.RequestFailed})
		return none, pick(w, []error{apierrors.NewInternalError(errors.New("etcd")), apierrors.NewTooManyRequests("slow down", 1), errLostReply})
	}

	result, err = request()
	n.meanwhile(false)
	// Just after a delete, the slot's only trace is the status.
	if n.fault("crash after "+verb) || verb == "delete" && !w.calm && w.faultRate > 0 && w.chance(0.05) {
		w.crash(n.replica)
	}
	if n.dead {
		return none, errDead
	}
	if n.fault("lost reply to " + verb) {
		w.server.Mark(invariant.Change{Kind: invariant.RequestFailed})
		return none, errLostReply
	}
	return result, err
}

func (n network) fault(name string) bool {
	if n.dead || n.w.calm || !n.w.chance(n.w.faultRate/2) {
		return false
	}
	n.w.inject(name)
	return true
}

// meanwhile lets the rest of the world act while a request is under way.
func (n network) meanwhile(outbound bool) {
	w := n.w
	if w.calm || w.inRequest || !w.chance(0.2) {
		return
	}
	w.inRequest = true
	defer func() { w.inRequest = false }()
	if !outbound || w.chance(0.3) {
		w.advance(w.upTo(maxTransit / 4))
	}
	for range 1 + w.IntN(3) {
		pick(w, []func(){w.deliverSome, w.deliverSome, w.endJob, w.actAsUser, n.catchUp, w.runBuiltIn, func() {
			if other := w.anyReplica(); other != nil {
				other.syncOne()
			}
		}})()
	}
}

func (n network) ListCronJobs(ctx context.Context, each func(*batchv1.CronJob)) (string, error) {
	return listSlowly(ctx, n, n.w.server.ListCronJobs, each)
}

func (n network) ListJobs(ctx context.Context, each func(*batchv1.Job)) (string, error) {
	return listSlowly(ctx, n, n.w.server.ListJobs, each)
}

func (n network) ListUntyped(ctx context.Context, resource schema.GroupVersionResource, each func(*unstructured.Unstructured)) (string, error) {
	list := func(ctx context.Context, each func(*unstructured.Unstructured)) (string, error) {
		return n.w.server.ListUntyped(ctx, resource, each)
	}
	return listSlowly(ctx, n, list, each)
}

func (n network) PatchPolicyStatus(ctx context.Context, resource schema.GroupVersionResource, namespace, name string, patch []byte) (*unstructured.Unstructured, error) {
	n.w.requests++
	return call(n, "patch", func() (*unstructured.Unstructured, error) {
		return n.w.server.PatchPolicyStatus(ctx, resource, namespace, name, patch)
	})
}

// listSlowly hands the items over only after the reply's journey.
func listSlowly[T any](ctx context.Context, n network, list func(context.Context, func(T)) (string, error), each func(T)) (string, error) {
	var items []T
	version, err := call(n, "list", func() (string, error) { return list(ctx, func(item T) { items = append(items, item) }) })
	if err == nil {
		for _, item := range items {
			each(item)
		}
	}
	return version, err
}

func (n network) GetCronJob(ctx context.Context, namespace, name string) (*batchv1.CronJob, error) {
	n.w.requests++
	return call(n, "get", func() (*batchv1.CronJob, error) { return n.w.server.GetCronJob(ctx, namespace, name) })
}

func (n network) GetJob(ctx context.Context, namespace, name string) (*batchv1.Job, error) {
	n.w.requests++
	job, err := call(n, "get", func() (*batchv1.Job, error) { return n.w.server.GetJob(ctx, namespace, name) })
	if n.unanswered[name] && (err == nil || apierrors.IsNotFound(err)) {
		delete(n.unanswered, name)
		n.w.markResumed()
	}
	return job, err
}

func (n network) PatchCronJobStatus(ctx context.Context, namespace, name string, patch []byte) (*batchv1.CronJob, error) {
	n.w.requests++
	return call(n, "patch", func() (*batchv1.CronJob, error) { return n.w.server.PatchCronJobStatus(ctx, namespace, name, patch) })
}

func (n network) CreateJob(ctx context.Context, job *batchv1.Job, _ ...corev1.EnvVar) (*batchv1.Job, error) {
	n.w.requests++
	var happened bool
	created, err := call(n, "create", func() (*batchv1.Job, error) {
		created, err := n.w.server.CreateJob(ctx, job)
		happened = err == nil
		return created, err
	})
	if happened && errors.Is(err, errLostReply) {
		n.unanswered[job.Name] = true
		n.w.server.Mark(invariant.Change{Kind: invariant.Interrupted})
	}
	return created, err
}

func (n network) ClaimJob(ctx context.Context, namespace, name string, uid, owner types.UID) (*batchv1.Job, error) {
	n.w.requests++
	return call(n, "claim", func() (*batchv1.Job, error) { return n.w.server.ClaimJob(ctx, namespace, name, uid, owner) })
}

func (n network) PatchJob(ctx context.Context, namespace, name string, patch []byte) (*batchv1.Job, error) {
	n.w.requests++
	return call(n, "patch", func() (*batchv1.Job, error) { return n.w.server.PatchJob(ctx, namespace, name, patch) })
}

func (n network) ListPods(ctx context.Context, namespace string, job types.UID) ([]corev1.Pod, error) {
	n.w.requests++
	return call(n, "get", func() ([]corev1.Pod, error) { return n.w.server.ListPods(ctx, namespace, job) })
}

func (n network) ListEvents(ctx context.Context, namespace string, job plan.JobRef) ([]corev1.Event, error) {
	n.w.requests++
	return call(n, "get", func() ([]corev1.Event, error) { return n.w.server.ListEvents(ctx, namespace, job) })
}

func (n network) ReadLog(ctx context.Context, namespace string, source plan.LogSource) (string, error) {
	n.w.requests++
	return call(n, "get", func() (string, error) { return n.w.server.ReadLog(ctx, namespace, source) })
}

func (n network) DeleteJob(ctx context.Context, namespace, name string, uid types.UID, pods metav1.DeletionPropagation) error {
	n.w.requests++
	_, err := call(n, "delete", func() (struct{}, error) { return struct{}{}, n.w.server.DeleteJob(ctx, namespace, name, uid, pods) })
	return err
}

func (n network) CreateEvent(ctx context.Context, event *corev1.Event) error {
	n.w.requests++
	_, err := call(n, "event", func() (struct{}, error) { return struct{}{}, n.w.server.CreateEvent(ctx, event) })
	return err
}

func (n network) PatchEvent(ctx context.Context, namespace, name string, patch []byte) error {
	n.w.requests++
	_, err := call(n, "event", func() (struct{}, error) { return struct{}{}, n.w.server.PatchEvent(ctx, namespace, name, patch) })
	return err
}
