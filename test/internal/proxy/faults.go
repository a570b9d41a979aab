package proxy

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// Forward sends a request on to the API server.
type Forward func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f Forward) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Fault handles some requests in the proxy's place.
type Fault struct {
	On Filter
	// Act returns an error to leave the client without a reply.
	Act func(*http.Request, Forward) (*http.Response, error)
}

// Delay holds requests up on their way to the API server.
func Delay(on Filter, delay time.Duration) Fault {
	return Fault{on, func(r *http.Request, forward Forward) (*http.Response, error) {
		if err := hold(r, delay); err != nil {
			return nil, err
		}
		return forward(r)
	}}
}

// Swallow neither forwards nor answers, like a network that drops every packet.
func Swallow(on Filter) Fault {
	return Fault{on, func(r *http.Request, _ Forward) (*http.Response, error) {
		if r.Body != nil {
			// Over HTTP/1.1, the server notices that the client has gone only after this.
			_, _ = io.Copy(io.Discard, r.Body)
		}
		<-r.Context().Done()
		return nil, r.Context().Err()
	}}
}

// LoseReply lets the API server act, and tells the client nothing.
func LoseReply(on Filter) Fault {
	return Fault{on, func(r *http.Request, forward Forward) (*http.Response, error) {
		response, err := forward(r)
		if err != nil {
			return nil, err
		}
		return nil, errors.Join(errors.New("the reply was lost"), response.Body.Close())
	}}
}

// Throttle answers as API Priority and Fairness does when its queues are full.
func Throttle(on Filter) Fault {
	return Fault{on, func(*http.Request, Forward) (*http.Response, error) {
		response := reply(http.StatusTooManyRequests, "text/plain", "Too many requests, please try again later.\n")
		response.Header.Set("Retry-After", "1")
		return response, nil
	}}
}

// ExpireWatches keeps a resumed watch silent for a while, and then tells it
// that its version is too old. The client never sees the changes in between.
func ExpireWatches(silence time.Duration) Fault {
	const expired = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure",` +
		`"message":"too old resource version","reason":"Expired","code":410}}`
	return Fault{func(r Request) bool { return r.Resumes }, func(r *http.Request, _ Forward) (*http.Response, error) {
		if err := hold(r, silence); err != nil {
			return nil, err
		}
		return reply(http.StatusOK, "application/json", expired), nil
	}}
}

// ShiftClock makes the API server's clock seem to be ahead.
func ShiftClock(by time.Duration) Fault {
	return Fault{Everything, func(r *http.Request, forward Forward) (*http.Response, error) {
		response, err := forward(r)
		if err == nil {
			response.Header.Set("Date", time.Now().Add(by).UTC().Format(http.TimeFormat))
		}
		return response, err
	}}
}

// Rewrite shows edit the bodies of a request and its reply, and sends the client what it returns.
func Rewrite(on Filter, edit func(request, reply string) string) Fault {
	return Fault{on, func(r *http.Request, forward Forward) (*http.Response, error) {
		var sent []byte
		if r.Body != nil {
			var err error
			if sent, err = io.ReadAll(r.Body); err != nil {
				return nil, err
			}
			r.Body = io.NopCloser(strings.NewReader(string(sent)))
		}
		// The transport then asks for compression itself, and undoes it.
		r.Header.Del("Accept-Encoding")
		response, err := forward(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		received, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		return reply(response.StatusCode, response.Header.Get("Content-Type"), edit(string(sent), string(received))), nil
	}}
}

func hold(r *http.Request, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

func reply(status int, contentType, body string) *http.Response {
	return &http.Response{
		StatusCode:    status,
		Header:        http.Header{"Content-Type": {contentType}},
		ContentLength: int64(len(body)),
		Body:          io.NopCloser(strings.NewReader(body)),
	}
}
