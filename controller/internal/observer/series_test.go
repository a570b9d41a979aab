package observer_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
)

// failEachMinute fails the Jobs of so many slots, from one on.
func (r *rig) failEachMinute(from string, count int) {
	for i := range count {
		r.fail(short(at(from).Add(time.Duration(i)*time.Minute + 10*time.Second)))
	}
}

func TestPeopleHearOnceOfASeriesAndAreRemindedWhateverRestarts(t *testing.T) {
	for name, restart := range map[string]func(*rig){"none": func(*rig) {}, "a stop": (*rig).stop, "a crash": (*rig).crash} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, telling("chat"), plantest.Scheduled("0-11 9,11 * * *"))
			hears := func(when string, want ...string) {
				t.Helper()
				r.hears(when, want...)
				restart(r)
				r.hears(when)
			}
			r.failEachMinute("09:00", 6)
			hears("09:05:20", "chat Failed 09:00")
			r.failEachMinute("09:06", 6)
			hears("10:00")
			hears("10:00:11", "chat Failed still, with 12 failed and 0 missed since 09:00:10")
			r.failEachMinute("11:00", 12)
			hears("16:00")
			hears("16:01", "chat Failed still, with 24 failed and 0 missed since 09:00:10")
			hears("23:00") // nothing has happened since

			r.addManualJobs(1, nil)
			r.succeed("23:05")
			hears("23:05", "chat Recovered manual")
			equal(t, "the series", r.history().Observed.Series, nil)
		})
	}
}

func TestOnlyANewCauseIsNews(t *testing.T) {
	r := newRig(t, telling("chat"), everyMinute)
	original := diskFull
	t.Cleanup(func() { diskFull = original })
	r.fail("08:31:10")
	r.hears("08:31:10", "chat Failed 08:31")
	diskFull.Message = "disk full at 08:32"
	r.fail("08:32:10")
	r.hears("08:32:10")
	diskFull.ExitCode = 4
	r.fail("08:33:10")
	r.hears("08:33:10", "chat Failed 08:33")
	diskFull = original
	r.fail("08:34:10")
	r.hears("08:34:10")
	equal(t, "the container's text in the series", r.history().Observed.Series.Told[0].Withheld.Cause.Message, "")
	r.succeed("08:35:10")
	r.fail("08:36:10")
	r.hears("08:36:10", "chat Recovered 08:35", "chat Failed 08:36")
}

func TestRepeatsAreLeftOutOnceAnUnknownReceiverTurnsOutToBeForPeople(t *testing.T) {
	r := newRig(t, telling("chat"), everyMinute)
	r.receivers.unknown = "chat"
	r.failEachMinute("08:31", 3)
	r.hears("08:33:20")
	r.receivers.unknown = ""
	r.hears("08:33:30", "chat Failed 08:31")
}

func TestMissesAreASeries(t *testing.T) {
	r := newRig(t, telling("chat"), plantest.Forbid, plantest.Scheduled("*/10 * * * *"))
	r.hears("09:59", "chat Missed at 08:50")
	r.hears("10:05", "chat Missed still, with 0 failed and 7 missed since 08:50")
	r.succeed("10:06")
	r.hears("10:06") // that Job was the cause
	r.succeed("10:08")
	r.hears("10:08", "chat Recovered 10:00")
}

func TestAfterFailuresHoldsBackTheFirstAndTheirRecovery(t *testing.T) {
	r := newRig(t, spec{Notify: []v1alpha1.Notification{{Receiver: "chat", AfterFailures: 3}, {Receiver: "audit", AfterFailures: 3}}}, everyMinute)
	r.failEachMinute("08:31", 2)
	r.succeed("08:33:10")
	r.failEachMinute("08:34", 2)
	r.hears("08:35:20")
	r.stop()
	r.hears("08:35:30")
	r.failEachMinute("08:36", 2)
	r.succeed("08:38:10")
	r.hears("08:38:10", "chat Failed 08:36", "audit Failed 08:36", "audit Failed 08:37", "chat Recovered 08:38", "audit Recovered 08:38")
}

func TestTooManyFailuresIsAStop(t *testing.T) {
	policy := telling("chat")
	policy.StopAfterFailures = 2
	r := newRig(t, policy)
	r.fail("09:05")
	r.fail("10:05")
	r.hears("10:05", "chat Failed 09:00", "chat Stopped TooManyFailures")
	r.stop()
	r.hears("10:30")
	r.hears("17:06", "chat Stopped still, with 2 failed and 0 missed since 09:05", "chat Stopped still, with 2 failed and 0 missed since 09:05")
	r.addManualJobs(1, nil)
	r.succeed("17:10")
	r.hears("17:10", "chat Recovered manual")
}

func TestAnInvalidPolicyTellsItsOwnReceiversEachTime(t *testing.T) {
	valid, invalid := telling("chat", "audit"), telling("chat", "audit")
	invalid.AlsoAt = []string{"61 * * * *"}
	r := newRig(t, invalid)
	r.hears("08:31", "chat Stopped InvalidPolicy", "audit Stopped InvalidPolicy")
	r.govern(valid)
	r.hears("08:40")
	r.govern(invalid)
	r.hears("08:50", "chat Stopped InvalidPolicy", "audit Stopped InvalidPolicy")
	r.govern(valid)
	r.succeed("09:05")
	r.hears("09:05", "chat Recovered 09:00", "audit Recovered 09:00")
}

func TestAnInvalidScheduleIsAStopWhoeverRunsIt(t *testing.T) {
	for _, begin := range []func(*testing.T, spec, ...plantest.Option) *rig{newRig, watching} {
		r := begin(t, telling("chat"), plantest.InZone("Mars/Olympus"))
		r.hears("08:31", "chat Stopped InvalidSchedule")
		r.stop()
		r.hears("08:40")
	}
}

func TestAChartHasFiveMinutesToMakeARequiredPolicy(t *testing.T) {
	r := newRig(t, telling("chat"), func(c *batchv1.CronJob) { c.Labels = map[string]string{v1alpha1.PolicyLabel: "calendar"} })
	r.hears("08:34:50")
	r.hears("08:35:05", "chat Stopped PolicyRequired")
}

func TestAStuckJobIsToldOnceAndPeopleHearOnlyOfTheFirst(t *testing.T) {
	r := newRig(t, telling("chat", "audit"), plantest.Scheduled("0,20 * * * *"))
	cannotEnd := func(when string) {
		r.runUntil(when)
		for _, job := range r.Jobs() {
			if len(job.Status.Conditions) == 0 {
				r.EditJob(job, func(job *batchv1.Job) { plantest.Mark(job, batchv1.JobFailureTarget, when) })
			}
		}
	}
	cannotEnd("09:01")
	r.hears("09:05:50")
	r.hears("09:07", "chat Stuck 09:00", "audit Stuck 09:00")
	r.stop()
	r.hears("09:10")
	cannotEnd("09:21")
	r.hears("09:27", "audit Stuck 09:20")
}

func TestOnlyALogThatIsThereIsOffered(t *testing.T) {
	inTemplate := func(edit func(*batchv1.JobSpec)) plantest.Option {
		return func(c *batchv1.CronJob) { edit(&c.Spec.JobTemplate.Spec) }
	}
	for name, option := range map[string]plantest.Option{
		"stays":     plantest.Keeps(1, 1),
		"pruned":    plantest.Keeps(1, 0),
		"expires":   inTemplate(func(job *batchv1.JobSpec) { job.TTLSecondsAfterFinished = new(int32(60)) }),
		"OnFailure": inTemplate(func(job *batchv1.JobSpec) { job.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }),
	} {
		r := newRig(t, telling("chat"), option)
		r.fail("09:05")
		r.runUntil("09:05")
		equal(t, name, r.receivers.take()[0].HasLog, name == "stays")
	}
}
