package crd

import (
	"fmt"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// Field is a place in a schema.
type Field struct {
	// Path is spelt as manifest spells it.
	Path   string
	schema structural.Structural
}

// Find takes the path of a validator's error. Those write a map's key after a dot.
func (s *Schema) Find(path string) Field {
	at := *s.root
	for rest := path; rest != ""; {
		if at.AdditionalProperties != nil {
			return Field{manifest.Entry(strings.TrimSuffix(path, "."+rest), rest), *at.AdditionalProperties.Structural}
		}
		var step string
		step, rest, _ = strings.Cut(rest, ".")
		name, _, isItem := strings.Cut(step, "[")
		if at = at.Properties[name]; isItem && at.Items != nil {
			at = *at.Items
		}
	}
	return Field{path, at}
}

// HasRule reports whether the field is a single value or a list, and one of its own rules has this message.
func (f Field) HasRule(message string) bool {
	for _, rule := range f.schema.XValidations {
		if rule.Message == message {
			return f.schema.Type != "object"
		}
	}
	return false
}

// Enum returns the values that are allowed, if the schema lists them.
func (f Field) Enum() (allowed []string) {
	for _, value := range ptr.Deref(f.schema.ValueValidation, structural.ValueValidation{}).Enum {
		allowed = append(allowed, fmt.Sprint(value.Object))
	}
	return allowed
}

// Describe says in plain words what the field must be. The validator's words name only the one bound that was passed.
func (f Field) Describe(err *field.Error, written string) string {
	v, quoted := ptr.Deref(f.schema.ValueValidation, structural.ValueValidation{}), fmt.Sprintf("%q", manifest.Shorten(written))
	switch {
	case err.Type == field.ErrorTypeTypeInvalid && err.BadValue == "null":
		return "must not be empty"
	case v.Minimum != nil && v.Maximum != nil:
		return fmt.Sprintf("must be from %.0f to %.0f, not %s", *v.Minimum, *v.Maximum, written)
	case v.MaxItems != nil:
		return fmt.Sprintf("must have from %d to %d entries", ptr.Deref(v.MinItems, 0), *v.MaxItems)
	case v.MaxProperties != nil:
		return fmt.Sprintf("must have from %d to %d entries", ptr.Deref(v.MinProperties, 0), *v.MaxProperties)
	case v.Format == "date":
		return "must be a date such as 2030-12-25, not " + quoted
	case v.MaxLength != nil && (err.Type == field.ErrorTypeTooLong || int64(len(written)) < ptr.Deref(v.MinLength, 0)):
		return fmt.Sprintf("must have from %d to %d characters", ptr.Deref(v.MinLength, 0), *v.MaxLength)
	case v.Format == "date-time":
		return "must be a time such as 2030-03-01T02:00:00Z or 2030-03-01T03:00:00+01:00, not " + quoted
	case v.Pattern != "":
		return quoted + " is not allowed: it must match " + v.Pattern
	}
	return manifest.Shorten(err.Detail)
}
