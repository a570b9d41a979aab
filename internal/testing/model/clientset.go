package model

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// Clientset serves a Server as a kubernetes.Interface. A call that the
// controller and its informers never make panics. It does not build on the fake
// clientset, which holds one lock through each request, so that none could hang.
type Clientset struct {
	kubernetes.Interface
	Server *Server
	// Admit sees each request first. It may block, or refuse the request with an error.
	Admit func(context.Context, Request) error
	// WatchLag is how long each change takes to reach a watch.
	WatchLag time.Duration
}

// Request describes a call.
type Request struct {
	// Action is a verb and a resource, such as "create jobs" or "patch cronjobs/status".
	Action          string
	Namespace, Name string
}

// IsWatchListSemanticsUnSupported makes informers list, and then watch.
func (c *Clientset) IsWatchListSemanticsUnSupported() bool { return true }

// BatchV1 implements kubernetes.Interface.
func (c *Clientset) BatchV1() batchclient.BatchV1Interface { return batchGroup{c: c} }

// CoreV1 implements kubernetes.Interface.
func (c *Clientset) CoreV1() coreclient.CoreV1Interface { return coreGroup{c: c} }

// Discovery implements kubernetes.Interface.
func (c *Clientset) Discovery() discovery.DiscoveryInterfaces { return versionClient{} }

type versionClient struct{ discovery.DiscoveryInterfaces }

func (versionClient) ServerVersionWithContext(context.Context) (*version.Info, error) {
	return &version.Info{GitVersion: "v1.34.0"}, nil
}

type batchGroup struct {
	batchclient.BatchV1Interface
	c *Clientset
}

// RESTClient returns nil, which has the controller use the typed clients.
func (batchGroup) RESTClient() rest.Interface { return nil }

func (g batchGroup) CronJobs(namespace string) batchclient.CronJobInterface {
	return cronJobClient{scope: scope{g.c, namespace}}
}

func (g batchGroup) Jobs(namespace string) batchclient.JobInterface {
	return jobClient{scope: scope{g.c, namespace}}
}

type coreGroup struct {
	coreclient.CoreV1Interface
	c *Clientset
}

func (coreGroup) RESTClient() rest.Interface { return nil }

func (g coreGroup) Events(namespace string) coreclient.EventInterface {
	return eventClient{scope: scope{g.c, namespace}}
}

// scope's lists and watches cover all namespaces, whatever its own.
type scope struct {
	c         *Clientset
	namespace string
}

func (s scope) admit(ctx context.Context, action, name string) error {
	if err := ctx.Err(); err != nil || s.c.Admit == nil {
		return err
	}
	err := s.c.Admit(ctx, Request{Action: action, Namespace: s.namespace, Name: name})
	if err != nil && name != "" {
		s.c.Server.Mark(invariant.Change{Kind: invariant.RequestFailed, Target: types.NamespacedName{Namespace: s.namespace, Name: name}})
	}
	return err
}

type cronJobClient struct {
	batchclient.CronJobInterface
	scope
}

func (c cronJobClient) List(ctx context.Context, _ metav1.ListOptions) (*batchv1.CronJobList, error) {
	if err := c.admit(ctx, "list cronjobs", ""); err != nil {
		return nil, err
	}
	all := &batchv1.CronJobList{}
	all.ResourceVersion = list(c.c.Server.store, c.c.Server.cronJobs, func(item *batchv1.CronJob) { all.Items = append(all.Items, *item) })
	return all, nil
}

func (c cronJobClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return c.watch(ctx, "watch cronjobs", options, func(change invariant.Change) (runtime.Object, bool) {
		return change.CronJob, change.CronJob != nil
	})
}

func (c cronJobClient) Get(ctx context.Context, name string, _ metav1.GetOptions) (*batchv1.CronJob, error) {
	if err := c.admit(ctx, "get cronjobs", name); err != nil {
		return nil, err
	}
	return c.c.Server.GetCronJob(ctx, c.namespace, name)
}

func (c cronJobClient) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, _ metav1.PatchOptions, subresources ...string) (*batchv1.CronJob, error) {
	if kind != types.MergePatchType || len(subresources) != 1 || subresources[0] != "status" {
		return nil, apierrors.NewBadRequest("the model takes only merge patches of status")
	}
	if err := c.admit(ctx, "patch cronjobs/status", name); err != nil {
		return nil, err
	}
	return c.c.Server.PatchCronJobStatus(ctx, c.namespace, name, patch)
}

type jobClient struct {
	batchclient.JobInterface
	scope
}

func (c jobClient) List(ctx context.Context, _ metav1.ListOptions) (*batchv1.JobList, error) {
	if err := c.admit(ctx, "list jobs", ""); err != nil {
		return nil, err
	}
	all := &batchv1.JobList{}
	all.ResourceVersion = list(c.c.Server.store, c.c.Server.jobs, func(item *batchv1.Job) { all.Items = append(all.Items, *item) })
	return all, nil
}

func (c jobClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return c.watch(ctx, "watch jobs", options, func(change invariant.Change) (runtime.Object, bool) {
		return change.Job, change.Job != nil
	})
}

func (c jobClient) Get(ctx context.Context, name string, _ metav1.GetOptions) (*batchv1.Job, error) {
	if err := c.admit(ctx, "get jobs", name); err != nil {
		return nil, err
	}
	return c.c.Server.GetJob(ctx, c.namespace, name)
}

func (c jobClient) Create(ctx context.Context, job *batchv1.Job, _ metav1.CreateOptions) (*batchv1.Job, error) {
	if err := c.admit(ctx, "create jobs", job.Name); err != nil {
		return nil, err
	}
	return c.c.Server.CreateJob(ctx, job)
}

func (c jobClient) Patch(ctx context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*batchv1.Job, error) {
	var claim batchv1.Job
	if err := json.Unmarshal(patch, &claim); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if err := c.admit(ctx, "patch jobs", name); err != nil {
		return nil, err
	}
	if len(claim.OwnerReferences) == 0 {
		return c.c.Server.PatchJob(ctx, c.namespace, name, patch)
	}
	return c.c.Server.ClaimJob(ctx, c.namespace, name, claim.UID, claim.OwnerReferences[0].UID)
}

func (c jobClient) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	if options.Preconditions == nil || options.Preconditions.UID == nil || options.PropagationPolicy == nil {
		return apierrors.NewBadRequest("the model takes only deletes with a UID and a propagation policy")
	}
	if err := c.admit(ctx, "delete jobs", name); err != nil {
		return err
	}
	return c.c.Server.DeleteJob(ctx, c.namespace, name, *options.Preconditions.UID, *options.PropagationPolicy)
}

type eventClient struct {
	coreclient.EventInterface
	scope
}

func (c eventClient) Create(ctx context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	if err := c.admit(ctx, "create events", event.Name); err != nil {
		return nil, err
	}
	return event, c.c.Server.CreateEvent(ctx, event)
}

func (c eventClient) Patch(ctx context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Event, error) {
	if err := c.admit(ctx, "patch events", name); err != nil {
		return nil, err
	}
	return &corev1.Event{}, c.c.Server.PatchEvent(ctx, c.namespace, name, patch)
}

// watch replays the history after a resource version, and then follows it.
func (s scope) watch(ctx context.Context, action string, options metav1.ListOptions, pick func(invariant.Change) (runtime.Object, bool)) (watch.Interface, error) {
	after, err := strconv.Atoi(options.ResourceVersion)
	if err != nil || after < 1 {
		return nil, apierrors.NewBadRequest("the model watches only from a list's resource version")
	}
	if err := s.admit(ctx, action, ""); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	w, server := &watcher{events: make(chan watch.Event), stop: stop}, s.c.Server
	context.AfterFunc(ctx, func() {
		server.mu.Lock()
		defer server.mu.Unlock()
		server.changed.Broadcast()
	})
	go func() {
		defer close(w.events)
		for index := after - 1; ctx.Err() == nil; index++ {
			change := server.awaitChange(ctx, index)
			if object, ok := pick(change); ok {
				w.send(ctx, change.Kind, object, s.c.WatchLag-server.clock.Since(change.Time))
			}
		}
	}()
	return w, nil
}

// awaitChange returns an empty change if the context ends first.
func (s *store) awaitChange(ctx context.Context, index int) invariant.Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index >= len(s.changes) {
		if ctx.Err() != nil {
			return invariant.Change{}
		}
		s.changed.Wait()
	}
	return s.changes[index]
}

type watcher struct {
	events chan watch.Event
	stop   context.CancelFunc
}

func (w *watcher) Stop() { w.stop() }

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

// send reports a create as Modified, which informers treat alike.
func (w *watcher) send(ctx context.Context, kind invariant.Kind, object runtime.Object, delay time.Duration) {
	event := watch.Event{Type: watch.Modified, Object: object}
	if kind == invariant.Deleted {
		event.Type = watch.Deleted
	}
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
	select {
	case w.events <- event:
	case <-ctx.Done():
	}
}
