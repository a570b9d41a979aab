package compat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

func (f facts) addMetric(shown func(word string) bool, family *dto.MetricFamily) {
	name := family.GetName()
	f.addShownIf(shown(name), "%s %s", name, strings.ToLower(family.GetType().String()))
	for _, series := range family.GetMetric() {
		for _, label := range series.GetLabel() {
			f.addShownIf(shown(name), "%s has the label %s", name, label.GetName())
			// A counter starts with a series for each value. A gauge has only those of the moment.
			if series.Counter != nil {
				f.addShownIf(shown(name) && shown(label.GetValue()), "%s has %s=%s", name, label.GetName(), label.GetValue())
			}
		}
		for _, bucket := range series.GetHistogram().GetBucket() {
			// The manual has each metric's help, and says no more about buckets.
			help, bound := family.GetHelp(), bucket.GetUpperBound()
			inHelp := strings.Contains(help, "built-in controller's buckets") || strings.Contains(help, fmt.Sprintf("bucket %v ", bound))
			f.addShownIf(inHelp, "%s has le=%v", name, bound)
		}
	}
}

// scrape adds Punctual's own metrics. Those of libraries are the libraries' to change.
func (f facts) scrape(shown func(word string) bool, address string) error {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	for name, family := range families {
		if strings.HasPrefix(name, "punctual_") || strings.HasPrefix(name, "cronjob_controller_") {
			f.addMetric(shown, family)
		}
	}
	return err
}

func TestMetrics(t *testing.T) {
	// Some metrics have a series for each receiver.
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	receivers := filepath.Join(t.TempDir(), "receivers.yaml")
	check.NoError(t, os.WriteFile(receivers, fmt.Appendf(nil, "receivers: [{name: receiver-1, type: slack, url: %q}]", receiver.URL), 0o600))

	shown, kubeconfig := inManual(t), serveCluster(t, "testdata/cluster")
	for _, mode := range []string{"replace", "alongside", "shadow"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			address, err := cluster.FreeAddress()
			check.NoError(t, err)
			cmd := command(t, "punctual", "--mode="+mode, "--kubeconfig="+kubeconfig, "--leader-elect=false", "--receivers-file="+receivers,
				"--metrics-bind-address="+address, "--health-probe-bind-address=0")
			var log strings.Builder
			cmd.Stderr = &log
			check.NoError(t, cmd.Start())

			// Series appear as the controller gets to work. Only a failure or an update waits to the end.
			file, offered := "metrics-"+mode+".txt", facts{}
			for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
				err = offered.scrape(shown, address)
				if !*update && len(offered.lost(t, file)) == 0 {
					break
				}
			}
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			if err != nil {
				t.Fatalf("%v; the log:\n%s", err, &log)
			}
			checkNothingLost(t, file, offered)
		})
	}
}
