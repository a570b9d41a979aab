// Package resourceversions compares the resource versions of one resource.
package resourceversions

import "k8s.io/apimachinery/pkg/util/resourceversion"

// Older is false for versions that cannot be compared, as from a fake client.
func Older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
