package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/version"
)

const toolsModule = "test/tools"

// With an etcd too old for streaming lists, clients fall back silently to another code path.
var oldestEtcd = version.MajorMinor(3, 6)

func (f *fetcher) etcd(ctx context.Context) error {
	if path, _ := f.installedVersion(ctx, "etcd", atLeast(oldestEtcd)); path != "" {
		return f.link(path)
	}
	requirements, err := os.ReadFile(filepath.Join(toolsModule, "go.mod"))
	if err != nil {
		return err
	}
	bin, err := f.cached(fmt.Sprintf("etcd-%.6x", sha256.Sum256(requirements)), func(prefix string) error {
		fmt.Fprintln(f.progress, "Building etcd, once; it can take a few minutes")
		return f.execute(exec.CommandContext(ctx, "go", "build", "-C", toolsModule, "-buildvcs=false",
			"-o", filepath.Join(prefix, "bin", "etcd"), "go.etcd.io/etcd/server/v3"))
	})
	if err != nil {
		return err
	}
	return f.link(filepath.Join(bin, "etcd"))
}
