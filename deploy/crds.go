// Package deploy lets the plugin read the generated CRDs. It is not for other programs.
package deploy

import "embed"

// CRDs has a file for each kind, in the folder crds.
//
//go:embed crds/*.yaml
var CRDs embed.FS
