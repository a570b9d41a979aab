package explain

import (
	"errors"
	"iter"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// PolicySet is CronJobPolicies of any namespaces, parsed once. The zero value has none.
type PolicySet struct {
	byNamespace map[string][]*plan.Policy
	// given is in the order of the slice that NewPolicySet was given, with nil for another kind.
	given       []*plan.Policy
	oldestFirst []indexedPolicy
	// cluster is nil if the cluster's kinds are not known.
	cluster *clusterKinds
	running map[plan.SharedLimit][]types.NamespacedName
}

// indexedPolicy has a policy's index in the slice that NewPolicySet was given.
type indexedPolicy struct {
	index  int
	policy *plan.Policy
}

// NewPolicySet takes policies untyped, since one that cannot be decoded still
// holds the CronJobs that it selects.
func NewPolicySet(policies []unstructured.Unstructured) PolicySet {
	set := PolicySet{byNamespace: map[string][]*plan.Policy{}}
	for i := range policies {
		namespace, policy := policies[i].GetNamespace(), plan.Decode(&policies[i]).Parsed
		set.given = append(set.given, policy)
		if policy == nil {
			continue // it is of a cluster kind
		}
		set.byNamespace[namespace] = append(set.byNamespace[namespace], policy)
		set.oldestFirst = append(set.oldestFirst, indexedPolicy{index: i, policy: policy})
	}
	slices.SortStableFunc(set.oldestFirst, func(a, b indexedPolicy) int { return plan.CompareAge(a.policy, b.policy) })
	return set
}

// Selecting yields the policies that select a CronJob, best first, as indexes
// into the slice that NewPolicySet was given. It ignores namespaces, which a
// manifest may leave out: those in the CronJob's namespace apply.
func (s PolicySet) Selecting(cronJob *batchv1.CronJob) iter.Seq[int] {
	return func(yield func(int) bool) {
		for match := plan.MatchByName; match > plan.NoMatch; match-- {
			for _, entry := range s.oldestFirst {
				if entry.policy.Match(cronJob.Name, cronJob.Labels) == match && !yield(entry.index) {
					return
				}
			}
		}
	}
}

// Only returns the set with just some of its CronJobPolicies, all taken to be in one
// namespace. They are given as Selecting yields them.
func (s PolicySet) Only(namespace string, indexes []int) PolicySet {
	policies := make([]*plan.Policy, len(indexes))
	for i, index := range indexes {
		policies[i] = s.given[index]
	}
	s.byNamespace = map[string][]*plan.Policy{namespace: policies}
	return s
}

// ValidatePolicy returns what would make the controller set a policy's Ready
// condition to False. It does not repeat the checks of the CRD's schema.
func ValidatePolicy(policy *v1alpha1.CronJobPolicy) error {
	if problem := plan.NewPolicy(policy).Problem; problem != "" {
		return errors.New(problem)
	}
	return nil
}
