package plugin

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// lintScopes are the specs that a cluster policy and a freeze can both have.
func lintScopes() []string {
	specs := []string{"", "namespaceSelector: null", "namespaces: [a]"}
	for _, selector := range lintSelectors() {
		specs = append(specs, "selector: "+selector, "namespaceSelector: "+selector)
	}
	return specs
}

// lintClusterObjects adds the cases that are not about the spec's fields.
func lintClusterObjects(kind string, specs []string) map[string]string {
	objects := lintObjects(kind, specs)
	plain := "apiVersion: punctual.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: p}\nspec: {}\n"
	objects["no spec"] = strings.Replace(plain, "spec: {}\n", "", 1)
	objects["a null spec"] = strings.Replace(plain, "{}", "null", 1)
	objects["a namespace"] = strings.Replace(plain, "name: p", "name: p, namespace: a", 1)
	objects["a bad name"] = strings.Replace(plain, "name: p", "name: P", 1)
	objects["a long name"] = strings.Replace(plain, "name: p", "name: "+strings.Repeat("p", 253), 1)
	return objects
}

// lintClusterPolicies has a case on each side of each of the CRD's rules.
func lintClusterPolicies() map[string]string {
	specs := append(lintScopes(), "cronJobNames: [a]", "timeout: 1h", "onlyOn: [LB]", "defaults: {missedRuns: Skip}", "defaults: null", "limits: []")
	for _, setting := range lintDefaults() {
		specs = append(specs, "defaults: {"+setting+"}")
		if field, _, _ := strings.Cut(setting, ":"); field == "maxActive" || field == "timeout" || field == "priority" || field == "spread" {
			specs = append(specs, "limits: {"+setting+"}")
		}
	}
	for _, holidays := range []string{
		"", "{}", "2030-12-25", "{date: 2030-12-25}", "{date: 2030-02-30}", "{date: ''}", "{date: 25.12.2030}", "{cron: '* * 25 12 *'}",
		"{from: 2030-01-01}", "{to: 2030-01-01}", "{date: 2030-01-01, to: 2030-01-01}", "{date: 2030-01-01, from: 2030-01-01, to: 2030-01-01}",
		"{from: 2030-01-01, to: 2030-01-01}", "{from: 2030-01-02, to: 2030-01-01}", "{from: 2030-01-01, to: 2031-01-01}", "{from: 2030-01-01, to: 2031-01-02}",
		"{from: 2032-01-01, to: 2032-12-31}", "{from: 2032-01-01, to: 2033-01-01}", "{from: 1000-01-01, to: 9999-01-01}",
		lintList(100, "{date: 2%03d-01-01}"), lintList(101, "{date: 2%03d-01-01}"),
	} {
		specs = append(specs, "except: ["+holidays+"]")
	}
	return lintClusterObjects("ClusterCronJobPolicy", append(specs, lintTotals...))
}

// lintFreezes does the same for CronJobFreeze.
func lintFreezes() map[string]string {
	specs := append(lintScopes(),
		"cronJobNames: [a], selector: {}", "cronJobNames: []", "cronJobNames: [a, a]", "cronJobNames: [A]", "reason: ''", "reason: 1", "for: 1h",
		"from: 2030-01-01T00:00:00+01:00", "from: 2030-01-01", "from: now", "from: ''", "until: 2001-01-01T00:00:00Z", "until: 2030-01-01 00:00", "until: null",
		"from: 2030-01-02T00:00:00Z, until: 2030-01-01T00:00:00Z", "from: 2030-01-01T00:00:00Z, until: 2030-01-01T00:00:00Z",
		"from: 2030-01-01T01:00:00+02:00, until: 2030-01-01T00:00:00Z", "from: 2030-01-01T00:00:00.5Z, until: 2030-01-01T00:00:00Z")
	for _, value := range lintTimes {
		specs = append(specs, "from: '"+value+"'", "until: '"+value+"'")
	}
	for _, value := range []string{"0s", "1h30m", "24h", "24h1s", "1.5h", "1000ms", "-1s", "1d", "60", "''", "null"} {
		specs = append(specs, "resumeOver: "+value)
	}
	for over := range 2 {
		specs = append(specs, "cronJobNames: ["+lintList(256+over, "a%d")+"]", "cronJobNames: ["+strings.Repeat("a", 52+over)+"]",
			"reason: "+strings.Repeat("é", 256+over), "until: '2030-01-01T00:00:00."+strings.Repeat("0", 19+over)+"Z'")
	}
	return lintClusterObjects("CronJobFreeze", specs)
}

func testLintStoredFleet(c *harness.Case) {
	create := func(resource, kind, spec string) {
		manifest := fmt.Sprintf("apiVersion: punctual.dev/v1alpha1\nkind: %s\nmetadata: {name: company}\nspec: {%s}\n", kind, spec)
		check.NoError(c, c.Plane.Client.BatchV1().RESTClient().Post().AbsPath("/apis/punctual.dev/v1alpha1", resource).
			SetHeader("Content-Type", "application/yaml").Body([]byte(manifest)).Do(c.Context()).Error())
	}
	backup := harness.NewCronJob("backup", "0 9 * * *")
	backup.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	c.CreateCronJob(backup)
	create("clustercronjobpolicies", "ClusterCronJobPolicy", "namespaceSelector: {matchLabels: {tier: production}}, limits: {timeout: 1h}")
	create("cronjobfreezes", "CronJobFreeze", "reason: upgrade")
	const strict = "lint --strict --ignore differs-manual-jobs"
	c.RunPlugin(1, strict, "[forbid-without-deadline]", "1 CronJob and 0 policies: 0 errors, 1 warning, 1 ignored")

	namespace := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {tier: production}}\n", c.Namespace)
	c.Apply(namespace)
	c.RunPlugin(0, strict, "note [log-lost]", "0 errors, 0 warnings, 1 note, 1 ignored")
	c.RunPlugin(0, "lint -A -l a=b --ignore invalid-policy", "CronJobFreeze company: warning [freeze-without-end]", "1 freeze")
	c.Grant("tenant", "[{apiGroups: [batch, punctual.dev], resources: [cronjobs, cronjobpolicies], verbs: [list]}]")
	c.RunPlugin(1, strict+" --as tenant", "Cluster policies and freezes are left out", "[forbid-without-deadline]")
}
