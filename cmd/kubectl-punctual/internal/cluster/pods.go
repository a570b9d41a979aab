package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/report"
)

// mostJobsSelected keeps a selector within the length of a URL.
const mostJobsSelected = 50

// Pods reads the Pods of Jobs.
type Pods struct{ client *Client }

// Pods returns that part of the client.
func (c *Client) Pods() Pods { return Pods{c} }

// Of lists the Pods of the first 50 of some Jobs of one namespace.
func (p Pods) Of(ctx context.Context, jobs []*batchv1.Job) (cronjob.Pods, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	jobs = jobs[:min(len(jobs), mostJobsSelected)]
	var uids []string
	for _, job := range jobs {
		uids = append(uids, string(job.UID))
	}
	return p.list(ctx, jobs[0].Namespace, jobs, batchv1.ControllerUidLabel+" in ("+strings.Join(uids, ",")+")", "")
}

// AddTo gives views the Pods of their Jobs that may be in trouble. It makes one list, or none.
func (p Pods) AddTo(ctx context.Context, views []cronjob.View) error {
	var jobs []*batchv1.Job
	for _, v := range views {
		for i := range v.Jobs {
			if report.MayBeInTrouble(&v.Jobs[i]) {
				jobs = append(jobs, &v.Jobs[i])
			}
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	namespace := jobs[0].Namespace
	if slices.ContainsFunc(jobs, func(job *batchv1.Job) bool { return job.Namespace != namespace }) {
		namespace = metav1.NamespaceAll
	}
	pods, err := p.list(ctx, namespace, jobs, batchv1.ControllerUidLabel, "status.phase!="+string(corev1.PodSucceeded))
	for i := range views {
		views[i].Pods = pods
	}
	return err
}

// list keeps only those of some Jobs, without the parts that say nothing of a cause.
func (p Pods) list(ctx context.Context, namespace string, jobs []*batchv1.Job, labels, fields string) (cronjob.Pods, error) {
	found := cronjob.Pods{}
	for _, job := range jobs {
		found[job.UID] = nil
	}
	list := func(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
		options.FieldSelector = fields
		return p.client.Clientset.CoreV1().Pods(namespace).List(ctx, options)
	}
	err := eachPage(ctx, list, labels, func(page *corev1.PodList) {
		for _, pod := range page.Items {
			if owner := metav1.GetControllerOfNoCopy(&pod); owner != nil {
				if others, wanted := found[owner.UID]; wanted {
					pod.ManagedFields, pod.Spec = nil, corev1.PodSpec{
						InitContainers: pod.Spec.InitContainers, NodeName: pod.Spec.NodeName, ActiveDeadlineSeconds: pod.Spec.ActiveDeadlineSeconds,
					}
					found[owner.UID] = append(others, pod)
				}
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing Pods: %w", err)
	}
	return found, nil
}
