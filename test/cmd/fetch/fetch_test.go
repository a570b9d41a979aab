package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const releasePath = "/v" + kubernetesVersion + "/bin/linux/arm64/"

var releasedPrograms = []string{apiServer, controllerManager, kubectl}

// release maps URL paths to what a release server has there.
type release map[string]string

func soundRelease() release {
	files := release{}
	for _, name := range releasedPrograms {
		content := "released " + name
		files[releasePath+name] = content
		files[releasePath+name+".sha256"] = fmt.Sprintf("%x\n", sha256.Sum256([]byte(content)))
	}
	return files
}

func (r release) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if content, found := r[request.URL.Path]; found {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func newFetcher(t *testing.T, files release, searchDirs ...string) *fetcher {
	return &fetcher{
		searchDirs: searchDirs,
		cacheDir:   t.TempDir(),
		linkDir:    t.TempDir(),
		releaseURL: files.serve(t),
		goos:       "linux",
		goarch:     "arm64",
		progress:   io.Discard,
	}
}

func TestADownloadServesEveryClone(t *testing.T) {
	first := newFetcher(t, soundRelease())
	second := newFetcher(t, release{})
	second.cacheDir = first.cacheDir
	for _, f := range []*fetcher{first, second} {
		check.NoError(t, f.kubernetes(t.Context()))
		requireReleasedPrograms(t, f)
	}
}

func TestAFaultyDownloadIsNeitherLinkedNorCached(t *testing.T) {
	const program = releasePath + controllerManager
	for name, test := range map[string]struct {
		spoil func(release)
		want  string
	}{
		"bad checksum":     {func(r release) { r[program] = "corrupt" }, "not the published"},
		"empty checksum":   {func(r release) { r[program+".sha256"] = "" }, "not the published"},
		"missing checksum": {func(r release) { delete(r, program+".sha256") }, controllerManager + ".sha256: 404"},
		"missing program":  {func(r release) { delete(r, program) }, controllerManager + ": 404"},
	} {
		t.Run(name, func(t *testing.T) {
			files := soundRelease()
			test.spoil(files)
			f := newFetcher(t, files)
			if err := f.kubernetes(t.Context()); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v, want an error with %q", err, test.want)
			}
			if links, _ := os.ReadDir(f.linkDir); len(links) > 0 {
				t.Errorf("linked %v", links)
			}

			f.releaseURL = soundRelease().serve(t)
			check.NoError(t, f.kubernetes(t.Context()))
			requireReleasedPrograms(t, f)
		})
	}
}

func TestASystemWithoutOfficialServersGetsAdvice(t *testing.T) {
	f := newFetcher(t, soundRelease())
	f.goos = "darwin"
	if err := f.kubernetes(t.Context()); err == nil || !strings.Contains(err.Error(), "install micromamba") {
		t.Errorf("got %v, want advice", err)
	}
}

func TestInstalledServersComeFirstWithTheirOwnKubectl(t *testing.T) {
	sdk := install(t, map[string]string{kubectl: "Client Version: v1.35.0-dispatcher"})
	assets := install(t, map[string]string{
		apiServer:         "Kubernetes v1.35.0",
		controllerManager: "Kubernetes v1.35.2",
		kubectl:           "Client Version: v1.35.0",
	})
	f := newFetcher(t, soundRelease(), sdk, assets)
	check.NoError(t, f.kubernetes(t.Context()))
	for _, name := range releasedPrograms {
		requireLink(t, f, name, filepath.Join(assets, name))
	}
}

func TestUnsuitableServersArePassedOver(t *testing.T) {
	for name, versions := range map[string]map[string]string{
		"too old":               {apiServer: "Kubernetes v1.29.0", controllerManager: "Kubernetes v1.29.0"},
		"mismatched":            {apiServer: "Kubernetes v1.34.0", controllerManager: "Kubernetes v1.36.0"},
		"no controller manager": {apiServer: "Kubernetes v1.34.0"},
		"no version":            {apiServer: "hello", controllerManager: "hello"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFetcher(t, soundRelease(), install(t, versions))
			check.NoError(t, f.kubernetes(t.Context()))
			requireReleasedPrograms(t, f)
		})
	}
}

func TestAnOldEtcdIsPassedOver(t *testing.T) {
	old := install(t, map[string]string{"etcd": "etcd Version: 3.4.23"})
	recent := install(t, map[string]string{"etcd": "etcd Version: 3.6.4"})
	f := newFetcher(t, release{}, old, recent)
	check.NoError(t, f.etcd(t.Context()))
	requireLink(t, f, "etcd", filepath.Join(recent, "etcd"))
}

func TestOnlyThePinnedHelmWillDo(t *testing.T) {
	other := install(t, map[string]string{helm.name: "Version:v3.19.0"})
	same := install(t, map[string]string{helm.name: "Version:v" + helm.version})
	f := newFetcher(t, release{}, other, same)
	check.NoError(t, f.helm(t.Context()))
	requireLink(t, f, helm.name, filepath.Join(same, helm.name))
}

func TestALinkIsNeverPointedAtItself(t *testing.T) {
	dir := install(t, map[string]string{"etcd": "etcd Version: 3.6.4"})
	f := newFetcher(t, release{})
	f.searchDirs = []string{f.linkDir, dir}
	for range 2 {
		check.NoError(t, f.etcd(t.Context()))
		requireLink(t, f, "etcd", filepath.Join(dir, "etcd"))
	}
}

// install returns a directory of programs that only print their version.
func install(t *testing.T, versions map[string]string) string {
	dir := t.TempDir()
	for name, version := range versions {
		check.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+version+"\n"), 0o755))
	}
	return dir
}

func requireLink(t *testing.T, f *fetcher, name, want string) {
	t.Helper()
	if got, _ := os.Readlink(filepath.Join(f.linkDir, name)); got != want {
		t.Errorf("%s links to %q, want %q", name, got, want)
	}
}

func requireReleasedPrograms(t *testing.T, f *fetcher) {
	t.Helper()
	for _, name := range releasedPrograms {
		path, err := exec.LookPath(filepath.Join(f.linkDir, name))
		check.NoError(t, err)
		content, err := os.ReadFile(path)
		check.NoError(t, err)
		if string(content) != "released "+name {
			t.Errorf("%s holds %q", name, content)
		}
	}
}
