package node

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// selfPath is this program, in the sandbox.
const selfPath = "/run/program"

// mountTree covers /run, in the calling thread's mount namespace, and fills
// treeDir. It returns the directory there that stands for the current one.
func mountTree() (workDir string, err error) {
	root, err := cluster.SourceRoot()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(root, "bin", "tools", "tini")); err != nil {
		return "", fmt.Errorf("run `make node-tools` first: %w", err)
	}
	current, err := os.Getwd()
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(root, current)
	if err != nil {
		return "", err
	}
	// Only this thread moves. From here, the tree stays in reach even if it is below /run.
	if err := os.Chdir(root); err != nil {
		return "", err
	}
	if err := mount("tmpfs", "/run", "tmpfs", 0); err != nil {
		return "", err
	}
	if err := copySources(); err != nil {
		return "", err
	}
	if err := bindPrograms(); err != nil {
		return "", err
	}
	workDir = filepath.Join(treeDir, relative)
	return workDir, os.MkdirAll(workDir, 0o755)
}

func copySources() error {
	for _, dir := range []string{"deploy", "docs", "test"} {
		if err := os.CopyFS(filepath.Join(treeDir, dir), os.DirFS(dir)); err != nil {
			return err
		}
	}
	return nil
}

// bindPrograms binds each file by itself, since the links in bin/tools lead into a home directory.
func bindPrograms() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := bindFile(self, selfPath); err != nil {
		return err
	}
	for _, dir := range []string{"bin", "bin/tools"} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			// The link to a program that the node does not use may outlive the cache.
			if info, err := os.Stat(path); err != nil || info.IsDir() {
				continue
			}
			if err := bindFile(path, filepath.Join(treeDir, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func bindFile(source, target string) error {
	const readableByAll fs.FileMode = 0o004
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.Mode()&readableByAll == 0 {
		return fmt.Errorf("the node runs as another user, who cannot read %s: use `chmod a+rX` on it, and build with a umask of 022", source)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(target, nil, 0o644); err != nil {
		return err
	}
	return mount(source, target, "", syscall.MS_BIND)
}
