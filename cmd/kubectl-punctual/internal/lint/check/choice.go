package check

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/punctual-cron/punctual/controller"
	"github.com/punctual-cron/punctual/schedule"
)

// choice is what the controller would apply to a CronJob.
type choice struct {
	// policy governs it, and overruled is the next best. Either may be nil.
	policy, overruled *policy
	zone              *time.Location
}

// choose asks the controller, so that the two cannot disagree.
func (in *Input) choose(c *cronJob, now time.Time) choice {
	var candidates []*policy
	for _, p := range in.policies {
		// Where a manifest names no namespace, kubectl may put it in any.
		together := p.Namespace == c.Namespace || p.Namespace == "" || c.Namespace == ""
		if together && (len(p.Spec.CronJobNames) == 0 || slices.Contains(p.Spec.CronJobNames, c.Name)) {
			candidates = append(candidates, p)
		}
	}
	var chosen choice
	if chosen.policy, chosen.zone = governing(c, candidates, now); chosen.policy != nil && len(candidates) > 1 {
		// Overlays in one folder give the same policy more than once.
		others := slices.DeleteFunc(candidates, func(p *policy) bool { return p.Name == chosen.policy.Name })
		chosen.overruled, _ = governing(c, others, now)
	}
	return chosen
}

func governing(c *cronJob, candidates []*policy, now time.Time) (*policy, *time.Location) {
	untyped := make([]unstructured.Unstructured, len(candidates))
	for i, p := range candidates {
		p.untyped.DeepCopyInto(&untyped[i])
		untyped[i].SetNamespace(c.Namespace)
	}
	explanation := controller.Explain(c.CronJob, nil, controller.NewPolicySet(untyped), time.UTC, now)
	for _, p := range candidates {
		if explanation.Policy != nil && p.Name == explanation.Policy.Name {
			return p, explanation.Zone
		}
	}
	return nil, explanation.Zone
}

// rules are empty with no policy.
func (c choice) rules() schedule.Rules {
	if c.policy == nil {
		return schedule.Rules{}
	}
	spec := &c.policy.Spec
	rules := schedule.Rules{AlsoAt: spec.AlsoAt, OnlyOn: spec.OnlyOn}
	for _, exception := range spec.Except {
		rules.Except = append(rules.Except, schedule.Exception(exception))
	}
	if spec.NotBefore != nil {
		rules.NotBefore = spec.NotBefore.Time
	}
	if spec.NotAfter != nil {
		rules.NotAfter = spec.NotAfter.Time
	}
	return rules
}
