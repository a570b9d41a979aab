package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SchemeGroupVersion is the API group and version of CronJobPolicy.
var SchemeGroupVersion = schema.GroupVersion{Group: "punctual.dev", Version: "v1alpha1"}

// PolicyResource is the resource under which CronJobPolicies are served.
var PolicyResource = SchemeGroupVersion.WithResource("cronjobpolicies")

// AddToScheme registers CronJobPolicy and its list.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &CronJobPolicy{}, &CronJobPolicyList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
