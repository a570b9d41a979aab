package plugin

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestARunThatGoesWithItsCronJobIsRecorded(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	schedule, lastSlot := daily()
	cronJob := unending("export", schedule)
	createHavingRun(c, cronJob, lastSlot.AddDate(0, 0, -1))
	c.AwaitSlot("export", lastSlot)

	check.NoError(c, c.CronJobs().Delete(c.Context(), "export", metav1.DeleteOptions{}))
	c.CreateCronJob(cronJob)
	check.Eventually(c, "the run to be stored", func() bool { return len(c.History("export").Runs) == 1 })
	c.RunPlugin(0, "history export", "Deleted", harness.JobName("export", lastSlot), "The CronJob was made again at")
}

func TestAnExportThatIsAppliedAgainHasAGap(t *testing.T) {
	harness.Quick(t)
	c := steady.Case(t)
	c.Create("export", "@every 10s", harness.Keeps(0))
	check.Eventually(c, "a run", func() bool { return len(c.History("export").Runs) > 0 })
	cronJob, history := c.Get("export"), c.History("export")
	check.Eventually(c, "one more", func() bool { return len(c.History("export").Runs) > len(history.Runs) })

	c.Kubectl("", "delete", "cronjobs,cronjobhistories", "export")
	cronJob.UID, cronJob.ResourceVersion = "", ""
	history.ObjectMeta = metav1.ObjectMeta{Name: "export"}
	manifest, err := json.Marshal(history)
	check.NoError(c, err)
	// The observer may be writing the deleted CronJob's last runs.
	check.Eventually(c, "the history to be applied", func() bool {
		apply := harness.Tool(c, c.TempDir(), c.Plane.Kubeconfig, "kubectl", "apply", "-n", c.Namespace, "-f", "-")
		apply.Stdin = bytes.NewReader(manifest)
		return apply.Run() == nil
	})
	c.CreateCronJob(cronJob)
	c.RunPlugin(0, "history export", "The CronJob was made again at", "may be missing")
	check.Eventually(c, "the gap to be stored", func() bool {
		return slices.ContainsFunc(c.History("export").Gaps, func(gap v1alpha1.Gap) bool { return gap.Reason == v1alpha1.GapRecreated })
	})
}

// totalsOf adds up all days.
func totalsOf(history v1alpha1.CronJobHistory) (sum v1alpha1.Day) {
	for _, day := range history.Days {
		sum.Succeeded, sum.Failed, sum.Missed = sum.Succeeded+day.Succeeded, sum.Failed+day.Failed, sum.Missed+day.Missed
	}
	return sum
}

func TestNoRunIsLostInSilence(t *testing.T) {
	harness.Slow(t)
	plane := harness.Start(t, harness.Options{CRDs: true})
	inTurn(t, plane, "a backfill ends while Punctual is down", "backfill", testBackfillInAnOutage)
	inTurn(t, plane, "the history's CRD is away for a while", "no-crd", testWithoutTheCRDForAWhile)
}

func testBackfillInAnOutage(c *harness.Case) {
	const slots = 100
	punctual := startLeader(c)
	schedule, lastSlot := daily()
	c.CreateCronJob(unending("billing", schedule))
	c.RunPlugin(0, "backfill billing --from "+lastSlot.AddDate(0, 0, 1-slots).Format(time.RFC3339)+" --to now")
	check.NoError(c, punctual.Stop())
	for _, job := range c.JobNames() {
		c.EndPodsOf(job, kubelet.Succeed)
	}
	check.Eventually(c, "all to end", func() bool {
		return !slices.ContainsFunc(c.ListJobs(), func(job batchv1.Job) bool { return job.Status.CompletionTime == nil })
	})

	startLeader(c)
	check.Eventually(c, "the Jobs to be pruned", func() bool { return len(c.ListJobs()) == 3 && totalsOf(c.History("billing")).Succeeded >= slots })
	if history := c.History("billing"); totalsOf(history).Succeeded != slots || len(history.Gaps) > 0 {
		c.Errorf("the days are %+v, and the gaps %+v", history.Days, history.Gaps)
	}
}

func testWithoutTheCRDForAWhile(c *harness.Case) {
	startLeader(c)
	c.Create("tick", "@every 10s", harness.Keeps(0))
	check.Eventually(c, "a run", func() bool { return len(c.History("tick").Runs) > 0 })

	c.Kubectl("", "delete", "crd", v1alpha1.HistoryResource.GroupResource().String())
	check.Eventually(c, "status to tell of it", func() bool {
		out, _ := c.Plugin("status").Output() // the exit code is not 0
		return strings.Contains(strings.Join(strings.Fields(string(out)), " "), "CRD has been removed")
	})
	during := c.Get("tick").Status.LastScheduleTime.Time
	check.NoError(c, c.Plane.InstallHistoryCRD(c.Context()))

	check.Eventually(c, "a later run", func() bool {
		return slices.ContainsFunc(c.History("tick").Runs, func(run v1alpha1.Run) bool { return run.Slot.After(during) })
	})
	history := c.History("tick")
	if len(history.Gaps) != 1 || history.Runs[0].Slot.Sub(history.Gaps[0].Until.Time) > 10*time.Second {
		c.Errorf("the gaps are %+v, and the first run is %+v", history.Gaps, history.Runs[0])
	}
	c.RunPlugin(0, "history tick", "may be missing")
}
