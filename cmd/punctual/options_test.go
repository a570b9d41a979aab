package main

import (
	"strings"
	"testing"
)

func parsed(t *testing.T, args ...string) (*options, error) {
	t.Helper()
	o, err := newOptions()
	if err != nil {
		t.Fatal(err)
	}
	return o, o.parse(o.flags(), args)
}

func mustParse(t *testing.T, args ...string) *options {
	t.Helper()
	o, err := parsed(t, args...)
	if err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return o
}

func TestByDefaultItElectsALeaderAndSweepsInUTC(t *testing.T) {
	o := mustParse(t)
	if !o.election.LeaderElect || o.gates.Enabled(cronJobControllerV2) || o.zone.String() != "UTC" || o.maxClockSkew.Minutes() != 5 || o.profiling {
		t.Errorf("got %+v", o)
	}
}

func TestFlagsTakeKubeControllerManagersNames(t *testing.T) {
	o := mustParse(t, strings.Fields(`--feature-gates=CronJobControllerV2=true --concurrent-cron-job-syncs=7
		--kube-api-qps=20 --kube-api-burst=30 --leader-elect-resource-name=mine --leader-elect-lease-duration=1m
		-v=2 --logging-format=json --default-time-zone=Asia/Tokyo`)...)
	if !o.gates.Enabled(cronJobControllerV2) || o.workers != 7 || o.qps != 20 || o.burst != 30 || o.zone.String() != "Asia/Tokyo" ||
		o.election.ResourceName != "mine" || o.election.LeaseDuration.Minutes() != 1 || o.logging.Verbosity != 2 || o.logging.Format != "json" {
		t.Errorf("got %+v", o)
	}
}

func TestABadFlagIsNamedInTheError(t *testing.T) {
	for args, cause := range map[string]string{
		"--nonsense":                                "--nonsense",
		"--leader-elect false":                      `"false"`,
		"--feature-gates=Nonsense=true":             "Nonsense",
		"--feature-gates=CronJobControllerV2=maybe": "CronJobControllerV2",
		"--concurrent-cron-job-syncs=0":             "--concurrent-cron-job-syncs",
		"--concurrent-cron-job-syncs=1000000":       "--concurrent-cron-job-syncs",
		"--mode=beside":                             "--mode",
		"--namespace=Team_A":                        "--namespace",
		"--cronjob-selector=a=(":                    "--cronjob-selector",
		"--kube-api-qps=-1":                         "--kube-api-qps",
		"--kube-api-qps=NaN":                        "--kube-api-qps",
		"--kube-api-burst=0":                        "--kube-api-burst",
		"--default-time-zone=Mars/Olympus":          "--default-time-zone",
		"--max-clock-skew=1s":                       "--max-clock-skew",
		"--max-clock-skew=-5m":                      "--max-clock-skew",
		"--profiling --metrics-bind-address=0":      "--profiling",
		"--metrics-cert-dir=/tls":                   "--metrics-secure",
		"--leader-elect-resource-lock=endpoints":    "--leader-elect-resource-lock",
		"--leader-elect-resource-name=":             "--leader-elect-resource-name",
		"--leader-elect-resource-namespace=":        "--leader-elect-resource-namespace",
		"--leader-elect-retry-period=0":             "--leader-elect-retry-period",
		"--leader-elect-retry-period=9s":            "--leader-elect-renew-deadline",
		"--leader-elect-lease-duration=10s":         "--leader-elect-lease-duration",
		"--leader-elect-lease-duration=10900ms":     "--leader-elect-lease-duration",
	} {
		if _, err := parsed(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want an error that names %s", args, err, cause)
		}
	}
}

func TestEachShardHasALeaseOfItsOwn(t *testing.T) {
	lease := func(args string) string {
		e := mustParse(t, strings.Fields(args)...).election
		return e.ResourceNamespace + "/" + e.ResourceName
	}
	for args, want := range map[string]string{
		"--mode=alongside": "kube-system/punctual",
		"--mode=shadow":    "kube-system/punctual-shadow",
		"--namespace=a":    "a/punctual",
		"--namespace=a --mode=shadow --leader-elect-resource-name=n --leader-elect-resource-namespace=b": "b/n",
		"--namespace=a --leader-elect-resource-namespace=ops":                                            "ops/punctual-a",
		// A new release must find the old one's Lease.
		"--cronjob-selector=b=2,a=1": "kube-system/punctual-06beefe2",
		"--cronjob-selector=a=1,b=2": "kube-system/punctual-06beefe2",
	} {
		if got := lease(args); got != want {
			t.Errorf("%s: the Lease is %s, want %s", args, got, want)
		}
	}
	if one := lease("--cronjob-selector=a=1"); one == lease("--cronjob-selector=a!=1") {
		t.Errorf("two selectors share %s", one)
	}
}

func TestWhatIsTurnedOffIsNotValidated(t *testing.T) {
	mustParse(t, "--leader-elect=false", "--leader-elect-lease-duration=0", "--max-clock-skew=0")
}
