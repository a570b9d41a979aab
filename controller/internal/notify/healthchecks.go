package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const maxSlug = 100

func ping(base *url.URL, m *Message) request {
	// A log entry changes no check's state. It is for notices made when the receiver had another type.
	signal := "log"
	switch m.When {
	case v1alpha1.WhenStarted:
		signal = "start"
	case v1alpha1.WhenSucceeded:
		signal = ""
	case v1alpha1.WhenFailed:
		signal = "fail"
	}
	target := base.JoinPath(slug(m), signal)
	query := target.Query()
	// The operator may write create=0.
	query.Set("create", cmp.Or(query.Get("create"), "1"))
	query.Set("rid", uuid.NewSHA1(uuid.NameSpaceURL, []byte("https://punctual.dev/runs/"+m.Run.ID)).String())
	target.RawQuery = query.Encode()
	return request{url: target, contentType: "text/plain; charset=utf-8", body: []byte(joinLines(m.headline(), m.detail(), m.Run.Log, m.command()) + "\n")}
}

// slug differs for each CronJob, since no name has an underscore and no namespace has a dot.
func slug(m *Message) string {
	slug := m.Namespace + "_" + strings.ReplaceAll(m.CronJob, ".", "_")
	if len(slug) <= maxSlug {
		return slug
	}
	sum := sha256.Sum256([]byte(slug))
	suffix := fmt.Sprintf("__%x", sum[:8])
	return slug[:maxSlug-len(suffix)] + suffix
}
