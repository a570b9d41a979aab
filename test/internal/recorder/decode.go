package recorder

import (
	"bytes"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

const fieldManager = "punctual"

func (r *Recorder) add(event *clientv3.Event, now time.Time) error {
	change, value := invariant.Change{Kind: invariant.Written, Time: now}, event.Kv.Value
	if event.Type == clientv3.EventTypeDelete {
		change.Kind, value = invariant.Deleted, event.PrevKv.Value
	}
	switch {
	case bytes.HasPrefix(event.Kv.Key, []byte(jobKeys)):
		change.Job = &batchv1.Job{}
		if err := decode(value, change.Job); err != nil {
			return err
		}
		if event.IsCreate() {
			r.addCreate(&change)
		}
	case bytes.HasPrefix(event.Kv.Key, []byte(cronJobKeys)):
		change.CronJob = &batchv1.CronJob{}
		if err := decode(value, change.CronJob); err != nil {
			return err
		}
		if event.IsModify() {
			var before batchv1.CronJob
			if err := decode(event.PrevKv.Value, &before); err != nil {
				return err
			}
			change.Ours = wroteRecord(&before, change.CronJob)
		}
	default:
		return nil
	}
	r.changes = append(r.changes, change)
	return nil
}

func decode(value []byte, into runtime.Object) error {
	return runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), value, into)
}

func (r *Recorder) addCreate(change *invariant.Change) {
	job := change.Job
	change.Ours = slices.ContainsFunc(job.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == fieldManager })
	slot, err := time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
	if owners := job.OwnerReferences; len(owners) > 0 && err == nil {
		r.runs = append(r.runs, Run{job.Namespace, owners[0].Name, slot, change.Time, change.Ours})
	}
	// The watch's own delay must not hide an early start, or make up a late one.
	if limit := job.CreationTimestamp.Add(time.Second - 1); change.Time.After(limit) {
		change.Time = limit
	}
	r.created(job)
}

// wroteRecord reports whether Punctual changed the status or the ledger.
// managedFields has whole seconds, so a tie with another writer goes to Punctual, unless that one moved lastScheduleTime.
func wroteRecord(before, after *batchv1.CronJob) bool {
	if before.Annotations[v1alpha1.LedgerAnnotation] == after.Annotations[v1alpha1.LedgerAnnotation] &&
		equality.Semantic.DeepEqual(before.Status, after.Status) {
		return false
	}
	movedSchedule := !before.Status.LastScheduleTime.Equal(after.Status.LastScheduleTime)
	var ours, others time.Time
	for _, entry := range after.ManagedFields {
		switch {
		case entry.Subresource != "status" || entry.Time == nil:
		case entry.Manager == fieldManager:
			ours = entry.Time.Time
		case movedSchedule && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:lastScheduleTime"`)):
			return false
		case entry.Time.After(others):
			others = entry.Time.Time
		}
	}
	return !ours.IsZero() && !ours.Before(others)
}
