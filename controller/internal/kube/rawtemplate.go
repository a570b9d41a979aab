package kube

import (
	"context"
	"encoding/json"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// encodeWithRawTemplate returns the Job as JSON, with the spec of its CronJob's
// template as the API server has it. That keeps fields that the compiled types lack.
func (c *Client) encodeWithRawTemplate(ctx context.Context, job *batchv1.Job, injected []corev1.EnvVar) ([]byte, error) {
	spec, err := c.getRawTemplate(ctx, job.Namespace, &job.OwnerReferences[0])
	if err != nil {
		return nil, fmt.Errorf("reading the Job template: %w", err)
	}
	for _, variable := range injected {
		injectRaw(spec, variable)
	}
	// A policy may have set the deadline, or lowered it.
	if own, has := spec["activeDeadlineSeconds"].(int64); job.Spec.ActiveDeadlineSeconds != nil && (!has || own > *job.Spec.ActiveDeadlineSeconds) {
		spec["activeDeadlineSeconds"] = *job.Spec.ActiveDeadlineSeconds
	}
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil {
		spec["ttlSecondsAfterFinished"] = *ttl // it may have been raised
	}
	return json.Marshal(map[string]any{
		"apiVersion": batchv1.SchemeGroupVersion.String(),
		"kind":       "Job",
		"metadata":   &job.ObjectMeta,
		"spec":       spec,
	})
}

// getRawTemplate returns a CronJob's spec.jobTemplate.spec.
func (c *Client) getRawTemplate(ctx context.Context, namespace string, owner *metav1.OwnerReference) (map[string]any, error) {
	result := c.batch.Get().Namespace(namespace).Resource("cronjobs").Name(owner.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	raw, err := result.Raw()
	if err != nil {
		// Unlike err, this has the API server's own reason and message.
		return nil, result.Error()
	}
	var cronJob struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			JobTemplate struct {
				Spec map[string]any `json:"spec"`
			} `json:"jobTemplate"`
		} `json:"spec"`
	}
	if err := utiljson.Unmarshal(raw, &cronJob); err != nil {
		return nil, err
	}
	if cronJob.Metadata.UID != owner.UID {
		return nil, fmt.Errorf("the CronJob %s has been replaced by another", owner.Name)
	}
	return cronJob.Spec.JobTemplate.Spec, nil
}

// injectRaw puts a variable first in every container, in place of any of that name.
func injectRaw(jobSpec map[string]any, variable corev1.EnvVar) {
	for _, list := range []string{"initContainers", "containers"} {
		field, _, _ := unstructured.NestedFieldNoCopy(jobSpec, "template", "spec", list)
		containers, _ := field.([]any)
		for _, item := range containers {
			container, ok := item.(map[string]any)
			if !ok {
				continue
			}
			env := []any{map[string]any{"name": variable.Name, "value": variable.Value}}
			others, _ := container["env"].([]any)
			for _, other := range others {
				if fields, _ := other.(map[string]any); fields["name"] != variable.Name {
					env = append(env, other)
				}
			}
			container["env"] = env
		}
	}
}
