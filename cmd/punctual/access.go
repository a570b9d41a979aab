package main

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
)

const (
	// grantLifetime is how long a withdrawn right or token may still work.
	grantLifetime = time.Minute
	maxGrants     = 256
	// newTokensPerSecond bounds the load that callers with no rights can pass on to the API server.
	newTokensPerSecond = 10
	// ownPrefix, put before a path in a role, allows that path here and not on the API server.
	ownPrefix = "/punctual"
)

// accessGuard admits the bearer tokens that the API server would let get the same path,
// with or without ownPrefix.
//
// controller-runtime's filters package does the same through k8s.io/apiserver. That
// doubles the binary, adds half to the memory of an idle process, and does not limit
// the reviews that unknown callers cause.
type accessGuard struct {
	logger    klog.Logger
	client    kubernetes.Interface
	clock     clock.PassiveClock
	grants    *lru.Cache // from a grant to the time of its review
	newTokens *rate.Limiter
}

type grant struct {
	tokenHash [sha256.Size]byte
	path      string
}

func newAccessGuard(logger klog.Logger, client kubernetes.Interface, clk clock.PassiveClock) *accessGuard {
	return &accessGuard{
		logger:    logger,
		client:    client,
		clock:     clk,
		grants:    lru.New(maxGrants),
		newTokens: rate.NewLimiter(newTokensPerSecond, newTokensPerSecond),
	}
}

func (g *accessGuard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := g.authorize(r)
		if status == http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, http.StatusText(status), status)
	})
}

// authorize returns an HTTP status, and remembers a token that is allowed.
func (g *accessGuard) authorize(r *http.Request) int {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return http.StatusUnauthorized
	}
	key := grant{tokenHash: sha256.Sum256([]byte(token)), path: r.URL.Path}
	now := g.clock.Now()
	reviewed, known := g.grants.Get(key)
	if known && now.Sub(reviewed.(time.Time)) < grantLifetime {
		return http.StatusOK
	}
	// An expired grant still skips the limit, so that a flood cannot shut a scraper out.
	if !known {
		allowed := g.newTokens.AllowN(now, 1)
		if !allowed {
			return http.StatusTooManyRequests
		}
	}
	status, err := g.review(r.Context(), token, r.URL.Path)
	switch {
	case err != nil:
		g.logger.Error(err, "Could not review a request for metrics")
		return http.StatusServiceUnavailable
	case status == http.StatusOK:
		g.grants.Add(key, now)
	default:
		g.grants.Remove(key)
	}
	return status
}

func (g *accessGuard) review(ctx context.Context, token, path string) (int, error) {
	identity, err := g.client.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token},
	}, metav1.CreateOptions{})
	if err != nil || !identity.Status.Authenticated {
		return http.StatusUnauthorized, err
	}
	user := identity.Status.User
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for name, values := range user.Extra {
		extra[name] = authorizationv1.ExtraValue(values)
	}
	for _, right := range []string{ownPrefix + path, path} {
		access, err := g.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
				NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: right},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return http.StatusForbidden, err
		}
		if access.Status.Allowed {
			return http.StatusOK, nil
		}
	}
	return http.StatusForbidden, nil
}
