package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BuiltInCronJobController is kube-controller-manager's name for what Punctual replaces.
const BuiltInCronJobController = "cronjob-controller"

var defaultControllers = []string{
	"job-controller",
	"garbage-collector-controller",
	"ttl-after-finished-controller",
	"namespace-controller",
	"resourcequota-controller",
	"serviceaccount-controller",
}

// ControllerManagerOptions describes a further kube-controller-manager.
type ControllerManagerOptions struct {
	// Controllers are the only ones to run.
	Controllers []string
	// Kubeconfig is the identity that they all use. By default each uses its
	// own service account in kube-system, as in a cluster made by kubeadm.
	Kubeconfig string
	Extra
}

// StartControllerManager starts a kube-controller-manager with no leader
// election, no open port and the stock rate limits. It does not wait for the
// controllers to begin work.
func (c *Cluster) StartControllerManager(options ControllerManagerOptions) (*Process, error) {
	if len(options.Controllers) == 0 {
		return nil, errors.New("start kube-controller-manager: no controllers are named")
	}
	args := []string{
		"--controllers=" + strings.Join(options.Controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
	}
	if options.Kubeconfig == "" {
		args = append(args, "--kubeconfig="+c.credentials.controllerManagerKubeconfig, "--use-service-account-credentials=true")
	} else {
		args = append(args, "--kubeconfig="+options.Kubeconfig)
	}
	return c.launch(controllerManagerProgram, args, options.Extra)
}

func (c *Cluster) startDefaultControllers(ctx context.Context) error {
	// At the stock 20 requests a second, the Job controller makes about 9 Pods a second.
	faster := []string{"--kube-api-qps=1000", "--kube-api-burst=2000", "--concurrent-job-syncs=20"}
	extra := c.options.ControllerManager
	extra.Args = slices.Concat(faster, extra.Args)
	process, err := c.StartControllerManager(ControllerManagerOptions{Controllers: defaultControllers, Extra: extra})
	if err != nil {
		return err
	}
	// No Pod is admitted until a controller has made its namespace's service account.
	return process.await(ctx, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
