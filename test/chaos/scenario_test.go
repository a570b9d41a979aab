package chaos

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

var full = flag.Bool("full", false, "run the full form, and enforce the timing targets")

// patience is above the longest back-off, and matters only when a test fails.
const patience = 2 * time.Minute

// endless is a label for Jobs that are never to finish.
const endless = "endless"

// booting lets one API server start at a time, since that takes a whole core.
var booting sync.Mutex

func size[T int | time.Duration](short, long T) T {
	if *full {
		return long
	}
	return short
}

// scenario is one test's cluster. It has no controller manager, and ends
// every scheduled Job at once, unless it is labelled as endless.
type scenario struct {
	*cluster.Cluster
	t        *testing.T
	ctx      context.Context
	recorder *recorder.Recorder
	replicas []*replica
	figures  []string
	// excuses are those that the checker may use. Every test ends with edits, which a cache shows late.
	excuses []invariant.Excuse
}

func newScenario(t *testing.T) *scenario {
	s := &scenario{t: t, ctx: t.Context(), excuses: []invariant.Excuse{invariant.ExcuseStaleCache}}
	var err error
	booting.Lock()
	s.Cluster, err = cluster.Start(s.ctx, cluster.Options{
		NoControllerManager: true,
		APIServer:           cluster.Extra{Args: []string{"--etcd-compaction-interval=0"}},
	})
	booting.Unlock()
	s.must(err)
	t.Cleanup(func() { s.must(s.Stop()) })

	s.recorder, err = recorder.Start(s.EtcdURL, func(job *batchv1.Job) {
		if job.Annotations[batchv1.CronJobScheduledTimestampAnnotation] != "" && job.Labels[endless] == "" {
			go s.endJob(job)
		}
	})
	s.must(err)
	t.Cleanup(s.recorder.Stop)
	return s
}

// endJob keeps trying through an outage, until the test ends.
func (s *scenario) endJob(job *batchv1.Job) {
	_ = wait.PollUntilContextCancel(s.ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := kubelet.EndJob(ctx, s.Client, job.Namespace, job.Name, kubelet.Succeed)
		// It is invalid if an attempt that seemed to fail has ended the Job.
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err), nil
	})
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) await(what string, done func() bool) {
	s.t.Helper()
	if !within(patience, done) {
		s.t.Fatalf("waited %s for %s", patience, what)
	}
}

// within looks often at first, so that a fault can follow a request closely.
func within(limit time.Duration, done func() bool) bool {
	for began := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(began)/100, 100*time.Millisecond)) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

func (s *scenario) mark(kind invariant.Kind) {
	s.t.Helper()
	s.must(s.recorder.Mark(s.ctx, kind))
}

func (s *scenario) figure(text string) { s.figures = append(s.figures, text) }

// injected reports how often a fault really happened, which must be at least once.
func (s *scenario) injected(count int, what string) {
	s.t.Helper()
	s.figure(fmt.Sprintf("%d %s", count, what))
	if count == 0 {
		s.t.Errorf("the fault never happened: no %s", what)
	}
}

func (s *scenario) target(what string, took, limit time.Duration) {
	s.t.Helper()
	verdict := "met"
	if took > limit {
		verdict = "not met"
		if *full {
			s.t.Errorf("%s: %s, and the target is %s", what, took, limit)
		}
	}
	s.figure(fmt.Sprintf("%s %.2f s (target %.0f s: %s)", what, took.Seconds(), limit.Seconds(), verdict))
}
