package monitoring

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// prometheus is the address of a server that scrapes every second.
type prometheus string

func startPrometheus(t *testing.T, replicas ...*harness.Controller) prometheus {
	var targets []string
	for _, replica := range replicas {
		targets = append(targets, instance(replica))
	}
	rules, err := filepath.Abs(alertsFile)
	check.NoError(t, err)
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	check.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: punctual, static_configs: [{targets: ["%s"]}]}]
`, rules, strings.Join(targets, `", "`)), 0o644))

	address, err := cluster.FreeAddress()
	check.NoError(t, err)
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), tool(t, "prometheus"),
		"--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address)
	cmd.Stderr = &log
	check.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if t.Failed() {
			t.Logf("Prometheus logged:\n%s", &log)
		}
	})
	return prometheus(address)
}

func instance(replica *harness.Controller) string {
	return strings.TrimPrefix(replica.MetricsURL, "http://")
}

// await waits until each query returns a number.
func (p prometheus) await(t *testing.T, queries ...string) {
	t.Helper()
	for _, query := range queries {
		check.EventuallySees(t, query, func() (string, bool) {
			err := p.hasData(query)
			return fmt.Sprint(err), err == nil
		})
	}
}

func (p prometheus) hasData(query string) error {
	body, err := get("http://" + string(p) + "/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return err
	}
	var reply struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return err
	}
	for _, sample := range reply.Data.Result {
		if string(sample.Value[1]) != `"NaN"` {
			return nil
		}
	}
	return fmt.Errorf("no data in %s", body)
}

func get(address string) ([]byte, error) {
	response, err := (&http.Client{Timeout: check.Patience}).Get(address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}
