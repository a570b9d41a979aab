package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Parsing a quantity takes time that grows with its length and its exponent.
const longestCustom = 256

var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{4}`)

// storeCustom handles times, durations, quantities and ports.
func storeCustom(v *Value, target json.Unmarshaler) string {
	if _, opaque := target.(*metav1.FieldsV1); opaque {
		return ""
	}
	if v.kind == kindObject || v.kind == kindList || len(v.text) > longestCustom {
		return "must be a single short value, not " + string(v.kind)
	}
	if hugeExponent.MatchString(v.text) {
		if _, is := target.(*resource.Quantity); is {
			return fmt.Sprintf("%q is out of range", Shorten(v.text))
		}
	}
	text := []byte(v.text)
	if v.kind == kindString {
		text, _ = json.Marshal(v.text) // Every string has an encoding.
	}
	err := target.UnmarshalJSON(text)
	if err == nil {
		return ""
	}
	switch target.(type) {
	case *metav1.Time:
		return fmt.Sprintf("must be a time such as 2030-01-31T09:00:00Z, not %q", Shorten(v.text))
	case *metav1.Duration:
		return fmt.Sprintf("must be a duration such as 90s, 5m or 1h30m, not %q", Shorten(v.text))
	}
	return fmt.Sprintf("%q is not valid: %v", Shorten(v.text), err)
}
