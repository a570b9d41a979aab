package node

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// The last release. test/upgrade.mk builds its image.
const (
	lastChart   = "test/install/testdata/chart-f66803f.tgz"
	lastImage   = "bin/node-image-0.2.0.tar"
	lastVersion = "0.2.0"
)

const frozenInterval = 15 * time.Second

// TestAnUpgradeAndARollback runs the commands of docs/upgrade.md while CronJobs run. Run it with `make test-upgrade`.
func TestAnUpgradeAndARollback(t *testing.T) {
	for _, mode := range []string{"alongside", "replace"} {
		t.Run(mode, func(t *testing.T) {
			onNode(t, func(s *nodeCase) {
				u := newUpgrade(s, mode)
				page := s.openGuide("upgrade.md", "Upgrade", strings.NewReplacer("$TAG", "next", "$NAMESPACE", "kube-system"))

				s.Log("The last release runs")
				u.installLastRelease()
				before := u.stored()

				s.Log("Upgrade")
				page.run("helm upgrade")
				u.awaitVersion("next")
				u.checkRulesHold()
				u.wantWhole(before)

				s.Log("Roll back")
				before = u.stored()
				page.run("helm rollback")
				page.wantEnd()
				u.awaitVersion(lastVersion)
				u.checkRulesHold()
				u.wantWhole(before)

				s.Log("End the freeze: the slots that both versions held are still owed")
				u.do("kubectl punctual unfreeze works")
				u.intervals["frozen"] = frozenInterval
				u.awaitEverySlot()
			})
		})
	}
}

func (u *upgrade) installLastRelease() {
	u.pushImage("mine.invalid/punctual:next")
	u.do("ctr -n k8s.io images import " + lastImage)
	u.do("helm install punctual " + lastChart + " -n kube-system --set mode=" + u.mode + " --set-string image.repository=mine.invalid/punctual,image.tag=" + lastVersion)
	u.awaitVersion(lastVersion)
	if u.mode == "alongside" {
		u.do("kubectl label namespace team " + v1alpha1.TakeOverLabel + "=" + v1alpha1.TakeOverTrue)
		check.NoError(u, u.Plane.AwaitGuarded(u.Context(), "team", cluster.BuiltInCronJobUser))
	} else {
		u.turnBuiltInControllerOff()
	}

	u.applyPolicy("tick", "cronJobNames: [tick], missedRuns: RunAll, maxCatchUp: 1000, scheduledTimeEnv: SLOT, except: [{date: 2020-12-25}], maxActiveTotal: 20, priority: 5")
	u.applyPolicy("frozen", "cronJobNames: [frozen], missedRuns: RunAll, maxCatchUp: 1000")
	u.applyPolicy("stopped", "cronJobNames: [stopped], stopAfterFailures: 1")
	u.applyPolicy("payroll", "cronJobNames: [payroll], onlyOn: [LB]")
	check.NoError(u, u.Plane.ApplyClusterObject(u.Context(), cluster.ClusterPolicy, "limits", "limits: {timeout: 1h}"))
	// This one is also taken over by itself.
	u.runEvery("tick", schedule.MinInterval, true)
	// With no old Jobs left, only the stored record keeps a slot from running twice.
	u.do(`kubectl -n team patch cronjob tick -p {"spec":{"successfulJobsHistoryLimit":0}}`)
	u.runEvery("plain", 15*time.Second, false)
	u.createCronJob("frozen", "@every "+frozenInterval.String(), false)
	u.createCronJob("payroll", "0 9 * 2 *", false)
	u.scheduleOneAtATime("stopped", "exit 1", nil)
	u.awaitHold("stopped", v1alpha1.ReasonTooManyFailures)

	u.awaitStart("frozen")
	check.NoError(u, u.Plane.ApplyClusterObject(u.Context(), cluster.Freeze, "works", "cronJobNames: [frozen], reason: New disks"))
	u.awaitHold("frozen", v1alpha1.ReasonFrozen)
	u.frozenAt = time.Now()
	u.checkRulesHold()
}

// checkRulesHold checks the version that leads now.
func (u *upgrade) checkRulesHold() {
	u.Helper()
	u.awaitEverySlot()
	if u.nextJob("plain").Spec.ActiveDeadlineSeconds == nil {
		u.Error("the cluster policy's time limit is not on a new Job")
	}
	if ledger := u.Ledger("payroll"); ledger.Hold.Reason != "" || ledger.NextRun.Day() < 26 {
		u.Errorf("payroll will not run on February's last business day: %+v", ledger)
	}
	// Two slots of plain have passed, and so has one of frozen.
	u.wantStillFrozen("frozen")
}

// awaitVersion returns once the rollout is over, and a Pod with that tag leads.
func (u *upgrade) awaitVersion(tag string) {
	u.Helper()
	images := map[string]string{}
	for _, pod := range u.rollOut("kube-system", "punctual") {
		images[pod.Name] = pod.Spec.Containers[0].Image
	}
	check.Eventually(u, "a Pod of "+tag+" to lead", func() bool {
		return images[u.leads("kube-system", "punctual", u.mode)] == "mine.invalid/punctual:"+tag
	})
}

func (u *upgrade) applyPolicy(name, spec string) {
	u.Helper()
	check.NoError(u, u.Plane.ApplyPolicy(u.Context(), "team", name, spec))
}

func (u *upgrade) nextJob(cronJob string) batchv1.Job {
	u.awaitStart(cronJob)
	jobs := u.jobs(cronJob, byPunctual)
	return jobs[len(jobs)-1]
}
