package cluster

import "path/filepath"

// StartProgram starts any executable, given its absolute path. Stop ends it
// with the cluster's own programs.
func (c *Cluster) StartProgram(path string, args ...string) (*Process, error) {
	fromRoot, err := filepath.Rel(c.root, path)
	if err != nil {
		return nil, err
	}
	return c.launch(program{path: fromRoot, makeTarget: "build"}, args, Extra{})
}
