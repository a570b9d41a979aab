package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
)

func serve(t *testing.T, routes map[string]http.HandlerFunc) (*Client, *clocktesting.FakeClock) {
	t.Helper()
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			handler(w, r)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	clientset, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	if err != nil {
		t.Fatal(err)
	}
	clk := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	return New(clientset, "", clk), clk
}

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// pages serves the named items one to a page, with an empty page for "".
func pages(t *testing.T, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("limit") == "" || query.Has("resourceVersion") {
			t.Errorf("%s is not a paged, consistent read", r.URL)
		}
		token := query.Get("continue")
		name, item := names[len(token)], ""
		if name == "expired" {
			w.WriteHeader(http.StatusGone)
			return
		}
		if name != "" {
			item = fmt.Sprintf(`{"metadata":{"name":%q}}`, name)
		}
		if token += "x"; len(token) == len(names) {
			token = ""
		}
		fmt.Fprintf(w, `{"metadata":{"resourceVersion":"77","continue":%q},"items":[%s]}`, token, item)
	}
}

func TestListsFollowEveryPage(t *testing.T) {
	client, _ := serve(t, map[string]http.HandlerFunc{
		"GET /apis/batch/v1/cronjobs": pages(t, "a", "", "b"),
		"GET /apis/batch/v1/jobs":     pages(t, "c", "d"),
	})
	var names []string
	version, err := client.ListCronJobs(t.Context(), func(c *batchv1.CronJob) { names = append(names, c.Name) })
	if err != nil || version != "77" {
		t.Errorf("CronJobs: got version %q, %v", version, err)
	}
	version, err = client.ListJobs(t.Context(), func(job *batchv1.Job) { names = append(names, job.Name) })
	if err != nil || version != "77" {
		t.Errorf("Jobs: got version %q, %v", version, err)
	}
	if !slices.Equal(names, strings.Fields("a b c d")) {
		t.Errorf("got %v", names)
	}
}

func TestAListThatExpiresHalfwayFails(t *testing.T) {
	client, _ := serve(t, map[string]http.HandlerFunc{"GET /apis/batch/v1/jobs": pages(t, "a", "expired")})
	if _, err := client.ListJobs(t.Context(), func(*batchv1.Job) {}); !apierrors.IsGone(err) {
		t.Errorf("got %v", err)
	}
}
