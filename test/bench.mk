# Such as BENCH_FLAGS='--sizes=1000 --repeats=3'. BENCH_FLAGS=--help lists them.
BENCH_FLAGS ?=

.PHONY: bench

# Not `go run`, which would keep a SIGTERM from the benchmark.
bench: build tools ## Measure Punctual against the built-in controller; results go in bin/bench
	go build -C test -o ../bin/tools/bench ./cmd/bench
	@exec bin/tools/bench $(BENCH_FLAGS)
