package plugin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func testRollback(c *harness.Case) {
	schedule, lastSlot := daily()
	dayBefore, hourBefore := lastSlot.AddDate(0, 0, -1), lastSlot.Add(-time.Hour)
	for name, spec := range map[string]string{
		"skipping":  `cronJobNames: [skipped, skipped-in-time, skipped-late, skipped-then-suspended], missedRuns: Skip`,
		"excluding": `cronJobNames: [excluded], notBefore: "2999-01-01T00:00:00Z"`,
		"impatient": `cronJobNames: [blocked], whenBlocked: Skip`,
	} {
		c.ApplyPolicy(name, spec)
	}
	deadlines := map[string]*int64{"skipped-in-time": new(int64(2 * 3600)), "skipped-late": new(int64(60))}
	names := []string{"excluded", "ran", "skipped", "skipped-in-time", "skipped-late", "skipped-then-suspended"}
	for _, name := range names {
		cronJob := harness.NewCronJob(name, schedule)
		cronJob.Spec.StartingDeadlineSeconds = deadlines[name]
		createHavingRun(c, cronJob, dayBefore)
	}
	createHavingRun(c, harness.NewCronJob("edited", fmt.Sprintf("%d %d * * *", hourBefore.Minute(), hourBefore.Hour())), hourBefore.AddDate(0, 0, -1))
	required := harness.NewCronJob("required", schedule)
	required.Labels = map[string]string{v1alpha1.PolicyLabel: v1alpha1.PolicyRequired}
	createHavingRun(c, required, dayBefore)
	blocked := harness.NewCronJob("blocked", schedule)
	blocked.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	blocked.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(kubelet.KeepRunning, 0)
	createHavingRun(c, blocked, dayBefore)
	c.RunPlugin(0, "trigger blocked")
	manual := c.ListJobs()[0].Name

	punctual := startLeader(c)
	awaitLedger := func(name, schedule string) {
		check.Eventually(c, "the ledger of "+name, func() bool { return strings.Contains(c.Get(name).Annotations[v1alpha1.LedgerAnnotation], schedule) })
	}
	for _, name := range append(names, "blocked", "edited", "required") {
		awaitLedger(name, "* * *")
	}
	c.AwaitSlot("ran", lastSlot)
	c.AwaitSlot("edited", hourBefore)
	c.EndPodsOf(manual, kubelet.Succeed)
	check.Eventually(c, "the manual Job to end", func() bool { return len(c.Get("blocked").Status.Active) == 0 })
	c.Patch("edited", fmt.Sprintf(`{"spec":{"schedule":%q}}`, schedule))
	awaitLedger("edited", schedule)
	c.RunPlugin(0, "suspend skipped-then-suspended")

	c.RunPlugin(0, "check-rollback", "(Blocked)", "(ScheduleChanged)", "(Excluded)", "(PolicyRequired)", "(Skipped)", "6 starting a slot that Punctual skipped or held, 6 losing a policy")
	want := c.JobNames()
	var revived []string
	for _, effect := range harness.PluginJSON[[]struct {
		Name    string
		Revives *struct{ Slot time.Time }
	}](c, "check-rollback") {
		if effect.Revives != nil {
			revived, want = append(revived, effect.Name), append(want, harness.JobName(effect.Name, effect.Revives.Slot))
		}
	}

	check.NoError(c, punctual.Stop())
	c.StartBuiltIn()
	for _, name := range revived {
		c.AwaitSlot(name, lastSlot)
	}
	// This one joins the built-in controller's queue behind all the others.
	createHavingRun(c, harness.NewCronJob("last", schedule), dayBefore)
	c.AwaitSlot("last", lastSlot)
	want = append(want, harness.JobName("last", lastSlot))
	if got := c.JobNames(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.Errorf("the built-in controller left the Jobs %v, and %v were predicted", got, want)
	}
}
