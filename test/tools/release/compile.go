package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	controller = "punctual"
	plugin     = "kubectl-punctual"
)

type release struct {
	version   string
	platforms []platform
	compile   func(program string, p platform) ([]byte, error)
}

type platform struct{ os, arch string }

func parsePlatforms(list string) ([]platform, error) {
	var platforms []platform
	for _, pair := range strings.Fields(list) {
		parts := strings.Split(pair, "/")
		if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
			return nil, fmt.Errorf("the platform %q is not OS/ARCH", pair)
		}
		platforms = append(platforms, platform{parts[0], parts[1]})
	}
	if len(platforms) == 0 {
		return nil, errors.New("no platform is named")
	}
	return platforms, nil
}

// goBuild makes static programs that hold nothing of the machine that built them.
func goBuild(ctx context.Context, version string) func(string, platform) ([]byte, error) {
	return func(program string, p platform) ([]byte, error) {
		dir, err := os.MkdirTemp("", "punctual-release-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		fmt.Printf("Building %s for %s/%s\n", program, p.os, p.arch)
		path := filepath.Join(dir, program)
		cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w -X main.version="+version, "-o", path, "./cmd/"+program)
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("%s: %w", cmd, err)
		}
		return os.ReadFile(path)
	}
}
