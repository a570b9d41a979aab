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

// reply is the memory that reading a reply needs.
type reply struct {
	body    bytes.Buffer
	wrapped runtime.Unknown
}

var replies = sync.Pool{New: func() any { return &reply{} }}

func readReply(response *http.Response, result unmarshaler) error {
	r := replies.Get().(*reply)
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

func (r *reply) decode(into unmarshaler) error {
	data, ok := bytes.CutPrefix(r.body.Bytes(), []byte(envelope))
	if !ok {
		return errors.New("the reply is not in protobuf")
	}
	r.wrapped.Raw = r.wrapped.Raw[:0]
	if err := r.wrapped.Unmarshal(data); err != nil {
		return fmt.Errorf("decoding the reply: %w", err)
	}
	return into.Unmarshal(r.wrapped.Raw)
}

// asError also copes with replies that are not a Status, as from a proxy.
func (r *reply) asError(response *http.Response) error {
	var status metav1.Status
	if r.decode(&status) != nil {
		status = metav1.Status{}
		_ = json.Unmarshal(r.body.Bytes(), &status)
	}
	retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	if status.Status == metav1.StatusFailure && status.Code != 0 {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(min(retryAfter, 3600))}
		}
		return &apierrors.StatusError{ErrStatus: status}
	}
	text := string(r.body.Bytes()[:min(r.body.Len(), maxErrorReplyLen)])
	return apierrors.NewGenericServerResponse(response.StatusCode, response.Request.Method, schema.GroupResource{}, "", text, retryAfter, true)
}
