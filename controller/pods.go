package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/punctual-cron/punctual/controller/internal/kube"
	"github.com/punctual-cron/punctual/controller/internal/state"
)

const (
	// firstPodsWait is how long a new leader's starts wait for the first list of Pods.
	firstPodsWait = time.Second
	// sweepPodsTimeout is how long those of a sweep do.
	sweepPodsTimeout = 3 * time.Second
	podRetry         = 250 * time.Millisecond
)

// podFollower keeps the table's Pods up to date, on the leader. It uses no informer,
// which would keep something of every Pod, and decode the whole first list at once.
type podFollower struct {
	api     *kube.Client
	watcher state.Watcher
	// watched is false if there are only sweeps.
	watched bool
	sleep   func(context.Context, time.Duration) bool

	// listed is closed after the first attempt to list. Each sweep then sends a channel, to be closed after its list.
	listed chan struct{}
	sweeps chan chan struct{}
	// failing keeps one problem to one line of the log.
	failing bool
}

// start follows the Pods until the function that it returns is called.
func (f *podFollower) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	f.listed, f.sweeps = make(chan struct{}), make(chan chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		version, err := f.list(ctx)
		close(f.listed)
		if f.watched {
			f.watch(ctx, version, err)
		} else {
			f.listForSweeps(ctx)
		}
	})
	waitFor(ctx, f.listed, firstPodsWait)
	return func() {
		cancel()
		running.Wait()
	}
}

// sweep lists the Pods, unless the last list is still under way.
func (f *podFollower) sweep(ctx context.Context) {
	done := make(chan struct{})
	select {
	case f.sweeps <- done:
		waitFor(ctx, done, sweepPodsTimeout)
	default:
	}
}

// waitFor bounds the wait for a request, so it goes by the real clock, as their timeouts do.
func waitFor(ctx context.Context, done <-chan struct{}, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case <-ctx.Done():
	case <-done:
	}
}

func (f *podFollower) listForSweeps(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case done := <-f.sweeps:
			if f.watcher.Table.NeedsPods() {
				_, _ = f.list(ctx) // it logs the error, and the next sweep tries again
			}
			close(done)
		}
	}
}

// watch goes on from a list. With no right to watch, it comes down to a list every few seconds.
func (f *podFollower) watch(ctx context.Context, version string, err error) {
	for delay := podRetry; ; {
		if err == nil {
			if version, err = f.api.WatchPods(ctx, version, f.watcher.PodChanged); err == nil {
				delay = podRetry
			} else {
				klog.FromContext(ctx).V(2).Info("The watch on Pods ended", "err", err)
			}
		}
		if !f.sleep(ctx, delay) {
			return
		}
		if err != nil {
			delay = min(2*delay, sweepEvery)
			version, err = f.list(ctx)
		}
	}
}

func (f *podFollower) list(ctx context.Context) (version string, _ error) {
	err := f.watcher.ListPods(func(each func(*corev1.Pod)) (err error) {
		version, err = f.api.ListAllPods(ctx, each)
		return err
	})
	if err != nil {
		f.watcher.PodsUnknown()
	}
	// One failure is usual while the API server restarts.
	if apierrors.IsForbidden(err) && !f.failing {
		klog.FromContext(ctx).Error(err, "Cannot read Pods, so no Job is known to be stuck")
	} else if err != nil {
		klog.FromContext(ctx).V(2).Info("Could not list Pods", "err", err)
	}
	f.failing = apierrors.IsForbidden(err)
	return version, err
}
