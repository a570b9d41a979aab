package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// etcdQuota has room for 50,000 CronJobs, their Jobs, and revisions not yet compacted.
const etcdQuota int64 = 8 << 30

func (c *Cluster) startEtcd(ctx context.Context) error {
	process, err := c.launch(etcdProgram, []string{
		"--name=local",
		"--data-dir=" + filepath.Join(c.Dir, "etcd"),
		"--listen-client-urls=" + c.EtcdURL,
		"--advertise-client-urls=" + c.EtcdURL,
		"--listen-peer-urls=" + c.etcdPeerURL,
		"--initial-advertise-peer-urls=" + c.etcdPeerURL,
		"--initial-cluster=local=" + c.etcdPeerURL,
		"--quota-backend-bytes=" + strconv.FormatInt(etcdQuota, 10),
		"--log-level=warn",
	}, c.options.Etcd)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.etcd = process
	c.mu.Unlock()
	return process.await(ctx, answersOK(c.EtcdURL+"/readyz"))
}

// Etcd returns the latest etcd process. Kill it to begin an outage that RestartEtcd ends.
func (c *Cluster) Etcd() *Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.etcd
}

// RestartEtcd kills etcd, starts it on the same ports and data, and waits until
// it is ready. The API server reconnects by itself, a little later.
func (c *Cluster) RestartEtcd(ctx context.Context) error {
	c.Etcd().Kill()
	return c.startEtcd(ctx)
}

// BackUpEtcd stops the servers to copy etcd's folder, and starts them again. The function that it
// returns puts the copy back in the same way, with no bump of the revision.
func (c *Cluster) BackUpEtcd(ctx context.Context) (restore func() error, err error) {
	data, backup := filepath.Join(c.Dir, "etcd"), filepath.Join(c.Dir, "etcd-backup")
	copyWhileDown := func(from, to string) error {
		c.APIServer().Kill()
		c.Etcd().Kill()
		if err := errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err != nil {
			return err
		}
		if err := c.startEtcd(ctx); err != nil {
			return err
		}
		return c.startAPIServer(ctx)
	}
	return func() error { return copyWhileDown(backup, data) }, copyWhileDown(data, backup)
}
