package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// These bound all of a CronJob's except entries together, since its ledger stores them.
const (
	maxExcept      = 300
	maxExceptCrons = 16
)

type policySpec = v1alpha1.CronJobPolicySpec

// Conflict is a value of one policy that cannot go with a better policy's.
type Conflict struct {
	// Field is its name in JSON.
	Field, Winner, Loser string
}

func (c Conflict) String() string {
	return fmt.Sprintf("%s of the policy %s is not used, because it cannot go with the policy %s", c.Field, c.Loser, c.Winner)
}

// field says how one field of several policies becomes one.
type field struct {
	name  string
	isSet func(*policySpec) bool
	// merge reports whether the value could be used.
	merge func(into, from *policySpec) bool
}

// policyFields has every field but those that choose the CronJobs.
var policyFields = []field{
	firstWins("missedRuns", func(s *policySpec) *v1alpha1.MissedRuns { return &s.MissedRuns }),
	firstWins("maxCatchUp", func(s *policySpec) *int32 { return &s.MaxCatchUp }),
	firstWins("onResume", func(s *policySpec) *v1alpha1.OnResume { return &s.OnResume }),
	firstWins("whenBlocked", func(s *policySpec) *v1alpha1.WhenBlocked { return &s.WhenBlocked }),
	firstWins("maxActive", func(s *policySpec) *int32 { return &s.MaxActive }),
	firstWins("replace", func(s *policySpec) *v1alpha1.Replace { return &s.Replace }),
	firstWins("manualJobs", func(s *policySpec) *v1alpha1.ManualJobs { return &s.ManualJobs }),
	firstWins("spread", func(s *policySpec) **metav1.Duration { return &s.Spread }),
	firstWins("priority", func(s *policySpec) **int32 { return &s.Priority }),
	firstWins("alsoAt", func(s *policySpec) *[]string { return &s.AlsoAt }),
	firstWins("onlyOn", func(s *policySpec) *[]string { return &s.OnlyOn }),
	firstWins("notBefore", func(s *policySpec) **metav1.Time { return &s.NotBefore }),
	firstWins("notAfter", func(s *policySpec) **metav1.Time { return &s.NotAfter }),
	firstWins("stopAfterFailures", func(s *policySpec) *int32 { return &s.StopAfterFailures }),
	firstWins("scheduledTimeEnv", func(s *policySpec) *string { return &s.ScheduledTimeEnv }),
	firstWins("timeout", func(s *policySpec) **metav1.Duration { return &s.Timeout }),
	firstWins("startTimeout", func(s *policySpec) **metav1.Duration { return &s.StartTimeout }),
	firstWins("expectSuccessWithin", func(s *policySpec) **metav1.Duration { return &s.ExpectSuccessWithin }),
	{"except", func(s *policySpec) bool { return len(s.Except) > 0 }, mergeExcept},
	{"notify", func(s *policySpec) bool { return s.Notify != nil }, mergeNotify},
	{"maxActiveTotal", func(s *policySpec) bool { return s.MaxActiveTotal > 0 }, mergeMaxActiveTotal},
}

func firstWins[T any](name string, of func(*policySpec) *T) field {
	isSet := func(s *policySpec) bool {
		var unset T
		return !equality.Semantic.DeepEqual(*of(s), unset)
	}
	return field{name: name, isSet: isSet, merge: func(into, from *policySpec) bool {
		if !isSet(into) {
			*of(into) = *of(from)
		}
		return equality.Semantic.DeepEqual(*of(into), *of(from))
	}}
}

func mergeExcept(into, from *policySpec) bool {
	// Past the bound the CronJob is held, so more entries would only cost time.
	if len(into.Except) <= maxExcept {
		into.Except = union(into.Except, from.Except)
	}
	return true
}

// mergeNotify leaves an empty list set, since that turns the cluster's default off.
func mergeNotify(into, from *policySpec) bool {
	if into.Notify == nil {
		into.Notify = []v1alpha1.Notification{}
	}
	for _, added := range from.Notify {
		i := slices.IndexFunc(into.Notify, func(n v1alpha1.Notification) bool { return n.Receiver == added.Receiver })
		if i < 0 {
			into.Notify = append(into.Notify, added)
		} else {
			into.Notify[i].When = union(wantedBy(into.Notify[i]), wantedBy(added))
		}
	}
	return true
}

// mergeMaxActiveTotal only keeps a value to show. Each policy's limit counts that policy's CronJobs, so all apply.
func mergeMaxActiveTotal(into, from *policySpec) bool {
	into.MaxActiveTotal = cmp.Or(into.MaxActiveTotal, from.MaxActiveTotal)
	return true
}

// union changes neither list.
func union[T comparable](first, second []T) []T {
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(item T) bool { return slices.Contains(first, item) }))
}

// addUp makes one policy of several, which must be best first. It has the name of the
// first that is invalid or, if none is, of the best.
func addUp(policies []*Policy) *Policy {
	switch len(policies) {
	case 0:
		return nil
	case 1:
		return policies[0]
	}
	sum := &Policy{Name: policies[0].Name, parts: policies, setters: map[string][]string{}}
	for _, policy := range policies {
		sum.add(policy)
	}
	if sum.Problem != "" {
		return sum
	}
	var err error
	if sum.calendar, err = parseCalendar(&sum.Spec.Calendar); err != nil {
		sum.Problem = fmt.Sprintf("with %s: spec.%v", policyNames(policies[1:]), err)
	}
	return sum
}

func (p *Policy) add(other *Policy) {
	if p.Problem == "" && other.Problem != "" {
		p.Name, p.Problem = other.Name, other.Problem
	}
	if len(p.Spec.AlsoAt) == 0 {
		// guessEdit dates the slots that alsoAt adds by these.
		p.created, p.written = other.created, other.written
	}
	p.limits = append(p.limits, other.limits...)
	for _, f := range policyFields {
		if !f.isSet(&other.Spec) {
			continue
		}
		merged, rival := p.Spec, f.name
		used := f.merge(&merged, &other.Spec)
		// The schema refuses this pair within one policy.
		if merged.MissedRuns == v1alpha1.MissedRunsRunAll && merged.WhenBlocked == v1alpha1.WhenBlockedSkip {
			used, rival = false, map[string]string{"missedRuns": "whenBlocked", "whenBlocked": "missedRuns"}[f.name]
		}
		if used {
			p.Spec, p.setters[f.name] = merged, append(p.setters[f.name], other.Name)
		} else {
			p.conflicts = append(p.conflicts, Conflict{Field: f.name, Winner: p.setters[rival][0], Loser: other.Name})
		}
	}
}

func (p *Policy) setBy(name string) []string {
	if len(p.parts) > 1 {
		return p.setters[name]
	}
	if slices.ContainsFunc(policyFields, func(f field) bool { return f.name == name && f.isSet(&p.Spec) }) {
		return []string{p.Name}
	}
	return nil
}

func policyNames(policies []*Policy) string {
	var names []string
	for _, policy := range policies {
		names = append(names, policy.Name)
	}
	return strings.Join(names, ", ")
}

// tooManyExceptions says which bound a CronJob's except entries pass, if any.
func tooManyExceptions(except []v1alpha1.Exception) string {
	crons := 0
	for _, exception := range except {
		if exception.Cron != "" {
			crons++
		}
	}
	switch {
	case len(except) > maxExcept:
		return fmt.Sprintf("over %d entries in except", maxExcept)
	case crons > maxExceptCrons:
		return fmt.Sprintf("over %d cron entries in except", maxExceptCrons)
	default:
		return ""
	}
}
