package command

import (
	"encoding/json"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// bulkAnnotation lists the scopes of the bulk suspends that hold a CronJob.
const bulkAnnotation = "punctual.dev/bulk-suspended"

// scopeSeparator cannot occur in a selector.
const scopeSeparator = "; "

// bulkScopes returns none if the mark has outlived its suspension.
func bulkScopes(cronJob *batchv1.CronJob) []string {
	mark := cronJob.Annotations[bulkAnnotation]
	if mark == "" || !paused(cronJob) || othersPaused(cronJob) {
		return nil
	}
	return strings.Split(mark, scopeSeparator)
}

// withBulkScopes changes the CronJob that it is given.
func withBulkScopes(cronJob *batchv1.CronJob, scopes []string) *batchv1.CronJob {
	if delete(cronJob.Annotations, bulkAnnotation); len(scopes) > 0 {
		metav1.SetMetaDataAnnotation(&cronJob.ObjectMeta, bulkAnnotation, strings.Join(scopes, scopeSeparator))
	}
	return cronJob
}

// othersPaused reports whether another tool owns the field that pauses the
// CronJob, as it does once it has resumed and then suspended it.
func othersPaused(cronJob *batchv1.CronJob) bool {
	return slices.ContainsFunc(cronJob.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var owned struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
			Spec struct {
				Suspend *struct{} `json:"f:suspend"`
			} `json:"f:spec"`
		}
		if entry.Manager == fieldManager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			return false
		}
		if takenOver(cronJob) {
			_, ownsLabel := owned.Metadata.Labels["f:"+v1alpha1.TakeOverLabel]
			return ownsLabel
		}
		return owned.Spec.Suspend != nil
	})
}
