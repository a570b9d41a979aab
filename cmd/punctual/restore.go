package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/punctual-cron/punctual/internal/resourceversions"
)

var errRestored = errors.New("the resource version to watch from is newer than the API server's")

// restoreGuard notices that etcd was restored from a backup. That ends every watch. Each then asks
// to go on from a revision which etcd has yet to reach, and would show nothing, with no error.
type restoreGuard struct {
	// stop ends this round of the controller.
	stop     func()
	restored atomic.Bool
	// leaseVersion is the latest that the election has seen.
	leaseVersion atomic.Pointer[string]
}

func (g *restoreGuard) notice() {
	g.restored.Store(true)
	g.stop()
}

// sawLease is the quickest sign, since a watch may wait a minute before it connects again.
func (g *restoreGuard) sawLease(version string) {
	if last := g.leaseVersion.Swap(&version); last != nil && resourceversions.Older(version, *last) {
		g.notice()
	}
}

func (g *restoreGuard) wrapTransport(next http.RoundTripper) http.RoundTripper {
	return &watchChecker{guard: g, next: next}
}

// watchChecker compares the version from which a watch, or an informer's new list, goes on with that of a fresh list.
type watchChecker struct {
	guard *restoreGuard
	next  http.RoundTripper
}

func (c *watchChecker) WrappedRoundTripper() http.RoundTripper { return c.next }

func (c *watchChecker) RoundTrip(request *http.Request) (*http.Response, error) {
	from := request.URL.Query().Get("resourceVersion")
	if from == "" || from == "0" {
		return c.next.RoundTrip(request)
	}
	response, err := c.next.RoundTrip(listOfOne(request))
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err // the watch is tried again, as if it had got this answer itself
	}
	defer response.Body.Close()
	var list metav1.PartialObjectMetadataList
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return nil, fmt.Errorf("reading the API server's resource version: %w", err)
	}
	if resourceversions.Older(list.ResourceVersion, from) {
		c.guard.notice()
		return nil, errRestored
	}
	return c.next.RoundTrip(request)
}

// listOfOne keeps the watch's field selector, since the right to list may be for one name.
func listOfOne(watch *http.Request) *http.Request {
	list := watch.Clone(watch.Context())
	list.URL.RawQuery = url.Values{"limit": {"1"}, "fieldSelector": watch.URL.Query()["fieldSelector"]}.Encode()
	list.Header.Set("Accept", runtime.ContentTypeJSON+";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	return list
}
