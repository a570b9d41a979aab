package check

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/internal/explain"
)

// maxNamesCompared bounds the search for a misspelt name, which is slow.
const maxNamesCompared = 100

// policyChoice is the policies that apply to a CronJob, best first, and their indexes in the input.
type policyChoice struct {
	applied []*policy
	indexes []int
}

// key is the same for the same policies.
func (c policyChoice) key() string {
	key := make([]byte, 0, 4*len(c.indexes))
	for _, index := range c.indexes {
		key = binary.AppendUvarint(key, uint64(index))
	}
	return string(key)
}

// selection says which policies select which CronJobs.
type selection struct {
	parsed  explain.PolicySet
	choices map[*cronJob]policyChoice
	// used has the policies that select a CronJob, whether or not they apply to it.
	used sets.Set[*policy]
	// governed has the CronJobs to which each policy applies.
	governed map[*policy][]*cronJob
	// joined counts those of them for which it is not the best.
	joined map[*policy]int
	// names has the CronJobs' names in each namespace, and allNames those in any.
	names    map[string]sets.Set[string]
	allNames sets.Set[string]
}

// selectPolicies uses the controller's own ranking, so that the two cannot disagree.
func selectPolicies(cronJobs []*cronJob, policies []*policy) *selection {
	untyped := make([]unstructured.Unstructured, len(policies))
	for i, p := range policies {
		untyped[i] = p.untyped
	}
	s := &selection{
		parsed: explain.NewPolicySet(untyped), choices: map[*cronJob]policyChoice{}, used: sets.New[*policy](), governed: map[*policy][]*cronJob{},
		names: map[string]sets.Set[string]{}, allNames: sets.New[string](), joined: map[*policy]int{},
	}
	// A slice, since the inner loop may run once for every pair of CronJob and policy.
	used := make([]bool, len(policies))
	taken := sets.New[string]()
	for _, c := range cronJobs {
		var choice policyChoice
		clear(taken)
		namespace := c.object.Namespace
		for i := range s.parsed.Selecting(c.object) {
			p := policies[i]
			if !mayShareNamespace(p.object.Namespace, c.object.Namespace) {
				continue
			}
			used[i] = true
			// Overlays in one folder give the same policy more than once, or one for each of several namespaces.
			if !taken.Has(p.object.Name) && mayShareNamespace(p.object.Namespace, namespace) {
				taken.Insert(p.object.Name)
				namespace = cmp.Or(namespace, p.object.Namespace)
				choice.applied, choice.indexes = append(choice.applied, p), append(choice.indexes, i)
				s.governed[p] = append(s.governed[p], c)
				if len(choice.applied) > 1 {
					s.joined[p]++
				}
			}
		}
		s.choices[c] = choice
		s.addName(c.object.Namespace, c.object.Name)
	}
	for i, p := range policies {
		if used[i] {
			s.used.Insert(p)
		}
	}
	return s
}

func (s *selection) addName(namespace, name string) {
	if s.names[namespace] == nil {
		s.names[namespace] = sets.New[string]()
	}
	s.names[namespace].Insert(name)
	s.allNames.Insert(name)
}

// mayShareNamespace allows for a manifest with no namespace, which kubectl may put in any.
func mayShareNamespace(a, b string) bool { return a == "" || b == "" || a == b }

// warnIfMaxActiveIgnored is silent if any CronJob allows overlap: a cap for each one may then be what the author wants.
func warnIfMaxActiveIgnored(r *reporter, p *policy, s *selection) {
	allowsOverlap := func(c *cronJob) bool {
		return c.object.Spec.ConcurrencyPolicy == "" || c.object.Spec.ConcurrencyPolicy == batchv1.AllowConcurrent
	}
	spec, governed := &p.object.Spec, s.governed[p]
	if spec.MaxActive > 0 && spec.MaxActiveTotal == 0 && len(governed) > int(spec.MaxActive) && !slices.ContainsFunc(governed, allowsOverlap) {
		r.add(ruleMaxActiveIgnored, "spec.maxActive", fmt.Sprintf(
			"has no effect: it counts each CronJob's Jobs apart, and all %d here have Forbid or Replace; to limit them together, use maxActiveTotal", len(governed)))
	}
}

func warnIfSelectsNothing(r *reporter, p *policy, s *selection) {
	// The CronJobs that may share the policy's namespace.
	own, unplaced := s.names[p.object.Namespace], s.names[""]
	if p.object.Namespace == "" {
		own, unplaced = s.allNames, nil
	}
	count := len(own) + len(unplaced)
	if count == 0 && !r.fromCluster() {
		// They are in files that were not given.
		return
	}
	if p.object.Spec.Selector != nil && !s.used.Has(p) {
		r.add(rulePolicyUnused, "spec.selector", "selects nothing: no CronJob here matches it")
	}
	for i, name := range p.object.Spec.CronJobNames {
		if own.Has(name) || unplaced.Has(name) {
			continue
		}
		message := "selects nothing: no CronJob here is named " + quote(name)
		if count <= maxNamesCompared {
			message += didYouMean(name, sets.List(own.Union(unplaced)))
		}
		r.add(rulePolicyUnused, item("spec.cronJobNames", i), message)
	}
}
