package conformance

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// numbered returns so many items of a YAML list or map, each with its number for %d.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestFleetMistakesAreRefusedByFieldName(t *testing.T) {
	harness.Quick(t)
	type mistake struct{ spec, field, cause string }
	inSelector := []mistake{
		{`selector: {matchLabels: {team: "a b"}}`, "spec.selector.matchLabels.team", "should match"},
		{"selector: {matchExpressions: [{key: team, operator: In}]}", "spec.selector.matchExpressions[0].values", "must be given"},
		{"selector: {matchLabels: {" + numbered(33, "k%d: v") + "}}", "spec.selector.matchLabels", "at most 32"},
		{"namespaceSelector: {matchExpressions: [{key: team, operator: Is}]}", "spec.namespaceSelector.matchExpressions[0].operator", "Exists"},
	}
	n := steady(t, informers)
	for kind, mistakes := range map[cluster.Kind][]mistake{
		cluster.ClusterPolicy: {
			{"maxActiveTotal: 0", "spec.maxActiveTotal", "greater than or equal to 1"},
			{"maxActiveTotal: 100001", "spec.maxActiveTotal", "less than or equal to 100000"},
			{"except: [{}]", "spec.except[0]", "either date, or from with to"},
			{`except: [{from: "2030-01-01"}]`, "spec.except[0]", "from with to"},
			{`except: [{date: "2030-01-01", from: "2030-01-01", to: "2030-01-02"}]`, "spec.except[0]", "either date"},
			{`except: [{date: "2030-02-30"}]`, "spec.except[0].date", "date"},
			{"except: [{date: Christmas}]", "spec.except[0].date", "date"},
			{`except: [{from: "2030-01-02", to: "2030-01-01"}]`, "spec.except[0].to", "before from"},
			{`except: [{from: "2030-01-01", to: "2031-01-02"}]`, "spec.except[0].to", "less than 366 days"},
			{`except: [{from: "2030-01-01", to: "9999-01-01"}]`, "spec.except[0]", "less than 366 days"},
			{"except: [" + numbered(5000, `{date: "%04d-01-01"}`) + "]", "spec.except", "at most 100"},
			{"defaults: {spread: 1d}", "spec.defaults.spread", "such as 90s"},
			{"defaults: {spread: -5m}", "spec.defaults.spread", "such as 90s"},
			{"defaults: {spread: 999999h999999h999999h}", "spec.defaults.spread", "up to 744h"},
			{"defaults: {maxActive: 0}", "spec.defaults.maxActive", "greater than or equal to 1"},
			{"defaults: {timeout: 0s}", "spec.defaults.timeout", "from 1s to 744h"},
			{"defaults: {startTimeout: 500ms}", "spec.defaults.startTimeout", "such as 90s"},
			{"defaults: {priority: 1001}", "spec.defaults.priority", "less than or equal to 1000"},
			{"defaults: {stopAfterFailures: 0}", "spec.defaults.stopAfterFailures", "greater than or equal to 1"},
			{"defaults: {expectSuccessWithin: 9601h}", "spec.defaults.expectSuccessWithin", "from 1s to 9600h"},
			{"defaults: {notify: [{receiver: ops, when: [failed]}]}", "spec.defaults.notify[0].when[0]", "NoRecentSuccess"},
			{"defaults: {notify: [" + numbered(5, "{receiver: r%d}") + "]}", "spec.defaults.notify", "at most 4"},
			{"limits: {maxActive: 1001}", "spec.limits.maxActive", "less than or equal to 1000"},
			{"limits: {timeout: 745h}", "spec.limits.timeout", "from 1s to 744h"},
			{"limits: {priority: -1001}", "spec.limits.priority", "greater than or equal to -1000"},
		},
		cluster.Freeze: {
			{`from: "2030-01-02T00:00:00Z", until: "2030-01-01T00:00:00Z"`, "spec.until", "before from"},
			{`from: "2030-01-01T00:00:00Z", until: "2030-01-01T01:00:00+02:00"`, "spec.until", "before from"},
			{"from: tomorrow", "spec.from", "date-time"},
			{`until: "2030-01-01"`, "spec.until", "date-time"},
			{`until: "2030-01-01T00:00:00z"`, "spec.until", "should match"},
			{`from: "2030-01-01t00:00:00Z"`, "spec.from", "should match"},
			{`until: "2030-01-01T00:00:00+99:00"`, "spec.until", "should match"},
			{"resumeOver: 25h", "spec.resumeOver", "up to 24h"},
			{"resumeOver: 1d", "spec.resumeOver", "such as 90s"},
			{"resumeOver: -5m", "spec.resumeOver", "such as 90s"},
			{"reason: " + strings.Repeat("x", 257), "spec.reason", "256"},
			{"cronJobNames: []", "spec.cronJobNames", "at least 1"},
			{"cronJobNames: [Report]", "spec.cronJobNames[0]", "should match"},
			{"cronJobNames: [" + numbered(5000, "report-%d") + "]", "spec.cronJobNames", "at most 256"},
		},
	} {
		bad := n.clusterObject(kind, "bad")
		for _, m := range append(mistakes, inSelector...) {
			spec := m.spec
			if !strings.HasPrefix(spec, "namespaceSelector") {
				spec = within(n) + spec // in case it is accepted
			}
			err := n.Plane.ApplyClusterObject(t.Context(), kind, bad.name, spec)
			if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), m.field) || !strings.Contains(err.Error(), m.cause) {
				t.Errorf("%s {%.100s}: got %.400v, want a refusal of %s that says %q", kind.Name, m.spec, err, m.field, m.cause)
			}
		}
	}
}

func TestFleetValuesAtTheEdgesAreAccepted(t *testing.T) {
	harness.Quick(t)
	n := steady(t, informers)
	n.governFleet("leap-year", `except: [{from: "2032-01-01", to: "2032-12-31"}], maxActiveTotal: 100000, defaults: {spread: 0s, notify: []}`)
	n.governFleet("many-dates", "except: ["+numbered(100, `{from: "21%02[1]d-12-24", to: "21%02[1]d-12-26"}`)+"]")
	n.freeze(`from: "2030-01-01T09:00:00.5+05:45", until: "2030-01-01T09:00:00.5+05:45", resumeOver: 24h, cronJobNames: [` + numbered(256, "report-%d") + "]")
}

func TestAnInvalidClusterPolicyOrFreezeIsNotReadyAndHoldsNothing(t *testing.T) {
	// The API server cannot check the key of a map.
	const badKey = `selector: {matchLabels: {"my team": data}}`
	onEachDriver(t, func(t *testing.T, n *namespace) {
		for o, spec := range map[clusterObject]string{
			n.clusterObject(cluster.ClusterPolicy, "bad"): within(n) + badKey + ", limits: {timeout: 1h}",
			n.clusterObject(cluster.Freeze, "bad"):        within(n) + badKey,
		} {
			o.apply(spec)
			if ready := o.awaitReadiness(); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, "spec.selector") {
				t.Errorf("%s has %+v", o.ref(), ready)
			}
		}
		n.createOwing(harness.MinutesAgo(10), cronJob()).checkTimeout(0)
	})
}
