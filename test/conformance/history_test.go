package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// change is a watch event. One of its three objects is set.
type change struct {
	verb    watch.EventType
	cronJob *batchv1.CronJob
	job     *batchv1.Job
	event   *corev1.Event
	// about is the UID of the object, its controller, or what the event concerns.
	about   types.UID
	version uint64
	seen    time.Time
}

func (c change) String() string {
	prefix := c.seen.Format(time.TimeOnly) + " " + string(c.verb)
	switch {
	case c.cronJob != nil:
		status := c.cronJob.Status
		return fmt.Sprintf("%s CronJob %s active=%v lastSchedule=%v lastSuccess=%v %s", prefix, c.cronJob.Name,
			activeNames(c.cronJob), status.LastScheduleTime, status.LastSuccessfulTime, c.cronJob.Annotations[v1alpha1.LedgerAnnotation])
	case c.job != nil:
		return fmt.Sprintf("%s Job %s finished=%t", prefix, c.job.Name, recorder.Finished(c.job))
	default:
		return fmt.Sprintf("%s %s %s on %s: %s", prefix, c.event.Type, c.event.Reason, c.event.InvolvedObject.Name, c.event.Message)
	}
}

// history is every change in a namespace, in the order in which it was stored.
// One etcd numbers all three kinds, so their resource versions give that order.
type history struct {
	mu      sync.Mutex
	changes []change
}

func recordHistory(t *testing.T, client kubernetes.Interface, namespace string) *history {
	t.Helper()
	empty, err := client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{})
	check.NoError(t, err)
	h := &history{}
	for _, open := range []cache.WatchFuncWithContext{
		client.BatchV1().CronJobs(namespace).Watch,
		client.BatchV1().Jobs(namespace).Watch,
		client.CoreV1().Events(namespace).Watch,
	} {
		watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), empty.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: open})
		check.NoError(t, err)
		var reader sync.WaitGroup
		t.Cleanup(reader.Wait)
		reader.Go(func() {
			for event := range watcher.ResultChan() {
				if err := h.add(event); err != nil && t.Context().Err() == nil {
					t.Error(err)
				}
			}
		})
	}
	return h
}

func (h *history) add(event watch.Event) (err error) {
	c := change{verb: event.Type, seen: time.Now()}
	var version string
	switch object := event.Object.(type) {
	case *batchv1.CronJob:
		c.cronJob, c.about, version = object, object.UID, object.ResourceVersion
	case *batchv1.Job:
		c.job, version = object, object.ResourceVersion
		if owner := metav1.GetControllerOf(object); owner != nil {
			c.about = owner.UID
		} else if len(object.OwnerReferences) > 0 {
			c.about = object.OwnerReferences[0].UID
		}
	case *corev1.Event:
		c.event, c.about, version = object, object.InvolvedObject.UID, object.ResourceVersion
	default:
		return fmt.Errorf("a watch failed: %v", object)
	}
	if c.version, err = strconv.ParseUint(version, 10, 64); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	at, _ := slices.BinarySearchFunc(h.changes, c, func(a, b change) int { return cmp.Compare(a.version, b.version) })
	h.changes = slices.Insert(h.changes, at, c)
	return nil
}

func (h *history) all() []change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.changes)
}
