package node

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/node"
)

// The field managers that tell which controller made a Job.
const (
	byPunctual = "punctual"
	byBuiltIn  = "kube-controller-manager"
)

// cronJobManifest keeps every Job, so that the tests can count them.
const cronJobManifest = `
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: team, name: %s, labels: %s}
spec:
  schedule: %q
  suspend: %t
  successfulJobsHistoryLimit: 1000
  failedJobsHistoryLimit: 1000
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: main
              image: ` + node.BusyboxImage + `
              command: [sh, -c, %q]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// createCronJob makes one whose Jobs succeed at once.
func (s *nodeCase) createCronJob(name, schedule string, takenOver bool) {
	labels := "{}"
	if takenOver {
		labels = fmt.Sprintf("{%s: %q}", v1alpha1.TakeOverLabel, v1alpha1.TakeOverTrue)
	}
	check.NoError(s, s.Plane.Apply(s.Context(), fmt.Appendf(nil, cronJobManifest, name, labels, schedule, takenOver, "true")))
}

// scheduleScript makes an ordinary CronJob that runs a shell script.
func (s *nodeCase) scheduleScript(name, schedule, script string) {
	check.NoError(s, s.Plane.Apply(s.Context(), fmt.Appendf(nil, cronJobManifest, name, "{}", schedule, false, script)))
}

// jobs returns the Jobs that one controller made for a CronJob and that the CronJob controls, in the order of their names.
func (s *nodeCase) jobs(cronJob, maker string) []batchv1.Job {
	return slices.DeleteFunc(s.ListJobs(), func(job batchv1.Job) bool {
		owner := metav1.GetControllerOf(&job)
		// The Job controller writes each Job's status, under the built-in controller's manager.
		made := slices.ContainsFunc(job.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == maker && f.Subresource == "" })
		return owner == nil || owner.Name != cronJob || !made
	})
}

// started counts the Jobs that Punctual made for a CronJob.
func (s *nodeCase) started(cronJob string) int { return len(s.jobs(cronJob, byPunctual)) }

func (s *nodeCase) awaitStart(cronJob string) {
	s.Helper()
	before := s.started(cronJob)
	check.Eventually(s, "Punctual to start "+cronJob, func() bool { return s.started(cronJob) > before })
}

// awaitEnd waits until a controller's nth Job for a CronJob has ended in a given way, and returns its name. The first is 0.
func (s *nodeCase) awaitEnd(cronJob, maker string, nth int, want batchv1.JobConditionType) (job string) {
	s.Helper()
	check.Eventually(s, fmt.Sprintf("the Job number %d of %s by %s to be %s", nth, cronJob, maker, want), func() bool {
		jobs := s.jobs(cronJob, maker)
		if len(jobs) <= nth {
			return false
		}
		job = jobs[nth].Name
		return slices.ContainsFunc(jobs[nth].Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == want && c.Status == corev1.ConditionTrue
		})
	})
	return job
}

func (s *nodeCase) logOf(job string) string {
	s.Helper()
	return s.do("kubectl -n team logs job/" + job)
}

func (s *nodeCase) awaitHold(cronJob string, reason v1alpha1.Reason) {
	s.Helper()
	check.Eventually(s, cronJob+" to be held as "+string(reason), func() bool { return s.Ledger(cronJob).Hold.Reason == reason })
}
