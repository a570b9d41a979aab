package plugin

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// prunedAtOnce keeps no finished Job, so a result must come from elsewhere.
func prunedAtOnce(name string, outcome kubelet.Outcome) *batchv1.CronJob {
	schedule, _ := daily()
	cronJob := harness.NewCronJob(name, schedule)
	cronJob.Spec.SuccessfulJobsHistoryLimit, cronJob.Spec.FailedJobsHistoryLimit = new(int32(0)), new(int32(0))
	cronJob.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(outcome, 0)
	return cronJob
}

func setOutcome(c *harness.Case, name string, outcome kubelet.Outcome) {
	c.Patch(name, `{"spec":{"jobTemplate":{"spec":{"template":{"metadata":{"annotations":{"`+kubelet.OutcomeAnnotation+`":"`+string(outcome)+`"}}}}}}}`)
}

func TestTriggerWaitGivesTheResultOfAJobThatIsPruned(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	c.CreateCronJob(prunedAtOnce("export", kubelet.Fail))
	c.RunPlugin(1, "trigger export --wait", "created", "failed after", "container main exited with code 1")

	setOutcome(c, "export", kubelet.Succeed)
	out, err := c.Plugin("trigger", "export", "--wait", "--env", "A=b c", "-o", "yaml", "--", "--full").Output()
	check.NoError(c, err)
	if !bytes.Contains(out, []byte("value: b c")) || !bytes.Contains(out, []byte("- --full")) {
		c.Errorf("the Job lacks the variable or the argument:\n%s", out)
	}
	if template := c.Get("export").Spec.JobTemplate.Spec.Template.Spec.Containers[0]; len(template.Env)+len(template.Args) > 0 {
		c.Errorf("the CronJob was changed: %v", template)
	}
}

func TestTriggerReplaceEndsTheJobInItsWay(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	_, lastSlot := daily()
	cronJob := prunedAtOnce("sync", kubelet.KeepRunning)
	cronJob.Spec.ConcurrencyPolicy, cronJob.Spec.FailedJobsHistoryLimit = batchv1.ForbidConcurrent, nil
	createHavingRun(c, cronJob, lastSlot.AddDate(0, 0, -1))
	check.Eventually(c, "the scheduled Job", func() bool { return len(c.ListJobs()) == 1 })
	old := c.ListJobs()[0].Name

	setOutcome(c, "sync", kubelet.Succeed)
	c.RunPlugin(1, "trigger sync", "--replace")
	c.RunPlugin(0, "trigger sync --replace --dry-run", old+" ended (dry run)")
	c.RunPlugin(0, "trigger sync --replace --wait", old+" ended", "created", "succeeded")
	check.Eventually(c, "the history to have the cause", func() bool {
		body, _ := c.Plane.Client.Discovery().RESTClient().Get().SetHeader("Accept", "application/json").
			AbsPath("/apis", v1alpha1.SchemeGroupVersion.String(), "namespaces", c.Namespace, "cronjobhistories/sync").DoRaw(c.Context())
		return bytes.Contains(body, []byte(`"reason":"Replaced"`))
	})
}

func TestBackfillRetryFailedRerunsOnlyWhatFailed(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	_, lastSlot := daily()
	c.CreateCronJob(prunedAtOnce("report", kubelet.Succeed))
	from := func(daysAgo int) string {
		return "backfill report --to now --from " + lastSlot.AddDate(0, 0, -daysAgo).Format(time.RFC3339)
	}
	c.RunPlugin(0, from(0)+" --wait", "1 of 1 succeeded")
	setOutcome(c, "report", kubelet.Fail)
	c.RunPlugin(1, from(2)+" --wait", "2 started, 1 backfilled before", "exited with code 1", "1 of 3 succeeded", "--retry-failed")
	check.Eventually(c, "pruning", func() bool { return len(c.ListJobs()) == 0 })

	setOutcome(c, "report", kubelet.Succeed)
	var got []string
	for _, r := range harness.PluginJSON[[]struct{ Result, Outcome string }](c, from(3)+" --retry-failed --wait") {
		got = append(got, strings.TrimSpace(r.Result+" "+r.Outcome))
	}
	if want := []string{"NoRun", "Started Succeeded", "Started Succeeded", "NotFailed"}; !slices.Equal(got, want) {
		c.Errorf("got %q, want %q", got, want)
	}
	c.RunPlugin(0, from(3)+" --retry-failed", "0 started")
}
