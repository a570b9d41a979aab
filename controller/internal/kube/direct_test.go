package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

// The library's codec is the judge of the bytes that direct makes and reads.
var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func directClient(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	clientset, err := kubernetes.NewForConfig(&rest.Config{Host: "http://127.0.0.1/prefix", BearerToken: "secret", QPS: -1, Transport: inMemory(handler)})
	if err != nil {
		t.Fatal(err)
	}
	client := New(clientset, "", clock.RealClock{})
	client.server.asked = time.Now()
	return client
}

func TestACreateIsWhatTheLibraryWouldSend(t *testing.T) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "j"}, Spec: batchv1.JobSpec{Parallelism: new(int32(3))}}
	client := directClient(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Method + " " + r.URL.RequestURI(); got != "POST /prefix/apis/batch/v1/namespaces/ns/jobs?fieldManager=punctual" {
			t.Errorf("got %s", got)
		}
		if r.Header.Get("Authorization") != "Bearer secret" || r.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
			t.Errorf("got the headers %v", r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		object, _, err := protobufCodec.Decode(body, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		object.(*batchv1.Job).UID = "new"
		_ = protobufCodec.Encode(object, w)
	})
	created, err := client.CreateJob(t.Context(), job)
	if err != nil || created.UID != "new" || !equality.Semantic.DeepEqual(created.Spec, job.Spec) {
		t.Errorf("got %v, %v", created, err)
	}
}

func TestAPatchReturnsTheMetadata(t *testing.T) {
	client := directClient(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = protobufCodec.Encode(&batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{UID: "c", ResourceVersion: "9", Annotations: map[string]string{"a": "b"}},
			Spec:       batchv1.CronJobSpec{Schedule: "@daily"},
		}, w)
	})
	patched, err := client.PatchCronJobStatus(t.Context(), "ns", "c", []byte("{}"))
	if err != nil || patched.ResourceVersion != "9" || patched.Annotations["a"] != "b" {
		t.Errorf("got %v, %v", patched, err)
	}
}

func TestAnEmptyReplyIsNotASuccess(t *testing.T) {
	client := directClient(t, reply("{}"))
	if _, err := client.CreateJob(t.Context(), newJob()); err == nil {
		t.Error("the create succeeded")
	}
	if _, err := client.PatchCronJobStatus(t.Context(), "ns", "c", nil); err == nil {
		t.Error("the patch succeeded")
	}
}

func TestErrorsKeepTheirKindAndMessage(t *testing.T) {
	exists := apierrors.NewAlreadyExists(corev1.Resource("events"), "mine").Status()
	for name, c := range map[string]struct {
		code  int
		write func(io.Writer)
		is    func(error) bool
	}{
		"protobuf": {409, func(w io.Writer) { _ = protobufCodec.Encode(&exists, w) }, apierrors.IsAlreadyExists},
		"JSON": {403, func(w io.Writer) {
			fmt.Fprint(w, `{"status":"Failure","code":403,"reason":"Forbidden","message":"mine"}`)
		}, apierrors.IsForbidden},
		"a proxy": {502, func(w io.Writer) { fmt.Fprint(w, "<html>mine") }, apierrors.IsInternalError},
	} {
		requests := 0
		client := directClient(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(c.code)
			c.write(w)
		})
		err := client.CreateEvent(t.Context(), &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}})
		if !c.is(err) || !strings.Contains(err.Error(), "mine") || requests != 1 {
			t.Errorf("%s: got %v after %d requests", name, err, requests)
		}
	}
}

func TestA429IsWaitedOutAndThenGivenUp(t *testing.T) {
	for throttled, want := range map[int]time.Duration{2: 6 * time.Second, 100: 27 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			requests, began := 0, time.Now()
			client := directClient(t, func(w http.ResponseWriter, _ *http.Request) {
				if requests++; requests <= throttled {
					w.Header().Set("Retry-After", "3")
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			err := client.CreateEvent(t.Context(), &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}})
			if time.Since(began) != want || apierrors.IsTooManyRequests(err) != (throttled >= maxThrottled) {
				t.Errorf("%d throttled: got %v after %s", throttled, err, time.Since(began))
			}
		})
	}
}
