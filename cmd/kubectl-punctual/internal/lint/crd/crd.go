// Package crd judges an object by its generated CRD, with the API server's own validators.
package crd

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/deploy"
)

// The schemas of the kinds that people write. Each is compiled when it is first needed.
var (
	Policy        = lazily(v1alpha1.PolicyResource)
	ClusterPolicy = lazily(v1alpha1.ClusterPolicyResource)
	Freeze        = lazily(v1alpha1.FreezeResource)
)

// Schema is that of one kind.
type Schema struct {
	root   *structural.Structural
	values validation.SchemaValidator
	rules  *cel.Validator
}

// lazily panics only if the embedded file is broken.
func lazily(resource schema.GroupVersionResource) func() *Schema {
	return sync.OnceValue(func() *Schema {
		text, err := deploy.CRDs.ReadFile("crds/" + resource.Group + "_" + resource.Resource + ".yaml")
		utilruntime.Must(err)
		var crd apiextensionsv1.CustomResourceDefinition
		utilruntime.Must(yaml.Unmarshal(text, &crd))
		var internal apiextensions.JSONSchemaProps
		utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &internal, nil))
		root, err := structural.NewStructural(&internal)
		utilruntime.Must(err)
		return &Schema{
			root:   root,
			values: validation.NewSchemaValidatorFromOpenAPI(root.ToKubeOpenAPI()),
			rules:  cel.NewValidator(root, true, celconfig.PerCallLimit),
		}
	})
}

// Validate returns what the API server would refuse in a new object with this spec,
// which it may change. The errors of the CEL rules are apart, and have the CRD's words.
func (s *Schema) Validate(spec any) (values, rules field.ErrorList) {
	object := map[string]any{"spec": spec}
	clip(object, s.root)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.root)
	values = append(validation.ValidateCustomResource(nil, object, s.values), listtype.ValidateListSetsAndMaps(nil, s.root, object)...)
	rules, _ = s.rules.Validate(context.Background(), nil, s.root, object, nil, celconfig.RuntimeCELCostBudget)
	return values, rules
}

// clip leaves each list and map at most one entry too many. The validator's time grows with the square of its errors.
func clip(value any, s *structural.Structural) any {
	bounds := ptr.Deref(s.ValueValidation, structural.ValueValidation{})
	switch value := value.(type) {
	case []any:
		value = value[:min(len(value), int(ptr.Deref(bounds.MaxItems, math.MaxInt16))+1)]
		for i := range value {
			value[i] = clip(value[i], s.Items)
		}
		return value
	case map[string]any:
		for i, key := range slices.Sorted(maps.Keys(value)) {
			if property, known := s.Properties[key]; known {
				value[key] = clip(value[key], &property)
			} else if int64(i) > ptr.Deref(bounds.MaxProperties, math.MaxInt16) {
				delete(value, key)
			}
		}
	}
	return value
}
