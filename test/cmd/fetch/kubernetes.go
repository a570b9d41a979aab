package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	kubernetesVersion = "1.34.3"

	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	kubectl           = "kubectl"
)

var oldestKubernetes = version.MajorMinor(1, 34)

func (f *fetcher) kubernetes(ctx context.Context) error {
	if programs := f.installedKubernetes(ctx); programs != nil {
		return f.link(programs...)
	}
	bin, err := f.cached("kubernetes-"+kubernetesVersion, func(prefix string) error {
		if f.conda() != "" {
			return f.installFromCondaForge(ctx, prefix, "kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion)
		}
		return f.downloadRelease(ctx, filepath.Join(prefix, "bin"))
	})
	if err != nil {
		return err
	}
	return f.link(filepath.Join(bin, apiServer), filepath.Join(bin, controllerManager), filepath.Join(bin, kubectl))
}

// installedKubernetes returns both servers, of one minor version, and the
// kubectl beside them, if any. Without both servers it returns nil.
func (f *fetcher) installedKubernetes(ctx context.Context) []string {
	server, serverVersion := f.installedVersion(ctx, apiServer, atLeast(oldestKubernetes))
	if server == "" {
		return nil
	}
	manager, _ := f.installedVersion(ctx, controllerManager, func(found *version.Version) bool {
		return found.Major() == serverVersion.Major() && found.Minor() == serverVersion.Minor()
	})
	if manager == "" {
		fmt.Fprintf(f.progress, "Not using %s: no %s matches it\n", server, controllerManager)
		return nil
	}
	// Any other kubectl may be an SDK's dispatcher, and of any version.
	if client, err := exec.LookPath(filepath.Join(filepath.Dir(server), kubectl)); err == nil {
		return []string{server, manager, client}
	}
	return []string{server, manager}
}
