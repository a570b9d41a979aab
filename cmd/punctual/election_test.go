package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

func TestMain(m *testing.M) {
	// The default handler paces itself by the real clock, and would sleep for years in a bubble.
	utilruntime.ErrorHandlers = nil
	os.Exit(m.Run())
}

func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// leaseServer stores one Lease, with conflicts.
type leaseServer struct {
	coordinationclient.LeaseInterface
	mu     sync.Mutex // guards all below
	lease  *coordinationv1.Lease
	writes int
	// cutOff is a holder whose writes fail.
	cutOff string
}

func (s *leaseServer) Leases(string) coordinationclient.LeaseInterface { return s }

func (s *leaseServer) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return s.lease.DeepCopy(), nil
}

func (s *leaseServer) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return s.Update(ctx, lease, metav1.UpdateOptions{})
}

func (s *leaseServer) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cutOff != "" && *lease.Spec.HolderIdentity == s.cutOff {
		return nil, errors.New("cut off")
	}
	if s.lease != nil && s.lease.ResourceVersion != lease.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, errors.New("it has changed"))
	}
	s.writes++
	s.lease = lease.DeepCopy()
	s.lease.ResourceVersion += "1"
	return s.lease.DeepCopy(), nil
}

func (s *leaseServer) state() (holder string, writes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.lease.Spec.HolderIdentity, s.writes
}

func (s *leaseServer) cutOffHolder() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutOff = *s.lease.Spec.HolderIdentity
}

// candidate is a replica with the default timings.
type candidate struct {
	fence   *fence
	signal  context.CancelFunc
	elected chan struct{}
	result  chan error
}

func stand(t *testing.T, server *leaseServer, timeToStop time.Duration) *candidate {
	election := &mustParse(t).election
	ctx, signal := context.WithCancel(klog.NewContext(t.Context(), klog.Logger{}))
	c := &candidate{&fence{clock: clock.RealClock{}, validFor: election.RenewDeadline.Duration}, signal, make(chan struct{}, 1), make(chan error, 1)}
	var running sync.WaitGroup
	running.Go(func() {
		c.result <- lead(ctx, election, server, c.fence, func(ctx context.Context) {
			c.elected <- struct{}{}
			<-ctx.Done()
			if timeToStop > 0 {
				<-time.After(timeToStop)
			}
		})
	})
	t.Cleanup(running.Wait)
	synctest.Wait()
	return c
}

func (c *candidate) wasElected() bool { return len(c.elected) > 0 }

func TestALeaderRenewsOncePerRetryPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader, standby := stand(t, server, 0), stand(t, server, 0)
		pass(time.Minute)
		if _, writes := server.state(); writes < 25 || writes > 31 {
			t.Errorf("%d writes in a minute, want about 30", writes)
		}
		if !leader.wasElected() || leader.fence.closed() || standby.wasElected() {
			t.Error("the first replica is not the only leader")
		}
	})
}

func TestTheLeasePassesSoonAfterTheWorkersStopAndNotBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader, standby := stand(t, server, 20*time.Second), stand(t, server, 0)
		leader.signal()
		pass(20*time.Second - time.Millisecond)
		if standby.wasElected() || leader.fence.closed() {
			t.Error("the leader lost the Lease while it was storing its records")
		}
		pass(2 * time.Second)
		if err := <-leader.result; err != nil || !leader.fence.closed() || !standby.wasElected() {
			t.Errorf("got %v; fenced: %t; succeeded: %t", err, leader.fence.closed(), standby.wasElected())
		}
	})
}

func TestAStandbyThatStopsLeavesTheLeaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		stand(t, server, 0)
		standby := stand(t, server, 0)
		standby.signal()
		err := <-standby.result
		if holder, writes := server.state(); err != nil || holder == "" || writes != 1 {
			t.Errorf("got %v, with holder %q after %d writes", err, holder, writes)
		}
	})
}

func TestALeaderThatIsCutOffIsFencedBeforeAnotherLeads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader, standby := stand(t, server, 0), stand(t, server, 0)
		server.cutOffHolder()
		pass(10 * time.Second)
		if !leader.fence.closed() || standby.wasElected() {
			t.Errorf("at the renew deadline, fenced: %t; succeeded: %t", leader.fence.closed(), standby.wasElected())
		}
		pass(10 * time.Second)
		if !standby.wasElected() || len(leader.result) == 0 {
			t.Fatal("the Lease has not passed 5 seconds after it expired")
		}
		if err := <-leader.result; err == nil || !strings.Contains(err.Error(), "kube-system/punctual") {
			t.Errorf("got %v, want an error that names the Lease", err)
		}
	})
}

func newLock(t *testing.T, server *leaseServer) *fencingLock {
	lock := &fencingLock{
		Interface: &resourcelock.LeaseLock{Client: server, LockConfig: resourcelock.ResourceLockConfig{Identity: "us"}},
		fence:     &fence{clock: clock.RealClock{}, validFor: 10 * time.Second}, renewEvery: 2 * time.Second,
	}
	if err := lock.Create(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"}); err != nil {
		t.Fatal(err)
	}
	return lock
}

func TestAThawedLeaderCannotRenew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := newLock(t, &leaseServer{})
		pass(10 * time.Second)
		if err := lock.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"}); !errors.Is(err, errFenced) || !lock.fence.closed() {
			t.Errorf("got %v; fenced: %t", err, lock.fence.closed())
		}
	})
}

func TestARenewalCountsFromWhenItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := newLock(t, &leaseServer{})
		if err := lock.renew(func() error { pass(9 * time.Second); return nil }); err != nil {
			t.Fatal(err)
		}
		if pass(time.Second); !lock.fence.closed() {
			t.Error("a slow reply kept the fence open")
		}
	})
}

func TestReleaseBlanksOnlyOurOwnLease(t *testing.T) {
	for holder, want := range map[string]string{"us": "", "successor": "successor"} {
		server := &leaseServer{}
		lock := newLock(t, server)
		server.lease.Spec.HolderIdentity = &holder
		err := lock.release(t.Context())
		if got, _ := server.state(); err != nil || got != want {
			t.Errorf("held by %s: the holder became %q, with %v", holder, got, err)
		}
	}
}

func TestALeaderStopsOnceItSeesAnotherHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader := stand(t, server, 0)
		server.mu.Lock()
		server.lease.Spec.HolderIdentity = new("usurper")
		server.lease.ResourceVersion += "1"
		server.mu.Unlock()

		pass(3 * time.Second)
		if !leader.fence.closed() {
			t.Error("the fence is still open")
		}
		if err := <-leader.result; err == nil {
			t.Error("it ended without an error")
		}
	})
}
