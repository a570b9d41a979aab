package kube

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/metrics"
	"k8s.io/utils/clock"
)

// envelope begins every object in the API server's protobuf format. A
// runtime.Unknown follows, which holds the object's own bytes.
const envelope = "k8s\x00"

const (
	maxThrottled    = 10
	longestThrottle = 10 * time.Second
)

// direct sends the three writes that every run costs. It uses a REST client's
// connections, credentials and rate limit, but not its request builder or
// codecs, which took about a fifth of the controller's CPU in a burst. It also sends a
// request again only after a 429, when it is certain that nothing was written.
type direct struct {
	client *rest.RESTClient
	clock  clock.Clock
	// root is the URL of the API group and version.
	root url.URL
}

// newDirect returns nil for a client that is not a real one, such as a fake.
func newDirect(client rest.Interface, clk clock.Clock) *direct {
	if client, ok := client.(*rest.RESTClient); ok && client != nil && client.Client != nil {
		return &direct{client: client, clock: clk, root: *client.Post().URL()}
	}
	return nil
}

type (
	marshaler   interface{ Marshal() ([]byte, error) }
	unmarshaler interface{ Unmarshal([]byte) error }
)

// create posts an object. If result is nil, the reply is not decoded.
func (d *direct) create(ctx context.Context, namespace, resource, kind string, object marshaler, result unmarshaler) error {
	raw, err := object.Marshal()
	if err != nil {
		return fmt.Errorf("encoding the %s: %w", kind, err)
	}
	wrapped := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: d.client.APIVersion().String(), Kind: kind}, Raw: raw}
	body := append(make([]byte, 0, len(envelope)+wrapped.Size()), envelope...)
	body = body[:cap(body)]
	if _, err := wrapped.MarshalToSizedBuffer(body[len(envelope):]); err != nil {
		return fmt.Errorf("encoding the %s: %w", kind, err)
	}
	return d.send(ctx, http.MethodPost, "/namespaces/"+namespace+"/"+resource, runtime.ContentTypeProtobuf, body, result)
}

func (d *direct) send(ctx context.Context, method, path, contentType string, body []byte, result unmarshaler) error {
	for attempt := 1; ; attempt++ {
		err := d.sendOnce(ctx, method, path, contentType, body, result)
		if !apierrors.IsTooManyRequests(err) || attempt == maxThrottled {
			return err
		}
		// Waiting here holds the worker, which is how a 429 slows the controller down.
		seconds, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-ctx.Done():
			return err
		case <-d.clock.After(min(time.Duration(max(1, seconds))*time.Second, longestThrottle)):
		}
	}
}

func (d *direct) sendOnce(ctx context.Context, method, path, contentType string, body []byte, result unmarshaler) error {
	if limiter := d.client.GetRateLimiter(); limiter != nil {
		if err := limiter.Wait(ctx); err != nil {
			return fmt.Errorf("waiting for the client's rate limit: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body))
	if err != nil {
		return err
	}
	*request.URL = d.root
	request.URL.Path, request.URL.RawPath, request.URL.RawQuery = d.root.Path+path, "", "fieldManager="+fieldManager
	request.Header = http.Header{"Content-Type": {contentType}, "Accept": {runtime.ContentTypeProtobuf}}

	began := d.clock.Now()
	response, err := d.client.Client.Do(request)
	metrics.RequestLatency.Observe(ctx, method, d.root, d.clock.Since(began))
	if err != nil {
		metrics.RequestResult.Increment(ctx, "<error>", method, d.root.Host)
		// HTTP/1.1 has no pings, and the other connections may lead to the same dead server.
		utilnet.CloseIdleConnectionsFor(d.client.Client.Transport)
		return err
	}
	defer response.Body.Close()
	metrics.RequestResult.Increment(ctx, strconv.Itoa(response.StatusCode), method, d.root.Host)
	return readReply(response, result)
}
