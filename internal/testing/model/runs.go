package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

var historyResource = v1alpha1.HistoryResource.GroupResource()

// SetPods replaces a Job's Pods.
func (s users) SetPods(job *batchv1.Job, pods ...corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods[job.UID] = pods
}

// ListPods implements scheduler.API.
func (s controllerAPI) ListPods(_ context.Context, _ string, job types.UID) ([]corev1.Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pods[job], nil
}

// ListEvents implements scheduler.API. No Job or Pod has any.
func (controllerAPI) ListEvents(context.Context, string, plan.JobRef) ([]corev1.Event, error) {
	return nil, nil
}

// ReadLog implements observer.PodAPI.
func (controllerAPI) ReadLog(_ context.Context, _ string, source plan.LogSource) (string, error) {
	return "the log of " + source.Container, nil
}

// PatchJob implements scheduler.API, for patches that set annotations, the deadline or the TTL.
func (s controllerAPI) PatchJob(_ context.Context, namespace, name string, mergePatch []byte) (*batchv1.Job, error) {
	var patch batchv1.Job
	if err := json.Unmarshal(mergePatch, &patch); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old, err := get(s.jobs, jobResource, namespace, name)
	if err != nil {
		return nil, err
	}
	if patch.UID != old.UID || patch.ResourceVersion != "" && patch.ResourceVersion != old.ResourceVersion {
		return nil, apierrors.NewConflict(jobResource, name, errors.New("it has changed"))
	}
	job := old.DeepCopy()
	job.Spec.ActiveDeadlineSeconds = cmp.Or(patch.Spec.ActiveDeadlineSeconds, job.Spec.ActiveDeadlineSeconds)
	job.Spec.TTLSecondsAfterFinished = cmp.Or(patch.Spec.TTLSecondsAfterFinished, job.Spec.TTLSecondsAfterFinished)
	for key, value := range patch.Annotations {
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, key, value)
	}
	s.commit(invariant.Change{Job: job, Ours: true})
	return job, nil
}

// GetHistory implements history.API.
func (s controllerAPI) GetHistory(_ context.Context, namespace, name string) (*v1alpha1.CronJobHistory, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	history, err := get(s.histories, historyResource, namespace, name)
	return history.DeepCopy(), err
}

// PutHistory implements history.API.
func (s controllerAPI) PutHistory(_ context.Context, history *v1alpha1.CronJobHistory) error {
	if err := s.refuse(HistoryWrites, history.Namespace, history.Name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	history = history.DeepCopy()
	switch old := s.histories[nameOf(history)]; {
	case old == nil:
		s.admit(&history.ObjectMeta)
	case history.ResourceVersion != old.ResourceVersion:
		return apierrors.NewConflict(historyResource, history.Name, errors.New("it has changed"))
	}
	s.commit(invariant.Change{History: history, Ours: true})
	return nil
}

// ListHistories implements history.API. It knows no limit.
func (s controllerAPI) ListHistories(_ context.Context, _ int64, each func(*metav1.ObjectMeta)) error {
	list(s.store, s.histories, func(history *v1alpha1.CronJobHistory) { each(&history.ObjectMeta) })
	return nil
}

// DeleteHistory implements history.API.
func (s controllerAPI) DeleteHistory(_ context.Context, meta *metav1.ObjectMeta) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, err := get(s.histories, historyResource, meta.Namespace, meta.Name)
	if err == nil {
		s.commit(invariant.Change{Kind: invariant.Deleted, History: old.DeepCopy(), Ours: true})
	}
	return err
}
