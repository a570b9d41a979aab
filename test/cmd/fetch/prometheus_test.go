package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const (
	prometheusFolder  = "prometheus-" + prometheusVersion + ".linux-arm64"
	prometheusArchive = "/v" + prometheusVersion + "/" + prometheusFolder + ".tar.gz"
	prometheusSums    = "/v" + prometheusVersion + "/sha256sums.txt"
)

func prometheusRelease(t *testing.T, names ...string) release {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range names {
		content := "released " + name
		check.NoError(t, files.WriteHeader(&tar.Header{Name: prometheusFolder + "/" + name, Size: int64(len(content))}))
		_, err := files.Write([]byte(content))
		check.NoError(t, err)
	}
	check.NoError(t, files.Close())
	check.NoError(t, zipped.Close())
	return release{
		prometheusArchive: archive.String(),
		prometheusSums:    fmt.Sprintf("%064d  another.tar.gz\n%x  %s.tar.gz\n", 0, sha256.Sum256(archive.Bytes()), prometheusFolder),
	}
}

func TestPrometheusIsDownloadedWhenTheInstalledOneIsTooOld(t *testing.T) {
	f := newFetcher(t, release{}, install(t, map[string]string{"prometheus": "version 2.20.0", "promtool": "version 2.20.0"}))
	f.prometheusURL = prometheusRelease(t, "LICENSE", "promtool", "prometheus").serve(t)
	check.NoError(t, f.prometheus(t.Context()))
	for _, name := range prometheusPrograms {
		path, err := exec.LookPath(filepath.Join(f.linkDir, name))
		check.NoError(t, err)
		if content, _ := os.ReadFile(path); string(content) != "released "+name {
			t.Errorf("%s holds %q", name, content)
		}
	}
}

func TestAnInstalledPrometheusComesFirst(t *testing.T) {
	dir := install(t, map[string]string{"prometheus": "version 3.1.0", "promtool": "version 3.1.0"})
	f := newFetcher(t, release{}, dir)
	check.NoError(t, f.prometheus(t.Context()))
	for _, name := range prometheusPrograms {
		requireLink(t, f, name, filepath.Join(dir, name))
	}
}

func TestAFaultyPrometheusIsNotLinked(t *testing.T) {
	sound := prometheusRelease(t, prometheusPrograms...)
	for want, files := range map[string]release{
		"not the published":    {prometheusArchive: "corrupt", prometheusSums: sound[prometheusSums]},
		"sha256sums.txt: 404":  {prometheusArchive: sound[prometheusArchive]},
		"looking for promtool": prometheusRelease(t, "prometheus"),
	} {
		f := newFetcher(t, release{})
		f.prometheusURL = files.serve(t)
		if err := f.prometheus(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if links, _ := os.ReadDir(f.linkDir); len(links) > 0 {
			t.Errorf("linked %v", links)
		}
	}
}
