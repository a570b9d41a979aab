package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
)

// guarded is the metrics handler, before an API server where each token is its user's name.
type guarded struct {
	*testing.T
	handler http.Handler
	clock   *clocktesting.FakeClock
	paths   map[string][]string // that each user may get
	outage  error
	reviews int
}

func newGuarded(t *testing.T) *guarded {
	g := &guarded{T: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0)), paths: map[string][]string{
		"scraper": {"/metrics"}, "narrow": {"/punctual/metrics"}, "developer": {"/debug/pprof/heap"}, "tenant": {},
	}}
	client := &fake.Clientset{}
	client.AddReactor("create", "tokenreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authenticationv1.TokenReview)
		_, review.Status.Authenticated = g.paths[review.Spec.Token]
		review.Status.User.Username = review.Spec.Token
		g.reviews++
		return true, review, g.outage
	})
	client.AddReactor("create", "subjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SubjectAccessReview)
		review.Status.Allowed = slices.Contains(g.paths[review.Spec.User], review.Spec.NonResourceAttributes.Path)
		return true, review, nil
	})
	g.handler = metricsHandler(prometheus.NewRegistry(), true, newAccessGuard(logr.Discard(), client, g.clock).wrap)
	return g
}

func (g *guarded) get(path, authorization string, want int) {
	g.Helper()
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	if g.handler.ServeHTTP(reply, request); reply.Code != want {
		g.Errorf("%s with %q: got %d, want %d", path, authorization, reply.Code, want)
	}
}

func (g *guarded) wantReviews(want int) {
	if g.Helper(); g.reviews != want {
		g.Errorf("got %d reviews, want %d", g.reviews, want)
	}
}

func TestEachPathNeedsItsOwnRight(t *testing.T) {
	g := newGuarded(t)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.get("/metrics", "Bearer narrow", http.StatusOK)
	g.get("/debug/pprof/heap", "Bearer narrow", http.StatusForbidden)
	g.get("/metrics", "Bearer tenant", http.StatusForbidden)
	g.get("/metrics", "Bearer unknown", http.StatusUnauthorized)
	g.get("/debug/pprof/heap", "bearer developer", http.StatusOK)
	for _, path := range []string{"/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/profile", "/debug/pprof/trace"} {
		g.get(path, "Bearer scraper", http.StatusForbidden)
	}
}

func TestARequestWithNoTokenOrRouteCostsNoReview(t *testing.T) {
	g := newGuarded(t)
	for _, authorization := range []string{"", "Bearer", "Bearer ", "Basic scraper"} {
		g.get("/metrics", authorization, http.StatusUnauthorized)
	}
	g.get("/other", "Bearer scraper", http.StatusNotFound)
	g.wantReviews(0)
}

func TestAWithdrawnRightEndsWithItsGrant(t *testing.T) {
	g := newGuarded(t)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.paths["scraper"] = nil
	g.clock.Step(grantLifetime - time.Second)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.wantReviews(1)
	g.clock.Step(time.Second)
	g.get("/metrics", "Bearer scraper", http.StatusForbidden)
}

func TestWithoutAReviewNobodyIsAdmitted(t *testing.T) {
	g := newGuarded(t)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.outage = errors.New("unreachable")
	g.clock.Step(grantLifetime)
	g.get("/metrics", "Bearer scraper", http.StatusServiceUnavailable)
	g.outage = nil
	g.get("/metrics", "Bearer scraper", http.StatusOK)
}

func TestNewTokensAreLimitedAndAKnownScraperIsNot(t *testing.T) {
	g := newGuarded(t)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.clock.Step(grantLifetime)
	for range newTokensPerSecond {
		g.get("/metrics", "Bearer unknown", http.StatusUnauthorized)
	}
	g.get("/metrics", "Bearer unknown", http.StatusTooManyRequests)
	g.get("/metrics", "Bearer scraper", http.StatusOK)
	g.wantReviews(newTokensPerSecond + 2)
}
