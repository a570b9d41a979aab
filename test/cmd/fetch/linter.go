package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	linter = "golangci-lint"
	// Each release finds different things, so only this one will do.
	linterVersion = "2.12.2"
)

func (f *fetcher) linter(ctx context.Context) error {
	if path, _ := f.installedVersion(ctx, linter, version.MustParseGeneric(linterVersion).EqualTo); path != "" {
		return f.link(path)
	}
	bin, err := f.cached(linter+"-"+linterVersion, func(prefix string) error {
		if f.conda() != "" {
			return f.installFromCondaForge(ctx, prefix, linter+"="+linterVersion)
		}
		fmt.Fprintln(f.progress, "Building golangci-lint, once; it can take a few minutes")
		install := exec.CommandContext(ctx, "go", "install", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v"+linterVersion)
		install.Env = append(install.Environ(), "GOBIN="+filepath.Join(prefix, "bin"))
		return f.execute(install)
	})
	if err != nil {
		return err
	}
	return f.link(filepath.Join(bin, linter))
}
