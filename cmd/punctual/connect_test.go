package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// These tests only read configuration, and connect to nothing.
func kubeconfig(server string) string {
	return `apiVersion: v1
kind: Config
current-context: test
contexts:
- name: test
  context: {cluster: test}
clusters:
- name: test
  cluster:
    server: https://` + server + ".invalid\n"
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// isolate hides any real cluster, and offers a home kubeconfig that must never be used.
func isolate(t *testing.T, kubeconfigEnv string) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBERNETES_MASTER", "")
	t.Setenv("KUBECONFIG", kubeconfigEnv)
	home := clientcmd.RecommendedHomeFile
	t.Cleanup(func() { clientcmd.RecommendedHomeFile = home })
	clientcmd.RecommendedHomeFile = tempFile(t, kubeconfig("home"))
}

func TestTheFlagBeatsTheEnvironment(t *testing.T) {
	flag, env := tempFile(t, kubeconfig("flag")), tempFile(t, kubeconfig("env"))
	missing, and := filepath.Join(t.TempDir(), "missing"), string(filepath.ListSeparator)
	windows := strings.ReplaceAll(kubeconfig("flag"), "\n", "\r\n")
	for name, c := range map[string]struct{ flag, env, want string }{
		"both":                   {flag, env, "flag"},
		"only the environment":   {"", env, "env"},
		"a list, first wins":     {"", missing + and + env + and + flag, "env"},
		"CRLF":                   {tempFile(t, windows), env, "flag"},
		"a byte-order mark":      {tempFile(t, "\ufeff"+kubeconfig("flag")), env, "flag"},
		"CRLF and a mark in env": {"", tempFile(t, "\ufeff"+windows), "flag"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t, c.env)
			config, err := restConfig(mustParse(t, "--kubeconfig="+c.flag))
			if err != nil {
				t.Fatal(err)
			}
			if want := "https://" + c.want + ".invalid"; config.Host != want {
				t.Errorf("got %q, want %q", config.Host, want)
			}
		})
	}
}

func TestAnUnusableKubeconfigNeverFallsBackToAnother(t *testing.T) {
	good, missing := tempFile(t, kubeconfig("env")), filepath.Join(t.TempDir(), "missing")
	for name, c := range map[string]struct{ flag, env, cause string }{
		"none at all":              {"", "", "no cluster to connect to"},
		"a missing file":           {missing, good, "--kubeconfig"},
		"an empty file":            {tempFile(t, ""), good, "--kubeconfig"},
		"not YAML":                 {tempFile(t, "{["), good, "--kubeconfig"},
		"no current context":       {tempFile(t, strings.Replace(kubeconfig("flag"), "current-context: test", "", 1)), good, "--kubeconfig"},
		"missing from environment": {"", missing, "$KUBECONFIG"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t, c.env)
			if _, err := restConfig(mustParse(t, "--kubeconfig="+c.flag)); err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v, want an error with %q", err, c.cause)
			}
		})
	}
}

func TestRequestsAreUnlimitedUnlessALimitIsGiven(t *testing.T) {
	isolate(t, tempFile(t, kubeconfig("env")))
	for flag, want := range map[string]float32{"--kube-api-burst=10": -1, "--kube-api-qps=0": -1, "--kube-api-qps=20": 20} {
		config, err := restConfig(mustParse(t, flag))
		if err != nil {
			t.Fatal(err)
		}
		if config.QPS != want {
			t.Errorf("%s: QPS is %v, want %v", flag, config.QPS, want)
		}
	}
}
