package cluster

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/internal/cronjob"
)

const (
	touchAnnotation = "punctual.dev/touched"
	touchTimeout    = 30 * time.Second
)

// Touch has every controller that watches a CronJob look at it again, and leaves it
// as it was. A patch that changes nothing reaches no watch, so this adds an
// annotation and removes it. An interrupt does not come between the two.
func (c *Client) Touch(ctx context.Context, cronJob *batchv1.CronJob) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), touchTimeout)
	defer cancel()
	add, addErr := metadataPatch("annotations", touchAnnotation, new("true"))
	remove, removeErr := metadataPatch("annotations", touchAnnotation, nil)
	if err := errors.Join(addErr, removeErr); err != nil {
		return err
	}
	cronJobs := c.Clientset.BatchV1().CronJobs(cronJob.Namespace)
	for _, patch := range [][]byte{add, remove} {
		_, err := cronJobs.Patch(ctx, cronJob.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: cronjob.FieldManager})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
