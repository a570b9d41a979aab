// Package recorder turns what etcd stores into a history for the invariant
// checker. One watch there has every write in its true order, and outlasts
// restarts of the API server and of etcd.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

const (
	cronJobKeys = "/registry/cronjobs/"
	jobKeys     = "/registry/jobs/"
	// barrierKey sorts between the two, so the same watch sees it.
	barrierKey = "/registry/history-barrier"
)

// Recorder may be used concurrently.
type Recorder struct {
	etcd    *clientv3.Client
	created func(*batchv1.Job)

	mu       sync.Mutex // guards all below
	changes  []invariant.Change
	runs     []Run
	revision int64
	err      error
}

// Run is the creation of a scheduled Job, by anyone.
type Run struct {
	Namespace, CronJob string
	Slot, Stored       time.Time
	Ours               bool
}

// Start records from etcd's first revision, which must not be compacted.
// It calls created, which must not block, with each new Job.
func Start(etcdURL string, created func(*batchv1.Job)) (*Recorder, error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{etcdURL}})
	if err != nil {
		return nil, err
	}
	r := &Recorder{etcd: etcd, created: created}
	responses := etcd.Watch(etcd.Ctx(), cronJobKeys,
		clientv3.WithRange(clientv3.GetPrefixRangeEnd(jobKeys)), clientv3.WithRev(1), clientv3.WithPrevKV())
	go func() {
		for response := range responses {
			r.record(&response, time.Now())
		}
	}()
	return r, nil
}

// Stop ends the watch.
func (r *Recorder) Stop() { _ = r.etcd.Close() }

func (r *Recorder) record(response *clientv3.WatchResponse, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = errors.Join(r.err, response.Err())
	for _, event := range response.Events {
		r.revision = event.Kv.ModRevision
		if err := r.add(event, now); err != nil {
			r.err = errors.Join(r.err, fmt.Errorf("decode %s: %w", event.Kv.Key, err))
		}
	}
}

// Changes returns all that was stored before the call. Job deletes are never
// marked as ours, because etcd does not know who asked for them.
func (r *Recorder) Changes(ctx context.Context) ([]invariant.Change, error) {
	if err := r.catchUp(ctx); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.changes), nil
}

// Mark adds a mark after all that was stored before the call.
func (r *Recorder) Mark(ctx context.Context, kind invariant.Kind) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes = append(r.changes, invariant.Change{Kind: kind, Time: time.Now()})
	return nil
}

// Runs returns those seen so far.
func (r *Recorder) Runs() []Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs)
}

func (r *Recorder) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	barrier, err := r.etcd.Put(ctx, barrierKey, "")
	if err != nil {
		return fmt.Errorf("write a barrier to etcd: %w", err)
	}
	return wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(context.Context) (bool, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.revision >= barrier.Header.Revision, r.err
	})
}
