package compat

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// schema is the part of JSON Schema that CRDs and the chart have in common.
type schema struct {
	// Type is a name or a list of names.
	Type       json.RawMessage
	Ref        string `json:"$ref"`
	Enum       []json.RawMessage
	Required   []string
	Properties map[string]schema
	Items      *schema
	// AdditionalProperties is a schema or a boolean.
	AdditionalProperties json.RawMessage
	Definitions          map[string]schema
}

var typeName = regexp.MustCompile(`\w+`)

// addSchema leaves out defaults: the manual says what an unset field does, not what fills it in.
func (f facts) addSchema(t *testing.T, path string, s schema, definitions map[string]schema) {
	if s.Ref != "" {
		s = definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]
	}
	for _, name := range typeName.FindAll(s.Type, -1) {
		f.add("%s %s", path, name)
	}
	for _, value := range s.Enum {
		f.add("%s may be %s", path, value)
	}
	for name, property := range s.Properties {
		if !slices.Contains(s.Required, name) {
			f.add("%s.%s is optional", path, name)
		}
		f.addSchema(t, path+"."+name, property, definitions)
	}
	if s.Items != nil {
		f.addSchema(t, path+"[]", *s.Items, definitions)
	}
	if strings.HasPrefix(string(s.AdditionalProperties), "{") {
		var values schema
		check.NoError(t, json.Unmarshal(s.AdditionalProperties, &values))
		f.addSchema(t, path+".*", values, definitions)
	}
}

type customResourceDefinition struct {
	Metadata struct{ Name string }
	Spec     struct {
		Scope string
		Names struct {
			Kind       string
			ShortNames []string
		}
		Versions []struct {
			Name         string
			Served       bool
			Subresources map[string]json.RawMessage
			Schema       struct{ OpenAPIV3Schema schema }
		}
	}
}

// A new required field, or a tighter rule, shows in test/install, where the stored objects meet an API server.
func TestCRDFields(t *testing.T) {
	offered := facts{}
	for _, file := range glob(t, root, "deploy", "crds", "*.yaml") {
		var crd customResourceDefinition
		check.NoError(t, yaml.Unmarshal(readFile(t, file), &crd))
		kind := crd.Spec.Names.Kind
		offered.add("%s is %s, %s", kind, crd.Metadata.Name, crd.Spec.Scope)
		for _, name := range crd.Spec.Names.ShortNames {
			offered.add("%s has the short name %s", kind, name)
		}
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			path := version.Name + "/" + kind
			for name := range version.Subresources {
				offered.add("%s has the subresource %s", path, name)
			}
			offered.addSchema(t, path, version.Schema.OpenAPIV3Schema, nil)
		}
	}
	checkNothingLost(t, "crd-fields.txt", offered)
}

// The chart's schema refuses every value that it does not name, and values.yaml describes them all.
func TestChartValues(t *testing.T) {
	var values schema
	check.NoError(t, json.Unmarshal(readFile(t, root, "deploy", "chart", "values.schema.json"), &values))
	offered := facts{}
	offered.addSchema(t, "Values", values, values.Definitions)
	checkNothingLost(t, "chart-values.txt", offered)
}
