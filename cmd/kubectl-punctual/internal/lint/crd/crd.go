// Package crd judges an object by its generated CRD, with the API server's own validators.
package crd

import (
	"context"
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

// Validate returns what the API server would refuse in a new object with this spec, from
// which it removes the nulls. The errors of the CEL rules are apart, and have the CRD's words.
func (s *Schema) Validate(spec any) (values, rules field.ErrorList) {
	object := map[string]any{"spec": spec}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.root)
	values = append(validation.ValidateCustomResource(nil, object, s.values), listtype.ValidateListSetsAndMaps(nil, s.root, object)...)
	rules, _ = s.rules.Validate(context.Background(), nil, s.root, object, nil, celconfig.RuntimeCELCostBudget)
	return values, rules
}
