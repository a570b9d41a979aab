package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// mountSecret changes a directory as the kubelet does: the files are links through ..data, which it swaps.
func mountSecret(t *testing.T, dir, version string, certPEM, keyPEM []byte) {
	check.WriteFile(t, filepath.Join(dir, version, "tls.crt"), certPEM)
	check.WriteFile(t, filepath.Join(dir, version, "tls.key"), keyPEM)
	old, _ := os.Readlink(filepath.Join(dir, "..data"))
	check.NoError(t, os.Symlink(version, filepath.Join(dir, "..next")))
	check.NoError(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	if old != "" {
		check.NoError(t, os.RemoveAll(filepath.Join(dir, old)))
		return
	}
	for _, name := range []string{"tls.crt", "tls.key"} {
		check.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
}

func TestARenewedCertificateIsServedAndABrokenOneIsNot(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Options: harness.Bare}).CaseIn(t, "default")
	oldCert, oldKey, err := cert.GenerateSelfSignedCertKey("old", nil, nil)
	check.NoError(t, err)
	newCert, newKey, err := cert.GenerateSelfSignedCertKey("new", nil, nil)
	check.NoError(t, err)
	dir := t.TempDir()
	mountSecret(t, dir, "..1", oldCert, oldKey)
	punctual := c.Launch(cluster.PunctualOptions{Kubeconfig: c.Plane.Kubeconfig, Args: []string{"--metrics-secure", "--metrics-cert-dir=" + dir}}).AwaitReady()
	// scrape gives the error in place of the page, if there is one.
	scrape := func(certPEM []byte, host string) string {
		client, err := kubernetes.NewForConfig(&rest.Config{
			Host:            strings.Replace(punctual.MetricsURL, "http:", "https:", 1),
			BearerToken:     c.Plane.Config.BearerToken,
			TLSClientConfig: rest.TLSClientConfig{CAData: certPEM, ServerName: host},
		})
		check.NoError(t, err)
		page, err := client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(t.Context())
		if err != nil {
			return err.Error()
		}
		return string(page)
	}

	// Only a leader has a queue, and so the queue's metrics.
	check.Eventually(t, "the replica to lead", func() bool { return strings.Contains(scrape(oldCert, "old"), "\nworkqueue_depth{") })

	mountSecret(t, dir, "..2", newCert, oldKey)
	check.Eventually(t, "the mismatch to be logged", func() bool { return strings.Contains(punctual.Log(), "does not match") })
	// The watcher's package also registers client-go's metrics, and must not take them from this page.
	check.Contains(t, scrape(oldCert, "old"), "punctual_leader", "rest_client_requests_total", "leader_election_master_status")

	mountSecret(t, dir, "..3", newCert, newKey)
	check.Eventually(t, "the new certificate to be served", func() bool { return strings.Contains(scrape(newCert, "new"), "punctual_leader") })
}
