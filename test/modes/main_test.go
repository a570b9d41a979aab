package modes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 3 * time.Minute

var (
	// plane has the policy CRD, the built-in controller and the kubelet's stand-in.
	plane   *cluster.Cluster
	history *recorder.Recorder
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, so more can run at once than there are processors.
	if err := flag.Set("test.parallel", "32"); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if plane, err = cluster.Start(ctx, cluster.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	if err := plane.InstallPolicyCRD(ctx); err != nil {
		return err
	}
	if _, err := plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{cluster.BuiltInCronJobController}}); err != nil {
		return err
	}
	stopKubelet, err := kubelet.Start(ctx, plane.Client)
	if err != nil {
		return err
	}
	defer stopKubelet()
	if history, err = recorder.Start(plane.EtcdURL, func(*batchv1.Job) {}); err != nil {
		return err
	}
	defer history.Stop()
	if m.Run() != 0 {
		return errors.New("a test failed")
	}
	return nil
}
