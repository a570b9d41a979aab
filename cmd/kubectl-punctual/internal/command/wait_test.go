package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var (
	waitsForImage = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	exitedWith3   = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Message: "disk\x1b[2J full"}}
)

// newJobScene gives new Jobs a UID and a resource version, as an API server does.
func newJobScene(t *testing.T, objects ...runtime.Object) *scene {
	s := newScene(t, objects...)
	s.client.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		create := action.(clienttesting.CreateActionImpl)
		job := create.Object.(*batchv1.Job)
		job.UID, job.ResourceVersion, job.CreationTimestamp = types.UID(job.Name), "1", metav1.NewTime(s.clock.Now())
		return len(create.CreateOptions.DryRun) > 0, job, nil
	})
	return s
}

func (s *scene) setJobEnd(job *batchv1.Job, how batchv1.JobConditionType) {
	job.Status.Conditions = []batchv1.JobCondition{{Type: how, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(s.clock.Now())}}
	_, err := s.client.BatchV1().Jobs("shop").UpdateStatus(s.Context(), job, metav1.UpdateOptions{})
	s.must(err)
}

func (s *scene) giveJobAPod(job *batchv1.Job, state corev1.ContainerState) {
	s.must(s.client.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: job.Name, Labels: map[string]string{batchv1.ControllerUidLabel: string(job.UID)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", Image: "gone.invalid/a", State: state}}},
	}))
}

func (s *scene) recordRunsOfReport(runs ...v1alpha1.Run) {
	s.recordHistoryOfReport(v1alpha1.CronJobHistory{Runs: runs})
}

func (s *scene) recordHistoryOfReport(history v1alpha1.CronJobHistory) {
	history.Namespace, history.Name = "shop", "report"
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&history)
	s.must(err)
	s.must(s.policies.Tracker().Create(v1alpha1.HistoryResource, &unstructured.Unstructured{Object: object}, "shop"))
}

// duringWaits does one step during each wait, and nothing after the last.
func (s *scene) duringWaits(steps ...func()) {
	s.clock.duringWait = func() {
		if len(steps) > 0 {
			steps[0]()
			steps = steps[1:]
		}
	}
}

func TestTriggerSetsVariablesAndArguments(t *testing.T) {
	cronJob := hourly("report")
	cronJob.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
		InitContainers: []corev1.Container{{Name: "init"}},
		Containers: []corev1.Container{
			{Name: "main", Args: []string{"old"}, Env: []corev1.EnvVar{{Name: "A", ValueFrom: &corev1.EnvVarSource{}}, {Name: "B", Value: "$(A)"}}},
			{Name: "proxy", Args: []string{"kept"}},
		},
	}
	s := newJobScene(t, cronJob)
	for line, want := range map[string]string{
		"--env A=1,2=3 --env C= -- --force x": "init [A=1,2=3 C=] []; main [A=1,2=3 B=$(A) C=] [--force x]; proxy [A=1,2=3 C=] [kept]",
		"-c proxy -- x":                       "init [] []; main [A=? B=$(A)] [old]; proxy [] [x]",
		"--":                                  "init [] []; main [A=? B=$(A)] [old]; proxy [] [kept]",
	} {
		s.run(0, "trigger report "+line)
		var got []string
		pod := s.jobs()[0].Spec.Template.Spec
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			var env []string
			for _, v := range c.Env {
				if v.ValueFrom != nil {
					v.Value += "?"
				}
				env = append(env, v.Name+"="+v.Value)
			}
			got = append(got, fmt.Sprint(c.Name, " ", env, c.Args))
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s gave\n%s, want\n%s", line, got, want)
		}
		s.deleteJobs()
	}
	s.run(1, "trigger report --env hunter2").says("KEY=VALUE").lacks("hunter2")
	s.run(1, "trigger report --env =a").says("KEY=VALUE")
	s.run(1, "trigger report -c init -- x").says(`no main container "init"`)
	s.run(1, "trigger report -c main").says("needs arguments")
	s.run(1, "trigger report x").says("one CronJob")
	s.run(1, "trigger -- report x").says("one CronJob")
	s.run(1, "trigger report --force --replace").says("not both")
	s.run(0, "trigger report --dry-run --follow").says("created (dry run)")
	s.wantJobs(0)
}

func TestTriggerWaitsAndFailsIfTheJobDoes(t *testing.T) {
	s := newJobScene(t, hourly("report"))
	s.duringWaits(func() { s.giveJobAPod(&s.jobs()[0], waitsForImage) }, func() {}, func() { s.setJobEnd(&s.jobs()[0], batchv1.JobComplete) })
	if out := s.run(0, "trigger report --wait").says("created", "Waiting: container main could not pull its image", "succeeded in 2s"); strings.Count(out.text, "Waiting") != 1 {
		t.Error("the trouble is told more than once")
	}
	s.deleteJobs()
	s.duringWaits(func() {
		s.giveJobAPod(&s.jobs()[0], exitedWith3)
		s.setJobEnd(&s.jobs()[0], batchv1.JobFailed)
	})
	s.run(1, "trigger report --follow").says("created", "fake logs", "exited with code 3: disk").lacks("\x1b")
}

func TestTriggerWaitOutlastsAShortOutage(t *testing.T) {
	s := newJobScene(t, hourly("report"))
	down := true
	s.client.PrependReactor("get", "jobs", func(clienttesting.Action) (bool, runtime.Object, error) {
		return down, nil, errors.New("connection refused")
	})
	s.duringWaits()
	s.run(1, "trigger report --wait").says("connection refused")
	s.deleteJobs()
	s.duringWaits(func() { s.setJobEnd(&s.jobs()[0], batchv1.JobComplete) }, func() { down = false })
	s.run(0, "trigger report --wait").says("succeeded")
}

func TestTriggerWaitSurvivesPruning(t *testing.T) {
	for name, c := range map[string]struct {
		end               batchv1.JobConditionType
		watched, recorded bool
		code              int
		want              string
	}{
		"a success with no history": {end: batchv1.JobComplete, watched: true, want: "succeeded"},
		"a failure with no history": {end: batchv1.JobFailed, watched: true, code: 1, want: "the cause is not known"},
		"a cause that comes later":  {end: batchv1.JobFailed, watched: true, recorded: true, code: 1, want: "ran out of memory"},
		"no right to watch":         {end: batchv1.JobFailed, recorded: true, code: 1, want: "ran out of memory"},
		"neither":                   {end: batchv1.JobComplete, code: 1, want: "nothing says how it ended"},
		"deleted while it runs":     {end: batchv1.JobSuspended, watched: true, code: 1, want: "deleted before it finished"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newJobScene(t, hourly("report"))
				if !c.watched {
					s.client.PrependWatchReactor("jobs", clienttesting.DefaultWatchReactor(nil, apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("no"))))
				}
				var job batchv1.Job
				s.duringWaits(func() {
					synctest.Wait()
					job = s.jobs()[0]
					s.setJobEnd(&job, c.end)
					s.deleteJobs()
					synctest.Wait()
				}, func() {
					if c.recorded {
						s.recordRunsOfReport(v1alpha1.Run{Job: job.Name, End: metav1.NewTime(s.clock.Now()), Outcome: v1alpha1.OutcomeFailed, Cause: v1alpha1.Cause{Reason: v1alpha1.CauseOOMKilled}})
					}
				})
				s.run(c.code, "trigger report --wait").says(c.want)
			})
		})
	}
}

func (s *scene) endedFor() (causes []string) {
	for _, job := range s.jobs() {
		if ptr.Deref(job.Spec.ActiveDeadlineSeconds, 0) == 1 {
			causes = append(causes, job.Name+" "+job.Annotations["punctual.dev/cause"])
		}
	}
	return causes
}

func TestTriggerReplaceHoldsItsJobUntilTheOldOneHasEnded(t *testing.T) {
	cronJob := hourly("report", forbid)
	s := newJobScene(t, cronJob, unfinished(cronJob))
	s.run(1, "trigger report").says("--replace")
	s.run(0, "trigger report --replace --dry-run").says("report-1 ended (dry run): a manual Job took its place", "created (dry run)")
	if s.wantJobs(1); s.endedFor() != nil {
		t.Fatal("a dry run ended a Job")
	}
	s.duringWaits(func() {
		if !ptr.Deref(s.jobs()[1].Spec.Suspend, false) {
			t.Error("the new Job runs beside the old one")
		}
		s.setJobEnd(&s.jobs()[0], batchv1.JobFailed)
	})
	s.run(0, "trigger report --replace").says("report-1 ended", "Waiting for the Pods", "created")
	if got := s.endedFor(); !slices.Equal(got, []string{`report-1 {"reason":"Replaced"}`}) || *s.jobs()[1].Spec.Suspend {
		t.Errorf("ended %v, and the new Job's suspend is %t", got, *s.jobs()[1].Spec.Suspend)
	}
}

// queueEveryJob suspends each new Job, as Kueue's webhook does, and fails the test if anyone else writes that field.
func (s *scene) queueEveryJob() {
	s.client.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateActionImpl).Object.(*batchv1.Job).Spec.Suspend = new(true)
		return false, nil, nil
	})
	s.client.PrependReactor("patch", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if patch := string(action.(clienttesting.PatchAction).GetPatch()); strings.Contains(patch, "suspend") {
			s.Errorf("a queued Job got the patch %s", patch)
		}
		return false, nil, nil
	})
}

func TestTriggerReplaceLeavesSuspendToAQueue(t *testing.T) {
	cronJob := hourly("report", forbid)
	begin := func(t *testing.T) *scene {
		s := newJobScene(t, cronJob, unfinished(cronJob))
		s.queueEveryJob()
		return s
	}
	t.Run("the queue gets the new Job once the old one has ended", func(t *testing.T) {
		s := begin(t)
		s.run(0, "trigger report --replace --dry-run").says("report-1 ended (dry run)", "created (dry run)")
		s.duringWaits(func() {
			s.wantJobs(1)
			s.setJobEnd(&s.jobs()[0], batchv1.JobFailed)
		})
		s.run(0, "trigger report --replace").says("report-1 ended", "created")
		if s.wantJobs(2); !*s.jobs()[1].Spec.Suspend {
			t.Error("the new Job was resumed")
		}
	})
	t.Run("a slot takes the room first", func(t *testing.T) {
		s := begin(t)
		s.duringWaits(func() {
			s.setJobEnd(&s.jobs()[0], batchv1.JobFailed)
			next := unfinished(cronJob)
			next.Name, next.UID = "report-2", "report-2"
			s.must(s.client.Tracker().Add(next))
		})
		s.run(1, "trigger report --replace").says("report-1 ended", "not started: the Job report-2 has taken the room")
		s.wantJobs(2)
	})
	t.Run("the queue takes the old Job back", func(t *testing.T) {
		s := begin(t)
		s.duringWaits(func() {
			old := &s.jobs()[0]
			old.Spec.Suspend = new(true)
			s.must(s.client.Tracker().Update(batchv1.SchemeGroupVersion.WithResource("jobs"), old, old.Namespace))
		})
		s.run(1, "trigger report --replace").says("report-1 is suspended", "delete it").lacks("resume")
		s.wantJobs(1)
	})
}

func TestTriggerReplaceEndsNoMoreThanItMust(t *testing.T) {
	cronJob := hourly("report")
	s := newJobScene(t, cronJob)
	for i := range 3 {
		job := unfinished(cronJob)
		job.Name, job.UID = fmt.Sprint("report-", i), types.UID(fmt.Sprint(i))
		s.must(s.client.Tracker().Add(job))
	}
	const line = "trigger report --replace --dry-run"
	s.run(0, line).lacks("ended")
	s.giveJobAPod(&s.jobs()[2], waitsForImage)
	s.run(0, line).says("report-2 ended (dry run): container main could not pull").lacks("report-0")
	s.addPolicy(`{"selector":{},"maxActive":2}`)
	s.run(0, line).says("report-2 ended", "report-0 ended").lacks("report-1")

	parallel := &s.jobs()[2]
	parallel.Status.Ready = new(int32(9))
	s.must(s.client.Tracker().Update(batchv1.SchemeGroupVersion.WithResource("jobs"), parallel, parallel.Namespace))
	s.run(0, line).says("report-0 ended", "report-1 ended").lacks("report-2")
}

func TestTriggerReplaceLeavesAllAsItWasIfItCannotGoOn(t *testing.T) {
	refusal := apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("denied"))
	cronJob := hourly("report", forbid)
	for _, verb := range []string{"create", "patch"} {
		s := newJobScene(t, cronJob, unfinished(cronJob))
		s.client.PrependReactor(verb, "jobs", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, refusal })
		s.run(1, "trigger report --replace").says("denied").lacks("ended")
		s.wantJobs(1)
	}
	for want, spec := range map[string]batchv1.JobSpec{"is suspended": {Suspend: new(true)}, "managed by example.com/a": {ManagedBy: new("example.com/a")}} {
		job := unfinished(cronJob)
		job.Spec = spec
		s := newJobScene(t, cronJob, job)
		s.run(1, "trigger report --replace").says(want)
		s.wantJobs(1)
	}
}

func TestBackfillWaitsForEachSlotAndRetriesOnlyFailures(t *testing.T) {
	s := newJobScene(t, hourly("report"))
	s.duringWaits(func() { s.setJobEnd(&s.jobs()[0], batchv1.JobComplete) }, func() {
		s.giveJobAPod(&s.jobs()[1], exitedWith3)
		s.setJobEnd(&s.jobs()[1], batchv1.JobFailed)
		s.setJobEnd(&s.jobs()[2], batchv1.JobComplete)
	})
	s.run(1, threeSlots+" --wait").says("11:00 UTC started", "0/3 waiting for", "09:00 UTC Job", "succeeded", "1/3 waiting for",
		"10:00 UTC Job", "exited with code 3", "2 of 3 succeeded", "1 of 3 slots did not succeed")
	s.run(1, threeSlots+" --wait -o json").says(`"result": "AlreadyStarted", "outcome": "Succeeded"`, `"outcome": "Failed"`, `"exitCode": 3`)
	s.run(1, threeSlots+" --retry-failed --again").says("not both")

	s.run(0, threeSlots+" --retry-failed --dry-run").says("10:00 UTC would start", "1 to start")
	s.run(0, threeSlots+" --retry-failed").says("09:00 UTC skipped: it did not fail", "10:00 UTC started", "11:00 UTC skipped", "1 started")
	s.duringWaits(func() { s.setJobEnd(&s.jobs()[2], batchv1.JobComplete) })
	s.run(0, threeSlots+" --retry-failed --wait").says("10:00 UTC skipped: its Job is unfinished", "0 started", "1 of 1 succeeded")
	s.run(0, threeSlots+" --wait").says("0 started", "3 of 3 succeeded")
	s.wantJobs(4)

	s.deleteJobs()
	s.run(1, threeSlots+" --wait").says("09:00 UTC Job is gone", "0 of 3 succeeded")
}

func TestBackfillRetriesARegularRunThatOnlyTheHistoryHas(t *testing.T) {
	s := newJobScene(t, hourly("report"))
	run := func(id string, hoursAgo time.Duration, outcome v1alpha1.Outcome) v1alpha1.Run {
		slot := metav1.NewTime(noon.Add(-hoursAgo * time.Hour))
		return v1alpha1.Run{ID: id, Job: "report-" + id, Slot: slot, End: slot, Outcome: outcome}
	}
	s.recordRunsOfReport(run("a", 2, v1alpha1.OutcomeSucceeded), run("b", 1, v1alpha1.OutcomeFailed))
	s.run(0, threeSlots+" --retry-failed").says("09:00 UTC skipped: no run", "10:00 UTC skipped: it did not fail", "11:00 UTC started", "No run is on record for 1 slot")
	s.run(0, threeSlots+" --dry-run").says("2 to start, 1 backfilled before")
}

func TestBackfillDoesNotRetryAFailureThatOutlivedLaterRuns(t *testing.T) {
	s := newJobScene(t, hourly("report"))
	failure := func(hoursAgo time.Duration) v1alpha1.Run {
		slot := metav1.NewTime(noon.Add(-hoursAgo * time.Hour))
		return v1alpha1.Run{ID: hoursAgo.String(), Job: "report-1", Slot: slot, End: slot, Outcome: v1alpha1.OutcomeFailed}
	}
	s.recordHistoryOfReport(v1alpha1.CronJobHistory{Runs: []v1alpha1.Run{failure(2), failure(1)}, DroppedThrough: metav1.NewTime(noon.Add(-90 * time.Minute))})
	s.run(0, threeSlots+" --retry-failed").says("10:00 UTC skipped: it failed, but may have succeeded since", "11:00 UTC started", "--again")
	s.wantJobs(1)
	s.run(0, "backfill report --from today_10:00 --to today_10:00 --again").says("10:00 UTC started")
}

// With no history, a Job that failed can outlive the one that succeeded in its place.
func TestBackfillDoesNotRetryAFailureWhoseRerunIsGone(t *testing.T) {
	const slot = "backfill report --from today_12:00 --to today_12:00"
	for name, lines := range map[string][]string{
		"a first backfill": {slot}, "a retry": {slot + " --retry-failed"},
		"a second retry": {slot + " --retry-failed", slot + " --retry-failed"}, "a second backfill": {slot, slot + " --again"},
	} {
		t.Run(name, func(t *testing.T) {
			cronJob := hourly("report")
			s := newJobScene(t, cronJob, unfinished(cronJob))
			for i, line := range lines {
				s.setJobEnd(&s.jobs()[i], batchv1.JobFailed)
				s.clock.Step(time.Second)
				s.run(0, line).says("1 started")
			}
			s.must(s.client.BatchV1().Jobs("shop").Delete(t.Context(), s.jobs()[len(lines)].Name, metav1.DeleteOptions{}))
			s.run(0, slot+" --retry-failed -o json").says(`"result": "MayHaveSucceeded"`)
			s.wantJobs(len(lines))
		})
	}
}
