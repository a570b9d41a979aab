package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// knownFields caches fieldsOf, by type.
var knownFields sync.Map

// fieldsOf maps a struct's JSON names to their indexes, inlined structs included.
func fieldsOf(t reflect.Type) map[string][]int {
	if cached, found := knownFields.Load(t); found {
		return cached.(map[string][]int)
	}
	fields := map[string][]int{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			fields[name] = field.Index
		} else if field.Anonymous {
			for inner, index := range fieldsOf(field.Type) {
				fields[inner] = slices.Concat(field.Index, index)
			}
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func unknownField(t reflect.Type, parent string, m member) Fault {
	fault := Fault{Cause: UnknownField, Field: join(parent, Shorten(m.key)), Line: m.line, Message: "there is no such field"}
	if name := Closest(m.key, slices.Sorted(maps.Keys(fieldsOf(t)))); name != "" {
		fault.Meant = join(parent, name)
		fault.Message += fmt.Sprintf("; did you mean %q?", name)
	} else if home := findBelow(t, parent, m.key); home != "" {
		fault.Meant = home
		fault.Message += fmt.Sprintf(" here; did you mean %s?", home)
	}
	return fault
}

// findBelow finds the nearest home for a field that was not indented enough.
func findBelow(t reflect.Type, parent, key string) string {
	fields, nearest := fieldsOf(t), ""
	if _, found := fields[key]; found {
		return join(parent, key)
	}
	for _, name := range []string{"metadata", "spec", "jobTemplate", "template"} {
		if index, found := fields[name]; found && nearest == "" {
			if inner := t.FieldByIndex(index).Type; inner.Kind() == reflect.Struct {
				nearest = findBelow(inner, join(parent, name), key)
			}
		}
	}
	return nearest
}

// Closest returns the candidate that word most likely misspells, or "".
func Closest(word string, candidates []string) string {
	word = strings.ToLower(Shorten(word))
	best, limit := "", min(len(word)/4, 3)
	for _, candidate := range candidates {
		if d := distance(word, strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
