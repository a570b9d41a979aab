package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

func (f *fetcher) downloadRelease(ctx context.Context, dir string) error {
	if f.goos != "linux" {
		return fmt.Errorf("the official releases have no servers for %s: install micromamba, or put %s and %s in KUBEBUILDER_ASSETS",
			f.goos, apiServer, controllerManager)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range []string{apiServer, controllerManager, kubectl} {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", f.releaseURL, kubernetesVersion, f.goos, f.goarch, name)
		fmt.Fprintln(f.progress, "Downloading", url)
		if err := downloadProgram(ctx, url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// downloadProgram makes the file executable only if it matches the checksum published beside it.
func downloadProgram(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := download(ctx, url+".sha256", &published); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(download(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has the SHA-256 checksum %s, not the published %.64q", url, got, want)
	}
	return os.Chmod(path, 0o755)
}

func download(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, response.Status)
	}
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("GET %s: %w", url, err)
	}
	return nil
}
