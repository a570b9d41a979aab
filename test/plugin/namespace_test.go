package plugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// TestNamespaces has a control plane of its own, since status looks at all of it.
// Each step goes on from the one before, as an operator would.
func TestNamespaces(t *testing.T) {
	c := startCluster(t)
	shop, billing, tenant := newStage(t, c, "shop"), newStage(t, c, "billing"), newStage(t, c, "tenant")
	shop.startBuiltIn()

	shadowVerdict(shop)
	must(t, c.InstallPolicyCRD(t.Context()))
	must(t, c.InstallHistoryCRD(t.Context()))
	for _, s := range []*stage{billing, shop} {
		day := s.owe("held").Format(time.DateOnly)
		must(t, c.ApplyPolicy(t.Context(), s.namespace, "holiday", fmt.Sprintf(`cronJobNames: [held], except: [{date: %q}]`, day)))
	}
	punctual := shop.startController(alongside)
	takeOverNamespace(billing)
	guardWithTheWrongUser(shop)
	answersToATenant(tenant)
	shop.run(0, "status -A", "All is well.", "alongside mode", "namespace/billing (4 CronJobs)", "is in place", "CRDs installed")

	holdASlot(billing)
	holdASlot(shop)
	giveBackWakes(billing)
	must(t, punctual.Stop())
	shop.run(1, "status -A", "No controller is alive", "The guard keeps the built-in controller out of namespace shop", "by nobody")
	giveBackAfterUninstall(shop)
}

// owe creates a suspended CronJob whose last slot has no Job, and returns that slot.
func (s *stage) owe(name string) time.Time {
	schedule, lastSlot := daily()
	cronJob := s.cronJob(name, schedule)
	cronJob.Spec.Suspend = new(true)
	s.create(cronJob, lastSlot.AddDate(0, 0, -1))
	return lastSlot
}

func shadowVerdict(s *stage) {
	s.run(1, "status -A", "none exists", "missing: cronjobpolicies.punctual.dev")
	shadow, err := s.cluster.StartPunctual(cluster.PunctualOptions{
		Kubeconfig: s.cluster.Kubeconfig, Args: []string{"--mode=shadow", "--feature-gates=CronJobControllerV2=true"},
	})
	must(s, err)
	defer func() { must(s, shadow.Stop()) }()
	s.awaitOutput("status -A", "on 0 of 0 slots")
	s.create(s.cronJob("often", "@every 10s"), time.Time{})
	s.awaitOutput("status -A", "agreed with the built-in controller on 1 of")
	s.run(0, "status -A", "shadow mode", "0 run by Punctual, 1 by the built-in controller")
	s.run(1, "take-over namespace/shop", "the guard is missing", "which starts nothing")
	must(s, s.cluster.Client.BatchV1().CronJobs(s.namespace).Delete(s.Context(), "often", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func takeOverNamespace(s *stage) {
	schedule, _ := daily()
	off := s.cronJob("off", schedule)
	off.Spec.Suspend = new(true)
	s.create(off, time.Time{})
	s.create(s.cronJob("old", schedule), time.Time{})
	slot := s.owe("report")
	s.run(0, "take-over old", "helm upgrade", "take-over namespace/billing")
	s.run(1, "take-over ns/billing", "the guard is missing")
	s.run(0, "take-over ns/billing --force", "labelled")
	s.run(1, "status", "has no effect, because the guard is missing")
	s.run(0, "give-back ns/billing")

	must(s, s.cluster.ApplyGuard(s.Context(), cluster.BuiltInCronJobUser))
	s.run(0, "take-over ns/billing --dry-run", "(dry run)")
	s.run(0, "list", "Suspended BuiltIn")
	s.run(0, "take-over namespace/billing", "namespace/billing taken over", "off: It stays suspended", "1 taken over one by one")
	must(s, s.cluster.AwaitGuarded(s.Context(), s.namespace, cluster.BuiltInCronJobUser))
	s.run(0, "give-back --all", "Punctual goes on running it")
	s.run(0, "resume report", "starts a Job at once")
	s.awaitSlot("report", slot)
	if jobs := s.jobs(); len(jobs) != 1 || !slices.ContainsFunc(jobs[0].ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "punctual" }) {
		s.Fatalf("want one Job of Punctual's, got %v", jobs)
	}
	s.run(0, "list", "Suspended Punctual")
	s.run(0, "why report", "Its namespace is taken over")
	s.run(0, "check-rollback", "give-back namespace/billing", "4 still taken over")
}

func guardWithTheWrongUser(s *stage) {
	const wrongUser = "system:serviceaccount:kube-system:other"
	must(s, s.cluster.ApplyGuard(s.Context(), wrongUser))
	s.run(0, "take-over ns/shop")
	must(s, s.cluster.AwaitGuarded(s.Context(), s.namespace, wrongUser))
	s.create(s.cronJob("sync", "@every 10s"), time.Time{})
	s.eventually("a slot", func() bool { return s.get("sync").Status.LastScheduleTime != nil })
	s.run(0, "status", "is in place")
	// Unlike the built-in controller's, this write names its field manager.
	s.storeSlotAsK3s("sync", time.Now().Add(time.Second))
	s.awaitOutput("status", "only by its user")
	s.run(1, "status -A", "is bypassed", "field manager k3s", "guard.users")
	s.run(0, "suspend sync")
	must(s, s.cluster.ApplyGuard(s.Context(), cluster.BuiltInCronJobUser))
	must(s, s.cluster.AwaitGuarded(s.Context(), s.namespace, cluster.BuiltInCronJobUser))
	s.run(0, "status", "is in place")
}

func answersToATenant(s *stage) {
	slot := s.owe("report")
	s.run(0, "take-over ns/tenant")
	must(s, s.cluster.AwaitGuarded(s.Context(), s.namespace, cluster.BuiltInCronJobUser))
	s.run(0, "resume report")
	s.awaitSlot("report", slot)
	must(s, s.cluster.Apply(s.Context(), []byte(tenantRole)))
	s.eventually("the role", func() bool { return s.command("list", "--as=tenant").Run() == nil })
	if got := decoded[[]struct{ RunBy string }](s, "list --as=tenant"); got[0].RunBy != "Punctual" {
		s.Errorf("the tenant is told %v", got)
	}
	s.run(2, "status -A --as=tenant", "you may not list Leases")
	s.run(2, "status --as=tenant", "you may not get the Namespace tenant", "create jobs")
	s.run(1, "give-back ns/tenant --as=tenant", "forbidden")
}

// holdASlot resumes a CronJob whose policy leaves out a slot, which the built-in controller
// then tries to start. Each edit is one more refusal, until it waits its longest.
func holdASlot(s *stage) {
	s.run(0, "resume held")
	for i := range 20 {
		s.patch("held", fmt.Sprintf(`{"metadata":{"annotations":{"edit":"%d"}}}`, i))
		time.Sleep(150 * time.Millisecond)
	}
	time.Sleep(3 * time.Second)
}

func (s *stage) heldHasStarted() bool {
	return slices.ContainsFunc(s.jobs(), func(job batchv1.Job) bool { return strings.HasPrefix(job.Name, "held-") })
}

func giveBackWakes(s *stage) {
	before := s.get("off")
	s.run(0, "give-back ns/billing --dry-run", "(Excluded)", "The policy holiday stops applying")
	if s.heldHasStarted() {
		s.Fatal("the slot was not held")
	}
	s.run(0, "give-back namespace/billing", "given back", "1 starting a slot that Punctual skipped or held", "wake")
	s.eventually("the built-in controller to start the slot", s.heldHasStarted)
	after := s.get("off")
	if after.Generation != before.Generation || !maps.Equal(after.Annotations, before.Annotations) || len(after.ManagedFields) != len(before.ManagedFields) {
		s.Errorf("waking changed %v to %v", before.ObjectMeta, after.ObjectMeta)
	}
}

func giveBackAfterUninstall(s *stage) {
	must(s, s.cluster.RemoveGuard(s.Context()))
	must(s, s.cluster.AwaitUnguarded(s.Context(), s.namespace, cluster.BuiltInCronJobUser))
	time.Sleep(3 * time.Second)
	if s.heldHasStarted() {
		s.Fatal("the built-in controller was not asleep, so this shows nothing")
	}
	s.run(0, "give-back ns/shop", "given back", "(Excluded)")
	s.eventually("the built-in controller to start the slot", s.heldHasStarted)
}
