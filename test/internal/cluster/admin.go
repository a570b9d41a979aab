package cluster

import (
	"context"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Admin changes a cluster's objects, as an administrator with no rate limit
// who bypasses RBAC and API Priority and Fairness.
type Admin struct {
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig names a file with the same credentials.
	Kubeconfig string

	// root is the repository's, where the manifests are.
	root      string
	apiServer func() *Process
}

// await gives up if the API server exits.
func (a *Admin) await(ctx context.Context, check func(context.Context) error) error {
	return a.apiServer().await(ctx, check)
}
