// Package kube makes the controller's requests with client-go.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
)

const (
	// fieldManager is given on each write, so that it does not depend on the program's name.
	fieldManager = "punctual"
	pageSize     = 500
	pageTimeout  = time.Minute
)

// Client implements syncer.API.
type Client struct {
	clientset kubernetes.Interface
	namespace string
	server    serverVersion
	// batch and core are nil unless the clientset is a real one.
	batch, core *direct
}

// New returns a Client that lists in one namespace, or in all if that is "".
func New(clientset kubernetes.Interface, namespace string, clk clock.Clock) *Client {
	return &Client{
		clientset: clientset,
		namespace: namespace,
		server:    serverVersion{discovery: clientset.Discovery(), clock: clk},
		batch:     newDirect(clientset.BatchV1().RESTClient(), clk),
		core:      newDirect(clientset.CoreV1().RESTClient(), clk),
	}
}

// ListCronJobs reads all CronJobs consistently, a page at a time.
func (c *Client) ListCronJobs(ctx context.Context, each func(*batchv1.CronJob)) (string, error) {
	// Asking now spares the first start the wait.
	c.server.isNewer(ctx)
	return listPages(ctx, c.clientset.BatchV1().CronJobs(c.namespace).List, func(page *batchv1.CronJobList) {
		for i := range page.Items {
			each(&page.Items[i])
		}
	})
}

// ListJobs reads all Jobs consistently, a page at a time.
func (c *Client) ListJobs(ctx context.Context, each func(*batchv1.Job)) (string, error) {
	return listPages(ctx, c.clientset.BatchV1().Jobs(c.namespace).List, func(page *batchv1.JobList) {
		for i := range page.Items {
			each(&page.Items[i])
		}
	})
}

// listPages holds one page at a time. client-go's pager would read ahead, and
// does not return the list's resource version.
func listPages[L metav1.ListInterface](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), each func(L)) (string, error) {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := list(pageCtx, options)
		cancel()
		if err != nil {
			return "", err
		}
		each(page)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// GetCronJob reads a CronJob consistently.
func (c *Client) GetCronJob(ctx context.Context, namespace, name string) (*batchv1.CronJob, error) {
	return c.clientset.BatchV1().CronJobs(namespace).Get(ctx, name, metav1.GetOptions{})
}

// PatchCronJobStatus patches the status subresource, which also keeps changes to
// annotations. Only the metadata of the result is sure to be set.
func (c *Client) PatchCronJobStatus(ctx context.Context, namespace, name string, mergePatch []byte) (*batchv1.CronJob, error) {
	if c.batch != nil {
		// Metadata is the first field of every object, so this skips the rest.
		var result metav1.PartialObjectMetadata
		path := "/namespaces/" + namespace + "/cronjobs/" + name + "/status"
		err := c.batch.send(ctx, http.MethodPatch, path, string(types.MergePatchType), mergePatch, &result)
		return &batchv1.CronJob{ObjectMeta: result.ObjectMeta}, cmp.Or(err, isObject(&result.ObjectMeta))
	}
	return c.clientset.BatchV1().CronJobs(namespace).Patch(ctx, name, types.MergePatchType, mergePatch,
		metav1.PatchOptions{FieldManager: fieldManager}, "status")
}

// GetJob reads a Job consistently.
func (c *Client) GetJob(ctx context.Context, namespace, name string) (*batchv1.Job, error) {
	return c.clientset.BatchV1().Jobs(namespace).Get(ctx, name, metav1.GetOptions{})
}

// CreateJob creates a Job whose one owner is a CronJob.
func (c *Client) CreateJob(ctx context.Context, job *batchv1.Job, injected ...corev1.EnvVar) (*batchv1.Job, error) {
	if c.server.isNewer(ctx) {
		return c.createFromRawTemplate(ctx, job, injected)
	}
	if c.batch != nil {
		created := &batchv1.Job{}
		err := c.batch.create(ctx, job.Namespace, "jobs", "Job", job, created)
		return created, cmp.Or(err, isObject(&created.ObjectMeta))
	}
	return c.clientset.BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{FieldManager: fieldManager})
}

// ClaimJob makes an owner of a Job its controller. The API server refuses that if
// the Job has another UID or has lost that owner, which would leave a bare reference.
func (c *Client) ClaimJob(ctx context.Context, namespace, name string, uid, owner types.UID) (*batchv1.Job, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"ownerReferences":[{"uid":%q,"controller":true}]}}`, uid, owner)
	return c.clientset.BatchV1().Jobs(namespace).Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
}

// DeleteJob deletes a Job and its Pods.
func (c *Client) DeleteJob(ctx context.Context, namespace, name string, uid types.UID, pods metav1.DeletionPropagation) error {
	return c.clientset.BatchV1().Jobs(namespace).Delete(ctx, name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: &pods,
	})
}

// CreateEvent creates an event.
func (c *Client) CreateEvent(ctx context.Context, event *corev1.Event) error {
	if c.core != nil {
		return c.core.create(ctx, event.Namespace, "events", "Event", event, nil)
	}
	_, err := c.clientset.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}
