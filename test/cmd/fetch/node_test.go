package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// linkAPIServer does what `make tools` would, for an API server that has these programs beside it.
func linkAPIServer(t *testing.T, f *fetcher, beside ...string) (dir string) {
	programs := map[string]string{apiServer: "v1.34.3"}
	for _, name := range beside {
		programs[name] = "v1.34.3"
	}
	dir = install(t, programs)
	check.NoError(t, f.link(filepath.Join(dir, apiServer)))
	return dir
}

func TestTheKubeletBesideTheAPIServerComesFirst(t *testing.T) {
	f := newFetcher(t, release{}, install(t, map[string]string{"kubelet": "v1.20.0"}))
	want := linkAPIServer(t, f, nodeKubernetesPrograms...)
	got, err := f.nodeKubernetes(t.Context())
	if err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestANodeSaysWhichInstallerItLacks(t *testing.T) {
	for want, beside := range map[string][]string{
		"install micromamba":       {"kubelet"},
		"apt-get is not installed": nodeKubernetesPrograms,
	} {
		f := newFetcher(t, release{})
		linkAPIServer(t, f, beside...)
		if err := f.node(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if links, _ := os.ReadDir(f.linkDir); len(links) != 1 {
			t.Errorf("linked %v", links)
		}
	}
}
