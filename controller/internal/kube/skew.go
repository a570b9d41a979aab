package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/clock"
)

// compiledFor is the Kubernetes release of the k8s.io/api in go.mod.
var compiledFor = version.MajorMinor(1, 37)

const versionMaxAge = 5 * time.Minute

// serverVersion is asked for on demand, so that an idle controller makes no
// request and yet follows an upgrade of the API server.
type serverVersion struct {
	discovery discovery.ServerVersionInterfaceWithContext
	clock     clock.PassiveClock

	mu    sync.Mutex // guards all below, and is held while asking
	asked time.Time
	newer bool
}

// isNewer reports whether the API server may have fields that the compiled
// types would drop. If the server does not say, the last answer stands.
func (s *serverVersion) isNewer(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.asked.IsZero() && s.clock.Since(s.asked) < versionMaxAge {
		return s.newer
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s.asked = s.clock.Now()
	if info, err := s.discovery.ServerVersionWithContext(ctx); err == nil {
		if v, err := version.ParseMajorMinor(info.GitVersion); err == nil {
			s.newer = v.GreaterThan(compiledFor)
		}
	}
	return s.newer
}

// createFromRawTemplate posts the template's spec as the API server has it.
func (c *Client) createFromRawTemplate(ctx context.Context, job *batchv1.Job, injected []corev1.EnvVar) (*batchv1.Job, error) {
	rest, owner := c.clientset.BatchV1().RESTClient(), &job.OwnerReferences[0]
	result := rest.Get().Namespace(job.Namespace).Resource("cronjobs").Name(owner.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	raw, err := result.Raw()
	if err != nil {
		return nil, fmt.Errorf("reading the Job template: %w", result.Error())
	}
	var cronJob struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			JobTemplate struct {
				Spec map[string]any `json:"spec"`
			} `json:"jobTemplate"`
		} `json:"spec"`
	}
	if err := utiljson.Unmarshal(raw, &cronJob); err != nil {
		return nil, fmt.Errorf("reading the Job template: %w", err)
	}
	if cronJob.UID != owner.UID {
		return nil, fmt.Errorf("the CronJob %s has been replaced by another", owner.Name)
	}
	for _, variable := range injected {
		injectRaw(cronJob.Spec.JobTemplate.Spec, variable)
	}

	body, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata *metav1.ObjectMeta `json:"metadata"`
		Spec     map[string]any     `json:"spec"`
	}{metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"}, &job.ObjectMeta, cronJob.Spec.JobTemplate.Spec})
	if err != nil {
		return nil, fmt.Errorf("encoding the Job: %w", err)
	}
	created := &batchv1.Job{}
	err = rest.Post().Namespace(job.Namespace).Resource("jobs").Param("fieldManager", fieldManager).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Into(created)
	return created, err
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
