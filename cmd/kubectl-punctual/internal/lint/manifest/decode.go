package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// maxFaults keeps a file that is wrong throughout from flooding the report.
const maxFaults = 100

// Cause is a way in which strict decoding fails.
type Cause int

// The causes of a Fault.
const (
	UnknownField Cause = iota
	WrongType
	DuplicateKey
)

// Fault is a value that strict decoding refuses.
type Fault struct {
	Cause   Cause
	Field   string
	Line    int
	Message string
	// Meant is the field that this fault left unset, if there is one.
	Meant string
}

// Source is where an object's fields were written. Fields are spelt as the API
// server spells them: spec.containers[0].name, metadata.labels[app].
type Source struct {
	Faults []Fault
	lines  map[string]int
	values map[string]*Value
}

// Has reports whether a field was given a value, even a zero one.
func (s *Source) Has(field string) bool { return s.values[field] != nil }

// Text returns a string as it was written, before it became a time or a duration.
func (s *Source) Text(field string) string {
	if !s.Has(field) {
		return ""
	}
	return s.values[field].text
}

// Line returns the line of a field or, if it is absent, of its nearest parent.
func (s *Source) Line(field string) int {
	for field != "" && s.lines[field] == 0 {
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return s.lines[field]
}

// Decode fills an object from v. Unlike encoding/json it goes on after a
// fault, so that one run reports them all.
func Decode(v *Value, into runtime.Object) *Source {
	s := &Source{lines: map[string]int{}, values: map[string]*Value{}}
	s.decode(v, reflect.ValueOf(into).Elem(), "", v.line)
	return s
}

func (s *Source) add(fault Fault) {
	if len(s.Faults) < maxFaults {
		s.Faults = append(s.Faults, fault)
	}
}

func (s *Source) decode(v *Value, target reflect.Value, field string, line int) {
	s.lines[field] = line
	if v.kind == kindNull {
		return
	}
	s.values[field] = v
	if problem := s.store(v, target, field); problem != "" {
		target.SetZero()
		s.add(Fault{Cause: WrongType, Field: field, Line: line, Message: problem, Meant: field})
	}
}

// store returns what is wrong with v itself, or "".
func (s *Source) store(v *Value, target reflect.Value, field string) string {
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if custom, is := reflect.TypeAssert[json.Unmarshaler](target.Addr()); is {
		return storeCustom(v, custom)
	}
	switch want := kindOf(target); {
	case v.kind == want:
	case want == kindString && (v.kind == kindNumber || v.kind == kindBoolean):
		return fmt.Sprintf("must be a string, but is read as %s; put quotes around it", Shorten(v.text))
	case v.kind == kindString:
		return fmt.Sprintf("must be %s, not the string %q", want, Shorten(v.text))
	default:
		return fmt.Sprintf("must be %s, not %s", want, v.kind)
	}
	switch v.kind {
	case kindString:
		target.SetString(v.text)
	case kindBoolean:
		target.SetBool(v.text == "true")
	case kindNumber:
		number, err := strconv.ParseInt(strings.TrimSuffix(v.text, ".0"), 10, target.Type().Bits())
		if err != nil {
			return fmt.Sprintf("must be a whole number that fits in %d bits, not %s", target.Type().Bits(), Shorten(v.text))
		}
		target.SetInt(number)
	case kindList:
		target.Set(reflect.MakeSlice(target.Type(), len(v.items), len(v.items)))
		for i, item := range v.items {
			s.decode(item, target.Index(i), fmt.Sprintf("%s[%d]", field, i), item.line)
		}
	default:
		s.storeMembers(v, target, field)
	}
	return ""
}

func kindOf(target reflect.Value) kind {
	switch target.Kind() {
	case reflect.String:
		return kindString
	case reflect.Bool:
		return kindBoolean
	case reflect.Int32, reflect.Int64:
		return kindNumber
	case reflect.Slice:
		return kindList
	default:
		return kindObject
	}
}

func (s *Source) storeMembers(v *Value, target reflect.Value, parent string) {
	isMap := target.Kind() == reflect.Map
	if isMap {
		target.Set(reflect.MakeMap(target.Type()))
	}
	seen := map[string]int{}
	for _, m := range v.members {
		field := join(parent, Shorten(m.key))
		if isMap {
			field = Entry(parent, m.key)
		}
		if first := seen[m.key]; first != 0 {
			s.add(Fault{Cause: DuplicateKey, Field: field, Line: m.line, Message: fmt.Sprintf("is already set on line %d", first)})
		}
		seen[m.key] = m.line
		if isMap {
			element := reflect.New(target.Type().Elem()).Elem()
			s.decode(m.value, element, field, m.line)
			target.SetMapIndex(reflect.ValueOf(m.key).Convert(target.Type().Key()), element)
		} else if index, known := fieldsOf(target.Type())[m.key]; known {
			s.decode(m.value, target.FieldByIndex(index), field, m.line)
		} else if len(s.Faults) < maxFaults {
			s.add(unknownField(target.Type(), parent, m))
		}
	}
}

func join(parent, key string) string { return strings.TrimPrefix(parent+"."+key, ".") }

// Entry spells the field that is one key of a map.
func Entry(field, key string) string { return field + "[" + Shorten(key) + "]" }

// Shorten cuts a user's text to a length that suits a message.
func Shorten(text string) string {
	const longest = 100
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
