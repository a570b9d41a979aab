VERSION ?= $(shell git describe --always --dirty 2>/dev/null || echo unknown)

# More flags for `go test`, such as TESTFLAGS='-v -run Forbid'.
TESTFLAGS ?=

# Tests in these packages, and below them, start a real control plane.
HARNESS_TESTS := test/internal/cluster test/cmd/demo
CLUSTER_TESTS := $(HARNESS_TESTS) test/conformance test/monitoring test/plugin
UNIT_TESTS = $(shell go list -e ./... | grep -v $(CLUSTER_TESTS:%=-e /%))

.DEFAULT_GOAL := build
.PHONY: build tools run test test-unit test-harness test-conformance test-monitoring test-plugin lint clean help

# The suites keep real time, so they must not compete for the processors.
.NOTPARALLEL:

build: ## Build bin/punctual and bin/kubectl-punctual
	go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/punctual ./cmd/kubectl-punctual

tools: ## Get etcd, the Kubernetes servers and kubectl, and link them into bin/tools
	go run ./test/cmd/fetch etcd kubernetes

# Not `go run`, which would keep a SIGTERM from the demo.
run: build tools ## Run Punctual and example CronJobs on a throwaway local cluster
	go build -o bin/demo ./test/cmd/demo
	@exec bin/demo

test: test-unit test-harness test-conformance test-monitoring test-plugin ## Run the suites below

test-unit: ## Run every test that needs no cluster, with the race detector
	go test -race $(TESTFLAGS) $(UNIT_TESTS)

# Go's test cache cannot see that bin/punctual has changed, hence -count=1.
test-harness: build tools ## Test the local cluster and `make run`
	go test -count=1 -p 1 $(TESTFLAGS) $(HARNESS_TESTS:%=./%)

test-conformance: build tools ## Test bin/punctual on a real control plane
	go test -count=1 -timeout 45m $(TESTFLAGS) ./test/conformance/...

test-monitoring: build tools ## Test the alerts and the dashboard with a real Prometheus
	go run ./test/cmd/fetch prometheus
	go test -count=1 ./test/monitoring $(TESTFLAGS)

test-plugin: build tools ## Test bin/kubectl-punctual on a real control plane
	go test -count=1 $(TESTFLAGS) ./test/plugin

lint: ## Run go vet and golangci-lint
	go run ./test/cmd/fetch golangci-lint
	go vet ./...
	bin/tools/golangci-lint run ./...

clean: ## Remove bin/; the programs stay in the user's cache directory
	rm -rf bin

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include test/bench.mk
include test/generate.mk
