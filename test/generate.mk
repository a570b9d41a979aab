CONTROLLER_GEN ?= go tool -modfile=test/tools/codegen/go.mod controller-gen

.PHONY: generate check-generated

generate: ## Write the CRD and the deep-copy methods from the types in api/
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=deploy/crds

lint: check-generated

check-generated: ## Fail if `make generate` would change a file
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir="$$fresh/crds" output:object:dir="$$fresh" && \
	if ! { diff -ru deploy/crds "$$fresh/crds" && diff -u api/v1alpha1/zz_generated.deepcopy.go "$$fresh/zz_generated.deepcopy.go"; }; then \
		echo 'The generated files are stale: run `make generate`.' >&2; exit 1; \
	fi
