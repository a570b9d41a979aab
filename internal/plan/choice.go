package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// Choice is what governs a CronJob.
type Choice struct {
	// Policy is the CronJob's own policies added up, or nil if it has none.
	Policy *Policy
	// Fleet is nil unless a cluster policy or a freeze selects the CronJob.
	Fleet *Fleet
}

var defaultSettings v1alpha1.CronJobPolicySpec

// Settings returns the spec of the CronJob's policy, or an empty one, with the
// cluster's defaults, limits and dates applied. It must not be changed.
func (c Choice) Settings() *v1alpha1.CronJobPolicySpec {
	switch {
	case c.Fleet != nil:
		return &c.Fleet.settings
	case c.Policy != nil:
		return &c.Policy.Spec
	default:
		return &defaultSettings
	}
}

// calendar needs a Policy or a Fleet.
func (c Choice) calendar() schedule.Calendar {
	if c.Fleet != nil {
		return c.Fleet.calendar
	}
	return c.Policy.calendar
}

// SharedLimits returns each maxActiveTotal that the CronJob counts toward.
func (c Choice) SharedLimits() []SharedLimit {
	switch {
	case c.Fleet != nil:
		return c.Fleet.limits
	case c.Policy != nil:
		return c.Policy.limits
	default:
		return nil
	}
}

// Freezes returns all that select the CronJob, whatever their dates.
func (c Choice) Freezes() []*Freeze {
	if c.Fleet == nil {
		return nil
	}
	return c.Fleet.Freezes
}

// MaxTimeout is the longest that a Job may run, or 0 if there is no limit.
func (c Choice) MaxTimeout() time.Duration {
	if c.Fleet == nil {
		return 0
	}
	return c.Fleet.maxTimeout
}

// Released returns the choice as if every freeze, and any stop after failures, ended at a time.
func (c Choice) Released(at time.Time) Choice {
	fleet := newFleet(c.Policy, nil, nil)
	if c.Fleet != nil {
		*fleet = *c.Fleet
	}
	fleet.settings.StopAfterFailures, fleet.Freezes = 0, nil
	for _, freeze := range c.Freezes() {
		ended := *freeze
		ended.Until, ended.ResumeOver = Earliest(freeze.Until, at), 0
		if !freeze.From.After(at) {
			fleet.Freezes = append(fleet.Freezes, &ended)
		}
	}
	c.Fleet = fleet
	return c
}

// Match is how a policy selects a CronJob. The greater match wins, and then CompareAge decides.
type Match int

// The ways to select a CronJob.
const (
	NoMatch Match = iota
	MatchBySelector
	MatchByName
)

// Match says how the policy selects a CronJob of its namespace.
func (p *Policy) Match(name string, cronJobLabels labels.Set) Match {
	switch {
	case p.names.Has(name):
		return MatchByName
	case p.selector.Matches(cronJobLabels):
		return MatchBySelector
	default:
		return NoMatch
	}
}

// CompareAge puts the older policy first, and policies of one age in order of name.
func CompareAge(a, b *Policy) int {
	return cmp.Or(a.created.Compare(b.created), strings.Compare(a.Name, b.Name))
}

// Choosing returns those of a namespace's policies that choose a CronJob, best first.
func Choosing(policies []*Policy, name string, cronJobLabels map[string]string) []*Policy {
	var byName, bySelector []*Policy
	for _, policy := range policies {
		switch policy.Match(name, cronJobLabels) {
		case MatchByName:
			byName = append(byName, policy)
		case MatchBySelector:
			bySelector = append(bySelector, policy)
		case NoMatch:
		}
	}
	slices.SortFunc(byName, CompareAge)
	slices.SortFunc(bySelector, CompareAge)
	return append(byName, bySelector...)
}

// NewChoice merges all that selects one CronJob. Its own policies must be best first.
func NewChoice(own []*Policy, policies []*ClusterPolicy, freezes []*Freeze) Choice {
	choice := Choice{Policy: addUp(own)}
	if len(policies) > 0 || len(freezes) > 0 {
		choice.Fleet = newFleet(choice.Policy, policies, freezes)
	}
	return choice
}

// Policies returns the CronJob's own, best first.
func (c Choice) Policies() []*Policy {
	if c.Policy == nil {
		return nil
	}
	return c.Policy.parts
}

// Satisfies reports whether the CronJob has the policy that a value of v1alpha1.PolicyLabel asks for.
func (c Choice) Satisfies(required string) bool {
	return required == "" || slices.ContainsFunc(c.Policies(), func(p *Policy) bool {
		return required == v1alpha1.PolicyRequired || required == p.Name
	})
}

// SetBy names the CronJob's own policies whose value of a field is in force, best first.
// The field is given by its name in JSON.
func (c Choice) SetBy(field string) []string {
	if c.Policy == nil {
		return nil
	}
	return c.Policy.setBy(field)
}

// Conflicts returns the values that lost to another policy's.
func (c Choice) Conflicts() []Conflict {
	if c.Policy == nil {
		return nil
	}
	return c.Policy.conflicts
}
