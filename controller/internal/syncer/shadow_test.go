package syncer

import (
	"errors"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2/textlogger"

	"github.com/punctual-cron/punctual/controller/internal/plan"
)

// newShadowRig has not taken charge.
func newShadowRig(t *testing.T) *rig {
	r := newRig(t)
	config := r.Config
	config.Scope.Shadow, config.PolicyAPI = true, r.server
	r.Syncer = New(config)
	r.CronJobChanged(nil, NewCronJob(r.cronJob))
	return r
}

func TestAShadowCannotWrite(t *testing.T) {
	r := newShadowRig(t)
	_, create := r.API.CreateJob(t.Context(), &batchv1.Job{})
	_, claim := r.API.ClaimJob(t.Context(), "", "", "", "")
	_, patch := r.API.PatchCronJobStatus(t.Context(), "", "", nil)
	_, patchPolicy := r.PolicyAPI.PatchPolicyStatus(t.Context(), "", "", nil)
	for i, err := range []error{create, claim, patch, patchPolicy, r.API.DeleteJob(t.Context(), "", "", "", ""), r.API.CreateEvent(t.Context(), nil)} {
		if !errors.Is(err, errReadOnly) {
			t.Errorf("write %d: got %v", i, err)
		}
	}
}

func TestAShadowForgetsDeletedJobsThatStatusNeverShows(t *testing.T) {
	for _, leads := range []bool{false, true} {
		r := newShadowRig(t)
		if leads {
			if err := r.List(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		key := NewCronJob(r.cronJob).key
		for _, uid := range []types.UID{"a", "b", "c"} {
			r.JobDeleted(&Job{owner: key, Job: plan.Job{JobRef: plan.JobRef{UID: uid}, Outcome: plan.Succeeded, Finished: r.clock.Now()}})
		}
		if leads {
			r.settle()
		}
		if kept := len(r.table.entries[key].jobs); kept > 0 {
			t.Errorf("leading: %t; %d Jobs are kept", leads, kept)
		}
	}
}

func TestAShadowLogsItsTotalsOnlyWhenTheyChangeAndNotTooOften(t *testing.T) {
	var log strings.Builder
	logger, counts, began := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log))), newTally(), time.Unix(0, 0)
	expect := func(after time.Duration, lines int, again time.Time) {
		t.Helper()
		due := counts.summarize(logger, began.Add(after), summaryEvery)
		if got := strings.Count(log.String(), "\n"); got != lines || !due.Equal(again) {
			t.Errorf("after %s: %d lines and due at %s, want %d and %s", after, got, due, lines, again)
		}
	}
	expect(0, 0, time.Time{})
	counts.count(&plan.Verdict{})
	expect(0, 1, time.Time{})
	counts.count(&plan.Verdict{Job: "late", Lateness: time.Minute})
	expect(time.Minute, 1, began.Add(summaryEvery))
	expect(summaryEvery, 2, time.Time{})
	expect(time.Hour, 2, time.Time{})
	if want := `agreements=2 differences=0 worstLateness="1m0s"`; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}
