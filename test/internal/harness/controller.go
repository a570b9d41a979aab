package harness

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// Flags of the controller.
const (
	GateOn    = "--feature-gates=CronJobControllerV2=true"
	GateOff   = "--feature-gates=CronJobControllerV2=false"
	Alongside = "--mode=alongside"
	// NoElection spares a test the wait for a dead leader's Lease.
	NoElection = "--leader-elect=false"
)

// usualFlags turn the gate on, and keep a leader from losing its Lease on a busy machine. Args override them.
func usualFlags(args []string) []string {
	return slices.Concat([]string{GateOn, "--leader-elect-lease-duration=2m", "--leader-elect-renew-deadline=100s"}, args)
}

// Controller is a bin/punctual that ends with its test. Unless the test has killed it, it must stop cleanly.
type Controller struct {
	*cluster.Punctual
	// Proxy is nil unless the controller was started behind one.
	*proxy.Proxy

	t      testing.TB
	killed bool
}

// StartController runs one with the usual flags, and waits until it is ready.
func (c *Case) StartController(args ...string) *Controller {
	c.Helper()
	return c.Launch(cluster.PunctualOptions{Args: usualFlags(args)}).AwaitReady()
}

// StartBehindProxy is like StartController, for a service account and with a proxy of its own.
func (c *Case) StartBehindProxy(accountNamespace string, args ...string) *Controller {
	c.Helper()
	return c.LaunchBehindProxy(accountNamespace, proxy.Fault{}, usualFlags(args)...).AwaitReady()
}

// Launch adds no flag, and does not wait.
func (c *Case) Launch(options cluster.PunctualOptions) *Controller {
	c.Helper()
	options.Env = slices.Concat(c.Plane.options.PunctualEnv, options.Env)
	punctual, err := c.Plane.StartPunctual(options)
	check.NoError(c, err)
	controller := &Controller{Punctual: punctual, t: c}
	c.Cleanup(func() {
		if !controller.killed {
			if err := punctual.Stop(); err != nil {
				c.Error(err)
			}
		}
		if c.Failed() {
			log := punctual.Log()
			c.Logf("the log of Punctual with %v ends:\n%s", options.Args, log[max(0, len(log)-10_000):])
		}
	})
	return controller
}

// LaunchBehindProxy has the fault in place for the first request. The controller
// acts as the service account "punctual" of the namespace that is given.
func (c *Case) LaunchBehindProxy(accountNamespace string, fault proxy.Fault, args ...string) *Controller {
	c.Helper()
	certificate, err := c.Plane.ServingCertificate()
	check.NoError(c, err)
	own, err := proxy.Start(c.Plane.Config, certificate)
	check.NoError(c, err)
	c.Cleanup(own.Close)
	own.Inject(fault)
	kubeconfig, err := c.Plane.ServiceAccountKubeconfig(c.Context(), accountNamespace, cluster.PunctualServiceAccount, own.URL())
	check.NoError(c, err)
	controller := c.Launch(cluster.PunctualOptions{Kubeconfig: kubeconfig, Args: args})
	controller.Proxy = own
	return controller
}

// AwaitReady waits for /readyz.
func (c *Controller) AwaitReady() *Controller {
	c.t.Helper()
	check.NoError(c.t, c.WaitReady(c.t.Context()))
	return c
}

// Kill sends SIGKILL, and waits.
func (c *Controller) Kill() {
	c.killed = true
	c.Punctual.Kill()
}

// AwaitLog waits until the log has the text.
func (c *Controller) AwaitLog(text string) {
	c.t.Helper()
	check.Eventually(c.t, "the log to say "+strconv.Quote(text), func() bool { return strings.Contains(c.Log(), text) })
}

// MetricsPage returns what /metrics serves.
func (c *Controller) MetricsPage() string {
	c.t.Helper()
	return check.GetOK(c.t, c.MetricsURL+"/metrics")
}

// AwaitMetrics returns that page once it has the text.
func (c *Controller) AwaitMetrics(text string) string {
	c.t.Helper()
	return check.EventuallySees(c.t, "the metrics to have "+strconv.Quote(text), func() (string, bool) {
		page := c.MetricsPage()
		return page, strings.Contains(page, text)
	})
}

// Metrics returns the value of each series, by its name and labels as written.
func (c *Controller) Metrics() map[string]float64 {
	c.t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(c.MetricsPage()) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			check.NoError(c.t, err)
			values[line[:space]] = value
		}
	}
	return values
}

// Metric wants the series to be there.
func (c *Controller) Metric(series string) float64 {
	c.t.Helper()
	value, found := c.Metrics()[series]
	if !found {
		c.t.Fatalf("there is no series %s", series)
	}
	return value
}
