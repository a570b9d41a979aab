package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/policy"
)

type clusterSpec = v1alpha1.ClusterCronJobPolicySpec

func newClusterPolicy(name, created string, in clusterSpec) *policy.ClusterPolicy {
	return policy.NewClusterPolicy(&v1alpha1.ClusterCronJobPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: *stamp(created)}, Spec: in})
}

func minutes(n time.Duration) *metav1.Duration { return &metav1.Duration{Duration: n * time.Minute} }

func merge(own spec, policies ...*policy.ClusterPolicy) policy.Choice {
	own.CronJobNames = []string{"report"}
	return policy.Set{Own: []*policy.Policy{newPolicy("own", "08:00", own)}, Cluster: policies}.Choosing(policy.Subject{Name: "report"}).Merge()
}

func TestDefaultsFillWhatIsUnsetAndTheOlderWins(t *testing.T) {
	ops := []v1alpha1.Notification{{Receiver: "ops"}}
	newer := newClusterPolicy("a", "07:00", clusterSpec{Defaults: v1alpha1.Defaults{Timeout: minutes(9), StartTimeout: minutes(3), Spread: minutes(5)}})
	older := newClusterPolicy("b", "06:00", clusterSpec{Defaults: v1alpha1.Defaults{Timeout: minutes(60), Priority: new(int32(7)), Notify: ops}})

	choice := merge(spec{Spread: minutes(0), Priority: new(int32(0))}, newer, older)
	got := choice.Settings()
	equal(t, "the settings", fmt.Sprint(got.Timeout.Duration, got.StartTimeout.Duration, got.Spread.Duration, *got.Priority, len(got.Notify)), "1h0m0s 3m0s 0s 0 1")
	for field, want := range map[string]string{
		"timeout": "ClusterCronJobPolicy/b", "notify": "ClusterCronJobPolicy/b", "startTimeout": "ClusterCronJobPolicy/a",
		"spread": "CronJobPolicy/own", "priority": "CronJobPolicy/own", "maxActive": "",
	} {
		equal(t, "the sources of "+field, choice.Sources(field).String(), want)
	}
	equal(t, "the receivers after notify: []", len(merge(spec{Notify: []v1alpha1.Notification{}}, older).Settings().Notify), 0)
}

func TestTheStrictestLimitWinsAndRaisesNothing(t *testing.T) {
	loose := newClusterPolicy("loose", "06:00", clusterSpec{Limits: v1alpha1.Limits{MaxActive: 9, Timeout: minutes(90), Priority: new(int32(100))}})
	strict := newClusterPolicy("strict", "07:00", clusterSpec{Limits: v1alpha1.Limits{MaxActive: 3, Timeout: minutes(30), Priority: new(int32(10))}})
	for want, own := range map[string]spec{
		"3 30m0s 10": {MaxActive: 50, Timeout: minutes(600), Priority: new(int32(1000))},
		"2 5m0s -4":  {MaxActive: 2, Timeout: minutes(5), Priority: new(int32(-4))},
		"3 30m0s 0":  {},
	} {
		choice := merge(own, strict, loose)
		start := plan.NewStart(choice, "job", at("09:00"))
		equal(t, "the settings", fmt.Sprint(choice.Settings().MaxActive, start.Timeout, start.Priority), want)
		equal(t, "the limit on the template", start.MaxTimeout, 30*time.Minute)
	}
}

func TestTheClustersDatesAreAddedWithOrWithoutAPolicy(t *testing.T) {
	holidays := newClusterPolicy("holidays", "07:00", clusterSpec{Except: []v1alpha1.Holiday{{Date: "2027-01-13"}, {From: "2027-01-15", To: "2027-01-16"}}})
	s := newScene(t, "0 9 * * *", "08:30")
	s.clusterPolicies = []*policy.ClusterPolicy{holidays}
	s.follow("08:30", "09:00", "2027-01-14 09:00", "2027-01-17 09:00")

	s = newScene(t, "0 9 * * *", "08:30")
	s.clusterPolicies = []*policy.ClusterPolicy{holidays}
	s.govern("08:30", spec{Calendar: calendar{Except: []v1alpha1.Exception{{Date: "2027-01-14"}}}})
	s.follow("08:30", "09:00", "2027-01-17 09:00")
}

func TestDatesPastTheLimitHoldTheCronJob(t *testing.T) {
	s := newScene(t, everyHour, "08:30")
	for year := 2030; year < 2034; year++ {
		var dates []v1alpha1.Holiday
		for day := range 100 {
			dates = append(dates, v1alpha1.Holiday{Date: time.Date(year, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)})
		}
		s.clusterPolicies = append(s.clusterPolicies, newClusterPolicy(fmt.Sprint("y", year), "07:00", clusterSpec{Except: dates}))
	}
	mentions(t, s.run("08:30", did{warnings: "InvalidPolicy"}), "over 300 entries in except")
	s.run("09:00", did{})
	s.clusterPolicies = s.clusterPolicies[:3]
	equal(t, "the dates in the ledger", len(s.run("09:05", did{starts: "09:00"}).Record.Ledger.Calendar.Except), 300)
}

func TestAClusterPolicyDoesNotStandInForARequiredPolicy(t *testing.T) {
	s := newScene(t, everyHour, "08:30", requiresPolicy)
	s.clusterPolicies = []*policy.ClusterPolicy{newClusterPolicy("all", "07:00", clusterSpec{})}
	s.run("09:00", did{warnings: "PolicyRequired"})
}

func TestAnInvalidClusterPolicySelectsNothing(t *testing.T) {
	badKey := &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"not a key": "x"}}
	for field, in := range map[string]clusterSpec{
		"spec.namespaceSelector": {Scope: v1alpha1.Scope{NamespaceSelector: badKey}},
		"spec.selector":          {Scope: v1alpha1.Scope{Selector: badKey}},
		"spec.except":            {Except: []v1alpha1.Holiday{{Date: "2027-02-30"}}},
	} {
		bad := newClusterPolicy("bad", "07:00", in)
		if !strings.HasPrefix(bad.Problem(), field) || bad.Selects(policy.Subject{Labels: labels.Set{}}) {
			t.Errorf("for %s the problem is %q, or it selects", field, bad.Problem())
		}
	}
}

func TestSharedLimitsAreOwnFirstAndThenNarrowFirst(t *testing.T) {
	choice := merge(spec{MaxActiveTotal: 90}, newClusterPolicy("wide", "06:00", clusterSpec{MaxActiveTotal: 50}), newClusterPolicy("narrow", "07:00", clusterSpec{MaxActiveTotal: 5}))
	want := []policy.SharedLimit{{By: policy.ParseSource("CronJobPolicy/own"), Max: 90}, {By: policy.ParseSource("ClusterCronJobPolicy/narrow"), Max: 5}, {By: policy.ParseSource("ClusterCronJobPolicy/wide"), Max: 50}}
	if got := choice.SharedLimits(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASlotThatWaitsForASharedLimitKeepsItsTurnThroughLaterSlots(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{})
	s.fullLimit = "CronJobPolicy/database"
	held := s.run("09:00", did{})
	equal(t, "the hold", held.Record.Ledger.Hold, v1alpha1.Hold{Reason: "Blocked", Slot: at("09:00"), By: s.fullLimit})
	mentions(t, s.run("10:00", did{misses: "Blocked 09:00", warnings: "MissSchedule"}), "maxActiveTotal of CronJobPolicy/database")

	s.restartAt("10:10")
	s.fullLimit = ""
	equal(t, "the beginning of the wait", short(s.plan("10:10").Start.WaitingSince), "09:00")
	s.run("10:10", did{starts: "10:00"})
	equal(t, "the beginning of the next wait", short(s.plan("11:00").Start.WaitingSince), "11:00")
}

func TestAFullSharedLimitSkipsOrReplacesAsThePolicySays(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{WhenBlocked: "Skip"})
	s.fullLimit = "CronJobPolicy/database"
	s.run("09:00", did{misses: "Blocked 09:00"})

	// Otherwise a stuck Job would keep for ever the place that its replacement needs.
	s = governed(t, everyHour, "08:30", spec{WhenBlocked: "Skip"}, replace)
	s.run("09:00", did{starts: "09:00"})
	s.fullLimit = "CronJobPolicy/database"
	s.run("10:00", did{deletes: "09:00"})
	s.remove(s.newest())
	s.fullLimit = ""
	s.run("10:00:05", did{starts: "10:00"})
}
