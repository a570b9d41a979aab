package sim

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

// The checker alone judges these stories, and may use no excuse.

func TestATTLDoesNotLetASlotRunTwice(t *testing.T) {
	w, cronJob := newDirectedWorld("*/2 * * * *", batchv1.AllowConcurrent)
	w.server.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(0)) })
	w.runCalmly(time.Minute)
	w.server.Refuse(model.StatusPatches, refusals[0])
	w.runCalmly(65 * time.Second)
	w.crashAll()
	w.server.EndJob(w.server.Jobs()[0], batchv1.JobComplete)
	w.advance(10 * time.Second)
	mustKeepPromises(t, w)
}

func TestASlotThatWaitsForOneLimitKeepsNoPlaceInAnother(t *testing.T) {
	w, teamB := newDirectedWorld("2 * * * *", batchv1.AllowConcurrent)
	w.fleet = true
	w.server.EditCronJob(teamB, func(c *batchv1.CronJob) { c.Labels = map[string]string{"uses": "db"} })
	teamA := func(name string, labels map[string]string) *batchv1.CronJob {
		spec := *teamB.Spec.DeepCopy()
		spec.Schedule = "1 * * * *"
		return w.server.AddCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}, Spec: spec})
	}
	busy := teamA("busy", map[string]string{"team": "a"})
	teamA("waiting", map[string]string{"team": "a", "uses": "db"})
	w.addManualJob(busy)
	w.addManualJob(busy)
	limit := func(name, key string, value v1alpha1.LabelValue, places int32) {
		selector := &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{key: value}}
		w.server.SetClusterPolicy(name, v1alpha1.ClusterCronJobPolicySpec{Scope: v1alpha1.Scope{Selector: selector}, MaxActiveTotal: places})
	}
	limit("db", "uses", "db", 1)
	limit("team-a", "team", "a", 2)
	w.endFaults()
	w.runCalmly(3 * time.Minute)
	mustHaveKeptPromises(t, w)
}

func TestAHoldIsNotBlamedForTheSlotsOfAnOutage(t *testing.T) {
	setSuspend := func(w *world, suspend bool) {
		w.server.EditCronJob(w.server.CronJobs()[0], func(c *batchv1.CronJob) { c.Spec.Suspend = &suspend })
	}
	for name, tell := range map[string]func(*world){
		"a freeze just before the return": func(w *world) {
			w.crashAll()
			w.advance(45 * time.Second)
			w.server.SetFreeze("upgrade", v1alpha1.CronJobFreezeSpec{Until: new(metav1.NewTime(w.clock.Now().Add(30 * time.Second)))})
		},
		"a resume during the outage": func(w *world) {
			setSuspend(w, true)
			w.runCalmly(20 * time.Second)
			w.crashAll()
			setSuspend(w, false)
			w.advance(45 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newDirectedWorld("@every 10s", batchv1.AllowConcurrent)
			w.fleet = true
			w.runCalmly(22 * time.Second)
			tell(w)
			w.endFaults()
			w.runCalmly(time.Minute)
			mustHaveKeptPromises(t, w)
		})
	}
}

func TestANewImageDoesNotCostANewCronJobItsFirstSlot(t *testing.T) {
	w, cronJob := newDirectedWorld("*/2 * * * *", batchv1.AllowConcurrent)
	w.endFaults()
	w.runCalmly(time.Minute)
	w.server.Mark(invariant.Change{Kind: invariant.FaultsBegan})
	w.crashAll()
	w.advance(time.Minute)
	w.server.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.JobTemplate.Labels = map[string]string{"image": "v2"} })
	w.endFaults()
	w.runCalmly(3 * time.Minute)
	mustHaveKeptPromises(t, w)
}
