package kubelet

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	workers    = 8
	retryDelay = 250 * time.Millisecond
)

type standIn struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
	queue  workqueue.TypedDelayingInterface[cache.ObjectName]
}

// Start runs every Pod of the cluster by its annotations, until stop is called.
// ctx bounds only the wait for the first list of Pods.
func Start(ctx context.Context, client kubernetes.Interface) (stop func(), err error) {
	informer := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, nil)
	s := &standIn{
		client: client,
		pods:   corelisters.NewPodLister(informer.GetIndexer()),
		queue:  workqueue.NewTypedDelayingQueue[cache.ObjectName](),
	}
	var running sync.WaitGroup
	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop = func() {
		cancel()
		s.queue.ShutDown()
		running.Wait()
	}

	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    s.enqueue,
		UpdateFunc: func(_, pod any) { s.enqueue(pod) },
	}); err != nil {
		stop()
		return nil, err
	}
	running.Go(func() { informer.RunWithContext(runCtx) })
	for range workers {
		running.Go(func() { s.work(runCtx) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		stop()
		return nil, fmt.Errorf("list Pods: %w", ctx.Err())
	}
	return stop, nil
}

func (s *standIn) enqueue(object any) {
	if pod, ok := object.(*corev1.Pod); ok && !hasEnded(pod) {
		s.queue.Add(cache.MetaObjectToName(pod))
	}
}

func (s *standIn) work(ctx context.Context) {
	for {
		name, shutDown := s.queue.Get()
		if shutDown {
			return
		}
		// Conflicts and outages of the API server both pass.
		if err := s.advance(ctx, name); err != nil && !apierrors.IsNotFound(err) {
			s.queue.AddAfter(name, retryDelay)
		}
		s.queue.Done(name)
	}
}

// advance takes a Pod one step along its script.
func (s *standIn) advance(ctx context.Context, name cache.ObjectName) error {
	pod, err := s.pods.Pods(name.Namespace).Get(name.Name)
	if err != nil || hasEnded(pod) {
		return err
	}
	pod = pod.DeepCopy()
	now := time.Now()
	outcome, duration, scriptErr := readScript(pod)

	switch {
	case scriptErr != nil:
		markEnded(pod, Fail, now)
		pod.Status.Reason, pod.Status.Message = "InvalidScript", scriptErr.Error()
	case outcome == NeverStart:
		return nil
	case outcome != KeepRunning && duration <= 0:
		markEnded(pod, outcome, now)
	case pod.Status.StartTime == nil:
		markRunning(pod, now)
	case outcome == KeepRunning:
		return nil
	default:
		// The stored start is cut to the second, so a Pod may end up to a second early.
		if left := pod.Status.StartTime.Add(duration).Sub(now); left > 0 {
			s.queue.AddAfter(name, left)
			return nil
		}
		markEnded(pod, outcome, now)
	}
	_, err = s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
