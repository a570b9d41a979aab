package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const krewHead = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: punctual
spec:
  version: %q
  shortDescription: See when CronJobs run and why they did not
  description: |
    Says when CronJobs run and why they did not. Starts, backfills, suspends
    and resumes them, and hands them to the Punctual controller and back.
  platforms:
`

const krewPlatform = `    - selector:
        matchLabels: {os: %s, arch: %s}
      uri: %q
      sha256: "%x"
      bin: %s
`

var semanticVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// writeDist writes an archive for each program and platform, their checksums, and a krew manifest.
func (r release) writeDist(baseURL, dir string) error {
	var files []file
	var sums []byte
	krew := fmt.Appendf(nil, krewHead, krewVersion(r.version))
	for _, p := range r.platforms {
		for _, program := range programsFor(p) {
			archive, executable, err := r.archive(program, p)
			if err != nil {
				return err
			}
			sum := sha256.Sum256(archive.content)
			files, sums = append(files, archive), fmt.Appendf(sums, "%x  %s\n", sum, archive.name)
			if program == plugin {
				krew = fmt.Appendf(krew, krewPlatform, p.os, p.arch, strings.TrimSuffix(baseURL, "/")+"/"+archive.name, sum, executable)
			}
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range append(files, file{"SHA256SUMS", 0o644, sums}, file{"punctual.yaml", 0o644, krew}) {
		path := filepath.Join(dir, f.name)
		if err := os.WriteFile(path, f.content, f.mode); err != nil {
			return err
		}
		fmt.Println("Wrote", path)
	}
	return nil
}

func programsFor(p platform) []string {
	if p.os == "linux" {
		return []string{controller, plugin}
	}
	return []string{plugin}
}

func (r release) archive(program string, p platform) (archive file, executable string, err error) {
	content, err := r.compile(program, p)
	if err != nil {
		return file{}, "", err
	}
	executable, extension, pack := program, "tar.gz", tarGzipped
	if p.os == "windows" {
		executable, extension, pack = program+".exe", "zip", zipped
	}
	content, err = pack(file{executable, 0o755, content})
	return file{fmt.Sprintf("%s_%s_%s_%s.%s", program, r.version, p.os, p.arch, extension), 0o644, content}, executable, err
}

// krewVersion turns the bare commit of an untagged clone into the semantic version that krew demands.
func krewVersion(version string) string {
	if semanticVersion.MatchString(version) {
		return version
	}
	return "v0.0.0-g" + version
}
