package model

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// Policies returns all policies, by namespace and name.
func (s *store) Policies() []*v1alpha1.CronJobPolicy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.policies)
}

// SetPolicy creates a policy, or replaces the spec of the one of that name.
func (s users) SetPolicy(policy *v1alpha1.CronJobPolicy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	policy = policy.DeepCopy()
	if old := s.policies[nameOf(policy)]; old != nil {
		policy.ObjectMeta, policy.Status = old.ObjectMeta, old.Status
		policy.Generation++
	} else {
		s.admit(&policy.ObjectMeta)
	}
	policy.ManagedFields = managedAt(s.now(), `{"f:spec":{}}`)
	s.commit(invariant.Change{Policy: policy})
}

// RemovePolicy deletes a policy.
func (s users) RemovePolicy(policy *v1alpha1.CronJobPolicy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(invariant.Change{Kind: invariant.Deleted, Policy: new(*s.policies[nameOf(policy)])})
}

// ListUntyped implements state.PolicyAPI.
func (s controllerAPI) ListUntyped(_ context.Context, resource schema.GroupVersionResource, each func(*unstructured.Unstructured)) (string, error) {
	switch resource {
	case v1alpha1.PolicyResource:
		return listUntyped(s.store, s.policies, each), nil
	case v1alpha1.ClusterPolicyResource:
		return listUntyped(s.store, s.clusterPolicies, each), nil
	case v1alpha1.FreezeResource:
		return listUntyped(s.store, s.freezes, each), nil
	case corev1.SchemeGroupVersion.WithResource("namespaces"):
		return listUntyped(s.store, s.namespaces, each), nil
	default:
		return "", apierrors.NewNotFound(resource.GroupResource(), "")
	}
}

func listUntyped[T metav1.Object](s *store, objects map[types.NamespacedName]T, each func(*unstructured.Unstructured)) string {
	return list(s, objects, func(object T) { each(Untyped(object)) })
}

// PatchPolicyStatus implements scheduler.PolicyAPI, for patches that give the whole status.
func (s controllerAPI) PatchPolicyStatus(_ context.Context, resource schema.GroupVersionResource, namespace, name string, mergePatch []byte) (*unstructured.Unstructured, error) {
	var patch v1alpha1.CronJobPolicy
	if err := json.Unmarshal(mergePatch, &patch); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, change := types.NamespacedName{Namespace: namespace, Name: name}, invariant.Change{Ours: true}
	var patched metav1.Object
	switch {
	case resource == v1alpha1.PolicyResource && s.policies[key] != nil:
		change.Policy = new(*s.policies[key])
		change.Policy.Status, patched = patch.Status, change.Policy
	case resource == v1alpha1.ClusterPolicyResource && s.clusterPolicies[key] != nil:
		change.ClusterPolicy = new(*s.clusterPolicies[key])
		change.ClusterPolicy.Status, patched = patch.Status, change.ClusterPolicy
	case resource == v1alpha1.FreezeResource && s.freezes[key] != nil:
		change.Freeze = new(*s.freezes[key])
		change.Freeze.Status, patched = patch.Status, change.Freeze
	default:
		return nil, apierrors.NewNotFound(resource.GroupResource(), name)
	}
	if patch.ResourceVersion != patched.GetResourceVersion() {
		return nil, apierrors.NewConflict(resource.GroupResource(), name, errors.New("it has changed"))
	}
	s.commit(change)
	return Untyped(patched), nil
}

// Untyped returns an object as the dynamic client would.
func Untyped(typed metav1.Object) *unstructured.Unstructured {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	utilruntime.Must(err)
	return &unstructured.Unstructured{Object: object}
}
