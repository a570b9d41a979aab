package invariant

import (
	"cmp"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// stretch is a time in which something had one value.
type stretch[T any] struct {
	inForce span
	value   T
}

// stretches cover the whole history, in order.
type stretches[T any] []*stretch[T]

func newStretches[T any](first T) stretches[T] { return stretches[T]{{span{-1, never}, first}} }

func (s stretches[T]) latest() T { return s[len(s)-1].value }

func (s stretches[T]) with(at int, value T) stretches[T] {
	s[len(s)-1].inForce.to = at
	return append(s, &stretch[T]{span{at, never}, value})
}

// at returns the stretch after a change.
func (s stretches[T]) at(at int) *stretch[T] {
	return s[max(0, sort.Search(len(s), func(i int) bool { return s[i].inForce.from > at })-1)]
}

func (s stretches[T]) in(during span) stretches[T] {
	from := sort.Search(len(s), func(i int) bool { return s[i].inForce.to >= during.from })
	to := sort.Search(len(s), func(i int) bool { return s[i].inForce.from > during.to })
	return s[from:max(from, to)]
}

func (s stretches[T]) edits() (changes []int) {
	for _, later := range s[1:] {
		changes = append(changes, later.inForce.from)
	}
	return changes
}

// cluster is the history of the objects that reach across namespaces. Each kind has a cache of its own.
type cluster struct {
	// policies and freezes are the valid ones, oldest first.
	policies   stretches[[]*v1alpha1.ClusterCronJobPolicy]
	freezes    stretches[[]*v1alpha1.CronJobFreeze]
	namespaces map[string]stretches[labels.Set]
	// selectedBy has the keys of the CronJob labels that a selector ever names.
	selectedBy []string
}

func newCluster(changes []Change) *cluster {
	c := &cluster{
		policies: newStretches[[]*v1alpha1.ClusterCronJobPolicy](nil), freezes: newStretches[[]*v1alpha1.CronJobFreeze](nil),
		namespaces: map[string]stretches[labels.Set]{},
	}
	for at := range changes {
		switch change := &changes[at]; {
		case change.Ours:
		case change.ClusterPolicy != nil:
			applies := change.Kind != Deleted && validClusterPolicy(change.ClusterPolicy)
			c.policies = c.policies.with(at, replaceObject(c.policies.latest(), change.ClusterPolicy, applies))
			c.noteKeys(change.ClusterPolicy.Spec.Selector)
		case change.Freeze != nil:
			applies := change.Kind != Deleted && validScope(&change.Freeze.Spec.Scope)
			c.freezes = c.freezes.with(at, replaceObject(c.freezes.latest(), change.Freeze, applies))
			c.noteKeys(change.Freeze.Spec.Selector)
		case change.Namespace != nil:
			c.namespaces[change.Namespace.Name] = c.namespace(change.Namespace.Name).with(at, change.Namespace.Labels)
		}
	}
	return c
}

func (c *cluster) namespace(name string) stretches[labels.Set] {
	if c.namespaces[name] == nil {
		c.namespaces[name] = newStretches(labels.Set{"kubernetes.io/metadata.name": name})
	}
	return c.namespaces[name]
}

func (c *cluster) noteKeys(selector *v1alpha1.Selector) {
	parsed, err := parseSelector(selector)
	if err != nil {
		return
	}
	requirements, _ := parsed.Requirements()
	for _, requirement := range requirements {
		if !slices.Contains(c.selectedBy, requirement.Key()) {
			c.selectedBy = append(c.selectedBy, requirement.Key())
		}
	}
}

func replaceObject[T metav1.Object](objects []T, object T, applies bool) []T {
	objects = slices.DeleteFunc(slices.Clone(objects), func(old T) bool { return old.GetName() == object.GetName() })
	if applies {
		objects = append(objects, object)
	}
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

func validClusterPolicy(policy *v1alpha1.ClusterCronJobPolicy) bool {
	for _, holiday := range policy.Spec.Except {
		for _, date := range []string{holiday.Date, holiday.From, holiday.To} {
			if _, err := time.Parse(time.DateOnly, date); date != "" && err != nil {
				return false
			}
		}
	}
	return validScope(&policy.Spec.Scope)
}

func datesOf(policy *v1alpha1.ClusterCronJobPolicy) (dates []v1alpha1.Exception) {
	for _, holiday := range policy.Spec.Except {
		dates = append(dates, v1alpha1.Exception{Date: holiday.Date, From: holiday.From, To: holiday.To})
	}
	return dates
}

func validScope(scope *v1alpha1.Scope) bool {
	_, ofNamespaces := parseSelector(scope.NamespaceSelector)
	_, ofCronJobs := parseSelector(scope.Selector)
	return ofNamespaces == nil && ofCronJobs == nil
}

func selects(scope *v1alpha1.Scope, namespace, cronJob labels.Set) bool {
	matches := func(selector *v1alpha1.Selector, set labels.Set) bool {
		parsed, err := parseSelector(selector)
		return err == nil && parsed.Matches(set)
	}
	return matches(scope.NamespaceSelector, namespace) && matches(scope.Selector, cronJob)
}

// parseSelector takes an absent selector to choose all.
func parseSelector(in *v1alpha1.Selector) (labels.Selector, error) {
	if in == nil {
		return labels.Everything(), nil
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range in.MatchLabels {
		selector.MatchLabels[key] = string(value)
	}
	for _, wanted := range in.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: wanted.Key, Operator: wanted.Operator}
		for _, value := range wanted.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}
