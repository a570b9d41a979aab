package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// hugeQuantity would take very long to parse: the time grows with the exponent and the length.
var hugeQuantity = regexp.MustCompile(`[eE][-+]?[0-9]{4}|.{256}`)

// textFormats describes the structs that are written as a single value.
var textFormats = map[reflect.Type]string{
	reflect.TypeFor[metav1.Time]():        "a time such as 2030-01-31T09:00:00Z",
	reflect.TypeFor[metav1.Duration]():    "a duration such as 90s, 5m or 1h30m",
	reflect.TypeFor[resource.Quantity]():  "a quantity such as 500m, 2 or 1Gi",
	reflect.TypeFor[intstr.IntOrString](): "a whole number or a string",
}

// typeError says why a value does not decode into a type, or returns "".
func typeError(value any, goType reflect.Type) string {
	data, _ := json.Marshal(value) // it came from JSON
	found := Shorten(string(data))
	switch value := value.(type) {
	case nil:
		return ""
	case map[string]any:
		found = "an object"
	case []any:
		found = "a list"
	case string:
		if goType == reflect.TypeFor[resource.Quantity]() && hugeQuantity.MatchString(value) {
			return Shorten(value) + " is out of range"
		}
		found = fmt.Sprintf("the string %q", Shorten(value))
	default:
		if goType.Kind() == reflect.String {
			return fmt.Sprintf("must be a string, but is read as %s; put quotes around it", found)
		}
	}
	if json.Unmarshal(data, reflect.New(goType).Interface()) == nil {
		return ""
	}
	return fmt.Sprintf("must be %s, not %s", describeType(goType), found)
}

func describeType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int32, reflect.Int64:
		return fmt.Sprintf("a whole number that fits in %d bits", goType.Bits())
	case reflect.Slice:
		return "a list"
	}
	return cmp.Or(textFormats[goType], "an object")
}
