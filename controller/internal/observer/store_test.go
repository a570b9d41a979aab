package observer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

var midnight = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

func changed(*v1alpha1.CronJobHistory) bool { return true }

type failingList struct {
	API
	err error
}

func (f failingList) ListHistories(context.Context, int64, func(*metav1.ObjectMeta)) error {
	return f.err
}

func TestOnlyAMissingCRDTurnsHistoriesOff(t *testing.T) {
	store, resource := &Store{}, v1alpha1.HistoryResource.GroupResource()
	broken := apierrors.NewServiceUnavailable("try later")
	for _, step := range []struct {
		err           error
		wantAvailable bool
	}{
		{broken, true},
		{apierrors.NewNotFound(resource, ""), false},
		{broken, false},
		{nil, true},
		{apierrors.NewForbidden(resource, "", errors.New("no right")), true},
	} {
		store.api = failingList{err: step.err}
		if err := store.Probe(t.Context()); store.Available() != step.wantAvailable || (err == nil) != (step.err == nil || apierrors.IsNotFound(step.err)) {
			t.Fatalf("after %v, available = %t, and the error is %v", step.err, store.Available(), err)
		}
	}
}

// hangingPuts never answers a write in the namespace "stuck".
type hangingPuts struct{ API }

func (h hangingPuts) PutHistory(ctx context.Context, history *v1alpha1.CronJobHistory) error {
	if history.Namespace != "stuck" {
		return h.API.PutHistory(ctx, history)
	}
	<-ctx.Done()
	return ctx.Err()
}

func TestWritesThatHangDoNotHoldUpOtherNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := clocktesting.NewFakePassiveClock(midnight)
		store := NewStore(hangingPuts{model.NewServer(clock)}, clock, logr.Discard())
		for range maxUpdates {
			go func() { _ = store.Update(t.Context(), "stuck", "report", changed) }()
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := store.Update(ctx, "healthy", "report", changed); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAHistoryGoes35DaysAfterItsCronJob(t *testing.T) {
	clock := clocktesting.NewFakePassiveClock(midnight)
	store := NewStore(model.NewServer(clock), clock, logr.Discard())
	if err := store.Update(t.Context(), "ns", "report", changed); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		day                  time.Duration
		hasCronJob, wantKept bool
	}{
		{1, false, true},
		{30, true, true}, // made again, so the days count afresh
		{40, false, true},
		{74, false, true},
		{75, false, false},
	} {
		clock.SetTime(midnight.Add(step.day * 24 * time.Hour))
		if err := store.RemoveOrphans(t.Context(), func(string, string) bool { return step.hasCronJob }); err != nil {
			t.Fatal(err)
		}
		if _, err := store.api.GetHistory(t.Context(), "ns", "report"); apierrors.IsNotFound(err) == step.wantKept {
			t.Fatalf("on day %d, reading the history gives %v", step.day, err)
		}
	}
}
