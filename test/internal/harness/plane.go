package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// Options describe a control plane.
type Options struct {
	// Unless these leave out the controller manager, the kubelet's stand-in runs the Pods.
	cluster.Options
	// CRDs installs all of Punctual's.
	CRDs bool
	// BuiltIn runs the built-in CronJob controller.
	BuiltIn bool
	// Record follows etcd, for Case.Runs.
	Record bool
	// Punctual, if it is not nil, has the flags of a controller that runs as long as the plane does.
	Punctual []string
	// PunctualEnv is the environment of every controller on the plane.
	PunctualEnv []string
}

// Bare is a plane with no controller of any kind, so that its objects stay as they were written.
var Bare = cluster.Options{NoControllerManager: true}

// Plane is a running control plane.
type Plane struct {
	*cluster.Cluster
	// Controller is the one that Options.Punctual asks for.
	Controller *cluster.Punctual

	options     Options
	recorder    *recorder.Recorder
	stopKubelet func()
}

// Start returns a plane that only this test uses.
func Start(t testing.TB, options Options) *Plane {
	t.Helper()
	p := &Plane{options: options}
	t.Cleanup(func() { check.NoError(t, p.stop()) })
	check.NoError(t, p.start(t.Context()))
	return p
}

func (p *Plane) start(ctx context.Context) (err error) {
	options := p.options.Options
	options.Etcd.Args = slices.Concat([]string{"--unsafe-no-fsync"}, options.Etcd.Args)
	if p.Cluster, err = startInTurn(ctx, options); err != nil {
		return err
	}
	if p.options.BuiltIn {
		if _, err := p.startBuiltIn(); err != nil {
			return err
		}
	}
	if p.options.CRDs {
		if err := p.InstallCRDs(ctx, v1alpha1.PolicyResource, v1alpha1.ClusterPolicyResource, v1alpha1.FreezeResource, v1alpha1.HistoryResource); err != nil {
			return err
		}
	}
	if !options.NoControllerManager {
		if p.stopKubelet, err = kubelet.Start(ctx, p.Client); err != nil {
			return err
		}
	}
	if p.options.Record {
		if p.recorder, err = recorder.Start(p.EtcdURL, func(*batchv1.Job) {}); err != nil {
			return err
		}
	}
	if p.options.Punctual == nil {
		return nil
	}
	if p.Controller, err = p.StartPunctual(cluster.PunctualOptions{Args: usualFlags(p.options.Punctual), Env: p.options.PunctualEnv}); err != nil {
		return err
	}
	if !check.Within(check.Patience, func() bool { return strings.Contains(p.Controller.Log(), "Running CronJobs") }) {
		return errors.New("the controller never took charge:\n" + p.Controller.Log())
	}
	return nil
}

// booting lets only one of a suite's planes wait for the lock below, so that suites take turns.
var booting sync.Mutex

// startInTurn starts one API server at a time, in all the suites that run side by side.
// A start takes a whole processor, and an API server that is starved in it gives up.
func startInTurn(ctx context.Context, options cluster.Options) (*cluster.Cluster, error) {
	booting.Lock()
	defer booting.Unlock()
	root, err := cluster.SourceRoot()
	if err != nil {
		return nil, err
	}
	lock, err := os.Open(filepath.Join(root, "test"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	return cluster.Start(ctx, options)
}

func (p *Plane) startBuiltIn(args ...string) (*cluster.Process, error) {
	return p.StartControllerManager(cluster.ControllerManagerOptions{
		Controllers: []string{cluster.BuiltInCronJobController},
		// It would read a schedule in the machine's zone, and Punctual in UTC.
		Extra: cluster.Extra{Args: slices.Concat(p.options.ControllerManager.Args, args), Env: []string{"TZ=UTC"}},
	})
}

func (p *Plane) stop() error {
	if p.recorder != nil {
		p.recorder.Stop()
	}
	if p.stopKubelet != nil {
		p.stopKubelet()
	}
	if p.Cluster == nil {
		return nil
	}
	return p.Stop()
}

// Shared is a plane that starts when a test first needs it, and that Main stops.
type Shared struct {
	once  sync.Once
	plane Plane
	err   error
}

var allShared []*Shared

// Share is for a package's variable.
func Share(options Options) *Shared {
	s := &Shared{plane: Plane{options: options}}
	allShared = append(allShared, s)
	return s
}

// Case returns a new namespace on the plane.
func (s *Shared) Case(t *testing.T) *Case {
	t.Helper()
	s.once.Do(func() { s.err = s.plane.start(context.Background()) })
	check.NoError(t, s.err)
	return s.plane.Case(t)
}

func stopShared() (err error) {
	for _, s := range allShared {
		err = errors.Join(err, s.plane.stop())
	}
	return err
}

// Case returns a new namespace, with a random name.
func (p *Plane) Case(t *testing.T) *Case {
	t.Helper()
	return p.CaseIn(t, "case-"+rand.String(8))
}
