package chaos

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

var full = flag.Bool("full", false, "run the full form, and enforce the timing targets")

// endless is a label for Jobs that are never to finish.
const endless = "endless"

func size[T int | time.Duration](short, long T) T {
	if *full {
		return long
	}
	return short
}

// scenario is a case with a cluster of its own. That has no controller manager, and
// ends every scheduled Job at once, unless it is labelled as endless.
type scenario struct {
	*harness.Case
	recorder *recorder.Recorder
	replicas []*replica
	figures  []string
	// excuses are those that the checker may use. Every test ends with edits, which a cache shows late.
	excuses []invariant.Excuse
}

func newScenario(t *testing.T) *scenario {
	plane := harness.Start(t, harness.Options{Options: cluster.Options{
		NoControllerManager: true,
		// One test kills etcd.
		Etcd:      cluster.Extra{Args: []string{"--unsafe-no-fsync=false"}},
		APIServer: cluster.Extra{Args: []string{"--etcd-compaction-interval=0"}},
	}})
	s := &scenario{Case: plane.CaseIn(t, metav1.NamespaceDefault), excuses: []invariant.Excuse{invariant.ExcuseStaleCache}}
	var err error

	s.recorder, err = recorder.Start(s.Plane.EtcdURL, func(job *batchv1.Job) {
		if job.Annotations[batchv1.CronJobScheduledTimestampAnnotation] != "" && job.Labels[endless] == "" {
			go s.endJob(job)
		}
	})
	check.NoError(s, err)
	t.Cleanup(s.recorder.Stop)
	return s
}

// endJob keeps trying through an outage, until the test ends.
func (s *scenario) endJob(job *batchv1.Job) {
	_ = wait.PollUntilContextCancel(s.Context(), 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := kubelet.EndJob(ctx, s.Plane.Client, job.Namespace, job.Name, kubelet.Succeed)
		// It is invalid if an attempt that seemed to fail has ended the Job.
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err), nil
	})
}

func (s *scenario) mark(kind invariant.Kind) {
	s.Helper()
	check.NoError(s, s.recorder.Mark(s.Context(), kind))
}

func (s *scenario) figure(text string) { s.figures = append(s.figures, text) }

// injected reports how often a fault really happened, which must be at least once.
func (s *scenario) injected(count int, what string) {
	s.Helper()
	s.figure(fmt.Sprintf("%d %s", count, what))
	if count == 0 {
		s.Errorf("the fault never happened: no %s", what)
	}
}

func (s *scenario) target(what string, took, limit time.Duration) {
	s.Helper()
	verdict := "met"
	if took > limit {
		verdict = "not met"
		if *full {
			s.Errorf("%s: %s, and the target is %s", what, took, limit)
		}
	}
	s.figure(fmt.Sprintf("%s %.2f s (target %.0f s: %s)", what, took.Seconds(), limit.Seconds(), verdict))
}
