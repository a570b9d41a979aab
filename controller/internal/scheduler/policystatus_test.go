package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/scheduler"
)

// expectReady looks at the first policy.
func (r *policyRig) expectReady(want metav1.ConditionStatus, generation int64, message string) *metav1.Condition {
	r.t.Helper()
	status := r.Policies()[0].Status
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	if ready == nil || ready.Status != want || !strings.Contains(ready.Message, message) ||
		ready.ObservedGeneration != generation || status.ObservedGeneration != generation {
		r.t.Fatalf("the status is %+v, want Ready=%s at generation %d, with %q", status, want, generation, message)
	}
	return ready
}

func TestReadyFollowsEachGenerationWithOneWrite(t *testing.T) {
	r := newPolicyRig(t)
	r.govern("report", freezing("* 9 * * *"))
	r.sweep(8, 30)
	first := r.expectReady(metav1.ConditionTrue, 1, "valid")

	r.govern("report", freezing("* 10 * * *"))
	r.sweep(8, 31)
	if second := r.expectReady(metav1.ConditionTrue, 2, "valid"); !second.LastTransitionTime.Equal(&first.LastTransitionTime) {
		t.Errorf("Ready stayed true, but changed at %v", second.LastTransitionTime)
	}

	r.govern("report", freezing("* 99 * * *"))
	r.sweep(8, 32)
	r.work()
	r.sweep(8, 33)
	r.expectReady(metav1.ConditionFalse, 3, "spec.except[0].cron")
	if r.patches != 3 {
		t.Errorf("three generations took %d writes", r.patches)
	}
}

func TestAPolicysStatusWaitsForStartsAndBacksOff(t *testing.T) {
	r := newPolicyRig(t)
	key := keyOfObject(r.govern("report", freezing("* 9 * * *")))
	r.list()
	if item := r.scheduler.Sync(t.Context(), key, queue.Backlog).Item; item == nil || item.Priority != queue.Record || r.patches > 0 {
		t.Fatalf("the item is %+v after %d writes", item, r.patches)
	}

	r.patchErr = errors.New("no reply")
	retry := r.scheduler.Sync(t.Context(), key, queue.Record).WakeAt
	r.patchErr = nil
	if r.work(); r.patches != 1 {
		t.Fatalf("there were %d writes before the back-off ended", r.patches)
	}
	r.clock.SetTime(retry)
	r.work()
	r.expectReady(metav1.ConditionTrue, 1, "valid")
}

func TestAPolicyThatCannotBeDecodedHoldsOnlyItsOwnCronJobs(t *testing.T) {
	for field, value := range map[string]string{"spread": "soon", "notAfter": "2027-01-12t09:00:00z"} {
		t.Run(field, func(t *testing.T) {
			r := newPolicyRig(t)
			r.tamper = func(policy *unstructured.Unstructured) {
				if policy.GetName() != "broken" {
					return
				}
				if err := unstructured.SetNestedField(policy.Object, value, "spec", field); err != nil {
					t.Fatal(err)
				}
			}
			r.addHourly("free")
			for _, name := range []string{"broken", "sound"} {
				r.addHourly(name)
				r.govern(name, freezing("* 23 * * *"))
			}
			r.sweep(9, 0)
			r.expectJobs("free 09:00", "sound 09:00")
			r.expectReady(metav1.ConditionFalse, 1, "spec."+field)
		})
	}
}

// allBut is a receivers file that lacks one name.
type allBut struct{ unknown string }

func (a *allBut) Check(receiver, _ string) (notify.Traits, error) {
	if receiver == a.unknown {
		return notify.Traits{}, fmt.Errorf("there is no receiver named %q", receiver)
	}
	return notify.Traits{}, nil
}

func TestReadyFollowsTheReceiversAndTheCronJobRunsAnyway(t *testing.T) {
	r := newPolicyRig(t)
	r.govern("all", v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, Notify: []v1alpha1.Notification{{Receiver: "ops"}, {Receiver: "audit"}}})
	r.addHourly("report")
	r.sweep(8, 30)
	r.expectReady(metav1.ConditionFalse, 1, "spec.notify[0].receiver: the controller has no --receivers-file")

	receivers := &allBut{unknown: "audit"}
	r.process = newProcess(r, r.clock, false, func(c *scheduler.Config) { c.Receivers = receivers })
	r.sweep(9, 0)
	r.expectReady(metav1.ConditionFalse, 1, `spec.notify[1].receiver: there is no receiver named "audit"`)
	r.expectJobs("report 09:00")

	receivers.unknown = ""
	r.sweep(9, 6)
	r.expectReady(metav1.ConditionTrue, 1, "valid")
}

type logRights struct{ allowed bool }

func (l *logRights) MayReadLogs(context.Context, string) (bool, error) { return l.allowed, nil }

func TestKeepLogWithoutTheRightShowsInTheStatus(t *testing.T) {
	r, rights := newPolicyRig(t), &logRights{}
	key := keyOfObject(r.govern("report", v1alpha1.CronJobPolicySpec{KeepLog: new(true)}))
	r.list()
	status := scheduler.NewPolicyStatus(scheduler.Config{Table: r.table, PolicyAPI: r, Clock: r.clock, LogRights: rights})
	next := status.Sync(t.Context(), key, queue.Record)
	r.expectReady(metav1.ConditionFalse, 1, "spec.keepLog: Punctual may not read logs. Set the chart's readLogs: true")

	rights.allowed = true
	r.clock.SetTime(next.WakeAt)
	status.Sync(t.Context(), key, queue.Record)
	r.expectReady(metav1.ConditionTrue, 1, "valid")
}
