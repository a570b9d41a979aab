package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

// installed returns the absolute path of every executable of that name, best first.
func (f *fetcher) installed(name string) []string {
	var paths []string
	for _, dir := range f.searchDirs {
		// With bin/tools on the PATH, a link would otherwise be pointed at itself.
		if dir == "" || sameFile(dir, f.linkDir) {
			continue
		}
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if _, err := exec.LookPath(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// installedVersion returns the first such executable whose version suits, or "".
func (f *fetcher) installedVersion(ctx context.Context, name string, suits func(*version.Version) bool) (string, *version.Version) {
	for _, path := range f.installed(name) {
		found, err := askVersion(ctx, path)
		switch {
		case err != nil:
			fmt.Fprintf(f.progress, "Not using %s: %v\n", path, err)
		case !suits(found):
			fmt.Fprintf(f.progress, "Not using %s: version %s does not suit\n", path, found)
		default:
			return path, found
		}
	}
	return "", nil
}

func askVersion(ctx context.Context, path string) (*version.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	argument := "--version"
	if filepath.Base(path) == helm.name {
		argument = "version"
	}
	output, err := exec.CommandContext(ctx, path, argument).Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", argument, err)
	}
	return version.ParseGeneric(string(versionPattern.Find(output)))
}

func atLeast(oldest *version.Version) func(*version.Version) bool {
	return func(found *version.Version) bool { return found.AtLeast(oldest) }
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
