package state

import (
	"slices"
	"strings"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/runner"
)

// Idle says what a policy or freeze asks in vain of CronJobs that the built-in controller runs.
type Idle struct {
	CronJobs int
	// Fields are in order, and joined by commas. A freeze has none.
	Fields string
}

type idleKey struct {
	namespace string
	source    policy.Source
}

var kindOf = map[string]policy.Kind{
	v1alpha1.PolicyResource.Resource:        policy.KindPolicy,
	v1alpha1.ClusterPolicyResource.Resource: policy.KindClusterPolicy,
	v1alpha1.FreezeResource.Resource:        policy.KindFreeze,
}

func (p *Policy) idleKey() idleKey {
	return idleKey{p.Key.Namespace, policy.Source{Kind: kindOf[p.Resource.Resource], Name: p.Name}}
}

// Idle returns what CountIdle last found for a policy.
func (t *Table) Idle(p *Policy) Idle {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.idle[p.idleKey()]
}

// CountIdle looks through all CronJobs, and returns the keys of the policies whose Idle has changed.
func (t *Table) CountIdle() (changed []queue.Key) {
	type group struct {
		namespace string
		choice    policy.Choice
	}
	sizes := map[group]int{}
	t.locked(func() {
		for key, e := range t.entries {
			if choice := t.choice(e); e.runner == runner.BuiltIn && choice != (policy.Choice{}) {
				sizes[group{key.Namespace, choice}]++
			}
		}
	})

	idle, fields := map[idleKey]Idle{}, map[idleKey][]string{}
	for g, size := range sizes {
		for source, names := range g.choice.Idle() {
			key := idleKey{source: source}
			if source.Kind == policy.KindPolicy {
				key.namespace = g.namespace
			}
			fields[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(fields[key], names))))
			idle[key] = Idle{CronJobs: idle[key].CronJobs + size, Fields: strings.Join(fields[key], ", ")}
		}
	}

	t.locked(func() {
		for _, key := range t.chooser.keys() {
			if k := t.chooser.get(key).idleKey(); idle[k] != t.idle[k] {
				changed = append(changed, key)
			}
		}
		t.idle = idle
	})
	return changed
}
