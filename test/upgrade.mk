# test/node/upgrade_test.go names this release's chart and image too, and test/install/upgrade_test.go its chart.
LAST_RELEASE := f66803fd7fe88b9d29fd3f3f4e2ad5b696fe8035
LAST_IMAGE := bin/node-image-0.2.0.tar

.PHONY: test-upgrade

# The release builds its own image. A commit never changes, so that is done once.
$(LAST_IMAGE):
	@git cat-file -e '$(LAST_RELEASE)^{commit}' 2>/dev/null || \
		{ echo 'This clone lacks the last release, $(LAST_RELEASE). Get the whole history: `git fetch --unshallow`.' >&2; exit 1; }
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && \
	git archive $(LAST_RELEASE) | tar -x -C "$$source" && \
	$(MAKE) -C "$$source" image VERSION=0.2.0 IMAGE=mine.invalid/punctual:0.2.0 PLATFORMS="linux/$$(go env GOARCH)" && \
	mkdir -p bin && mv "$$source/bin/image.tar" $@

test-upgrade: node-rights $(LAST_IMAGE) node-tools helm build node-image ## Upgrade from the last release and roll back, on a real node; needs root
	$(GO_TEST) -run '$(UPGRADE_TEST)' -exec '$(SUDO)' ./node $(TESTFLAGS)
