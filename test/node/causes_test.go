package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
)

const (
	// runUntilStopped goes at once on SIGTERM, which leaves the least time to read its log.
	runUntilStopped = "trap 'exit 143' TERM; sleep 900 & wait"
	// hidingDeadline leaves a busy node the time to start twenty Pods.
	hidingDeadline = 45
)

type templateChange = func(*batchv1.JobSpec, *corev1.PodSpec)

// hiddenCause is a CronJob whose first Job fails, in a way that makes the cause hard to see.
type hiddenCause struct {
	name, script string
	changes      []templateChange
	// startTimeout needs a take-over. The built-in controller runs the others.
	startTimeout bool
	// The message of want is a part of the real one.
	want v1alpha1.Cause
	log  string
}

func restarting(times int32) templateChange {
	return func(job *batchv1.JobSpec, pod *corev1.PodSpec) {
		job.BackoffLimit, pod.RestartPolicy = &times, corev1.RestartPolicyOnFailure
	}
}

func withDeadline(job *batchv1.JobSpec, _ *corev1.PodSpec) {
	job.ActiveDeadlineSeconds = new(int64(hidingDeadline))
}

func deletedAtOnce(job *batchv1.JobSpec, _ *corev1.PodSpec) {
	job.TTLSecondsAfterFinished = new(int32(0))
}

func besideAProxy(_ *batchv1.JobSpec, pod *corev1.PodSpec) {
	proxy := pod.Containers[0]
	proxy.Name, proxy.Command = "proxy", []string{"sh", "-c", runUntilStopped}
	pod.Containers = append(pod.Containers, proxy)
}

func behindASidecar(_ *batchv1.JobSpec, pod *corev1.PodSpec) {
	proxy := pod.Containers[0]
	proxy.Name, proxy.Command, proxy.RestartPolicy = "proxy", []string{"sh", "-c", runUntilStopped}, new(corev1.ContainerRestartPolicyAlways)
	proxy.StartupProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}, FailureThreshold: 100}
	pod.InitContainers = []corev1.Container{proxy}
}

func withoutItsVolume(_ *batchv1.JobSpec, pod *corev1.PodSpec) {
	pod.Volumes = []corev1.Volume{{Name: "keys", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "absent"}}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "keys", MountPath: "/keys"}}
}

func withoutItsAccount(_ *batchv1.JobSpec, pod *corev1.PodSpec) { pod.ServiceAccountName = "absent" }

// inTwoIndexes gives each attempt its number in $FAILURES.
func inTwoIndexes(job *batchv1.JobSpec, pod *corev1.PodSpec) {
	job.CompletionMode, job.Completions, job.Parallelism = new(batchv1.IndexedCompletion), new(int32(2)), new(int32(1))
	job.BackoffLimit, job.BackoffLimitPerIndex = nil, new(int32(1))
	field := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + batchv1.JobIndexFailureCountAnnotation + "']"}
	pod.Containers[0].Env = []corev1.EnvVar{{Name: "FAILURES", ValueFrom: &corev1.EnvVarSource{FieldRef: field}}}
}

var (
	noImage      = v1alpha1.Cause{Reason: v1alpha1.CauseImagePull, Container: "main", Message: missingImage}
	hiddenCauses = []hiddenCause{
		{
			name: "restarted", script: `seq 2000; printf '\033[31mno route to the database\033[0m\n'; sleep 3; exit 4`,
			changes: []templateChange{restarting(2), deletedAtOnce}, want: exited("main", 4, ""), log: "2000\nno route to the database",
		},
		{name: "unkept", script: "echo a password; exit 5", changes: []templateChange{restarting(2)}, want: exited("main", 5, "")},
		{
			name: "hangs", script: "echo waiting for the lock; " + runUntilStopped, changes: []templateChange{withDeadline},
			want: v1alpha1.Cause{Reason: v1alpha1.CauseTimeout}, log: "waiting for the lock",
		},
		{name: "proxy-stays", script: "echo bad input; exit 6", changes: []templateChange{besideAProxy, withDeadline}, want: exited("main", 6, ""), log: "bad input"},
		{name: "no-image", changes: []templateChange{useMissingImage, withDeadline, deletedAtOnce}, want: noImage},
		{
			name: "no-volume", changes: []templateChange{withoutItsVolume, withDeadline},
			want: v1alpha1.Cause{Reason: v1alpha1.CausePodPending, Container: "main", Message: `secret "absent" not found`},
		},
		{
			name: "no-pod", changes: []templateChange{withoutItsAccount, withDeadline},
			want: v1alpha1.Cause{Reason: v1alpha1.CausePodRefused, Message: `serviceaccount "absent" not found`},
		},
		{
			name: "indexed", script: "echo index $JOB_COMPLETION_INDEX; [ $JOB_COMPLETION_INDEX = 0 ] && exit 9; [ $FAILURES = 0 ] && exit 4; exit 0",
			changes: []templateChange{inTwoIndexes}, want: v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: "main", Index: "0", ExitCode: 9}, log: "index 0",
		},
		{name: "image-beside-proxy", changes: []templateChange{besideAProxy, useMissingImage}, startTimeout: true, want: noImage},
		{
			name: "sidecar-not-up", changes: []templateChange{behindASidecar}, startTimeout: true,
			want: v1alpha1.Cause{Reason: v1alpha1.CausePodPending, Container: "proxy", Message: "startup probe"},
		},
	}
)

// TestNothingHidesACause runs its CronJobs side by side, with the chart's own rights.
func TestNothingHidesACause(t *testing.T) {
	onNode(t, func(s *nodeCase) {
		s.do("helm install punctual deploy/chart -n ops --set replicas=1 --set readLogs=true")
		for name, spec := range map[string]string{
			"logs":   "selector: {}, keepLog: true",
			"unkept": "cronJobNames: [unkept], keepLog: false",
			"starts": fmt.Sprintf("cronJobNames: [image-beside-proxy, sidecar-not-up, evicted], stopAfterFailures: 1, startTimeout: %ds", hidingDeadline),
		} {
			check.NoError(t, s.Plane.ApplyPolicy(t.Context(), "team", name, spec))
		}
		s.do("kubectl -n team create configmap settings")
		check.NoError(t, s.Plane.Apply(t.Context(), []byte("{apiVersion: v1, kind: Node, metadata: {name: dead}, spec: {unschedulable: true}}")))
		s.rollOut("ops", "punctual")
		s.leads("ops", "punctual", "alongside")

		s.runOnce("evicted", runUntilStopped, true, ignoringEvictions)
		s.runOnce("across", "echo still copying; "+runUntilStopped, false, deletedAtOnce)
		for _, c := range hiddenCauses {
			s.runOnce(c.name, c.script, c.startTimeout, c.changes...)
		}
		s.runOnce("crash-loop", "echo the disk is full; exit 3", false, restarting(100))
		s.runOnce("dead-node", "", false, func(job *batchv1.JobSpec, pod *corev1.PodSpec) {
			job.ActiveDeadlineSeconds, pod.NodeName, pod.TerminationGracePeriodSeconds = new(int64(5)), "dead", new(int64(1))
		})
		replaced := cronJobOf(s, "replaced", "", useMissingImage)
		replaced.Spec.Schedule, replaced.Spec.ConcurrencyPolicy = fmt.Sprintf("@every %ds", hidingDeadline), batchv1.ReplaceConcurrent
		s.createOverdue(replaced, hidingDeadline*time.Second)
		evicted := s.evictOnceStarted("evicted")

		for _, c := range hiddenCauses {
			s.wantFailure(c.name, c.want, c.log)
		}
		s.wantFailure("replaced", noImage, "")
		s.checkLogsOfFailures()
		s.checkAPodThatDoesNotStop("dead-node")

		t.Log("Punctual restarts while two Jobs are under way")
		before := s.leads("ops", "punctual", "alongside")
		s.do("kubectl -n ops delete pod " + before)
		check.Eventually(s, "a new leader", func() bool { return s.leads("ops", "punctual", "alongside") != before })
		across := s.jobs("across", byBuiltIn)[0]
		s.do(fmt.Sprintf(`kubectl -n team patch job %s -p {"spec":{"activeDeadlineSeconds":%d}}`, across.Name, int(time.Since(across.Status.StartTime.Time).Seconds())+10))
		s.wantFailure("across", v1alpha1.Cause{Reason: v1alpha1.CauseTimeout}, "still copying")
		if job := s.firstJob("evicted"); job.UID != evicted.UID || job.Spec.ActiveDeadlineSeconds != nil {
			t.Errorf("startTimeout ended a Job that had started: %v", job.Annotations)
		}
		if seen := s.do("kubectl -n team get cronjobs,events -o jsonpath={.items[*].metadata.annotations}{.items[*].message}"); strings.Contains(seen, "no route to the database") {
			t.Errorf("a log is on a CronJob or in an event:\n%s", seen)
		}
	})
}

// ignoringEvictions also needs the ConfigMap settings, so that a later Pod can be kept from starting.
func ignoringEvictions(job *batchv1.JobSpec, pod *corev1.PodSpec) {
	job.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
	}}}
	pod.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
}

func (s *nodeCase) evictOnceStarted(cronJob string) batchv1.Job {
	job := s.firstJob(cronJob)
	check.Eventually(s, "the ledger to show that "+job.Name+" has started", func() bool { return len(s.Ledger(cronJob).UnderWay) > 0 })
	s.do("kubectl -n team delete configmap settings")
	pod := s.do("kubectl -n team get pods -o jsonpath={.items[0].metadata.name} -l job-name=" + job.Name)
	check.NoError(s, s.Plane.Client.CoreV1().Pods("team").EvictV1(s.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: pod}}))
	return job
}

func (s *nodeCase) checkLogsOfFailures() {
	// Notes go to standard error.
	logs := func(cronJob string) string {
		out, err := s.node.Run(s.Context(), "sh", "-c", "kubectl punctual logs -n team --failed "+cronJob+" 2>&1")
		// A container that restarts just then can fail the command.
		s.Logf("logs --failed %s (error: %v):\n%s", cronJob, err, out[max(0, len(out)-400):])
		return strings.Join(strings.Fields(out), " ")
	}
	awaitLog := func(cronJob string, parts ...string) {
		s.Helper()
		var out string
		check.Eventually(s, fmt.Sprintf("the log of %s to say %q", cronJob, parts), func() bool {
			out = logs(cronJob)
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) })
		})
	}
	awaitLog("restarted", "The Job is gone. This is the end of its log", "2000 no route to the database")
	awaitLog("hangs", "The Pod is gone. This is the end of its log", "waiting for the lock")
	awaitLog("unkept", "It has no log", "keepLog: true")
	awaitLog("crash-loop", "is unfinished", "the disk is full")
	if out := logs("indexed"); !strings.HasSuffix(out, "index 0") {
		s.Errorf("logs --failed did not take the index that failed: %s", out)
	}
	why := func(cronJob string) string {
		return strings.Join(strings.Fields(s.do("kubectl punctual why -n team "+cronJob)), " ")
	}
	check.Contains(s, why("unkept"), "keepLog: true", "trigger -n team unkept --follow")
	check.Contains(s, why("restarted"), "which keepLog kept", "logs -n team restarted --job")
}

// checkAPodThatDoesNotStop backdates the Job's failure, which spares five minutes.
func (s *nodeCase) checkAPodThatDoesNotStop(cronJob string) {
	job := s.awaitEnd(cronJob, byBuiltIn, 0, batchv1.JobFailureTarget)
	s.do(fmt.Sprintf(`kubectl -n team patch job %s --subresource=status --type=json -p [{"op":"replace","path":"/status/conditions/0/lastTransitionTime","value":%q}]`,
		job, time.Now().Add(-11*time.Minute).UTC().Format(time.RFC3339)))
	pod := s.do("kubectl -n team get pods -o jsonpath={.items[0].metadata.name} -l job-name=" + job)
	var why string
	check.Eventually(s, cronJob+" to be stuck", func() bool {
		why = s.do("kubectl punctual why -n team " + cronJob)
		return strings.Contains(why, "Stuck")
	})
	s.Log(why)
	check.Contains(s, strings.Join(strings.Fields(why), " "), "its Pod "+pod+" on node dead does not stop", "kubectl delete pod -n team "+pod+" --force")
}

func cronJobOf(s *nodeCase, name, script string, changes ...templateChange) *batchv1.CronJob {
	var cronJob batchv1.CronJob
	check.NoError(s, yaml.Unmarshal(fmt.Appendf(nil, cronJobManifest, name, "{}", "@every 1h", false, script), &cronJob))
	cronJob.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	job := &cronJob.Spec.JobTemplate.Spec
	for _, change := range changes {
		change(job, &job.Template.Spec)
	}
	if job.TTLSecondsAfterFinished != nil {
		cronJob.Spec.SuccessfulJobsHistoryLimit, cronJob.Spec.FailedJobsHistoryLimit = new(int32(0)), new(int32(0))
	}
	return &cronJob
}

// runOnce counts on Forbid and stopAfterFailures for a CronJob that is taken over.
func (s *nodeCase) runOnce(name, script string, takenOver bool, changes ...templateChange) {
	cronJob := cronJobOf(s, name, script, changes...)
	if !takenOver {
		s.createOverdue(cronJob, time.Hour)
		return
	}
	cronJob.Labels, cronJob.Spec.Suspend, cronJob.Spec.Schedule = map[string]string{v1alpha1.TakeOverLabel: v1alpha1.TakeOverTrue}, new(true), "@every 5s"
	_, err := s.Plane.Client.BatchV1().CronJobs("team").Create(s.Context(), cronJob, metav1.CreateOptions{})
	check.NoError(s, err)
}

// createOverdue has the built-in controller start a CronJob at once.
func (s *nodeCase) createOverdue(cronJob *batchv1.CronJob, interval time.Duration) {
	cronJob.Spec.Suspend = new(true)
	_, err := s.Plane.Client.BatchV1().CronJobs("team").Create(s.Context(), cronJob, metav1.CreateOptions{})
	check.NoError(s, err)
	s.do(fmt.Sprintf(`kubectl -n team patch cronjob %s --subresource=status --type=merge -p {"status":{"lastScheduleTime":%q}}`,
		cronJob.Name, time.Now().Add(-interval).UTC().Format(time.RFC3339)))
	s.do("kubectl -n team patch cronjob " + cronJob.Name + ` -p {"spec":{"suspend":false}}`)
}

func (s *nodeCase) wantFailure(cronJob string, want v1alpha1.Cause, endOfLog string) {
	s.Helper()
	run := s.awaitFailure(cronJob, 0)
	s.Logf("%s failed after %s: %+v", run.Job, run.Duration(), run.Cause)
	got := run.Cause
	if strings.Contains(got.Message, want.Message) {
		got.Message = want.Message
	}
	if got != want || !strings.HasSuffix(run.Log, endOfLog) || endOfLog == "" && run.Log != "" || len(run.Log) > 2048 {
		s.Errorf("%s failed with %+v and the log %q; want %+v and %q", cronJob, run.Cause, run.Log, want, endOfLog)
	}
}
