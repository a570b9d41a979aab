package controller_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller"
)

// guardedWorld runs alongside, with the namespace "default" labelled and the guard in place.
type guardedWorld struct {
	*world
	cluster *fake.Clientset
}

func eachGuardedWorld(t *testing.T, drivers []driver, test func(*guardedWorld)) {
	guard := metav1.ObjectMeta{Name: "guard", UID: "guard", Labels: map[string]string{v1alpha1.GuardLabel: "true"}}
	eachUncheckedWorld(t, drivers, func(w *world) {
		cluster := fake.NewClientset(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default", Labels: map[string]string{v1alpha1.TakeOverLabel: "true"}}},
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}},
			&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: guard},
			&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: guard, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: "guard", ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			}},
		)
		w.options.Mode, w.options.NamespaceClient = controller.ModeAlongside, cluster
		test(&guardedWorld{world: w, cluster: cluster})
	})
}

func (w *guardedWorld) unbindGuard() {
	if err := w.cluster.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(w.t.Context(), "guard", metav1.DeleteOptions{}); err != nil {
		w.t.Fatal(err)
	}
	synctest.Wait()
}

func TestANamespaceThatIsTakenOverIsRunAsInReplace(t *testing.T) {
	eachGuardedWorld(t, all, func(w *guardedWorld) {
		w.add("1 0 * * *", noHistory)
		w.add("2 0 * * *", named("default", "suspended"), func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) })
		w.add("3 0 * * *", named("default", "the-old-way"), takeOver("true", true))
		w.add("4 0 * * *", named("theirs", "report"))
		w.run()
		w.until(minute + 20*second)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(5 * minute)
		equal(w.world, "starts", w.starts(), "1m0s 3m0s")
		equal(w.world, "the Job that is left is controlled", *w.onlyJob().OwnerReferences[0].Controller, true)
		equal(w.world, "claims", count(w.takeRequests(), "patch jobs"), 1) // of the Job with no history
		equal(w.world, "Warnings", w.warnings(), "")
	})
}

func TestWithoutTheGuardTheLabelGetsAWarningAndNoJob(t *testing.T) {
	eachGuardedWorld(t, all, func(w *guardedWorld) {
		w.add(everyMinute)
		r := w.run()
		w.until(minute + 20*second)
		equal(w.world, "unguarded namespaces at first", r.metric("punctual_unguarded_namespaces"), 0)
		w.unbindGuard()
		w.until(5 * minute)
		equal(w.world, "starts", w.starts(), "1m0s")
		equal(w.world, "Warnings", w.warnings(), "GuardMissing")
		equal(w.world, "unguarded namespaces", r.metric("punctual_unguarded_namespaces"), 1)
	})
}

func TestASlotIsStoredThoughItsNamespaceWentBackAfterTheCreate(t *testing.T) {
	eachGuardedWorld(t, all, func(w *guardedWorld) {
		w.add("1 0 * * *")
		w.run()
		w.intercept("patch cronjobs", refuse)
		w.until(minute + 20*second)
		w.unbindGuard()
		w.until(minute + 40*second)
		w.stopIntercepting()
		w.until(4 * minute)
		equal(w.world, "lastScheduleTime", w.sinceMidnight(w.status().LastScheduleTime), minute)
		equal(w.world, "active", len(w.status().Active), 1)
	})
}

func TestAJobThatTheBuiltInControllerWouldPruneAtOnceIsClaimedOnlyWhenItsSlotIsStored(t *testing.T) {
	for name, keepsNone := range map[string]func(*batchv1.CronJob){
		"successes": func(c *batchv1.CronJob) { c.Spec.SuccessfulJobsHistoryLimit = new(int32(0)) },
		"failures":  func(c *batchv1.CronJob) { c.Spec.FailedJobsHistoryLimit = new(int32(0)) },
	} {
		t.Run(name, func(t *testing.T) {
			eachGuardedWorld(t, all, func(w *guardedWorld) {
				w.add("1 0 * * *", keepsNone)
				w.run()
				w.intercept("patch cronjobs", refuse)
				w.until(minute + 20*second)
				w.unbindGuard()
				w.until(minute + 40*second)
				equal(w.world, "controlled before the slot is stored", *w.onlyJob().OwnerReferences[0].Controller, false)
				w.stopIntercepting()
				w.until(4 * minute)
				equal(w.world, "controlled after it", *w.onlyJob().OwnerReferences[0].Controller, true)
			})
		})
	}
}

func TestTheFirstJobsToEndGiveAControllerThatPassesTheGuardTimeToShowItself(t *testing.T) {
	eachGuardedWorld(t, watching, func(w *guardedWorld) {
		cronJob := w.add(everyMinute)
		r := w.run()
		w.until(minute + 10*second)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(minute + 11*second)
		equal(w.world, "active during the probe", len(w.status().Active), 1)
		w.EditCronJob(cronJob, func(c *batchv1.CronJob) {
			c.ManagedFields = append(c.ManagedFields, metav1.ManagedFieldsEntry{Manager: "k3s", Subresource: "status", Time: new(metav1.NewTime(w.clock.Now()))})
		})
		for i, want := range []int{1, 1, 0} {
			slot := time.Duration(i+2) * minute
			w.until(slot + 10*second)
			jobs := w.Jobs()
			w.EndJob(jobs[len(jobs)-1], batchv1.JobComplete)
			w.until(slot + 11*second)
			equal(w.world, "active a second after the end", len(w.status().Active), want)
		}
		_, warnings, message := w.warningCounts("GuardBypassed")
		equal(w.world, "Warnings", warnings, 1)
		equal(w.world, "it names the writer", strings.Contains(message, "field manager k3s"), true)
		equal(w.world, "sightings", r.metric("punctual_builtin_controller_writes_total"), 1)
	})
}

func TestAProbeNoticesAWriteThatLeavesNoFieldManager(t *testing.T) {
	eachGuardedWorld(t, watching, func(w *guardedWorld) {
		cronJob := w.add("1 0 * * *")
		r := w.run()
		w.until(minute + 10*second)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(minute + 11*second)
		w.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Status.Active = nil })
		w.until(2 * minute)
		equal(w.world, "Warnings", w.warnings(), "GuardBypassed")
		equal(w.world, "sightings", r.metric("punctual_builtin_controller_writes_total"), 1)
	})
}

func TestAChangeThatCameWhileTheRightsWereGoneIsSeenWhenTheyReturn(t *testing.T) {
	eachGuardedWorld(t, watching, func(w *guardedWorld) {
		var denied atomic.Bool
		w.cluster.PrependReactor("list", "namespaces", func(clienttesting.Action) (bool, runtime.Object, error) {
			return denied.Load(), nil, errQuota
		})
		w.add("5 0 * * *")
		w.run()
		denied.Store(true)
		w.unbindGuard()
		denied.Store(false)
		w.until(6 * minute)
		equal(w.world, "starts", w.starts(), "")
	})
}

func TestASlotThatTheBuiltInControllerRanJustBeforeATakeOverDoesNotRunAgain(t *testing.T) {
	eachGuardedWorld(t, watching, func(w *guardedWorld) {
		w.lag = 10 * second
		cronJob := w.add("1 0 * * *", named("theirs", "report"))
		w.run()
		w.until(minute + second)
		// Its Job has come and gone, and no watch has shown any of that.
		w.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Status.LastScheduleTime = new(metav1.NewTime(w.midnight.Add(minute))) })
		labelled := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: map[string]string{v1alpha1.TakeOverLabel: "true"}}}
		if _, err := w.cluster.CoreV1().Namespaces().Update(w.t.Context(), labelled, metav1.UpdateOptions{}); err != nil {
			w.t.Fatal(err)
		}
		w.until(2 * minute)
		equal(w.world, "starts", w.starts(), "")
	})
}
