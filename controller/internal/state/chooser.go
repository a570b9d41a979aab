package state

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
)

// chooser has all that decides what governs a CronJob. The table's lock guards it.
type chooser struct {
	// Resource versions compare only within one resource, so each has its own index.
	own, cluster, freezes policyIndex
	namespaces            namespaceIndex
	// choices lets the CronJobs that the same objects select share one merge. Any change empties it.
	choices map[choiceKey]plan.Choice
}

// choiceKey lists the objects that select a CronJob.
type choiceKey struct{ namespace, own, cluster string }

func (c *chooser) index(resource schema.GroupVersionResource) *policyIndex {
	switch resource {
	case v1alpha1.ClusterPolicyResource:
		return &c.cluster
	case v1alpha1.FreezeResource:
		return &c.freezes
	default:
		return &c.own
	}
}

func (c *chooser) get(key queue.Key) *Policy {
	for _, index := range []*policyIndex{&c.own, &c.cluster, &c.freezes} {
		if policy := index.byNamespace[key.Namespace][key.UID]; policy != nil {
			return policy
		}
	}
	return nil
}

func (c *chooser) keys() []queue.Key {
	return slices.Concat(c.own.keys(), c.cluster.keys(), c.freezes.keys())
}

func (c *chooser) hasClusterKinds() bool {
	return len(c.cluster.byNamespace) > 0 || len(c.freezes.byNamespace) > 0
}

func (c *chooser) choose(cronJob *CronJob) plan.Choice {
	namespace := cronJob.Fields.Namespace
	if len(c.own.byNamespace[namespace]) == 0 && !c.hasClusterKinds() {
		return plan.Choice{}
	}
	subject := plan.Subject{Name: cronJob.Fields.Name, Labels: cronJob.labelSet(), NamespaceLabels: c.namespaces.labels(namespace)}
	var key choiceKey
	own := c.ownPolicies(namespace, subject)
	for _, policy := range own {
		key.namespace, key.own = namespace, key.own+" "+policy.Name
	}
	policies, freezes, uids := c.clusterKinds(subject)
	key.cluster = strings.Join(uids, " ")

	choice, known := c.choices[key]
	if !known {
		if c.choices == nil {
			c.choices = map[choiceKey]plan.Choice{}
		}
		choice = plan.NewChoice(own, policies, freezes)
		c.choices[key] = choice
	}
	return choice
}

func (c *chooser) ownPolicies(namespace string, subject plan.Subject) []*plan.Policy {
	var policies []*plan.Policy
	for _, known := range c.own.byNamespace[namespace] {
		policies = append(policies, known.Parsed)
	}
	return plan.Choosing(policies, subject.Name, subject.Labels)
}

// clusterKinds returns those that select a CronJob, and their UIDs in order.
func (c *chooser) clusterKinds(subject plan.Subject) (policies []*plan.ClusterPolicy, freezes []*plan.Freeze, uids []string) {
	for uid, known := range c.cluster.byNamespace[metav1.NamespaceAll] {
		if known.Cluster.Selects(subject) {
			policies, uids = append(policies, known.Cluster), append(uids, string(uid))
		}
	}
	for uid, known := range c.freezes.byNamespace[metav1.NamespaceAll] {
		if known.Freeze.Selects(subject) {
			freezes, uids = append(freezes, known.Freeze), append(uids, string(uid))
		}
	}
	slices.Sort(uids)
	return policies, freezes, uids
}
