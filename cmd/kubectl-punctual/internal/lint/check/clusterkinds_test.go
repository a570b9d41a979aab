package check_test

import (
	"strings"
	"testing"
)

// clusterPolicy and freeze have their spec's fields from line 6.
func clusterPolicy(spec ...string) string {
	return strings.Replace(policy("company", spec...), "CronJobPolicy", "ClusterCronJobPolicy", 1)
}

func freeze(spec ...string) string {
	return strings.Replace(policy("upgrade", spec...), "CronJobPolicy", "CronJobFreeze", 1)
}

func namespace(name, labels string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: {" + labels + "}}\n"
}

func documents(manifests ...string) string { return strings.Join(manifests, "---\n") }

func TestErrorsInTheClusterKinds(t *testing.T) {
	run(t, []example{
		{"a valid policy", clusterPolicy("defaults: {timeout: 1h}", "limits: {priority: 0}", "maxActiveTotal: 3", "except: [{date: 2030-12-25}]"), "", ""},
		{"a misspelt kind", strings.Replace(freeze("reason: a"), "Freeze", "Freze", 1), "api-version:2", "must be CronJobFreeze"},
		{"a default out of range", clusterPolicy("defaults:", "  maxActive: 0"), "invalid-value:7", "from 1 to 1000"},
		{"a field that is no limit", clusterPolicy("limits: {spread: 5m}"), "unknown-field:6", ""},
		{"a cron as a holiday", clusterPolicy("except:", "- cron: '* * 25 12 *'"), "invalid-policy:7 unknown-field:7", "either date, or from with to"},
		{"a long range", clusterPolicy("except: [{from: 2030-01-01, to: 2031-01-02}]"), "invalid-policy:6", "366 days"},
		{"a range backwards", clusterPolicy("except: [{from: 2030-01-02, to: 2030-01-01}]"), "invalid-policy:6", "before from"},
		{"a bad selector", clusterPolicy("namespaceSelector: {matchExpressions: [{key: a, operator: In}]}"), "invalid-policy:6", "values"},
		{"until before from", freeze("from: 2030-02-02T00:00:00Z", "until: 2030-02-01T00:00:00Z"), "invalid-policy:7", "before from"},
		{"maxActiveTotal", policy("p", "selector: {}", "maxActiveTotal: 0"), "invalid-value:7", "from 1 to 100000"},
		{"a business day too many", policy("p", "selector: {}", "onlyOn: [LB, 23B, 24B]"), "invalid-value:7", "1B to 23B"},
		{"a label that is no string", documents(namespace("a", "audited: true"), clusterPolicy("namespaceSelector: {}")), "wrong-type:3", "quotes"},
		{"a Namespace that nothing selects", namespace("a", "audited: true"), "", ""},
		{"a history", "apiVersion: punctual.dev/v1alpha1\nkind: CronJobHistory\nmetadata: {name: a}\n", "", ""},
	})
}

func TestAFreezeThatIsOverOrHasNoEnd(t *testing.T) {
	run(t, []example{
		{"to come", freeze("from: 2030-02-01T00:00:00Z", "until: 2030-02-02T00:00:00Z"), "", ""},
		{"in force", freeze("until: 2030-01-15T12:00:01Z"), "", ""},
		{"over", freeze("until: 2030-01-15T13:00:00+01:00"), "freeze-over:6", "2030-01-15 12:00 UTC"},
		{"still resuming", freeze("until: 2030-01-15T11:55:00Z", "resumeOver: 10m"), "", ""},
		{"no end", freeze("reason: upgrade"), "freeze-without-end:5", ""},
	})
}

func TestATimeLimitFromAPolicySatisfiesForbid(t *testing.T) {
	forbid := governed(inNamespace(scheduled("@daily", "concurrencyPolicy: Forbid"), "shop"))
	production := clusterPolicy("namespaceSelector: {matchLabels: {tier: production}}", "limits: {timeout: 1h}")
	const warning = "forbid-without-deadline:8"
	run(t, []example{
		{"none", forbid, warning, "or a policy's timeout"},
		{"its own policy", forbid + "  timeout: 1h\n", "log-lost:5", ""},
		{"its own, beside a cluster policy", documents(forbid+"  timeout: 1h\n", clusterPolicy("maxActiveTotal: 1")), "log-lost:5", ""},
		{"a default", documents(forbid, clusterPolicy("defaults: {timeout: 1h}")), "log-lost:5", ""},
		{"a limit, by the namespace's label", documents(forbid, production, namespace("shop", "tier: production")), "log-lost:5", ""},
		{"another label", documents(forbid, production, namespace("shop", "tier: test")), warning, ""},
		{"no Namespace", documents(forbid, production), warning, ""},
		{"by the namespace's name", documents(forbid, strings.Replace(production, "tier: production", "kubernetes.io/metadata.name: shop", 1)), "log-lost:5", ""},
		{"for other CronJobs", documents(forbid, clusterPolicy("selector: {matchLabels: {a: b}}", "defaults: {timeout: 1h}")), warning, ""},
	})
}

func TestHolidaysAndBusinessDays(t *testing.T) {
	const newYearsEve = "except: [{date: 2030-12-31}]"
	company := clusterPolicy(newYearsEve)
	run(t, []example{
		{"LW", governed(plain, "onlyOn: [LW]", newYearsEve), "month-without-run:23", "in place of LW use LB"},
		{"L", governed(plain, "onlyOn: [l]", newYearsEve), "month-without-run:23", "in place of L use LB"},
		{"31W", governed(plain, "onlyOn: [31W]", newYearsEve), "month-without-run:23", "in place of 31W use a business day"},
		{"LB", governed(plain, "onlyOn: [LB]", newYearsEve), "", ""},
		{"LB on a half day", governed(plain, "onlyOn: [LB]", "except: [{cron: '* 0-11 31 12 *'}]"), "month-without-run:6", "December 2030"},
		{"LB moves off the schedule's days", governed(scheduled("0 9 26-31 * *"), "onlyOn: [LB]", "except: [{from: 2030-12-24, to: 2030-12-31}]"),
			"month-without-run:6", "December 2030"},
		{"LW on the company's holiday", documents(governed(plain, "onlyOn: [LW]"), company), "month-without-run:6", "ClusterCronJobPolicy/company"},
		{"LB on it", documents(governed(plain, "onlyOn: [LB]"), company), "", ""},
		{"a CronJob with no policy", documents(scheduled("0 9 31 * *"), company), "month-without-run:6", "December 2030"},
		{"only the one that is selected", documents(inNamespace(scheduled("0 9 31 * *"), "a"), inNamespace(scheduled("0 9 31 * *"), "b"),
			clusterPolicy(newYearsEve, "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}")), "month-without-run:7", ""},
		{"no slot is left", documents(governed(scheduled("0 9 31 12 *"), "notAfter: 2031-01-01T00:00:00Z"), company), "never-fires:6", "ClusterCronJobPolicy/company"},
	})
}

func TestMaxActiveThatWasMeantAsATotal(t *testing.T) {
	replace := scheduled("@daily", "concurrencyPolicy: Replace")
	capped := policy("p", "selector: {}", "maxActive: 1")
	run(t, []example{
		{"none can overlap", documents(capped, replace, replace), "max-active-ignored:7", "use maxActiveTotal"},
		{"one can", documents(capped, replace, plain), "", ""},
		{"only one CronJob", documents(capped, replace), "", ""},
		{"with a total", documents(capped+"  maxActiveTotal: 1\n", replace, replace), "", ""},
	})
}
