package model

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// ClusterPolicies returns all cluster policies, by name.
func (s *store) ClusterPolicies() []*v1alpha1.ClusterCronJobPolicy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.clusterPolicies)
}

// SetClusterPolicy creates a cluster policy, or replaces the spec of the one of that name.
func (s users) SetClusterPolicy(name string, spec v1alpha1.ClusterCronJobPolicySpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	policy := &v1alpha1.ClusterCronJobPolicy{
		TypeMeta: metav1.TypeMeta{Kind: "ClusterCronJobPolicy"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec.DeepCopy(),
	}
	if old := s.clusterPolicies[nameOf(policy)]; old != nil {
		policy.ObjectMeta, policy.Status = old.ObjectMeta, old.Status
		policy.Generation++
	} else {
		s.admit(&policy.ObjectMeta)
	}
	s.commit(invariant.Change{ClusterPolicy: policy})
}

// RemoveClusterPolicy deletes a cluster policy.
func (s users) RemoveClusterPolicy(policy *v1alpha1.ClusterCronJobPolicy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(invariant.Change{Kind: invariant.Deleted, ClusterPolicy: new(*s.clusterPolicies[nameOf(policy)])})
}

// Freezes returns all freezes, by name.
func (s *store) Freezes() []*v1alpha1.CronJobFreeze {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.freezes)
}

// SetFreeze creates a freeze, or replaces the spec of the one of that name.
func (s users) SetFreeze(name string, spec v1alpha1.CronJobFreezeSpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	freeze := &v1alpha1.CronJobFreeze{TypeMeta: metav1.TypeMeta{Kind: "CronJobFreeze"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec.DeepCopy()}
	if old := s.freezes[nameOf(freeze)]; old != nil {
		freeze.ObjectMeta, freeze.Status = old.ObjectMeta, old.Status
		freeze.Generation++
	} else {
		s.admit(&freeze.ObjectMeta)
	}
	freeze.ManagedFields = managedAt(s.now(), `{"f:spec":{}}`)
	s.commit(invariant.Change{Freeze: freeze})
}

// RemoveFreeze deletes a freeze.
func (s users) RemoveFreeze(freeze *v1alpha1.CronJobFreeze) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(invariant.Change{Kind: invariant.Deleted, Freeze: new(*s.freezes[nameOf(freeze)])})
}

// Namespaces returns those that SetNamespace was given, by name.
func (s *store) Namespaces() []*corev1.Namespace {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.namespaces)
}

// SetNamespace creates a namespace, or replaces its labels. Its name is always among them.
func (s users) SetNamespace(name string, labels map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if old := s.namespaces[nameOf(namespace)]; old != nil {
		namespace.ObjectMeta = old.ObjectMeta
	} else {
		s.admit(&namespace.ObjectMeta)
	}
	namespace.Labels = map[string]string{corev1.LabelMetadataName: name}
	maps.Copy(namespace.Labels, labels)
	s.commit(invariant.Change{Namespace: namespace})
}
