package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

func podNamed(name string) podOption { return func(pod *corev1.Pod) { pod.Name = name } }

func podOfIndex(index string) podOption {
	return func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{batchv1.JobCompletionIndexAnnotation: index}
	}
}

func lost(name string) container {
	return container{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}}}
}

// watched is what the controller keeps after these events.
func watched(events ...[]corev1.Pod) (pods plan.Pods) {
	for _, pod := range slices.Concat(events...) {
		pods = pods.With(plan.NewPod(&pod)).Trimmed()
	}
	return pods
}

func allGone(pods plan.Pods) plan.Pods {
	return pods.Without(func(string) bool { return true }).Trimmed()
}

func TestNothingHidesTheCauseOfAFailure(t *testing.T) {
	const backoff, deadline = batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded
	a, b := podNamed("a"), podNamed("b")
	badImage, creating := mains(waiting("main", "ErrImagePull", "no")), mains(waiting("main", "ContainerCreating", ""))
	noNode, running := podCondition(corev1.PodScheduled, corev1.ConditionFalse, "full"), mains(runningSince("main", "09:00"))
	drained := func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Message: "drained", LastTransitionTime: *stamp("09:02")}}
	}
	twoIndexes := watched(podWith(a, podOfIndex("0"), mains(exited("main", 9, "09:01"))), podWith(b, podIsNewer, podOfIndex("1"), mains(exited("main", 4, "09:03"))))
	// Each Job fails at 09:05.
	for name, c := range map[string]struct {
		reason string
		change func(*batchv1.JobStatus)
		pods   plan.Pods
		// log is POD/CONTAINER.
		want, log string
	}{
		"the index that failed": {
			"FailedIndexes", func(s *batchv1.JobStatus) { s.FailedIndexes = new("0,5-7") }, twoIndexes, "in index 0, container main exited with code 9", "a/main",
		},
		"not an index that went on": {backoff, func(s *batchv1.JobStatus) { s.CompletedIndexes = "1-3" }, twoIndexes, "in index 0, container main exited with code 9", "a/main"},
		"the Pod that a policy names": {batchv1.JobReasonPodFailurePolicy, func(s *batchv1.JobStatus) {
			s.Conditions[0].Message = "Container main for pod shop/a failed with exit code 9 matching FailJob rule at index 0"
		}, twoIndexes, "in index 0, container main exited with code 9", "a/main"},
		"not a Pod that the Job's end killed": {
			backoff, nil, watched(podWith(a, mains(exited("main", 2, "09:04"))), podWith(b, podIsNewer, podDeleted, mains(exited("main", 143, "09:05")))),
			"container main exited with code 2", "a/main",
		},
		"not a Pod that waits for room": {
			backoff, nil, watched(podWith(a, mains(exited("main", 2, "09:04"))), podWith(b, podIsNewer, noNode)), "container main exited with code 2", "a/main",
		},
		"not a container that was lost": {backoff, nil, watched(podWith(a, mains(lost("proxy"), exited("main", 2, "09:04")))), "container main exited with code 2", "a/main"},
		"not a crash that was got over": {
			backoff, nil, watched(podWith(a, mains(restarted(exited("proxy", 1, "09:01"), runningSince("proxy", "09:01")), exited("main", 2, "09:04")))),
			"container main exited with code 2", "a/main",
		},
		"a crash before an eviction": {
			backoff, nil, watched(podWith(a, drained, mains(exited("main", 2, "09:01"), exited("proxy", 143, "09:03")))), "container main exited with code 2", "a/main",
		},
		"a crash that the deletion wiped": {
			backoff, nil, allGone(watched(podWith(a, mains(exited("main", 2, "09:04"))), podWith(a, podDeleted, mains(lost("main"))))), "container main exited with code 2", "a/main",
		},
		"a Pod that someone deleted": {backoff, nil, watched(podWith(a, podDeleted, running)), "the Pod was evicted: It was deleted before it had finished", "a/main"},
		"an image, and the Pod's own deadline": {
			backoff, nil, watched(podWith(a, badImage), podWith(a, podFailed("DeadlineExceeded", ""), mains(lost("main")))), "container main could not pull its image: gone.invalid/a: no", "/",
		},

		"an image that the deletion wiped": {
			deadline, nil, allGone(watched(podWith(a, badImage), podWith(a, podDeleted, mains(lost("main"))))), "container main could not pull its image: gone.invalid/a: no", "/",
		},
		"a crash beside a proxy": {
			deadline, nil, watched(podWith(a, podDeleted, mains(exited("proxy", 143, "09:05"), exited("main", 2, "09:01")))), "container main exited with code 2", "a/main",
		},
		"a proxy that stays": {
			deadline, nil, watched(podWith(a, mains(exited("main", 0, "09:01"), runningSince("proxy", "09:00")))), "container proxy was still running when time ran out", "a/proxy",
		},
		"a slow init container": {
			deadline, nil, watched(podWith(a, inits(runningSince("init", "09:00")), creating)), "container init was still running when time ran out", "a/init",
		},
		"a sidecar that its probe kills": {
			deadline, nil, watched(podWith(a, probedSidecar(restarted(exited("proxy", 137, "09:02"), runningSince("proxy", "09:02"))), creating)),
			"container proxy did not start: Its startup probe has not passed", "a/proxy",
		},
		"a sidecar that crashes": {
			deadline, nil, watched(podWith(a, probedSidecar(restarted(exited("proxy", 2, "09:02"), waiting("proxy", "CrashLoopBackOff", ""))), creating)),
			"container proxy exited with code 2", "a/proxy",
		},
		"not an image that came":        {deadline, nil, watched(podWith(a, badImage), podWith(a, running), podWith(a, podDeleted, running)), "it ran out of time", "a/main"},
		"not an earlier Pod's obstacle": {deadline, nil, watched(podWith(a, podDeleted, noNode), podWith(b, podIsNewer, running)), "it ran out of time", "/"},
		"not an earlier eviction":       {deadline, nil, watched(podWith(a, drained, running), podWith(b, podIsNewer, running)), "it ran out of time", "/"},
	} {
		job := failing(c.reason)
		if c.change != nil {
			c.change(&job.Status)
		}
		blame := plan.BlameFor(new(plan.NewJob(job)), c.pods)
		equal(t, name, plan.DescribeCause(blame.Cause), c.want)
		equal(t, name+": the log", blame.Log.Pod+"/"+blame.Log.Container, c.log)
	}
}

func TestAFailedPodIsKeptAmongAThousand(t *testing.T) {
	events := podWith(podNamed("bad"), mains(exited("main", 2, "09:01")))
	for i := range 1000 {
		events = append(events, podWith(podNamed(fmt.Sprint(i)), podDeleted, mains(runningSince("main", "09:00")))...)
	}
	equal(t, "the Pod", plan.BlameFor(new(plan.NewJob(failing("BackoffLimitExceeded"))), watched(events)).Log.Pod, "bad")
}

func TestEventsSayWhatAStatusDoesNot(t *testing.T) {
	job := new(plan.NewJob(failing(batchv1.JobReasonDeadlineExceeded)))
	event := func(when, reason, message string) corev1.Event {
		kind := corev1.EventTypeWarning
		if reason == "Started" {
			kind = corev1.EventTypeNormal
		}
		about := corev1.ObjectReference{Kind: "Pod", Name: job.Name + "-abcde", FieldPath: "spec.containers{main}"}
		return corev1.Event{InvolvedObject: about, Type: kind, Reason: reason, Message: message, LastTimestamp: *stamp(when)}
	}
	others := event("09:01", "FailedMount", "no secret")
	others.InvolvedObject.Name = job.Name + "0-abcde"
	for want, events := range map[string][]corev1.Event{
		"container main did not start: no secret":                       {event("09:00", "FailedScheduling", "full"), event("09:01", "FailedMount", "no secret")},
		"container main could not pull its image: Failed to pull image": {event("09:01", "Failed", "Failed to pull image"), event("09:02", "Failed", "Error: ErrImagePull")},
		"it ran out of time":  {event("09:01", "FailedMount", "no secret"), event("09:02", "Started", "")},
		"it ran out of time ": {others, event("09:01", "Unhealthy", "the password is"), event("08:00", "FailedMount", "of an older Job")},
	} {
		vague := plan.BlameFor(job, plan.Pods{}).Cause
		equal(t, "whether it is vague", plan.IsVague(vague, plan.Pods{}), true)
		equal(t, "the cause", plan.DescribeCause(plan.WithWarning(job, vague, events)), strings.TrimSpace(want))
	}
}

func TestAJobIsStuckFiveMinutesAfterItShouldHaveStartedOrEnded(t *testing.T) {
	badImage, running := mains(waiting("main", "ErrImagePull", "")), mains(runningSince("main", "09:00"))
	a, b, noNode := podNamed("a"), podNamed("b"), podCondition(corev1.PodScheduled, corev1.ConditionFalse, "")
	parallel := func(j *batchv1.Job) { j.Spec.Parallelism = new(int32(5)) }
	timedOut := func(j *batchv1.Job) { mark(j, batchv1.JobFailureTarget, "09:05") }
	stopsBy := func(when string) podOption {
		return func(pod *corev1.Pod) { pod.DeletionTimestamp, pod.Spec.NodeName = stamp(when), "dead" }
	}
	const never = " "
	for name, c := range map[string]struct {
		pods   plan.Pods
		change func(*batchv1.Job)
		want   string
	}{
		"no Pod":                     {want: "09:05 PodRefused"},
		"a bad image":                {pods: watched(podWith(badImage)), want: "09:05 ImagePull"},
		"one beside a proxy":         {pods: watched(podWith(mains(runningSince("proxy", "09:00"), waiting("main", "ErrImagePull", "")))), want: "09:05 ImagePull"},
		"one after an init":          {pods: watched(podWith(inits(exited("init", 0, "09:03")), badImage)), want: "09:08 ImagePull"},
		"a resumed Job":              {pods: watched(podWith(badImage)), change: func(j *batchv1.Job) { j.Status.StartTime = stamp("09:30") }, want: "09:35 ImagePull"},
		"a retry that finds no node": {pods: watched(podWith(a, running), podWith(b, podIsNewer, noNode)), want: "09:07 Unschedulable"},
		"a Pod on a dead node":       {pods: watched(podWith(a, running, stopsBy("09:05:30"))), change: timedOut, want: "09:10 PodNotStopping a dead"},
		"a long grace period":        {pods: watched(podWith(a, running, stopsBy("10:05"))), change: timedOut, want: "10:05:30 PodNotStopping a dead"},

		"a running Pod":         {pods: watched(podWith(running)), want: never},
		"a slow init":           {pods: watched(podWith(inits(runningSince("init", "09:00")), mains(waiting("main", "PodInitializing", "")))), want: never},
		"Pods that take turns":  {pods: watched(podWith(a, running), podWith(b, noNode)), change: parallel, want: never},
		"a suspended Job":       {change: func(j *batchv1.Job) { j.Spec.Suspend = new(true) }, want: never},
		"another manager's Job": {change: func(j *batchv1.Job) { j.Spec.ManagedBy = new("example.com/a") }, want: never},
	} {
		job := scheduledJob("09:00")
		if c.change != nil {
			c.change(job)
		}
		stuck, due := plan.StuckFrom(new(plan.NewJob(job)), c.pods)
		got := never
		if !due.IsZero() {
			got = strings.TrimSpace(strings.Join([]string{short(due), stuck.Cause.Reason, stuck.Cause.Pod, stuck.Cause.Node}, " "))
		}
		equal(t, name, got, c.want)
	}
}

func TestAPlanWakesForAStuckJobOnlyIfPodsCanBeRead(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{})
	equal(t, "the timer", short(s.run("09:00", did{starts: "09:00"}).WakeAt), "10:00")
	in := s.input()
	equal(t, "the stuck Jobs", len(makeChecked(t, in, at("09:05")).Stuck), 0)

	in.Pods = podsOf(s.newest(), watched(podWith(mains(waiting("main", "ErrImagePull", "")))))
	equal(t, "the timer", short(makeChecked(t, in, at("09:01")).WakeAt), "09:05")
	stuck := makeChecked(t, in, at("09:05")).Stuck
	if len(stuck) != 1 || !stuck[0].Since.Equal(at("09:00")) || stuck[0].Cause.Reason != v1alpha1.CauseImagePull {
		t.Errorf("got %+v", stuck)
	}
}

func TestAStartIsStoredBeforeStartTimeoutIsDue(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{StartTimeout: &metav1.Duration{Duration: 5 * time.Minute}})
	s.run("09:00", did{starts: "09:00"})
	in := s.input()
	in.Pods = podsOf(s.newest(), watched(podWith(mains(runningSince("main", "09:00")))))
	in.Remembered = new(makeChecked(t, in, at("09:01")).Record)

	// The Pod is evicted, and a new leader sees only the next.
	in.Pods = podsOf(s.newest(), watched(podWith(mains(waiting("main", "ContainerCreating", "")))))
	equal(t, "the Jobs to inspect", len(makeChecked(t, in, at("09:06")).Inspect), 0)
}

func podsOf(job *batchv1.Job, pods plan.Pods) map[types.UID]plan.Pods {
	return map[types.UID]plan.Pods{job.UID: pods}
}
