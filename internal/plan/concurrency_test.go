package plan_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestForbidHoldsASlotWhileAnyJobIsUnfinished(t *testing.T) {
	terminating := scheduledJob("08:00")
	terminating.DeletionTimestamp = stamp("08:50")
	notComplete := mark(scheduledJob("08:00"), batchv1.JobComplete, "08:50")
	notComplete.Status.Conditions[0].Status = corev1.ConditionFalse
	for name, job := range map[string]*batchv1.Job{
		"missing from status.active": scheduledJob("08:00"),
		"manual":                     manualJob("08:00"),
		"about to fail":              mark(scheduledJob("08:00"), batchv1.JobFailureTarget, "08:50"),
		"about to succeed":           mark(scheduledJob("08:00"), batchv1.JobSuccessCriteriaMet, "08:50"),
		"suspended":                  mark(scheduledJob("08:00"), batchv1.JobSuspended, "08:50"),
		"Complete is false":          notComplete,
		"terminating":                terminating,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 * * * *", "07:30", forbid, lastRan("08:00"))
			s.add(job)
			p := s.expect("09:00", want{})
			equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "Blocked", Slot: at("09:00"), Job: job.Name})
			equal(t, "the Normal events", reasons(p, false), "JobAlreadyActive")
			mentions(t, p, "Job "+job.Name, "60m")

			s.restart()
			equal(t, "the Normal events after a restart", reasons(s.expect("09:10", want{}), false), "")
			fail(job, "09:20")
			equal(t, "the hold", s.expect("09:20", want{start: "09:00"}).Record.Ledger.Hold, v1alpha1.Hold{})
		})
	}
}

func TestEachSlotLostToALongJobIsOneWarning(t *testing.T) {
	s := newScene(t, "0 16 * * *", "08:00", forbid)
	first := s.expect("16:00", want{start: "16:00"}).Start
	equal(t, "the timer", short(s.expect("2027-01-13 16:00", want{}).WakeAt), "2027-01-14 16:00")
	p := s.expect("2027-01-14 16:00", want{misses: "Blocked 2027-01-13 16:00", warnings: "MissSchedule"})
	mentions(t, p, first.Name, "2d")
	p = s.expect("2027-01-15 16:00", want{misses: "Blocked 2027-01-14 16:00", warnings: "MissSchedule"})
	equal(t, "the timer", short(p.WakeAt), "2027-01-16 16:00")
	equal(t, "lastScheduleTime", short(p.Record.Status.LastSchedule), "16:00")
	equal(t, "the ledger's misses", describe(p.Record.Ledger.Misses), "Blocked 2027-01-13 16:00 to 2027-01-14 16:00 (2)")
}

func TestAHeldSlotIsMissedAtItsDeadline(t *testing.T) {
	s := newScene(t, "0 * * * *", "08:30", forbid, deadline(60))
	blocker := s.add(manualJob("08:40"))
	equal(t, "the timer", short(s.expect("09:00", want{}).WakeAt), "09:01:01")
	s.expect("09:01:01", want{misses: "Blocked 09:00", warnings: "MissSchedule"})
	succeed(blocker, "09:02")
	s.expect("09:02", want{})
}

func TestForbidGoesByJobsAndNotByStatus(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00", forbid)
	s.cronJob.Status.Active = []corev1.ObjectReference{{Name: "ghost", UID: "ghost"}}
	s.expect("09:00", want{start: "09:00"})
}

func TestAJobIsTrackedAndPrunedAfterTheTemplateChanges(t *testing.T) {
	s := newScene(t, "0 * * * *", "08:30", forbid, keeps(0, 0))
	s.sync("09:00")
	s.edit("09:30", func(c *batchv1.CronJob) { c.Spec.JobTemplate.Labels = map[string]string{"release": "2"} })
	s.expect("10:00", want{})
	job := succeed(s.jobs[0], "10:05")
	equal(t, "the pruned Jobs", names(s.expect("10:05", want{start: "10:00"}).Prune), job.Name)
}

func TestOnlyReplaceDeletesAndOnlyUnfinishedScheduledJobs(t *testing.T) {
	for policy, replaced := range map[batchv1.ConcurrencyPolicy]string{
		batchv1.AllowConcurrent: "", batchv1.ReplaceConcurrent: "05:00 08:00 ",
	} {
		s := newScene(t, "0 * * * *", "04:30", lastRan("08:00"))
		s.cronJob.Spec.ConcurrencyPolicy = policy
		s.add(scheduledJob("08:00"))
		s.add(scheduledJob("05:00"))
		s.add(scheduledJob("06:00")).DeletionTimestamp = stamp("08:00")
		s.add(succeed(scheduledJob("07:00"), "07:10"))
		s.add(manualJob("08:10"))
		s.expect("08:59:59", want{})
		if start := s.expect("09:00", want{start: "09:00"}).Start; start != nil {
			var got string
			for _, job := range start.Replace {
				got += job.Name + " "
			}
			equal(t, "what "+string(policy)+" deletes", got, replaced)
		}
	}
}

func TestReplaceSparesTheOldJobWhenTheNewSlotIsTooLate(t *testing.T) {
	s := newScene(t, "0 * * * *", "07:30", replace, deadline(60))
	s.add(scheduledJob("08:00"))
	p := s.expect("09:10", want{misses: "DeadlineExceeded 09:00", warnings: "MissSchedule"})
	equal(t, "active", names(p.Record.Status.Active), "08:00")
}
