package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	requestTimeout    = 15 * time.Second
	longestRetryAfter = time.Hour
	maxReplyBytes     = 4 << 10
)

// verdict is what a reply means for the messages that were sent.
type verdict uint8

const (
	delivered verdict = iota
	refused
	failed
	// retired is refused, for all later messages too.
	retired
	rateLimited
)

type reply struct {
	verdict verdict
	// problem is in our own words. It is nil if the messages were delivered.
	problem error
	// retryAfter is 0 unless the receiver named a delay.
	retryAfter time.Duration
}

var errRetired = errors.New("it answered 410 Gone, so it gets nothing more until its url or token changes, or the leader does")

// knownRefusals are the only bodies that a log may quote: Slack's, and then Healthchecks'.
var knownRefusals = []string{
	"action_prohibited", "channel_is_archived", "channel_not_found", "invalid_blocks", "invalid_payload", "invalid_token",
	"no_active_hooks", "no_service", "no_team", "posting_to_general_channel_denied", "team_disabled",
	"not found", "ambiguous slug", "invalid url format",
}

func newClient() *http.Client {
	return &http.Client{
		Timeout: requestTimeout,
		// Only the operator chooses where a message goes.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			// A connection is made apart from its request, so it needs limits of its own.
			DialContext: (&net.Dialer{Timeout: requestTimeout}).DialContext, TLSHandshakeTimeout: requestTimeout,
			ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: requestTimeout},
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 90 * time.Second, MaxResponseHeaderBytes: 64 << 10,
		},
	}
}

func post(ctx context.Context, client *http.Client, to *receiver, r request, now time.Time) reply {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return reply{verdict: refused, problem: errors.New("its URL cannot be used")}
	}
	req.Header.Set("Content-Type", r.contentType)
	req.Header.Set("User-Agent", "punctual")
	if to.token != "" {
		req.Header.Set("Authorization", "Bearer "+to.token)
	}
	response, err := client.Do(req)
	if err != nil {
		return reply{verdict: failed, problem: errors.New(describeFailure(err))}
	}
	defer response.Body.Close()
	// The status stands, even if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	judged := judge(response.StatusCode, strings.TrimSpace(string(body)), retryAfter(response.Header.Get("Retry-After"), now))
	switch {
	case response.StatusCode == http.StatusGone && to.service.retires:
		return reply{verdict: retired, problem: errRetired}
	case response.StatusCode == http.StatusNotFound && to.service.notFound != "":
		judged.problem = fmt.Errorf("%w; %s", judged.problem, to.service.notFound)
	}
	return judged
}

func judge(status int, body string, wait time.Duration) reply {
	problem := fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	switch {
	// Healthchecks can ignore a ping with 200.
	case status == http.StatusTooManyRequests, status == http.StatusOK && body == "OK (rate limited)":
		return reply{verdict: rateLimited, problem: errors.New("its rate limit was reached"), retryAfter: wait}
	case status == http.StatusOK && body == "OK (not found)":
		return reply{verdict: refused, problem: errors.New("it has no such check")}
	case status/100 == 2:
		return reply{verdict: delivered}
	case status/100 == 5, status == http.StatusRequestTimeout:
		return reply{verdict: failed, problem: problem, retryAfter: wait}
	case status/100 == 3:
		problem = fmt.Errorf("%w, and redirects are not followed", problem)
	case slices.Contains(knownRefusals, body):
		problem = fmt.Errorf("%w: %s", problem, body)
	}
	return reply{verdict: refused, problem: problem}
}

// retryAfter reads both forms of the header.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(0, date.Sub(now)), longestRetryAfter)
	}
	return 0
}

// describeFailure uses none of the error's text, which names the URL or its host.
func describeFailure(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name could not be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate has expired, is for another name, or is from an authority that is not trusted"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return "it did not answer in time"
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "it does not speak HTTPS"
	}
	return "the connection broke, or the reply was not valid HTTP"
}
