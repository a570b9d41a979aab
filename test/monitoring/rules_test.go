package monitoring

import (
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const (
	root       = "../../"
	alertsFile = root + "deploy/monitoring/alerts.yaml"
)

var ruleTestsFiles = []string{root + "deploy/monitoring/alerts_test.yaml", root + "deploy/monitoring/alerts_days_test.yaml"}

func TestMain(m *testing.M) { harness.Main(m) }

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

func readAlerts(t *testing.T) (alerts []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	check.NoError(t, yaml.Unmarshal(check.ReadFile(t, alertsFile), &file))
	for _, group := range file.Groups {
		alerts = append(alerts, group.Rules...)
	}
	if len(alerts) == 0 {
		t.Fatal("found no alerts")
	}
	return alerts
}

func TestPromtoolPassesTheRules(t *testing.T) {
	harness.Slow(t)
	for _, args := range [][]string{{"check", "rules", alertsFile}, append([]string{"test", "rules"}, ruleTestsFiles...)} {
		if output, err := exec.CommandContext(t.Context(), tool(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

func TestEveryAlertIsTestedFiringAndQuiet(t *testing.T) {
	harness.Quick(t)
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, path := range ruleTestsFiles {
		var file struct {
			Tests []struct {
				Cases []struct {
					Alertname string
					Expected  []struct{} `json:"exp_alerts"`
				} `json:"alert_rule_test"`
			}
		}
		check.NoError(t, yaml.Unmarshal(check.ReadFile(t, path), &file))
		for _, test := range file.Tests {
			for _, c := range test.Cases {
				if len(c.Expected) > 0 {
					firing[c.Alertname] = true
				} else {
					quiet[c.Alertname] = true
				}
			}
		}
	}
	for _, a := range readAlerts(t) {
		if !firing[a.Alert] || !quiet[a.Alert] {
			t.Errorf("%s is tested firing: %t, and quiet: %t", a.Alert, firing[a.Alert], quiet[a.Alert])
		}
	}
}

func TestEveryAlertLinksToItsRunbookEntry(t *testing.T) {
	harness.Quick(t)
	const page = "docs/monitoring.md"
	runbook := string(check.ReadFile(t, root+page))
	for _, a := range readAlerts(t) {
		if link := a.Annotations["runbook_url"]; !strings.HasSuffix(link, "/"+page+"#"+strings.ToLower(a.Alert)) {
			t.Errorf("%s links to %q", a.Alert, link)
		}
		if !strings.Contains(runbook, "\n### "+a.Alert+"\n") {
			t.Errorf("%s has no heading for %s", page, a.Alert)
		}
	}
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(root + "bin/tools/" + name)
	if err != nil {
		t.Fatalf("run `make test-monitoring`, which gets %s: %v", name, err)
	}
	return path
}
