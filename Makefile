VERSION ?= $(shell git describe --always --dirty 2>/dev/null || echo unknown)

# More flags for `go test`, such as TESTFLAGS='-v -run Forbid'.
TESTFLAGS ?=
SEEDS ?= 10000
FLEET_SEEDS ?= 2000

# The linter's cache holds absolute paths, so two checkouts that shared it would get each other's findings.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

# test/ is a module of its own. Not `go run`, which would run the program in there.
FETCH := go build -C test -o ../bin/tools/fetch ./cmd/fetch && bin/tools/fetch

HARNESS_TESTS := internal/cluster cmd/demo

.DEFAULT_GOAL := build
.PHONY: build tools run test test-unit test-sim sim test-compat test-harness test-conformance test-chaos test-modes test-guard test-monitoring test-plugin test-ui chaos lint clean help

# The suites keep real time, so they must not compete for the processors.
.NOTPARALLEL:

build: ## Build bin/punctual and bin/kubectl-punctual
	go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/punctual ./cmd/kubectl-punctual

tools: ## Get etcd, the Kubernetes servers and kubectl, and link them into bin/tools
	$(FETCH) etcd kubernetes

# Not `go run`, which would keep a SIGTERM from the demo.
run: build tools ## Run Punctual and example CronJobs on a throwaway local cluster
	go build -C test -o ../bin/demo ./cmd/demo
	@exec bin/demo

test: test-unit test-sim test-compat test-harness test-conformance test-chaos test-modes test-guard test-monitoring test-plugin test-ui test-install ## Run the suites below

test-unit: ## Run the unit tests, with the race detector
	go test -race $(TESTFLAGS) $$(go list -e ./... | grep -v '/sim$$')
	go test -C test $(TESTFLAGS) ./cmd/bench ./cmd/fetch ./docs ./internal/report

# The race detector would make these several times slower.
test-sim: ## Run 2,000 seeds of the simulation, 130 of a fleet, and 5,000 CronJobs over a simulated day
	go test $(TESTFLAGS) ./controller/internal/sim -seeds=2000 -fleet-seeds=130
	go test -run FiveThousand $(TESTFLAGS) ./controller

sim: ## Run 10,000 seeds of the simulation and 2,000 of a fleet, or as many as SEEDS and FLEET_SEEDS say
	go test -count=1 -timeout 0 -v ./controller/internal/sim -seeds=$(SEEDS) -fleet-seeds=$(FLEET_SEEDS)

# Go's test cache cannot see that bin/punctual has changed, hence -count=1.
test-compat: build ## Test that what the last release's manual shows still works, and that stored data opens
	go test -C test -count=1 ./compat $(TESTFLAGS)

test-harness: build tools ## Test the local cluster and `make run`
	go test -C test -count=1 -p 1 $(TESTFLAGS) $(HARNESS_TESTS:%=./%)

test-conformance: build tools ## Test bin/punctual on a real control plane
	go test -C test -count=1 -timeout 45m $(TESTFLAGS) ./conformance/...

# These mostly wait, so more can run at once than there are processors.
test-chaos: build tools ## Run the short form of the fault tests
	go test -C test -count=1 -timeout 20m -parallel 5 $(TESTFLAGS) ./chaos

chaos: build tools ## Run the fault tests in full, and print their figures
	go test -C test -count=1 -timeout 45m -parallel 2 -v $(TESTFLAGS) ./chaos -full

test-modes: build tools ## Test shadow mode, alongside mode and shards beside the built-in controller
	go test -C test -count=1 $(TESTFLAGS) ./modes

test-guard: build tools ## Test the take-over of namespaces beside the built-in controller
	go test -C test -count=1 $(TESTFLAGS) ./guard

test-monitoring: build tools ## Test the alerts and the dashboard with a real Prometheus
	$(FETCH) prometheus
	go test -C test -count=1 ./monitoring $(TESTFLAGS)

test-plugin: build tools ## Test bin/kubectl-punctual on a real control plane
	go test -C test -count=1 -timeout 30m $(TESTFLAGS) ./plugin

test-ui: build tools ## Test the page of `kubectl punctual ui` in Chromium, which must be installed
	go test -C test -count=1 ./ui $(TESTFLAGS)

lint: ## Run go vet and golangci-lint
	$(FETCH) golangci-lint
	go vet ./...
	go vet -C test ./...
	bin/tools/golangci-lint run ./...
	cd test && ../bin/tools/golangci-lint run ./...

clean: ## Remove bin/; the programs stay in the user's cache directory
	rm -rf bin

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include test/bench.mk
include test/generate.mk
include test/release.mk
include test/node.mk
include test/upgrade.mk
