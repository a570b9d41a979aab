package main

import (
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// clients keeps three kinds of traffic on separate connections.
type clients struct {
	// leases has no rate limit and no fence, so that a renewal never waits behind
	// a burst. It also makes the access reviews, and its replies tell the server's time.
	leases kubernetes.Interface
	// workers has one connection for each worker.
	workers kubernetes.Interface
	// watches and policies carry the informers.
	watches  kubernetes.Interface
	policies dynamic.Interface
}

func newClients(config *rest.Config, o *options, fence *fence, guard *clockGuard, restores *restoreGuard) (*clients, error) {
	leaseConfig := rest.CopyConfig(config)
	leaseConfig.QPS = -1
	leaseConfig.Timeout = max(time.Second, o.election.RenewDeadline.Duration/2)
	leaseConfig.Wrap(guard.wrapTransport)
	leases, err := kubernetes.NewForConfig(leaseConfig)
	if err != nil {
		return nil, err
	}

	// client-go shares a connection between equal configurations, but never with one that has its own dialer.
	fenced := rest.CopyConfig(config)
	fenced.Dial = fence.dial
	workers, err := kubernetes.NewForConfig(pooled(fenced, o.workers))
	if err != nil {
		return nil, err
	}
	fenced.Wrap(restores.wrapTransport)
	watches, err := kubernetes.NewForConfig(fenced)
	if err != nil {
		return nil, err
	}
	policies, err := dynamic.NewForConfig(fenced)
	if err != nil {
		return nil, err
	}
	return &clients{leases: leases, workers: workers, watches: watches, policies: policies}, nil
}
