package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	model "github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/words"
)

// noteAddingUp says what changes for a CronJob against the earlier rule: only its best
// policy applied, and of the label's values only "required" had an effect.
func noteAddingUp(r *reporter, c *cronJob, e *explain.Explanation, s *selection, x *explainer) {
	choice := s.choices[c]
	best := policyChoice{indexes: choice.indexes[:min(1, len(choice.indexes))]}
	var changes []string
	switch required := r.meta.Labels[v1alpha1.PolicyLabel]; {
	case e.LacksPolicy && required != v1alpha1.PolicyRequired:
		changes = append(changes, fmt.Sprintf("no Job starts until the policy %s, which its label names, selects it", quote(required)))
	case e.PolicyProblem != "":
		// Too many dates of the cluster's did not hold a CronJob either.
		alone := s.parsed.Only(c.object.Namespace, best.indexes).WithCluster(nil, nil)
		if explain.Explain(c.object, nil, alone, time.UTC, x.now).PolicyProblem == "" {
			changes = append(changes, "no Job starts, because "+e.PolicyProblem)
		}
	}
	if len(choice.applied) > 1 {
		changes = append(changes, changedSettings(x.explain(c.object, best), e)...)
	}
	if len(choice.applied) > 0 {
		if first := choice.applied[0]; first.object.Spec.MaxActiveTotal > 0 && s.joined[first] > 0 {
			changes = append(changes, fmt.Sprintf("it shares the maxActiveTotal of %s%s with %s", model.KindPolicy+"/", first.object.Name, words.Count(s.joined[first], "more CronJob")))
		}
	}
	if len(changes) == 0 {
		return
	}
	opening := "this is new since policies add up: "
	if len(choice.applied) > 1 {
		opening = "only the policy " + quote(e.PolicyNames()[0]) + " applied before policies added up; now "
	}
	r.add(rulePoliciesAddUp, "", opening+strings.Join(changes, "; "))
}

func changedSettings(before, after *explain.Explanation) (changes []string) {
	was, is := cronjob.PolicyFields(*before.Settings()), cronjob.PolicyFields(*after.Settings())
	for _, field := range slices.Sorted(maps.Keys(is)) {
		source := after.Sources(field).String()
		switch added := len(after.Settings().Except) - len(before.Settings().Except); {
		case was[field] == is[field], source == "", field == "except" && added == 0:
		case field == "except":
			changes = append(changes, fmt.Sprintf("except has %d more, from %s", added, source))
		case was[field] == "":
			changes = append(changes, fmt.Sprintf("%s is %s, from %s", field, is[field], source))
		default:
			changes = append(changes, fmt.Sprintf("%s is %s in place of %s, from %s", field, is[field], was[field], source))
		}
	}
	for _, limit := range after.SharedLimits() {
		if !slices.ContainsFunc(before.SharedLimits(), func(known model.SharedLimit) bool { return known.By == limit.By }) {
			changes = append(changes, fmt.Sprintf("it counts toward the maxActiveTotal of %s (%d)", limit.By, limit.Max))
		}
	}
	return changes
}
