package invariant_test

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

var runCases = []ruleCase{
	{invariant.RuleHistory, "a run is not in the history", func(s *story, bad bool) {
		if run := s.finish(batchv1.JobComplete); !bad {
			s.file(v1alpha1.Day{Succeeded: 1}, run)
		} else {
			s.markGap(60)
		}
	}},
	{invariant.RuleGap, "a run is lost in silence", func(s *story, bad bool) {
		run := s.finish(batchv1.JobComplete)
		if !bad {
			s.file(v1alpha1.Day{Succeeded: 1}, run)
			return
		}
		s.loseJobAndLeader()
	}},
	{invariant.RuleMiss, string(v1alpha1.ReasonNoJob) + " for a slot that the built-in controller ran", func(s *story, bad bool) {
		s.history.FollowsRuns, s.history.Alongside = true, true
		job := s.newJob(fmt.Sprintf("cron-%d", second(60).Unix()/60))
		job.Annotations = map[string]string{batchv1.CronJobScheduledTimestampAnnotation: second(60).Format(time.RFC3339)}
		s.at(60).addJob(job)
		missed := missedRun(either(bad, 60, 120), 120, either[int64](bad, 2, 1))
		missed.Cause.Reason = string(v1alpha1.ReasonNoJob)
		s.at(210).file(v1alpha1.Day{Missed: missed.Missed}, missed)
	}},
	{invariant.RuleHistory, "a run is in the history twice", func(s *story, bad bool) {
		run := s.finish(batchv1.JobComplete)
		s.file(v1alpha1.Day{Succeeded: either[int64](bad, 2, 1)}, either(bad, []v1alpha1.Run{run, run}, []v1alpha1.Run{run})...)
	}},
	{invariant.RuleHistory, "a day counts a run twice", func(s *story, bad bool) {
		s.file(v1alpha1.Day{Succeeded: either[int64](bad, 2, 1)}, s.finish(batchv1.JobComplete))
	}},
	{invariant.RuleHistory, "a miss is not in the history", func(s *story, bad bool) {
		s.history.FollowsRuns = true
		s.miss(v1alpha1.ReasonSuperseded, 60)
		s.at(120).start(120)
		if !bad {
			s.file(v1alpha1.Day{Missed: 1}, missedRun(60, 60, 1))
		}
	}},
	{invariant.RuleHistory, "a missed slot is in the history twice", func(s *story, bad bool) {
		s.history.FollowsRuns = true
		s.miss(v1alpha1.ReasonSuperseded, 60, 120)
		s.at(180).start(180)
		s.file(v1alpha1.Day{Missed: 2}, missedRun(60, 60, 1), missedRun(either(bad, 60, 120), 120, 1))
	}},
	{invariant.RuleSent, "nobody is told of a failure", func(s *story, bad bool) {
		run := s.finish(batchv1.JobFailed)
		s.file(v1alpha1.Day{Failed: 1}, run)
		if !bad {
			s.server.Mark(invariant.Change{Kind: invariant.FailureSent, Target: types.NamespacedName{Namespace: "ns", Name: run.Job}})
		}
	}},
}

// finish starts the first slot's Job and ends it at once. It returns what the history should get.
func (s *story) finish(outcome batchv1.JobConditionType) v1alpha1.Run {
	const slot = 60
	s.history.FollowsRuns = true
	job := s.server.EndJob(s.at(slot).start(slot), outcome)
	return v1alpha1.Run{
		ID: string(job.UID), Job: job.Name, Slot: metav1.NewTime(second(slot)), End: metav1.NewTime(second(slot)),
		Outcome: either(outcome == batchv1.JobFailed, v1alpha1.OutcomeFailed, v1alpha1.OutcomeSucceeded),
	}
}

func missedRun(first, last int, count int64) v1alpha1.Run {
	return v1alpha1.Run{Outcome: v1alpha1.OutcomeMissed, Slot: metav1.NewTime(second(first)), End: metav1.NewTime(second(last)), Missed: count}
}

// file writes the CronJob's one history.
func (s *story) file(totals v1alpha1.Day, runs ...v1alpha1.Run) {
	totals.Date = noon.Format(time.DateOnly)
	history := &v1alpha1.CronJobHistory{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: s.cronJob.Name}, Runs: runs, Days: []v1alpha1.Day{totals}}
	s.must(s.server.PutHistory(s.t.Context(), history))
}

// markGap writes a history that has only a gap around a slot.
func (s *story) markGap(slot int) {
	gap := v1alpha1.Gap{From: metav1.NewTime(second(slot)), Until: metav1.NewTime(second(slot)), Reason: v1alpha1.GapNotRecorded}
	history := &v1alpha1.CronJobHistory{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: s.cronJob.Name}, Gaps: []v1alpha1.Gap{gap}}
	s.must(s.server.PutHistory(s.t.Context(), history))
}

// loseJobAndLeader has someone delete the Job after its end is in status, and the leader stop soon after.
func (s *story) loseJobAndLeader() {
	s.status.LastSuccessfulTime = new(metav1.NewTime(second(60)))
	s.at(70).store()
	s.must(s.server.RemoveJob(s.at(80).server.Jobs()[0]))
	s.at(90).store()
	s.at(100).mark(invariant.Interrupted, invariant.Resumed)
}
