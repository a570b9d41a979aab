package syncer

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/plan"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

// PolicyAPI is the requests about CronJobPolicies. They are untyped so that one
// that cannot be decoded does not fail the list of all.
type PolicyAPI interface {
	// ListPolicies is consistent. It returns NotFound when the CRD is absent.
	ListPolicies(ctx context.Context, each func(*unstructured.Unstructured)) (string, error)
	PatchPolicyStatus(ctx context.Context, namespace, name string, mergePatch []byte) (*unstructured.Unstructured, error)
}

// Policy is all that is kept of a CronJobPolicy. It is never changed once made.
type Policy struct {
	*plan.Policy
	key        queue.Key
	version    string
	generation int64
	status     v1alpha1.CronJobPolicyStatus
}

// NewPolicy parses a policy.
func NewPolicy(in *unstructured.Unstructured) *Policy {
	var typed v1alpha1.CronJobPolicy
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object, &typed)
	if err != nil {
		// Read only what it selects, so that its CronJobs are held.
		in = in.DeepCopy()
		if spec, ok := in.Object["spec"].(map[string]any); ok {
			in.Object["spec"] = map[string]any{"cronJobNames": spec["cronJobNames"], "selector": spec["selector"]}
		}
		typed = v1alpha1.CronJobPolicy{}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object, &typed)
	}
	policy := &Policy{
		Policy: plan.NewPolicy(&typed), key: queue.Key{Namespace: in.GetNamespace(), UID: in.GetUID()},
		version: in.GetResourceVersion(), generation: in.GetGeneration(), status: typed.Status,
	}
	if err != nil {
		policy.Problem = fmt.Sprintf("spec.notBefore, spec.notAfter or spec.spread cannot be read: %v", err)
	}
	return policy
}

type policyEntry struct {
	*Policy
	// retry belongs to the worker that holds the key.
	retry backoff
}

// PolicyChanged takes a watch event.
func (s *Syncer) PolicyChanged(policy *Policy) {
	s.changePolicies(func(t *table, changed sets.Set[string]) {
		if newer(policy.version, t.policiesListedAt) {
			t.setPolicy(policy, changed)
		}
	})
	s.Enqueue(policy.key)
}

// PolicyDeleted takes a watch event.
func (s *Syncer) PolicyDeleted(policy *Policy) {
	s.changePolicies(func(t *table, changed sets.Set[string]) {
		t.noteDeleted(policy.key.UID)
		t.removePolicy(policy.key, changed)
	})
}

// PoliciesListed takes all the policies that there were at a version. With no
// version, it means that the CRD is absent.
func (s *Syncer) PoliciesListed(policies []*Policy, version string) {
	s.changePolicies(func(t *table, changed sets.Set[string]) {
		if laterThanList(t.policiesListedAt, version) {
			return // a watch's first list may come from a stale cache
		}
		t.policiesListedAt = version
		listed := sets.New[queue.Key]()
		for _, policy := range policies {
			if !t.deletedWhileListing.Has(policy.key.UID) {
				listed.Insert(policy.key)
				t.setPolicy(policy, changed)
			}
		}
		for _, inNamespace := range t.policies {
			for _, known := range inNamespace {
				if !listed.Has(known.key) && !laterThanList(known.version, version) {
					t.removePolicy(known.key, changed)
				}
			}
		}
	})
	for _, policy := range policies {
		s.Enqueue(policy.key)
	}
}

// listPolicies takes only NotFound for absence. After any other error a policy may exist.
func (s *Syncer) listPolicies(ctx context.Context) error {
	if s.PolicyAPI == nil {
		return nil
	}
	var policies []*Policy
	version, err := s.PolicyAPI.ListPolicies(ctx, func(in *unstructured.Unstructured) { policies = append(policies, NewPolicy(in)) })
	if apierrors.IsNotFound(err) {
		policies, version, err = nil, "", nil
	}
	if err == nil {
		s.PoliciesListed(policies, version)
	}
	return err
}

// changePolicies makes the CronJobs of the changed namespaces choose again. A
// sync otherwise reuses the last choice, and never looks through the policies.
func (s *Syncer) changePolicies(change func(t *table, changedNamespaces sets.Set[string])) {
	t, changed := &s.table, sets.New[string]()
	var affected []queue.Key
	t.mu.Lock()
	if change(t, changed); len(changed) > 0 {
		for key, e := range t.entries {
			if changed.Has(key.Namespace) {
				e.chosen = false
				affected = append(affected, key)
			}
		}
	}
	t.mu.Unlock()
	for _, key := range affected {
		s.Enqueue(key)
	}
}

func (t *table) setPolicy(policy *Policy, changed sets.Set[string]) {
	namespace := policy.key.Namespace
	switch known := t.policies[namespace][policy.key.UID]; {
	case known == nil:
		if t.policies[namespace] == nil {
			t.policies[namespace] = map[types.UID]*policyEntry{}
		}
		t.policies[namespace][policy.key.UID] = &policyEntry{Policy: policy}
		changed.Insert(namespace)
	case newer(policy.version, known.version):
		if policy.generation != known.generation {
			changed.Insert(namespace)
		}
		known.Policy = policy
	}
}

func (t *table) removePolicy(key queue.Key, changed sets.Set[string]) {
	if delete(t.policies[key.Namespace], key.UID); len(t.policies[key.Namespace]) == 0 {
		delete(t.policies, key.Namespace)
	}
	changed.Insert(key.Namespace)
}

func (t *table) choosePolicy(e *entry) plan.Choice {
	if !e.chosen {
		var policies []*plan.Policy
		for _, known := range t.policies[e.cronJob.Namespace] {
			policies = append(policies, known.Policy.Policy)
		}
		e.choice, e.chosen = plan.Choice{}, true
		if len(policies) > 0 {
			e.choice = plan.Choose(policies, e.cronJob.Name, e.cronJob.labelSet())
		}
	}
	return e.choice
}
