package scheduler

import (
	"context"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/patch"
	"github.com/punctual-cron/punctual/internal/plan"
)

// patchRecord stores a status, and a ledger if the record has one. It returns the CronJob as that left it.
func patchRecord(ctx context.Context, api API, cronJob *state.CronJob, record plan.Record) (*state.CronJob, error) {
	body, ledger, err := patch.Record(cronJob.GetObjectMeta(), record)
	if err != nil {
		return nil, err
	}
	stored, err := api.PatchCronJobStatus(ctx, cronJob.Fields.Namespace, cronJob.Fields.Name, body)
	if err != nil {
		return nil, err
	}
	if stored.Annotations[v1alpha1.LedgerAnnotation] != ledger {
		record.Ledger = v1alpha1.Ledger{} // a webhook changed it
	}
	// The precondition held, so nothing but the record has changed.
	return cronJob.Patched(stored.ResourceVersion, record), nil
}
