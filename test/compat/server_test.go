package compat

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// serveCluster stands in for an API server, and returns the path of its kubeconfig.
// It serves the lists in a directory, whatever the selector, and stores nothing.
func serveCluster(t *testing.T, dir string) string {
	mux := http.NewServeMux()
	for _, file := range glob(t, dir, "*.yaml") {
		serveList(t, mux, file)
	}
	mux.Handle("GET /version", reply(http.StatusOK, version.Info{Major: "1", Minor: "34", GitVersion: "v1.34.0"}))
	mux.Handle("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", reply(http.StatusCreated,
		authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: true}}))
	mux.HandleFunc("POST /apis/batch/v1/namespaces/shop/jobs", echo)
	mux.HandleFunc("POST /api/v1/namespaces/shop/events", echo)
	mux.HandleFunc("POST /apis/punctual.dev/v1alpha1/cronjobfreezes", echo)
	// A kind with no list is not installed. Without this, the mux would answer 405.
	mux.Handle("GET /", http.NotFoundHandler())
	mux.Handle("PATCH /", refuse)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", Namespace: "shop"}},
		CurrentContext: "test",
	}, kubeconfig))
	return kubeconfig
}

// withDates turns each TODAY-N into the date of N days ago, since some commands look only at recent days.
func withDates(t *testing.T, text []byte) []byte {
	return regexp.MustCompile(`TODAY-\d+`).ReplaceAllFunc(text, func(match []byte) []byte {
		days, err := strconv.Atoi(strings.TrimPrefix(string(match), "TODAY"))
		check.NoError(t, err)
		return time.Now().UTC().AddDate(0, 0, days).AppendFormat(nil, time.DateOnly)
	})
}

// serveList takes the resource's name from the file's.
func serveList(t *testing.T, mux *http.ServeMux, file string) {
	var list unstructured.UnstructuredList
	check.NoError(t, yaml.Unmarshal(withDates(t, readFile(t, file)), &list))
	resource := strings.TrimSuffix(filepath.Base(file), ".yaml")
	group := "GET /apis/" + list.GetAPIVersion()
	if list.GroupVersionKind().Group == "" {
		group = "GET /api/v1"
	}
	list.SetResourceVersion("1")
	for i := range list.Items {
		item := &list.Items[i]
		item.SetResourceVersion("1")
		path := "/" + resource + "/" + item.GetName()
		if item.GetNamespace() != "" {
			path = "/namespaces/" + item.GetNamespace() + path
		}
		mux.Handle(group+path, reply(http.StatusOK, item))
		// A dry run of a patch gets the object as it was.
		mux.HandleFunc(strings.Replace(group, "GET", "PATCH", 1)+path, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("dryRun") {
				reply(http.StatusOK, item)(w, r)
			} else {
				refuse(w, r)
			}
		})
	}
	mux.Handle(group+"/"+resource, reply(http.StatusOK, &list))
	mux.HandleFunc(group+"/namespaces/{namespace}/"+resource, func(w http.ResponseWriter, r *http.Request) {
		part := list.DeepCopy()
		part.Items = slices.DeleteFunc(part.Items, func(item unstructured.Unstructured) bool { return item.GetNamespace() != r.PathValue("namespace") })
		reply(http.StatusOK, part)(w, r)
	})
}

var refuse = reply(http.StatusServiceUnavailable, apierrors.NewServiceUnavailable("nothing can be changed").Status())

func reply[T any](code int, body T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
	w.WriteHeader(http.StatusCreated)
	_, _ = w.Write(body)
}
