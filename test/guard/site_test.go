package guard

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

const (
	// patience bounds every wait. Only a failing test uses it up.
	patience = 2 * time.Minute
	// settle gives both controllers the time to do what they should not.
	settle = 3 * time.Second

	bypassesMetric  = "punctual_builtin_controller_writes_total"
	unguardedMetric = "punctual_unguarded_namespaces"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are processors.
	if err := flag.Set("test.parallel", "64"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// site is a control plane with the policy CRD, the built-in controller and the kubelet's stand-in.
type site struct {
	plane    *cluster.Cluster
	builtIn  *cluster.Process
	history  *recorder.Recorder
	auditLog string
}

// newSite makes the test a parallel one.
func newSite(t *testing.T, controllerManagerArgs ...string) *site {
	t.Helper()
	t.Parallel()
	s := &site{auditLog: filepath.Join(t.TempDir(), "audit.log")}
	extra := cluster.Extra{Args: controllerManagerArgs}
	var err error
	s.plane, err = cluster.Start(t.Context(), cluster.Options{ControllerManager: extra, APIServer: cluster.Extra{
		Args: []string{"--audit-policy-file=testdata/audit-policy.yaml", "--audit-log-path=" + s.auditLog},
	}})
	must(t, err)
	t.Cleanup(func() { must(t, s.plane.Stop()) })
	s.builtIn, err = s.plane.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{cluster.BuiltInCronJobController}, Extra: extra})
	must(t, err)
	must(t, s.plane.InstallPolicyCRD(t.Context()))
	stopKubelet, err := kubelet.Start(t.Context(), s.plane.Client)
	must(t, err)
	t.Cleanup(stopKubelet)
	s.history, err = recorder.Start(s.plane.EtcdURL, func(*batchv1.Job) {})
	must(t, err)
	t.Cleanup(s.history.Stop)
	return s
}

// startPunctual runs it alongside until the test ends, with the gate on unless args turn it off.
func (s *site) startPunctual(t *testing.T, args ...string) *cluster.Punctual {
	t.Helper()
	return s.startPunctualWith(t, "", args...)
}

func (s *site) startPunctualWith(t *testing.T, kubeconfig string, args ...string) *cluster.Punctual {
	t.Helper()
	punctual, err := s.plane.StartPunctual(cluster.PunctualOptions{
		Kubeconfig: kubeconfig,
		Args:       append([]string{"--mode=alongside", "--feature-gates=CronJobControllerV2=true"}, args...),
	})
	must(t, err)
	t.Cleanup(func() {
		err := punctual.Stop()
		if t.Failed() {
			t.Logf("the log of Punctual with %v:\n%s", args, punctual.Log())
		}
		must(t, err)
	})
	must(t, punctual.WaitReady(t.Context()))
	return punctual
}

// attempt is a write that the built-in controller tried, as the audit log has it.
type attempt struct {
	Verb           string
	ObjectRef      struct{ Namespace, Resource, Name string }
	ResponseStatus struct{ Code int }
	Time           time.Time `json:"stageTimestamp"`
}

func (s *site) builtInAttempts(t *testing.T, namespace string) (attempts []attempt) {
	t.Helper()
	log, err := os.ReadFile(s.auditLog)
	must(t, err)
	for line := range bytes.Lines(log) {
		// The last line may be half written.
		if bytes.HasSuffix(line, []byte("\n")) && bytes.Contains(line, []byte(`"namespace":"`+namespace+`"`)) {
			var a attempt
			must(t, json.Unmarshal(line, &a))
			attempts = append(attempts, a)
		}
	}
	return attempts
}

// metric reads a gauge or a counter that has no labels.
func metric(t *testing.T, punctual *cluster.Punctual, name string) float64 {
	t.Helper()
	response, err := http.Get(punctual.MetricsURL + "/metrics")
	must(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	must(t, err)
	series := families[name].GetMetric()
	if len(series) != 1 {
		t.Fatalf("%s has %d series", name, len(series))
	}
	return series[0].GetGauge().GetValue() + series[0].GetCounter().GetValue()
}

func checkNothingIsReported(t *testing.T, punctual *cluster.Punctual) {
	t.Helper()
	for _, name := range []string{bypassesMetric, unguardedMetric} {
		if value := metric(t, punctual, name); value != 0 {
			t.Errorf("%s is %g under a right guard", name, value)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
