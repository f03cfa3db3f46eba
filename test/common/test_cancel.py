"""Long calls are cancelled part-way, and the session's next answer is the same. bench_limits.py times the wait."""

import time

import psycopg
import pytest
from support import long_calls

VALUES = long_calls.values(0.0005)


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
