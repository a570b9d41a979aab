package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/policy"
)

func TestANameBeatsASelectorThenTheOldestThenTheFirstByName(t *testing.T) {
	type policies = []*policy.Policy
	named, all := spec{CronJobNames: []string{"other", "report"}}, spec{Selector: &v1alpha1.Selector{}}
	for name, c := range map[string]struct {
		policies policies
		chosen   string
	}{
		"none":              {},
		"another's name":    {policies: policies{newPolicy("a", "01:00", spec{CronJobNames: []string{"reports"}})}},
		"an empty selector": {policies{newPolicy("a", "01:00", all)}, "a"},
		"name over age":     {policies{newPolicy("a", "01:00", all), newPolicy("b", "02:00", named)}, "b a"},
		"older name":        {policies{newPolicy("a", "02:00", named), newPolicy("b", "01:00", named)}, "b a"},
		"older selector":    {policies{newPolicy("a", "02:00", all), newPolicy("b", "01:00", all)}, "b a"},
		"same age":          {policies{newPolicy("c", "01:00", all), newPolicy("a", "01:00", all), newPolicy("b", "01:00", all)}, "a b c"},
	} {
		for range 2 {
			var chosen []string
			for _, p := range (policy.Set{Own: c.policies}).Choosing(policy.Subject{Name: "report"}).Own {
				chosen = append(chosen, p.Name)
			}
			equal(t, name+": the choice", strings.Join(chosen, " "), c.chosen)
			slices.Reverse(c.policies)
		}
	}
}

func TestASelectorNeedsAllItsTerms(t *testing.T) {
	p := newPolicy("a", "01:00", spec{Selector: &v1alpha1.Selector{
		MatchLabels: map[string]v1alpha1.LabelValue{"team": "sales"},
		MatchExpressions: []v1alpha1.Requirement{
			{Key: "tier", Operator: "In", Values: []v1alpha1.LabelValue{"low", "high"}}, {Key: "exempt", Operator: "DoesNotExist"},
		},
	}})
	for _, c := range []struct {
		labels   map[string]string
		selected bool
	}{
		{map[string]string{"team": "sales", "tier": "high"}, true},
		{map[string]string{"team": "legal", "tier": "high"}, false},
		{map[string]string{"team": "sales"}, false},
		{map[string]string{"team": "sales", "tier": "low", "exempt": ""}, false},
	} {
		if got := len(policy.Set{Own: []*policy.Policy{p}}.Choosing(policy.Subject{Name: "report", Labels: c.labels}).Own) > 0; got != c.selected {
			t.Errorf("%v: selected is %t", c.labels, got)
		}
	}
}

func TestAnInvalidPolicyHoldsItsCronJobsAndNamesTheField(t *testing.T) {
	for field, bad := range map[string]calendar{
		"spec.alsoAt[1]":      {AlsoAt: []string{"0 9 * * *", "61 * * * *"}},
		"spec.onlyOn[0]":      {OnlyOn: []string{"TUE#6"}},
		"spec.except[0].cron": exceptCron("noon"),
		"spec.except[0].date": {Except: []v1alpha1.Exception{{Date: "2027-02-29"}}},
	} {
		t.Run(field, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", spec{})
			s.govern("08:40", spec{Calendar: bad})
			mentions(t, s.run("08:40", did{warnings: "InvalidPolicy"}), "rules", field)
			s.restartAt("10:05")
			p := s.run("10:05", did{})
			equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "InvalidPolicy", From: at("08:40")})
			equal(t, "the timer", short(p.WakeAt), "")

			s.govern("10:10", spec{})
			s.run("10:10", did{starts: "10:00", misses: "InvalidPolicy 09:00", warnings: "MissSchedule"})
		})
	}
}

func TestMendingAPolicyStartsNoSlotThatItExcludes(t *testing.T) {
	for name, before := range map[string]calendar{"as it did before": exceptCron("* 9 * * *"), "newly": {}} {
		s := governed(t, everyHour, "08:30", spec{Calendar: before})
		s.govern("08:40", spec{Calendar: exceptCron("* 99 * * *")})
		s.run("08:40", did{warnings: "InvalidPolicy"})
		s.govern("09:10", spec{Calendar: exceptCron("* 9 * * *")})
		if name == "newly" {
			s.run("09:10", did{misses: "InvalidPolicy 09:00", warnings: "MissSchedule"})
		}
		s.follow("09:10", "10:00")
	}
}

func TestAlsoAtHoldsAnIntervalSchedule(t *testing.T) {
	s := governed(t, "@every 1h", "08:30", spec{})
	s.govern("08:40", spec{Calendar: calendar{AlsoAt: []string{"0 9 * * *"}}})
	mentions(t, s.run("09:30", did{warnings: "InvalidPolicy"}), "alsoAt")
}

func TestACronJobThatRequiresAPolicyWaitsQuietlyUntilASlotIsOwed(t *testing.T) {
	s := newScene(t, everyHour, "08:30", requiresPolicy)
	p := s.run("08:30", did{})
	equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "PolicyRequired"})
	equal(t, "the timer", short(p.WakeAt), "09:00")
	equal(t, "the timer", short(s.run("09:00", did{warnings: "PolicyRequired"}).WakeAt), "")
	s.restartAt("10:00")
	s.run("10:00", did{})
	s.govern("10:10", spec{})
	s.run("10:10", did{starts: "10:00", misses: "PolicyRequired 09:00", warnings: "MissSchedule"})
}

func TestLosingARequiredPolicyDoesNotLiftItsFreeze(t *testing.T) {
	frozen := spec{Calendar: exceptCron("* 9 * * *")}
	s := governed(t, everyHour, "08:30", frozen, requiresPolicy)
	s.policies = nil
	s.run("09:00", did{})
	s.govern("09:10", frozen)
	s.follow("09:10", "10:00")
}

func TestAStartCarriesThePolicysVariable(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{ScheduledTimeEnv: "SLOT"})
	equal(t, "the variable", s.plan("09:00").Start.Env, "SLOT")
}
