package plugin

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// TestFleet has a control plane of its own, since a freeze covers all of it.
// Each step goes on from the one before.
func TestFleet(t *testing.T) {
	c := startCluster(t)
	shop, tenant := newStage(t, c, "shop"), newStage(t, c, "tenant")
	shop.run(1, "freeze -A", "the CronJobFreeze CRD is not installed")
	must(t, c.InstallPolicyCRD(t.Context()))
	must(t, c.InstallHistoryCRD(t.Context()))
	must(t, c.Apply(t.Context(), []byte(tenantRole)))
	must(t, c.ApplyClusterObject(t.Context(), cluster.ClusterPolicy, "database", "maxActiveTotal: 1, defaults: {timeout: 1h}"))
	shop.startController()

	running := fillTheLimit(shop)
	freezeEverything(shop, running)
	slot := answerInAFreeze(tenant)
	unfreezeIntoAFullLimit(tenant, running)

	must(t, kubelet.EndPodsOf(t.Context(), c.Client, shop.namespace, running, kubelet.Succeed))
	tenant.awaitSlot("report", slot)
	shop.run(0, "freeze -A --name later --from tomorrow --for 1h", "It will hold 2 CronJobs")
	shop.run(0, "unfreeze later", "cancelled")
	shop.run(0, "status -A", "All is well", "Cluster policies: database. CRDs installed")

	refuseATenantInAFreeze(tenant)
	endUnreadableFreezes(shop)
	addPoliciesUp(newStage(t, c, "payroll"))
}

// fillTheLimit returns the Job that does.
func fillTheLimit(s *stage) string {
	schedule, _ := daily()
	s.create(s.unending("backup", schedule), time.Time{})
	s.run(0, "trigger backup")
	job := s.jobs()[0]
	if seconds := job.Spec.ActiveDeadlineSeconds; seconds == nil || *seconds != 3600 {
		s.Error("the manual Job lacks the cluster's default timeout")
	}
	s.eventually("its Pod", func() bool { return s.jobs()[0].Status.Active == 1 })
	s.run(1, "trigger backup", "ClusterCronJobPolicy/database", "shop/"+job.Name, "--force")
	return job.Name
}

func freezeEverything(s *stage, running string) {
	const freeze = "freeze -A -l tier!=gold --name upgrade --for 1h --reason Postgres --resume-over 1s"
	s.run(0, freeze+" --dry-run", "(dry run)", "It will hold 1 CronJob")
	s.run(1, "unfreeze upgrade", "there is no freeze named upgrade")
	report := decoded[struct {
		Confirmed   bool
		Held        int
		RunningJobs []string
	}](s, freeze)
	if !report.Confirmed || report.Held != 1 || strings.Join(report.RunningJobs, " ") != "shop/"+running {
		s.Errorf("the report is %+v", report)
	}
	s.run(0, "unfreeze upgrade --dry-run", "(dry run)")
	s.run(0, "why backup", "shop/backup: Frozen", "(Postgres)", "timeout: 1h0m0s (from ClusterCronJobPolicy/database)")
	s.run(1, "backfill backup --from yesterday --to now", "CronJobFreeze/upgrade", "--force")
}

// answerInAFreeze returns the slot that the freeze holds.
func answerInAFreeze(s *stage) time.Time {
	schedule, slot := daily()
	s.create(s.cronJob("report", schedule), slot.AddDate(0, 0, -1))
	s.awaitOutput("list --as=tenant", "Frozen")
	s.run(0, "why report --as=tenant", "you may not list ClusterCronJobPolicies and CronJobFreezes", "CronJobFreeze/upgrade holds the CronJob until", "(Postgres)")
	s.run(1, "trigger report --as=tenant", "CronJobFreeze/upgrade", "--force")
	s.run(1, "freeze --all --as=tenant", "ask a cluster administrator")
	s.run(1, "unfreeze upgrade --as=tenant", "ask a cluster administrator")
	return slot
}

func unfreezeIntoAFullLimit(s *stage, running string) {
	s.run(0, "unfreeze upgrade", "2 CronJobs may run again")
	s.awaitOutput("why report --as=tenant", "the maxActiveTotal of ClusterCronJobPolicy/database is reached")
	s.run(0, "why report", "tenant/report: Blocked", "shop/"+running)
	if jobs := s.jobNames(); len(jobs) > 0 {
		s.Fatalf("%v started", jobs)
	}
}

// refuseATenantInAFreeze has CronJobs for which the freeze holds no slot.
func refuseATenantInAFreeze(s *stage) {
	schedule, _ := daily()
	paused := s.cronJob("paused", schedule)
	paused.Spec.Suspend = new(true)
	s.create(paused, time.Time{})
	s.run(0, "freeze --all --name audit --until 2099-01-01T00:00:00Z --reason Audit")
	const freeze = "CronJobFreeze/audit until 2099-01-01 00:00 UTC (Audit)"
	s.awaitOutput("why paused --as=tenant", freeze)
	before := len(s.jobs())
	s.create(s.cronJob("new", schedule), time.Time{})
	for _, name := range []string{"new", "paused"} {
		s.run(1, "trigger --as=tenant "+name, freeze, "--force")
		s.run(1, "backfill --as=tenant --from yesterday --to now "+name, freeze, "--force")
	}
	s.run(0, "list --as=tenant", "Suspended", "A freeze holds 3 CronJobs: "+freeze)
	if jobs := s.jobNames(); len(jobs) != before {
		s.Errorf("the Jobs are now %v", jobs)
	}
	s.run(0, "unfreeze audit")
}

// endUnreadableFreezes stores them under a CRD with no pattern for times, as the first one with freezes was.
func endUnreadableFreezes(s *stage) {
	crd, err := os.ReadFile("../../deploy/crds/punctual.dev_cronjobfreezes.yaml")
	must(s, err)
	specs := map[string]string{"bad-until": "until: '2001-01-01T00:00:00z'", "bad-from": "from: '2099-01-01T00:00:00z'"}
	must(s, s.cluster.Apply(s.Context(), regexp.MustCompile(`(?m)^ *pattern: \^\[0-9\]\{4\}.*\n`).ReplaceAll(crd, nil)))
	for name, spec := range specs {
		s.eventually("the lax CRD", func() bool {
			return s.cluster.ApplyClusterObject(s.Context(), cluster.Freeze, name, "cronJobNames: [backup], "+spec) == nil
		})
	}
	must(s, s.cluster.Apply(s.Context(), crd))
	s.eventually("the strict CRD", func() bool {
		refusal := s.cluster.ApplyClusterObject(s.Context(), cluster.Freeze, "probe", "cronJobNames: [none], "+specs["bad-until"])
		if refusal == nil {
			must(s, s.cluster.DeleteClusterObject(s.Context(), cluster.Freeze, "probe"))
		}
		return refusal != nil
	})

	s.run(0, "status", "CronJobFreeze/bad-until is invalid: spec.until: cannot be read", "CronJobFreeze/bad-from with no end")
	s.run(0, "why backup", "shop/backup: Frozen", "CronJobFreeze/bad-until with no end")
	s.run(0, "list", "Frozen")
	s.run(1, "lint -A", "CronJobFreeze bad-from: error", "spec.from")
	s.run(0, "freeze backup --dry-run", "It will hold 1 CronJob")
	s.run(0, "unfreeze bad-until bad-from", "bad-until ended", "bad-from ended")
	s.run(0, "status", "All is well")
	s.run(0, "why backup", "shop/backup: Waiting")
}

func addPoliciesUp(s *stage) {
	cronJob := s.cronJob("pay", "0 9 * * *")
	cronJob.Labels = map[string]string{v1alpha1.PolicyLabel: "calendar"}
	s.create(cronJob, time.Time{})
	must(s, s.cluster.ApplyPolicy(s.Context(), s.namespace, "urgent", "cronJobNames: [pay], priority: 5"))
	s.run(0, "why pay", "PolicyRequired", "CronJobPolicy calendar")
	s.run(1, "lint --strict", "[policy-missing]", "note [policies-add-up]", `the policy "calendar", which its label names`)

	must(s, s.cluster.ApplyPolicy(s.Context(), s.namespace, "calendar", "selector: {}, onlyOn: [1B]"))
	s.run(0, "why pay", "urgent and calendar apply", "onlyOn: [1B] (from CronJobPolicy/calendar)", "priority: 5 (from CronJobPolicy/urgent)")
	s.run(0, "lint --strict", "note [policies-add-up]", "onlyOn is [1B], from CronJobPolicy/calendar", "0 errors, 0 warnings, 1 note")
	next := decoded[[]struct{ NextRun time.Time }](s, "list")[0].NextRun
	s.eventually("the controller to name the same next run", func() bool {
		ledger, err := v1alpha1.ParseLedger(s.get("pay").Annotations[v1alpha1.LedgerAnnotation])
		return err == nil && ledger.NextRun.Equal(next) && next.Day() <= 3
	})
}
