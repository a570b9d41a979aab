package syncer

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
)

// statusPatch is a merge patch. Its UID and version make it fail on any CronJob
// but the one that was planned for, and null removes a field.
type statusPatch struct {
	Metadata struct {
		UID             types.UID         `json:"uid"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status struct {
		Active             []corev1.ObjectReference `json:"active"`
		LastScheduleTime   *time.Time               `json:"lastScheduleTime"`
		LastSuccessfulTime *time.Time               `json:"lastSuccessfulTime"`
	} `json:"status"`
}

// patchRecord stores a status, and a ledger if the record has one. It returns the CronJob as that left it.
func patchRecord(ctx context.Context, api API, cronJob *state.CronJob, record plan.Record) (*state.CronJob, error) {
	namespace := cronJob.Fields.Namespace
	var patch statusPatch
	patch.Metadata.UID, patch.Metadata.ResourceVersion = cronJob.Fields.UID, cronJob.Version
	if record.HasLedger() {
		ledger, err := record.Ledger.Encode()
		if err != nil {
			return nil, err
		}
		patch.Metadata.Annotations = map[string]string{v1alpha1.LedgerAnnotation: ledger}
	}
	patch.Status.LastScheduleTime, patch.Status.LastSuccessfulTime = orNull(record.Status.LastSchedule), orNull(record.Status.LastSuccess)
	for _, job := range record.Status.Active {
		patch.Status.Active = append(patch.Status.Active, corev1.ObjectReference{
			APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Namespace: namespace, Name: job.Name, UID: job.UID,
		})
	}
	body, err := json.Marshal(&patch)
	if err != nil {
		return nil, fmt.Errorf("encoding the status: %w", err)
	}

	stored, err := api.PatchCronJobStatus(ctx, namespace, cronJob.Fields.Name, body)
	if err != nil {
		return nil, err
	}
	if stored.Annotations[v1alpha1.LedgerAnnotation] != patch.Metadata.Annotations[v1alpha1.LedgerAnnotation] {
		record.Ledger = v1alpha1.Ledger{} // a webhook changed it
	}
	// The precondition held, so nothing but the record has changed.
	return cronJob.Patched(stored.ResourceVersion, record), nil
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
