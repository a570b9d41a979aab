package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Options adjusts a cluster. The zero value suits most tests.
type Options struct {
	// ParentDir is where the cluster makes its directory, etcd's data included.
	// The default is the system's temporary directory.
	ParentDir string
	// APIServerAddress is the IP:port at which the API server listens. The default
	// is a free port on loopback. Give another only in a private network namespace.
	APIServerAddress string
	// NoControllerManager leaves Jobs without Pods, garbage uncollected and
	// deleted namespaces terminating for good. kubelet.EndJob then ends Jobs.
	NoControllerManager bool
	// NoOwnerReferenceEnforcement leaves out the admission plugin
	// OwnerReferencesPermissionEnforcement, which OpenShift has and most clusters lack.
	NoOwnerReferenceEnforcement bool

	Etcd, APIServer, ControllerManager Extra
}

// Extra is added to a program's command. Of two values for one flag the later
// wins, so Args overrides the cluster's own flags (but adds to a list flag).
type Extra struct {
	Args []string
	Env  []string // each NAME=value
}

// Cluster is a running control plane. Its methods may be called concurrently,
// except that only one restart may be under way at a time.
type Cluster struct {
	// Dir holds data, credentials and logs until Stop removes it.
	Dir string
	// EtcdURL serves gRPC and its JSON gateway, without TLS.
	EtcdURL string
	Admin

	options            Options
	etcdPeerURL        string
	serverAddress      string
	credentials        credentials
	punctualKubeconfig string

	mu        sync.Mutex // guards the fields below
	etcd      *Process
	apiServer *Process
	processes []*Process
	stopped   bool
}

// Start returns once the cluster serves requests and deploy/rbac.yaml is in force.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	root, err := SourceRoot()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(options.ParentDir, "punctual-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, options: options}
	c.Admin = Admin{root: root, apiServer: c.APIServer}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	steps := []func(context.Context) error{
		func(context.Context) error { return c.chooseAddresses() },
		func(context.Context) error { return c.createCredentials() },
		c.startEtcd,
		c.startAPIServer,
		c.authorizePunctual,
	}
	if !c.options.NoControllerManager {
		steps = append(steps, c.startDefaultControllers)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Stop kills every program that the cluster started and removes Dir, logs
// included. Calling it again does no harm.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	c.stopped = true
	processes := slices.Clone(c.processes)
	c.mu.Unlock()

	// Nothing is kept, and a graceful API server would wait a minute for its watches.
	for _, process := range slices.Backward(processes) {
		process.Kill()
	}
	return os.RemoveAll(c.Dir)
}

// launch starts a program that Stop will end.
func (c *Cluster) launch(program program, args []string, extra Extra) (*Process, error) {
	path, err := program.find(c.root)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil, fmt.Errorf("start %s: the cluster is stopped", path)
	}
	logPath := filepath.Join(c.Dir, fmt.Sprintf("%02d-%s.log", len(c.processes), filepath.Base(path)))
	process, err := startProcess(path, slices.Concat(args, extra.Args), extra.Env, logPath)
	if err != nil {
		return nil, err
	}
	c.processes = append(c.processes, process)
	return process, nil
}
