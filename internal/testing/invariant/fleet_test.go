package invariant_test

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

var ofTeamA = v1alpha1.Scope{Selector: &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"team": "a"}}}

// shareLimit puts this CronJob and a second one under the cluster policy "both".
func (s *story) shareLimit(places int32, otherSchedule string) *story {
	other := s.otherCronJob(otherSchedule)
	for _, member := range []*story{s, other} {
		member.edit(func(c *batchv1.CronJob) { c.Labels = map[string]string{"team": "a"} })
		member.store()
	}
	s.setLimit(places)
	return other
}

func (s *story) setLimit(places int32) {
	s.server.SetClusterPolicy("both", v1alpha1.ClusterCronJobPolicySpec{Scope: ofTeamA, MaxActiveTotal: places})
}

// wait stores that a slot waits for the limit.
func (s *story) wait(slot int) {
	s.ledger.Hold = v1alpha1.Hold{Reason: v1alpha1.ReasonBlocked, Slot: second(slot), By: "ClusterCronJobPolicy/both"}
	s.store()
}

// waitBehindOther has the slot at 60 s wait for the other CronJob's Job, with no fault active.
func (s *story) waitBehindOther() *batchv1.Job {
	job := s.addJob(s.shareLimit(1, "@yearly").newJob("other-manual"))
	s.at(30).mark(invariant.FaultsEnded)
	s.at(60).wait(60)
	return job
}

func (s *story) freeze(from, until, resumeOver int) {
	s.server.SetFreeze("release", v1alpha1.CronJobFreezeSpec{
		From: new(metav1.NewTime(second(from))), Until: new(metav1.NewTime(second(until))),
		ResumeOver: &metav1.Duration{Duration: time.Duration(resumeOver) * time.Second},
	})
}

func (s *story) markReady(resource schema.GroupVersionResource, object metav1.Object) {
	ready := `{"metadata":{"resourceVersion":"` + object.GetResourceVersion() + `"},` +
		`"status":{"observedGeneration":1,"conditions":[{"type":"Ready","status":"True"}]}}`
	_, err := s.server.PatchPolicyStatus(s.t.Context(), resource, "", object.GetName(), []byte(ready))
	s.must(err)
}

// takeTurns has the other CronJob wait from 120 s and this one from 180 s, until one place comes free.
func (s *story) takeTurns(otherFirst bool) {
	s.setSchedule("3 * * * *")
	other := s.shareLimit(1, "* * * * *")
	running := other.at(60).start(60)
	s.mark(invariant.FaultsEnded)
	other.at(120).wait(120)
	other.miss(v1alpha1.ReasonBlocked, 120)
	other.at(180).wait(180)
	s.wait(180)
	s.at(200).server.EndJob(running, batchv1.JobComplete)
	either(otherFirst, other, s).start(180)
}

var fleetCases = []ruleCase{
	{invariant.RuleShared, "a cluster policy's limit is passed", func(s *story, bad bool) {
		s.shareLimit(either[int32](bad, 1, 2), "* * * * *").at(60).start(60)
		s.start(60)
	}},
	{invariant.RuleShared, "the second of two limits is passed", func(s *story, bad bool) {
		other := s.shareLimit(2, "* * * * *")
		s.server.SetPolicy(&v1alpha1.CronJobPolicy{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "narrow"},
			Spec:       v1alpha1.CronJobPolicySpec{CronJobNames: either(bad, []string{"cron", "other"}, []string{"cron"}), MaxActiveTotal: 1},
		})
		other.at(60).start(60)
		s.start(60)
	}},
	{invariant.RuleShared, "a crash does not excuse passing a limit", func(s *story, bad bool) {
		job := s.shareLimit(1, "* * * * *").at(60).create(60)
		s.mark(invariant.Interrupted, invariant.Resumed)
		if !bad {
			s.server.EndJob(job, batchv1.JobComplete)
		}
		s.start(60)
	}},
	{invariant.RuleTurn, "a waiter loses its rank with each new slot", func(s *story, bad bool) { s.takeTurns(!bad) }},
	{invariant.RuleTurn, "a longer wait passes a higher priority", func(s *story, bad bool) {
		s.setPolicy(v1alpha1.CronJobPolicySpec{Priority: new(int32(1))})
		s.takeTurns(bad)
	}},
	{invariant.RuleStart, "a place that came free stays unused", func(s *story, bad bool) {
		job := s.waitBehindOther()
		s.at(70).server.EndJob(job, batchv1.JobComplete)
		s.at(either(bad, 73, 71)).start(60)
	}},
	{invariant.RuleStart, "a deleted policy does not free its waiter", func(s *story, bad bool) {
		s.waitBehindOther()
		s.at(70).server.RemoveClusterPolicy(s.server.ClusterPolicies()[0])
		s.at(either(bad, 73, 71)).start(60)
	}},
	{invariant.RuleStart, "a raised limit does not free its waiter", func(s *story, bad bool) {
		s.waitBehindOther()
		s.at(70).setLimit(2)
		s.at(either(bad, 73, 71)).start(60)
	}},
	{invariant.RuleReason, "a limit that was not full is blamed", func(s *story, bad bool) {
		s.addJob(s.shareLimit(either[int32](bad, 2, 1), "@yearly").newJob("other-manual"))
		s.miss(v1alpha1.ReasonBlocked, 60)
		s.at(130).store()
	}},
	{invariant.RuleReason, "Jobs that ran one after another are blamed", func(s *story, bad bool) {
		other := s.shareLimit(2, "@yearly")
		first := s.addJob(other.newJob("other-first"))
		s.at(70).server.EndJob(first, batchv1.JobComplete)
		s.at(either(bad, 78, 77)).addJob(other.newJob("other-second"))
		s.miss(v1alpha1.ReasonBlocked, 60)
		s.at(130).store()
	}},
	{invariant.RuleStatus, "a hold names the wrong policy", func(s *story, bad bool) {
		other := s.shareLimit(1, "@yearly")
		s.markReady(v1alpha1.ClusterPolicyResource, s.server.ClusterPolicies()[0])
		s.addJob(other.newJob("other-manual"))
		other.store()
		s.at(60).wait(60)
		s.ledger.Hold.By = either(bad, "CronJobPolicy/both", s.ledger.Hold.By)
		s.store()
		s.at(90).mark(invariant.Settled)
	}},
	{invariant.RuleStatus, "a hold outlasts its freeze", func(s *story, bad bool) {
		s.freeze(10, either(bad, 20, 50), 0)
		s.markReady(v1alpha1.FreezeResource, s.server.Freezes()[0])
		s.ledger.Hold = v1alpha1.Hold{Reason: v1alpha1.ReasonFrozen, By: "CronJobFreeze/release"}
		s.at(10).store()
		s.at(40).mark(invariant.Settled)
	}},
	{invariant.RuleFrozen, "a Job starts in a freeze's last second", func(s *story, bad bool) {
		s.freeze(30, either(bad, 61, 60), 0)
		s.at(60).start(60)
	}},
	{invariant.RuleFrozen, "a Job starts in a frozen namespace", func(s *story, bad bool) {
		s.server.SetNamespace("ns", map[string]string{"team": either(bad, "a", "b")})
		s.server.SetFreeze("release", v1alpha1.CronJobFreezeSpec{Scope: v1alpha1.Scope{NamespaceSelector: ofTeamA.Selector}})
		s.at(60).start(60)
	}},
	{invariant.RuleResume, "a frozen slot starts in spite of onResume: Skip", func(s *story, bad bool) {
		s.setPolicy(v1alpha1.CronJobPolicySpec{OnResume: either(bad, v1alpha1.OnResumeSkip, v1alpha1.OnResumeCatchUp)})
		s.freeze(30, 70, 0)
		s.at(70).start(60)
	}},
	{invariant.RuleStart, "a frozen slot starts later than resumeOver", func(s *story, bad bool) {
		s.freeze(30, 70, 20)
		s.mark(invariant.FaultsEnded)
		s.at(either(bad, 93, 90)).start(60)
	}},
	{invariant.RuleAccounted, "a frozen slot is forgotten", func(s *story, bad bool) {
		s.setSchedule("1 * * * *")
		s.freeze(30, either(bad, 70, 100), 0)
		s.store()
		s.markReady(v1alpha1.FreezeResource, s.server.Freezes()[0])
		s.at(90).mark(invariant.Settled)
	}},
	{invariant.RuleTimeout, "a cluster's time limit is left out", func(s *story, bad bool) {
		s.server.SetClusterPolicy("both", v1alpha1.ClusterCronJobPolicySpec{
			Scope: either(bad, v1alpha1.Scope{}, ofTeamA), Limits: v1alpha1.Limits{Timeout: &metav1.Duration{Duration: time.Hour}},
		})
		s.at(60).start(60)
	}},
	{invariant.RuleForbid, "a policy's maxActive passes the cluster's limit", func(s *story, bad bool) {
		s.setPolicy(v1alpha1.CronJobPolicySpec{MaxActive: 3})
		s.server.SetClusterPolicy("all", v1alpha1.ClusterCronJobPolicySpec{Limits: v1alpha1.Limits{MaxActive: either[int32](bad, 1, 2)}})
		s.at(60).start(60)
		s.at(120).start(120)
	}},
	{invariant.RuleEarly, "the cluster's default spread is left out", func(s *story, bad bool) {
		s.server.SetClusterPolicy("all", v1alpha1.ClusterCronJobPolicySpec{Defaults: v1alpha1.Defaults{Spread: &metav1.Duration{Duration: time.Minute}}})
		s.at(either(bad, 60, 60+offset)).start(60)
	}},
	{invariant.RuleEdit, "a Job starts on the cluster's holiday", func(s *story, bad bool) {
		s.server.SetClusterPolicy("all", v1alpha1.ClusterCronJobPolicySpec{Except: []v1alpha1.Holiday{{Date: either(bad, "2027-01-12", "2027-01-13")}}})
		s.at(30).store()
		s.at(60).start(60)
	}},
}
