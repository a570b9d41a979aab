// Package policy works out which settings apply to a CronJob, and where each comes from.
// It makes no request and reads no clock.
//
// Decode parses and validates a CronJobPolicy, a ClusterCronJobPolicy or a CronJobFreeze.
// Set.Choosing finds those for one CronJob, and Set.Merge makes them one Choice.
package policy

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Meta is what the three kinds have in common. Its times are in UTC and whole seconds.
type Meta struct {
	Kind Kind
	Name string
	// Written is when anyone last wrote more than the object's status.
	Created, Written time.Time
	// Errors make the object invalid. They do not repeat the checks of the CRD's schema.
	// Each has a Field and a Detail.
	Errors field.ErrorList

	// id tells the object from all others.
	id string
}

func newMeta(kind Kind, in *metav1.ObjectMeta) Meta {
	m := Meta{Kind: kind, Name: in.Name, Created: seconds(&in.CreationTimestamp), id: in.Namespace + "/" + in.Name + "/" + string(in.UID)}
	m.Written = m.Created
	for _, entry := range in.ManagedFields {
		if written := seconds(entry.Time); entry.Subresource == "" && written.After(m.Written) {
			m.Written = written
		}
	}
	return m
}

// Source names the object.
func (m *Meta) Source() Source { return Source{m.Kind, m.Name} }

// Problem puts the Errors into words. It is "" for a valid object.
func (m *Meta) Problem() string { return describe(m.Errors) }

// CompareAge puts the older object first, and objects of one age in order of name.
func CompareAge(a, b *Meta) int {
	return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
}

// invalid has the detail quote the value, if that helps.
func invalid(path, detail string) field.ErrorList {
	return field.ErrorList{field.Invalid(field.NewPath(path), field.OmitValueType{}, detail)}
}

func describe(errs field.ErrorList) string {
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = err.Field + ": " + err.Detail
	}
	return strings.Join(texts, "; ")
}

func seconds(t *metav1.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return time.Unix(t.Unix(), 0).UTC()
}
