package controller

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/controller/internal/kube"
	"github.com/punctual-cron/punctual/controller/internal/syncer"
	"github.com/punctual-cron/punctual/internal/plan"
)

// ClaimJobs finishes the starts of a controller that stopped half way, so that
// the built-in controller can go on with the CronJob. In ModeAlongside a Job is
// created with no controller, and is claimed for its CronJob once status shows it.
// Jobs that are not the CronJob's, or are claimed already, are left alone.
func ClaimJobs(ctx context.Context, client kubernetes.Interface, cronJob *batchv1.CronJob, jobs []batchv1.Job) error {
	var unclaimed []plan.Job
	for i := range jobs {
		if job := plan.NewJob(&jobs[i]); job.Unclaimed && plan.Owner(&jobs[i]) == cronJob.UID {
			unclaimed = append(unclaimed, job)
		}
	}
	if len(unclaimed) == 0 {
		return nil
	}
	return syncer.ClaimAll(ctx, kube.New(client, cronJob.Namespace, clock.RealClock{}), cronJob, unclaimed)
}
