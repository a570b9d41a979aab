package ui

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// seededPlane is written to through etcd. It has no Job controller, so its Jobs stay as they were written.
type seededPlane struct {
	*harness.Plane
	etcd *clientv3.Client
}

func startPlane(t testing.TB) *seededPlane {
	plane := harness.Start(t, harness.Options{Options: harness.Bare})
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{plane.EtcdURL}})
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, etcd.Close()) })
	return &seededPlane{plane, etcd}
}
