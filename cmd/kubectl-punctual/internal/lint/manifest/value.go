package manifest

import (
	"fmt"
	"slices"
)

// kind is one of JSON's types, spelt for a message.
type kind string

const (
	kindNull    kind = "null"
	kindString  kind = "a string"
	kindNumber  kind = "a number"
	kindBoolean kind = "true or false"
	kindList    kind = "a list"
	kindObject  kind = "an object"
)

// Value is part of a document as kubectl would send it: JSON, with aliases expanded.
type Value struct {
	kind kind
	line int
	// text is a string's content, or a number or boolean as JSON spells it.
	text    string
	items   []*Value
	members []member
}

// member is one key of an object. A key that was repeated has several.
type member struct {
	key   string
	line  int
	value *Value
}

// Text returns the string under a key of an object, or "".
func (v *Value) Text(key string) string {
	if value := v.get(key); value != nil && value.kind == kindString {
		return value.text
	}
	return ""
}

// Has reports whether there is a value under a path of keys.
func (v *Value) Has(keys ...string) bool {
	for _, key := range keys {
		if v = v.get(key); v == nil {
			return false
		}
	}
	return true
}

func (v *Value) get(key string) *Value {
	for _, m := range slices.Backward(v.members) {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

func (v *Value) setDefault(key, text string) {
	if v.get(key) == nil {
		v.members = append(v.members, member{key, v.line, &Value{kind: kindString, line: v.line, text: text}})
	}
}

func tooDeep(line int) error {
	return &Error{line, fmt.Sprintf("it is nested deeper than the limit of %d levels", maxDepth)}
}
