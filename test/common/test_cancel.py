"""Long calls notice a cancel, and the session's next answer is the same. bench_limits.py times the wait."""

import re
import time

import psycopg
import pytest
from support import long_calls

VALUES = long_calls.values(0.0005)

CANCEL = "CASE WHEN round = 3 THEN pg_cancel_backend(pg_backend_pid()) END"

# These look up one place, add up stored counts, or make one pass at the speed of memory. They need no check.
SHORT = re.compile(
    r"#v|v = w|v @> \d+|rb(64)?_(index|max|range_cardinality)\(.*|rb64_range\(.*|b\w+_hash\(v\)|bloom_agg.*"
)


def notices_a_cancel(db, call):
    """Whether the call itself checks for interrupts. No clock is involved.

    The backend cancels itself just before the call's third round, and draws a number just after it. The first two
    rounds bring the arguments into memory, so that the server's own checks in fetching them do not count.
    """
    steps = [CANCEL, f"({call}) IS NULL", "nextval('rounds')"]
    if "_agg(" in call:
        steps = [f"count({CANCEL})", call, "count(nextval('rounds'))"]
    db.execute("SELECT setval('rounds', 1, false)")
    rows = "large, LATERAL (SELECT round, v AS w FROM generate_series(1, 4) AS round OFFSET 0) AS twin"
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(f"SELECT {', '.join(steps)} FROM {rows}")
    return db.value("SELECT last_value FROM rounds") == 2


@pytest.mark.parametrize("kind", VALUES)
def test_each_long_call_checks_for_interrupts(db, kind):
    expression, calls = long_calls.values(0.005)[kind]
    long_calls.store(db, expression)
    db.execute("CREATE SEQUENCE rounds; SET jit = off; SET bitkit.enable_batch_scan = off")
    # A window function's rounds cannot be told apart in this way.
    calls = [call for call in calls if " OVER " not in call and not SHORT.fullmatch(call)]
    assert [call for call in calls if not notices_a_cancel(db, call)] == []
    assert not notices_a_cancel(db, "pg_column_size(v)")


@pytest.mark.slow
@pytest.mark.parametrize("kind", VALUES)
def test_a_cancelled_call_leaves_nothing_damaged(shared_db, kind):
    db = shared_db
    expression, calls = VALUES[kind]
    long_calls.store(db, expression)
    for call in calls:
        query = long_calls.query(call, "hashtext(({})::text)")
        start = time.monotonic()
        expected = db.rows(query)
        milliseconds = (time.monotonic() - start) * 1000
        for share in 0.1, 0.4:
            # The sleep makes the timeout certain, wherever it strikes.
            with pytest.raises(psycopg.errors.QueryCanceled):
                timeout = 1 + int(share * milliseconds)
                db.execute(f"SET LOCAL statement_timeout = {timeout}; {query}; SELECT pg_sleep(60)")
        assert db.rows(query) == expected, call


def test_a_variable_survives_a_timeout_in_its_own_update(db):
    db.execute(
        """CREATE FUNCTION interrupted() RETURNS boolean LANGUAGE plpgsql AS $$
           DECLARE
               wide roaringbitmap64 := rb64_fill('{}', 0, 1e9::bigint);
               dense bitset := bitset_fill('{}', 0, 1e8::bigint);
           BEGIN
               LOOP
                   wide := rb64_flip(wide, 0, 2e9::bigint);
                   dense := bitset_flip(dense, 0, 2e8::bigint);
               END LOOP;
           EXCEPTION WHEN query_canceled THEN
               RETURN #wide = 1e9 AND rb64_longest_run(wide) = 1e9 AND #dense = 1e8 AND bitset_longest_run(dense) = 1e8;
           END $$"""
    )
    answers = []
    for timeout in range(100, 200, 20):
        try:
            answers.append(db.execute(f"SET LOCAL statement_timeout = {timeout}; SELECT interrupted()"))
        except psycopg.errors.QueryCanceled:
            continue  # it struck before the loop began
    assert answers and all(answer.nextset() and answer.fetchone() == (True,) for answer in answers)
