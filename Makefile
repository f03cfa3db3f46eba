# bitkit builds with PGXS. CONTRIBUTING.md describes the other targets.

# These run scripts, and work on a machine that has no PostgreSQL yet.
SCRIPTED = deps demo psql test test-all test-asserting test-citus test-timescaledb bench load-test fuzz sanitize lint dist deb
PGXS_GOALS = $(filter-out $(SCRIPTED),$(or $(MAKECMDGOALS),all))

ifeq ($(filter $(SCRIPTED),$(MAKECMDGOALS)),)
include extension.mk
else
.PHONY: $(SCRIPTED) $(PGXS_GOALS)
.NOTPARALLEL:

# A file name is not make syntax: a "$" in it stays.
override export CROARING := $(value CROARING)

# PGXS is read by a second make, so that it sees what `deps` has installed.
$(PGXS_GOALS):
	@$(MAKE) --no-print-directory $@

deps:
	@scripts/deps build

demo: override export EVENTS := $(value EVENTS)
demo: deps
	@test/scratch test/demo/run

psql: deps
	@test/scratch psql

test-all sanitize: export BITKIT_SLOW = 1
test test-all: deps
	@scripts/deps test
	@test/scratch test/run $(TESTS)

test-asserting:
	@config=$$(test/sanitize/build-server) && $(MAKE) --no-print-directory test-all PG_CONFIG="$$config"

test-citus test-timescaledb: test-%: deps
	@scripts/deps test
	@test/scratch test/$*/run

bench: deps
	@scripts/deps test
	@test/scratch test/bench/run.py $(BENCH)

load-test: deps
	@scripts/deps test
	@test/scratch test/bench/run.py --load $(BENCH)

fuzz: deps
	@test/fuzz/run

sanitize: deps
	@scripts/deps test
	@test/sanitize/run $(TESTS)

lint: deps
	@scripts/deps lint
	@scripts/lint

dist:
	@scripts/dist

deb:
	@scripts/deb
endif
