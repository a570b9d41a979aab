package plan_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/internal/plan"
)

func TestStartTimeoutEndsOnlyAJobThatCannotStart(t *testing.T) {
	badImage := mains(waiting("main", "ErrImagePull", ""))
	// Each Job starts at 09:00 with five minutes to spare, and is judged at 09:10.
	const underWay, soon = "under way", "look at 09:10:30"
	for name, c := range map[string]struct {
		pods   []corev1.Pod
		change func(*batchv1.Job)
		want   string
	}{
		"a bad image":                  {pods: podWith(badImage), want: "ImagePull"},
		"no node":                      {pods: podWith(podCondition(corev1.PodScheduled, corev1.ConditionFalse, "")), want: "Unschedulable"},
		"a missing volume":             {pods: podWith(mains(waiting("main", "ContainerCreating", ""))), want: "PodPending"},
		"no Pod":                       {want: "PodRefused"},
		"an init container that fails": {pods: podWith(inits(restarted(exited("init", 1, "09:09"), waiting("init", "CrashLoopBackOff", "")))), want: "ExitCode"},
		"a sidecar beside a bad image": {pods: podWith(sidecar(runningSince("proxy", "09:01")), badImage), want: "ImagePull"},
		"a proxy beside a bad image":   {pods: podWith(mains(runningSince("proxy", "09:00"), waiting("main", "ErrImagePull", ""))), want: "ImagePull"},
		"a sidecar that is never up":   {pods: podWith(probedSidecar(runningSince("proxy", "09:09")), mains(waiting("main", "PodInitializing", ""))), want: "PodPending"},

		"a slow init container":       {pods: podWith(inits(runningSince("init", "09:00")), mains(waiting("main", "PodInitializing", ""))), want: soon},
		"one that has just succeeded": {pods: podWith(inits(exited("init", 0, "09:08")), badImage), want: "look at 09:13"},
		"a sidecar that just came up": {pods: podWith(sidecar(runningSince("proxy", "09:07")), badImage), want: "look at 09:12"},
		"a suspended Job":             {change: func(j *batchv1.Job) { j.Spec.Suspend = new(true) }, want: soon},
		"a resumed Job":               {change: func(j *batchv1.Job) { j.Status.StartTime = stamp("09:09") }, want: "look at 09:14"},
		"a Job that is being resumed": {change: func(j *batchv1.Job) { mark(j, batchv1.JobSuspended, "09:01") }, want: soon},
		"no Job controller":           {change: func(j *batchv1.Job) { j.Status.StartTime = nil }, want: soon},
		"a Job that is failing":       {change: func(j *batchv1.Job) { mark(j, batchv1.JobFailureTarget, "09:09") }, want: soon},

		"a running container":      {pods: podWith(mains(runningSince("a", "09:00"))), want: underWay},
		"a crash loop":             {pods: podWith(mains(restarted(exited("main", 1, "09:01"), waiting("main", "CrashLoopBackOff", "")))), want: underWay},
		"a retry with a bad image": {pods: append(podWith(mains(exited("main", 1, "09:01"))), podWith(badImage)...), want: underWay},
		"a failed Pod, since gone": {pods: podWith(badImage), change: func(j *batchv1.Job) { j.Status.Failed = 1 }, want: underWay},
		"one of several is done":   {pods: podWith(badImage), change: func(j *batchv1.Job) { j.Status.Succeeded = 1 }, want: underWay},
		"a ready Pod, not listed":  {pods: podWith(badImage), change: func(j *batchv1.Job) { j.Status.Ready = new(int32(1)) }, want: underWay},
		"another manager's Job":    {change: func(j *batchv1.Job) { j.Spec.ManagedBy = new("example.com/a") }, want: underWay},
	} {
		job := scheduledJob("09:00")
		job.Status.StartTime = stamp("09:00")
		if c.change != nil {
			c.change(job)
		}
		found, stuck := plan.JudgeStart(job, plan.Pods{}.Listed(c.pods), 5*time.Minute, at("09:10"))
		got := "look at " + short(found.LookAgain)
		if stuck.Reason != "" {
			got = stuck.Reason
		} else if found.UnderWay {
			got = underWay
		}
		equal(t, name, got, c.want)
	}
}

func TestPodsAreReadOnlyWhenStartTimeoutIsDue(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{StartTimeout: &metav1.Duration{Duration: 5 * time.Minute}})
	equal(t, "the timer", short(s.run("09:00", did{starts: "09:00"}).WakeAt), "09:05")
	expect := func(when string, found plan.Inspection, looks int, wakeAt string) {
		t.Helper()
		in := s.input()
		in.Inspections = map[types.UID]plan.Inspection{s.newest().UID: found}
		p := makeChecked(t, in, at(when))
		equal(t, "the number of looks at "+when, len(p.Inspect), looks)
		equal(t, "the timer at "+when, short(p.WakeAt), wakeAt)
	}
	expect("09:04:59", plan.Inspection{}, 0, "09:05")
	expect("09:05", plan.Inspection{}, 1, "10:00")
	expect("09:06", plan.Inspection{LookAgain: at("09:08")}, 0, "09:08")
	expect("09:08", plan.Inspection{UnderWay: true}, 0, "10:00")

	s.newest().Spec.Suspend = new(true)
	expect("09:09", plan.Inspection{}, 0, "10:00")
	s.newest().Spec.Suspend, s.newest().Annotations[plan.CauseAnnotation] = nil, `{"reason":"ImagePull"}`
	expect("09:10", plan.Inspection{}, 0, "10:00")
	delete(s.newest().Annotations, plan.CauseAnnotation)
	s.govern("09:11", spec{})
	expect("09:11", plan.Inspection{}, 0, "10:00")
}
