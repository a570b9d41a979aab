// Command release builds what Punctual ships, with no Docker daemon and no base
// image. `make image`, `make push` and `make dist` run it from the repository's
// root. It is a module of its own, to keep its libraries out of Punctual's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	flags := flag.NewFlagSet("release", flag.ExitOnError)
	version := flags.String("version", "unknown", "the version that the programs report")
	platformList := flags.String("platforms", "", "OS/ARCH pairs, with spaces between")
	out := flags.String("out", "", "the file (image) or directory (dist) to write")
	imageName := flags.String("image", "", "REGISTRY/REPOSITORY:TAG (image, push)")
	baseURL := flags.String("url", "", "where the archives will be served (dist)")
	if err := flags.Parse(args); err != nil {
		return err
	}
	platforms, err := parsePlatforms(*platformList)
	if err != nil {
		return err
	}
	r := release{version: *version, platforms: platforms, compile: goBuild(ctx, *version)}
	switch flags.Arg(0) {
	case "image":
		return r.saveImage(*imageName, *out)
	case "push":
		return r.pushImage(ctx, *imageName)
	case "dist":
		return r.writeDist(*baseURL, *out)
	}
	return errors.New("the last argument must be image, push or dist")
}
