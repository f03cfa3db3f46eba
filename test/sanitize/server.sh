# shellcheck shell=bash
# Sourced in the top folder, under test/scratch. Stops the scratch server, and
# gives its copy of PostgreSQL a module built with the sanitizers.

build=$(test/sanitize/build "$BITKIT_PG_CONFIG")
test/unprivileged "$PGHOST" pg_ctl stop --silent --pgdata=data
install -m 755 "$build/bitkit.so" "$(pg_config --pkglibdir)"
install -m 755 "$build/start.so" "$BITKIT_SCRATCH"

# Every server that a test starts from now on gets the sanitizers' runtime. A server
# leaves its memory to exit(), and measures the depth of the real stack.
postgres=$(pg_config --bindir)/postgres
mv "$postgres" "$postgres-plain"
cat >"$postgres" <<END
#!/bin/sh
export LD_PRELOAD='$(cat "$build/runtime") $BITKIT_SCRATCH/start.so' UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1:malloc_context_size=8
exec '$postgres-plain' "\$@"
END
chmod 755 "$postgres"

# sanitized COMMAND...: runs a server program in the scratch server's folder.
sanitized() {
    test/unprivileged "$PGHOST" "$@"
}
