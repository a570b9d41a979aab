package plugin

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

const lintCronJob = `apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "0 9 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: main
            image: report:1
`

func lintEdit(from, to string) string { return strings.Replace(lintCronJob, from, to, 1) }

// lintCronJobs are good and bad alike. The API server says which is which.
func lintCronJobs() map[string]string {
	objects := map[string]string{
		"plain":         lintCronJob,
		"v1beta1":       lintEdit("batch/v1", "batch/v1beta1"),
		"misspelt kind": lintEdit("CronJob", "Cronjob"),
		"no containers": lintEdit("containers", "initContainers"),
	}
	vary := func(from, format string, values ...string) {
		for _, value := range values {
			objects[strings.Join(strings.Fields(fmt.Sprintf(format, value)), " ")] = lintEdit(from, fmt.Sprintf(format, value))
		}
	}
	vary("name: report", "%s", "name: Report", "name: a.b", "name: 1", "name: "+strings.Repeat("a", 52), "name: "+strings.Repeat("a", 53),
		"generateName: a-", "generateName: "+strings.Repeat("a", 47), "generateName: "+strings.Repeat("a", 48), "labels: {}")
	vary("name: report", "name: report\n  %s", "labels: {a: b c}", "labels: {a: 1}", "labels: {a/b/c: d}", "labels: {a: ''}",
		"annotations: {A.b/c: d e}", "annotations: {a b: c}", "annotations: {a: on}", "creationTimestamp: null")
	vary(`schedule: "0 9 * * *"`, "schedule: %q", "", "* * * *", "0 0 9 * * *", "60 * * * *", "0 0 * * 7", "0 0 L * *", "*/0 * * * *",
		"*/90 * * * *", "0 0 31 2 *", ", * * * *", "0 0 ? jan sun", " 0 9 * * * ", "@reboot", "@daily", "@every 1s", "@every 1d",
		"TZ=UTC 0 9 * * *", "CRON_TZ=UTC 0 9 * * *")
	vary("jobTemplate:", "%s\n  jobTemplate:", "timezone: UTC", "timeZone: UTC", "timeZone: Europe/Berlin", "timeZone: Etc/GMT+5",
		"timeZone: ''", "timeZone: null", "timeZone: Local", "timeZone: Mars/Base", "timeZone: Europe//Berlin", "timeZone: ./UTC",
		"schedule: '@daily'", "concurrencyPolicy: Forbid", "concurrencyPolicy: forbid", "concurrencyPolicy: ''",
		"startingDeadlineSeconds: 0", "startingDeadlineSeconds: -1", "startingDeadlineSeconds: '1'", "startingDeadlineSeconds: 1.5",
		"startingDeadlineSeconds: 60.0", "successfulJobsHistoryLimit: -1", "failedJobsHistoryLimit: -1", "failedJobsHistoryLimit: 3000000000",
		"suspend: yes", "suspend: 'true'")
	vary("jobTemplate:", "jobTemplate:\n    metadata: %s", "{labels: {a: b}}", "{labels: {a: b c}}", "{annotations: {a b: c}}")
	vary("      template:", "      %s\n      template:", "parallelism: -1", "completions: -1", "backoffLimit: -1", "backoffLimit: 0",
		"activeDeadlineSeconds: -1", "activeDeadlineSeconds: 0", "ttlSecondsAfterFinished: -1", "ttlSecondsAfterFinished: 0",
		"manualSelector: true", "manualSelector: false", "selector: {matchLabels: {a: b}}", "completionMode: Indexed",
		"completionMode: Indexed\n      completions: 2", "completionMode: indexed", "podReplacementPolicy: Failed", "podReplacementPolicy: Never")
	vary("      template:", "      template:\n        metadata: %s", "{labels: {a: b}}", "{labels: {a: b c}}", "{labels: {job-name: a}}",
		"{labels: {controller-uid: a}}", "{labels: {batch.kubernetes.io/job-name: a}}", "{labels: {batch.kubernetes.io/controller-uid: a}}")
	vary("restartPolicy: Never", "restartPolicy: %s", "Always", "OnFailure", "never", "null")
	vary("name: main", "name: %s", "Main", "a.b", "''", "main\n            image: a\n          - name: main")
	vary("image: report:1", "image: %s", "''", "a\n            imagePullPolicy: always", "a\n            env: [{name: A, value: 1}]",
		"a\n            env: [{name: A, value: 2030-01-01}]", "a\n            env: [{value: a}]", "a\n            command: date",
		"a\n            resources: {limits: {cpu: 0.5, memory: 1Gi}}", "a\n            resources: {limits: {memory: 1GB}}",
		"a\n            volumeMounts: [{name: v, mountPath: /v}]",
		"a\n            volumeMounts: [{name: v, mountPath: /v}]\n          volumes: [{name: v, configMap: {name: c, defaultMode: 0644}}]")
	return objects
}

func lintList(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func lintSelectors() []string {
	selectors := []string{"{}", "{app: a}", "{matchLabels: {a: b}}", "{matchLabels: {a: b c}}"}
	for _, requirement := range []string{
		"key: a, operator: In, values: [b]", "key: a, operator: In", "key: a, operator: Exists", "key: a, operator: Exists, values: [b]",
		"key: a, operator: in, values: [b]", "operator: Exists", "key: a", "key: a b, operator: Exists", "key: a, operator: NotIn, values: [b c]",
	} {
		selectors = append(selectors, "{matchExpressions: [{"+requirement+"}]}")
	}
	for over := range 2 {
		selectors = append(selectors, "{matchLabels: {"+lintList(32+over, "a%d: b")+"}}",
			"{matchExpressions: ["+lintList(32+over, "{key: a%d, operator: Exists}")+"]}",
			"{matchExpressions: [{key: a, operator: In, values: ["+lintList(64+over, "a%d")+"]}]}")
	}
	return selectors
}

// lintTimes are on both sides of what Go, the schema's format and its pattern allow.
var lintTimes = []string{
	"2030-01-01T00:00:00z", "2030-01-01t00:00:00Z", "2030-01-01T1:00:00Z", "2030-01-01T00:00:00,5Z", "2030-01-01T00:00:00.5Z", "2030-01-01T00:00:60Z",
	"2030-01-01T24:00:00Z", "2030-02-30T00:00:00Z", "2030-01-01T00:00:00+23:59", "2030-01-01T00:00:00+24:00", "2030-01-01T00:00:00-00:60", "2030-01-01T00:00:00",
}

var lintTotals = []string{"maxActiveTotal: 0", "maxActiveTotal: 1", "maxActiveTotal: 100000", "maxActiveTotal: 100001", "maxActiveTotal: '3'"}

// lintDefaults are the settings that a policy shares with a cluster policy's defaults.
func lintDefaults() []string {
	settings := []string{
		"spread: 1h30m", "spread: 744h", "spread: 745h", "spread: 1.5h", "spread: 1000ms", "spread: -1s", "spread: 1d", "spread: 60", "spread: 0s",
	}
	for _, field := range []string{"timeout", "startTimeout", "expectSuccessWithin"} {
		for _, value := range []string{"0s", "1s", "1h30m", "744h", "744h1s", "9600h", "9600h1s", "1.5h", "1000ms", "-1s", "1d", "60", "''", "null"} {
			settings = append(settings, field+": "+value)
		}
	}
	for _, entries := range []string{
		"", "ops", "{}", "{receiver: ops}", "{receiver: ''}", "{receiver: Ops}", "{receiver: a.b}", "{receiver: a-}", "{receiver: 1}",
		"{receiver: a}, {receiver: a}", "{when: [Failed]}", "{receiver: a, url: b}", "{receiver: a, when: []}", "{receiver: a, when: null}",
		"{receiver: a, when: Failed}", "{receiver: a, when: [failed]}", "{receiver: a, when: [Failed, Failed]}",
		"{receiver: a, when: [Started, Succeeded, Failed, Missed, NoRecentSuccess, Recovered]}",
	} {
		settings = append(settings, "notify: ["+entries+"]")
	}
	for over := range 2 {
		settings = append(settings, "notify: ["+lintList(4+over, "{receiver: a%d}")+"]", "notify: [{receiver: "+strings.Repeat("a", 63+over)+"}]")
		settings = append(settings, fmt.Sprintf("priority: %d", 1000+over), fmt.Sprintf("priority: %d", -1000-over))
		for _, field := range []string{"maxActive", "stopAfterFailures"} {
			settings = append(settings, fmt.Sprintf("%s: %d", field, 1-over), fmt.Sprintf("%s: %d", field, 1000+over))
		}
	}
	return settings
}

// lintPolicies has a case on each side of each of the CRD's rules.
func lintPolicies() map[string]string {
	specs := []string{
		"", "cronJobNames: [a], selector: {}", "cronJobNames: [a]", "cronJobNames: []", "cronJobNames: [a, a]", "cronJobNames: [A]",
		"cronJobNames: a", "selector: null",
	}
	for _, selector := range lintSelectors() {
		specs = append(specs, "selector: "+selector)
	}
	settings := []string{
		"missedRuns: RunAll", "missedRuns: runAll", "missedRuns: ''", "missedruns: Skip", "missedRuns: RunAll, whenBlocked: Skip",
		"whenBlocked: Skip", "whenBlocked: Drop", "onResume: Skip", "onResume: Run", "replace: AfterTermination", "replace: Later",
		"manualJobs: Ignore", "manualJobs: Skip", "scheduledTimeEnv: SLOT", "scheduledTimeEnv: 1A", "scheduledTimeEnv: ''",
		"alsoAt: ['@daily']", "alsoAt: ['@every 1h']", "alsoAt: [TZ=UTC 0 9 * * *]", "alsoAt: ['']",
		"onlyOn: [L, lw, 15W, 'TUE#1', 'friday # L']", "onlyOn: [32W]", "onlyOn: ['TUE#6']", "onlyOn: [MON]",
		"onlyOn: [LB, lb, 1B, 01B, 9B, 10B, 19B, 20B, '23 b']", "onlyOn: [0B]", "onlyOn: [24B]", "onlyOn: [B]", "onlyOn: [-1B]", "onlyOn: [+1B]", "onlyOn: [LBW]",
		"except: [{date: 2030-12-25}]", "except: [{date: 2030-02-30}]", "except: [{date: 25.12.2030}]", "except: [{}]",
		"except: [{from: 2030-01-01}]", "except: [{from: 2030-01-01, to: 2030-01-01}]", "except: [{from: 2030-01-02, to: 2030-01-01}]",
		"except: [{cron: 0 9 * * *}]", "except: [{cron: '@every 1h'}]", "except: [{cron: 0 9 * * *, date: 2030-01-01}]",
		"notBefore: 2030-01-01T00:00:00+01:00", "notBefore: 2030-01-01", "notAfter: 2030-01-01T00:00:00Z",
		"notBefore: 2030-01-02T00:00:00Z, notAfter: 2030-01-01T00:00:00Z", "notBefore: 2030-01-01T00:00:00Z, notAfter: 2030-01-01T00:00:00Z",
	}
	for over := range 2 {
		specs = append(specs, "cronJobNames: ["+lintList(256+over, "a%d")+"]", "cronJobNames: ["+strings.Repeat("a", 52+over)+"]",
			"selector: {}, notAfter: '2030-01-01T00:00:00."+strings.Repeat("0", 19+over)+"Z'")
		settings = append(settings, "alsoAt: ["+lintList(16+over, "%d 9 * * *")+"]", "onlyOn: ["+strings.Repeat("L, ", 32+over)+"]",
			"except: ["+lintList(16+over, "{cron: %d 9 * * *}")+"]", "except: ["+lintList(100+over, "{date: 2%03d-01-01}")+"]",
			"scheduledTimeEnv: "+strings.Repeat("A", 253+over), fmt.Sprintf("maxCatchUp: %d", 1-over), fmt.Sprintf("maxCatchUp: %d", 1000+over))
	}
	for _, value := range lintTimes {
		settings = append(settings, "notBefore: '"+value+"'", "notAfter: '"+value+"'")
	}
	for _, setting := range slices.Concat(settings, lintDefaults(), lintTotals) {
		specs = append(specs, "selector: {}, "+setting)
	}
	return lintObjects("CronJobPolicy", specs)
}

func lintObjects(kind string, specs []string) map[string]string {
	objects := map[string]string{}
	for _, spec := range specs {
		objects[fmt.Sprintf("%.90s (%x)", spec, crc32.ChecksumIEEE([]byte(spec)))] =
			"apiVersion: punctual.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: p}\nspec: {" + spec + "}\n"
	}
	return objects
}
