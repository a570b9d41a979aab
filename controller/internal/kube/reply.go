package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	maxPooledReply   = 64 << 10
	maxErrorReplyLen = 512
)

// replyBuffer is the memory that reading a reply needs.
type replyBuffer struct {
	body    bytes.Buffer
	wrapped runtime.Unknown
}

var replies = sync.Pool{New: func() any { return &replyBuffer{} }}

func readReply(response *http.Response, result unmarshaler) error {
	r := replies.Get().(*replyBuffer)
	defer func() {
		if r.body.Cap() <= maxPooledReply {
			r.body.Reset()
			replies.Put(r)
		}
	}()
	if _, err := r.body.ReadFrom(response.Body); err != nil {
		return fmt.Errorf("reading the reply: %w", err)
	}
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return r.asError(response)
	}
	if result == nil {
		return nil
	}
	return r.decode(result)
}

func (r *replyBuffer) decode(into unmarshaler) error {
	data, ok := bytes.CutPrefix(r.body.Bytes(), []byte(envelope))
	if !ok {
		// Some errors, and some proxies, answer in JSON whatever was asked for.
		return json.Unmarshal(data, into)
	}
	r.wrapped.Raw = r.wrapped.Raw[:0]
	if err := r.wrapped.Unmarshal(data); err != nil {
		return fmt.Errorf("decoding the reply: %w", err)
	}
	return into.Unmarshal(r.wrapped.Raw)
}

// asError also copes with replies that are not a Status, as from a proxy.
func (r *replyBuffer) asError(response *http.Response) error {
	var status metav1.Status
	retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	if r.decode(&status) == nil && status.Status == metav1.StatusFailure && status.Code != 0 {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(min(retryAfter, 3600))}
		}
		return &apierrors.StatusError{ErrStatus: status}
	}
	text := string(r.body.Bytes()[:min(r.body.Len(), maxErrorReplyLen)])
	return apierrors.NewGenericServerResponse(response.StatusCode, response.Request.Method, schema.GroupResource{}, "", text, retryAfter, true)
}

// isObject keeps a proxy's empty 200, or the page that a redirect led to, from
// passing for a write that happened.
func isObject(meta *metav1.ObjectMeta) error {
	if meta.UID == "" {
		return errors.New("the reply is not the object that was written")
	}
	return nil
}
