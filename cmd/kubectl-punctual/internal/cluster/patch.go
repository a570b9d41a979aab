package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/punctual-cron/punctual/internal/cronjob"
)

// conflictRetries allows for the controller, which writes to a CronJob whenever a Job starts or ends.
var conflictRetries = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// ErrRecreated means that a name now belongs to another CronJob.
var ErrRecreated = errors.New("the CronJob was deleted and created again")

// Patch stores the copy that decide returns, in one request, or none if it is the
// same. After a conflict it reads the CronJob and asks decide again.
func (c *Client) Patch(ctx context.Context, cronJob *batchv1.CronJob, decide func(*batchv1.CronJob) (*batchv1.CronJob, error)) error {
	cronJobs := c.Clientset.BatchV1().CronJobs(cronJob.Namespace)
	attempts := 0
	return retry.RetryOnConflict(conflictRetries, func() (err error) {
		attempts++
		before := cronJob
		if attempts > 1 {
			if before, err = cronJobs.Get(ctx, cronJob.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		if before.UID != cronJob.UID {
			return ErrRecreated
		}
		after, err := decide(before)
		if err != nil || equality.Semantic.DeepEqual(before, after) {
			return err
		}
		patch, err := patchBetween(*before, after)
		if err != nil {
			return err
		}
		_, err = cronJobs.Patch(ctx, cronJob.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: cronjob.FieldManager})
		return err
	})
}

func patchBetween(before batchv1.CronJob, after *batchv1.CronJob) ([]byte, error) {
	// This puts both into the patch, which then applies only to the version that it was made from.
	before.UID, before.ResourceVersion = "", ""
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(from, to, after)
}
