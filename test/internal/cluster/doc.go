// Package cluster runs a throwaway Kubernetes control plane on loopback: etcd,
// kube-apiserver, and kube-controller-manager without its CronJob controller.
// It never reads or writes the user's kubeconfig.
//
//	c, err := cluster.Start(ctx, cluster.Options{})
//	if err != nil {
//		return err
//	}
//	defer c.Stop()
//
//	// There is no kubelet. Without the stand-in, Pods stay Pending.
//	stopKubelet, err := kubelet.Start(ctx, c.Client)
//	if err != nil {
//		return err
//	}
//	defer stopKubelet()
//
//	punctual, err := c.StartPunctual(cluster.PunctualOptions{
//		Args: []string{"--feature-gates=CronJobControllerV2=true"},
//	})
//	if err != nil {
//		return err
//	}
//	if err := punctual.WaitReady(ctx); err != nil {
//		return err
//	}
//	// Create CronJobs with c.Client or c.Apply, then:
//	err = punctual.Stop()
//
// StartControllerManager adds the built-in CronJob controller, under its own
// service account, and ApplyGuard keeps it out of the namespaces that are taken over.
//
// The programs come from bin/ in the repository's root: `make tools build` puts
// them there. A context bounds only the call that it is given to; programs run
// until they are stopped, or, on Linux, until this process dies.
//
// It does not use controller-runtime's envtest, which would replace only the flags
// of etcd and the API server. The tests need the process code here for
// kube-controller-manager and Punctual anyway. They also kill and measure the servers,
// whose processes envtest hides. And envtest's servers outlive a test that is killed.
package cluster
