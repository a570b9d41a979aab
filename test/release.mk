# The image takes the linux ones. The others get only the plugin.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# The name that the chart looks for.
DEFAULT_IMAGE = registry.invalid/punctual:$(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
IMAGE ?= $(DEFAULT_IMAGE)
# Where the krew manifest says that the archives are.
DIST_URL ?= https://downloads.invalid/punctual

RELEASE_MODULE := test/tools/release
RELEASE = bin/tools/release -version '$(VERSION)' -platforms '$(PLATFORMS)'

.PHONY: install release-tool image push chart dist test-install lint-release lint-workflows

install: ## Install both programs in Go's bin directory, or in GOBIN
	go install -ldflags '-X main.version=$(VERSION)' ./cmd/punctual ./cmd/kubectl-punctual

release-tool:
	go build -C $(RELEASE_MODULE) -o '$(CURDIR)/bin/tools/release' .

image: release-tool ## Build the image for amd64 and arm64, as the OCI archive bin/image.tar
	$(RELEASE) -image '$(IMAGE)' -out bin/image.tar image

push: release-tool ## Build the image and push it as IMAGE=REGISTRY/REPOSITORY:TAG
	$(if $(filter registry.invalid/%,$(IMAGE)),$(error name your own registry: make push IMAGE=REGISTRY/REPOSITORY:TAG))
	$(RELEASE) -image '$(IMAGE)' push

chart: helm ## Pack the chart as an archive in bin/chart
	rm -rf bin/chart
	$(HELM) package deploy/chart --destination bin/chart

dist: release-tool ## Build archives, checksums and a krew manifest in bin/dist
	rm -rf bin/dist
	$(RELEASE) -url '$(DIST_URL)' -out bin/dist dist

# The tests build an image and archives of their own, for this machine only. Those that start a control plane mostly wait.
test-install: build tools helm release-tool ## Test the chart's output, the roles, the image and the archives
	go test -C $(RELEASE_MODULE) ./...
	$(GO_TEST) -parallel 4 ./install $(TESTFLAGS)

lint: lint-release lint-workflows

lint-release: helm
	$(FETCH) golangci-lint
	cd $(RELEASE_MODULE) && '$(CURDIR)/bin/tools/golangci-lint' run ./...
	$(HELM) lint --strict --quiet deploy/chart

# It would also run shellcheck and pyflakes, but only on machines that have them.
lint-workflows:
	$(FETCH) actionlint
	bin/tools/actionlint -shellcheck= -pyflakes= .github/workflows/*.yaml
