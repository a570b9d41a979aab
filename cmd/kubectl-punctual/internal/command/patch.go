package command

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
)

// The controller writes to the same CronJob whenever a Job starts or ends.
var conflictRetries = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

var errRecreated = errors.New("the CronJob was deleted and created again")

// cronJobPatch is a merge patch that applies only to the version that it was made from.
type cronJobPatch struct {
	Metadata struct {
		UID             types.UID          `json:"uid"`
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Suspend *bool `json:"suspend"`
	} `json:"spec,omitzero"`
	Status batchv1.CronJobStatus `json:"status,omitzero"`
}

// patchCronJob stores the labels, annotations and spec.suspend that decide
// returns, in one request or none. After a conflict it asks decide again.
func patchCronJob(ctx context.Context, client *cluster.Client, cronJob *batchv1.CronJob, decide func(*batchv1.CronJob) *batchv1.CronJob) error {
	cronJobs, stale := client.BatchV1().CronJobs(cronJob.Namespace), false
	return retry.RetryOnConflict(conflictRetries, func() (err error) {
		before := cronJob
		if stale {
			if before, err = cronJobs.Get(ctx, cronJob.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		if stale = true; before.UID != cronJob.UID {
			return errRecreated
		}

		after := decide(before)
		var patch cronJobPatch
		meta := &patch.Metadata
		meta.UID, meta.ResourceVersion = before.UID, before.ResourceVersion
		meta.Labels, meta.Annotations = difference(before.Labels, after.Labels), difference(before.Annotations, after.Annotations)
		if !ptr.Equal(before.Spec.Suspend, after.Spec.Suspend) {
			patch.Spec.Suspend = after.Spec.Suspend
		}
		if len(meta.Labels)+len(meta.Annotations) == 0 && patch.Spec.Suspend == nil {
			return nil
		}
		data, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = cronJobs.Patch(ctx, cronJob.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager})
		return err
	})
}

// difference has nil for a key that was removed.
func difference(before, after map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			changed[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			changed[key] = &value
		}
	}
	return changed
}
