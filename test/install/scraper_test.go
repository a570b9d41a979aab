package install

import (
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

func TestTheServiceMonitorsTokenReadsPunctualsMetricsAndNothingElse(t *testing.T) {
	t.Parallel()
	c := newCase(t)
	_, err := c.Plane.StartControllerManager(cluster.ControllerManagerOptions{
		Controllers: []string{"serviceaccount-token-controller"},
		Extra:       cluster.Extra{Args: []string{"--service-account-private-key-file=" + filepath.Join(c.Plane.Dir, "service-account.key")}},
	})
	check.NoError(t, err)
	// This cluster has no Prometheus Operator, so the ServiceMonitor is only read.
	const values = "--set serviceMonitor.create=true"
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				Authorization struct{ Credentials struct{ Name, Key string } }
			}
		}
	}
	check.NoError(t, yaml.Unmarshal([]byte(rendered(t, "ServiceMonitor", values)), &monitor))
	credentials := monitor.Spec.Endpoints[0].Authorization.Credentials
	c.Do("helm install punctual deploy/chart -n ops --set extraArgs={--profiling}")
	check.NoError(t, c.Plane.Apply(t.Context(), []byte(rendered(t, "Secret", values))))
	var token string
	check.Eventually(t, "Kubernetes to fill in the token", func() bool {
		secret, err := c.Plane.Client.CoreV1().Secrets("ops").Get(t.Context(), credentials.Name, metav1.GetOptions{})
		check.NoError(t, err)
		token = string(secret.Data[credentials.Key])
		return token != ""
	})
	get := func(host, path string) (string, error) {
		client, err := kubernetes.NewForConfig(&rest.Config{Host: host, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
		check.NoError(t, err)
		page, err := client.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "text/plain, */*").DoRaw(t.Context())
		return string(page), err
	}

	punctual, apiServer := strings.Replace(startReplica(c).MetricsURL, "http:", "https:", 1), c.Plane.Config.Host
	page, err := get(punctual, "/metrics")
	check.NoError(t, err)
	check.Contains(t, page, "punctual_leader")
	for _, other := range []struct{ host, path string }{
		{punctual, "/debug/pprof/heap"}, {apiServer, "/metrics"}, {apiServer, "/api/v1/namespaces/ops/secrets"}, {apiServer, "/apis/batch/v1/cronjobs"},
	} {
		if _, err := get(other.host, other.path); !apierrors.IsForbidden(err) {
			t.Errorf("%s%s gives %v, want a refusal", other.host, other.path, err)
		}
	}

	rights := func(account string) string {
		return strings.Join(strings.Fields(c.Do("kubectl auth can-i --list -n ops --as=system:serviceaccount:ops:"+account)), " ")
	}
	if got, anyones := rights(credentials.Name), rights("nobody"); strings.Replace(got, "[/punctual/metrics] [] [get] ", "", 1) != anyones {
		t.Errorf("the scraper may do\n%s\nand any account\n%s", got, anyones)
	}
}
