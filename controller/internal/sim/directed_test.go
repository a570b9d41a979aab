package sim

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestReplaceKeepsAJobThatIsTheOnlyProofOfItsSlot(t *testing.T) {
	for _, missedRuns := range []v1alpha1.MissedRuns{v1alpha1.MissedRunsRunAll, v1alpha1.MissedRunsRunLatest} {
		t.Run(string(missedRuns), func(t *testing.T) {
			w, _ := newDirectedWorld("@every 10s", batchv1.ReplaceConcurrent)
			w.server.SetPolicy(&v1alpha1.CronJobPolicy{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cron"},
				Spec:       v1alpha1.CronJobPolicySpec{CronJobNames: []string{"cron"}, MissedRuns: missedRuns},
			})
			w.runCalmly(5 * time.Second)
			w.server.Refuse(model.StatusPatches, refusals[0])
			w.runCalmly(10 * time.Second)
			if jobs := len(w.server.Jobs()); jobs != 1 {
				t.Fatalf("the first slot has %d Jobs", jobs)
			}
			w.server.Refuse(model.JobCreates, refusals[0])
			w.runCalmly(10 * time.Second)
			w.crashAll()
			mustKeepPromises(t, w)
		})
	}
}

func TestALaterLabelDoesNotHideTheSlotsOfAnEditedSchedule(t *testing.T) {
	for _, edited := range []string{"* * * * *", "@every 25s"} {
		t.Run(edited, func(t *testing.T) {
			w, cronJob := newDirectedWorld("*/10 * * * *", batchv1.AllowConcurrent)
			w.runCalmly(11 * time.Minute)
			w.crashAll()
			w.server.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.Schedule = edited })
			w.advance(150 * time.Second)
			w.server.EditCronJob(cronJob, w.relabel)
			mustKeepPromises(t, w)
		})
	}
}

func TestARelistDoesNotHideTheSlotBetweenAnEditAndALabel(t *testing.T) {
	w, cronJob := newDirectedWorld("*/10 * * * *", batchv1.AllowConcurrent)
	w.runCalmly(11*time.Minute + 55*time.Second)
	w.server.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.Schedule = "* * * * *" })
	w.advance(10 * time.Second)
	w.server.EditCronJob(cronJob, w.relabel)
	w.advance(5 * time.Second)
	w.leader().cronJobs.relist()
	mustKeepPromises(t, w)
}

// newDirectedWorld begins on the hour, and fails only as it is told to.
func newDirectedWorld(schedule string, concurrency batchv1.ConcurrencyPolicy) (*world, *batchv1.CronJob) {
	w := newEmptyWorld(0)
	w.calm = true
	w.clock.SetTime(w.clock.Now().Truncate(time.Hour))
	return w, w.server.AddCronJob(&batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cron"},
		Spec:       batchv1.CronJobSpec{Schedule: schedule, TimeZone: new("UTC"), ConcurrencyPolicy: concurrency, FailedJobsHistoryLimit: new(int32(1))},
	})
}

// mustKeepPromises allows no excuse.
func mustKeepPromises(t *testing.T, w *world) {
	t.Helper()
	w.endFaults()
	w.runPromptly(healthyFor)
	mustHaveKeptPromises(t, w)
}

func mustHaveKeptPromises(t *testing.T, w *world) {
	t.Helper()
	report := w.finish()
	for _, violation := range report.Violations {
		t.Error(violation)
	}
	for excuse, excused := range report.Excused {
		t.Errorf("it needed the excuse %s: %s", excuse, excused[0])
	}
	if report.MustStart == 0 {
		t.Errorf("no slot was judged by the rule that %s", invariant.RuleStart)
	}
}

func TestEqualWaitersTakeTurns(t *testing.T) {
	const cronJobs, rounds = 4, 5
	w, first := newDirectedWorld("@every 10s", batchv1.AllowConcurrent)
	w.fleet = true
	for i := 1; i < cronJobs; i++ {
		w.server.AddCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("cron%d", i)}, Spec: first.Spec})
	}
	w.server.SetClusterPolicy("database", v1alpha1.ClusterCronJobPolicySpec{MaxActiveTotal: 1})
	runs := map[string]int{}
	for turn := range cronJobs * rounds {
		w.runCalmly(25 * time.Second)
		if turn%3 == 0 {
			w.crashAll()
			w.runCalmly(time.Second)
		}
		for _, job := range w.server.Jobs() {
			if len(job.Status.Conditions) == 0 {
				runs[job.OwnerReferences[0].Name]++
				w.server.EndJob(job, batchv1.JobComplete)
			}
		}
	}
	for _, cronJob := range w.server.CronJobs() {
		if runs[cronJob.Name] != rounds {
			t.Fatalf("the runs are %v, want %d of each", runs, rounds)
		}
	}
}

func TestEachFreezeInAnOutageHoldsOnlyItsOwnSlots(t *testing.T) {
	for name, tc := range map[string]struct {
		schedule string
		// crashAt is in minutes. The freezes are from 10 to 20, and from 30 to 35.
		crashAt  time.Duration
		wantJobs int
	}{
		"a slot in the first":    {"15 * * * *", 5, 0},
		"a slot between the two": {"12,25 * * * *", 15, 1},
		"a slot in the second":   {"12,32 * * * *", 15, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newDirectedWorld(tc.schedule, batchv1.AllowConcurrent)
			w.fleet = true
			at := func(minutes time.Duration) *metav1.Time {
				return new(metav1.NewTime(w.clock.Now().Add(minutes * time.Minute)))
			}
			w.server.SetFreeze("first", v1alpha1.CronJobFreezeSpec{From: at(10), Until: at(20)})
			w.server.SetFreeze("second", v1alpha1.CronJobFreezeSpec{From: at(30), Until: at(35)})
			w.server.SetPolicy(&v1alpha1.CronJobPolicy{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cron"},
				Spec:       v1alpha1.CronJobPolicySpec{CronJobNames: []string{"cron"}, OnResume: v1alpha1.OnResumeSkip},
			})
			w.runCalmly(tc.crashAt * time.Minute)
			w.crashAll()
			w.advance((40 - tc.crashAt) * time.Minute)
			w.runCalmly(time.Minute)
			if jobs := len(w.server.Jobs()); jobs != tc.wantJobs {
				t.Errorf("there are %d Jobs, want %d", jobs, tc.wantJobs)
			}
		})
	}
}
