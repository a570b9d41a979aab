package manifest

import (
	"encoding/json"
	"reflect"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// field is a place in an API type. Its goType is nil if the type has no such place.
type field struct {
	path   string
	goType reflect.Type
}

// child returns a field of a struct, an entry of a map or an item of a list.
func (f field) child(key string) field {
	child := field{path: strings.TrimPrefix(f.path+"."+Shorten(key), ".")}
	if f.goType != nil && (f.goType.Kind() == reflect.Map || f.goType.Kind() == reflect.Slice) {
		child = field{path: Entry(f.path, key), goType: f.goType.Elem()}
	} else if member := f.members()[key]; member != nil {
		child.goType = member.GetFrom(reflect.Zero(f.goType)).Type()
	}
	if child.goType != nil && child.goType.Kind() == reflect.Pointer {
		child.goType = child.goType.Elem()
	}
	return child
}

// hasKeys is true for a map, and for a struct that has no format of its own.
func (f field) hasKeys() bool {
	return f.goType.Kind() == reflect.Map ||
		f.goType.Kind() == reflect.Struct && !reflect.PointerTo(f.goType).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// members returns a struct's fields by their JSON names.
func (f field) members() map[string]*value.FieldCacheEntry {
	if f.goType == nil {
		return nil
	}
	return value.TypeReflectEntryOf(f.goType).Fields()
}

// findBelow returns the path that a key would have if it were indented further, or "".
func (f field) findBelow(key string) string {
	if f.members()[key] != nil {
		return f.child(key).path
	}
	for _, name := range []string{"metadata", "spec", "jobTemplate", "template"} {
		if f.members()[name] == nil {
			continue
		}
		if path := f.child(name).findBelow(key); path != "" {
			return path
		}
	}
	return ""
}

// Entry spells the field that is one key of a map.
func Entry(path, key string) string { return path + "[" + Shorten(key) + "]" }
