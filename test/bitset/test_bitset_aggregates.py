"""The bitset aggregates in parallel plans, spilled hash tables and moving frames."""

import functools
import random

import pytest
from test_bitset import OPERATIONS, encode

FOLDS = {"and": OPERATIONS["&"], "or": OPERATIONS["|"], "xor": OPERATIONS["#"]}
ROWS = 90
FRAMES = [(-3, 0), (0, 0), (-29, 0), (-2, 2), (1, 4), (-5, -3), (0, None), (2, None), (None, 0)]


def fold(name, values):
    present = [bits for bits in values if bits is not None]
    return encode(functools.reduce(FOLDS[name], present)) if present else None


def load(db, table, values):
    db.execute(f"CREATE TABLE {table} (id int, b bitset) WITH (fillfactor = 10, parallel_workers = 2)")
    rows = [(row, None if bits is None else encode(bits)) for row, bits in enumerate(values)]
    db.cursor().executemany(f"INSERT INTO {table} VALUES (%s, %s::bytea::bitset)", rows)


def bound(offset, side):
    return f"UNBOUNDED {side}" if offset is None else f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"


@pytest.fixture(scope="module")
def days(shared_db):
    """Mostly full sets of unequal lengths, some stored out of line, with empty sets and stretches of NULLs."""
    rng = random.Random(9)
    values = []
    for row in range(ROWS):
        length = rng.choice([60, 64, 500, 70_000, 200_000])
        bits = rng.getrandbits(length) | rng.getrandbits(length) | rng.getrandbits(length)
        values.append(None if row < 2 or 40 <= row < 48 or rng.random() < 0.1 else 0 if row == 70 else bits)
    load(shared_db, "days", values)
    return values


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize(("first", "last"), FRAMES)
def test_frames(shared_db, days, name, first, last):
    frame = f"ORDER BY id ROWS BETWEEN {bound(first, 'PRECEDING')} AND {bound(last, 'FOLLOWING')}"
    expected = [
        fold(name, days[0 if first is None else max(row + first, 0) : None if last is None else max(row + last + 1, 0)])
        for row in range(ROWS)
    ]
    # The smaller setting makes the queue drop summaries and build them again.
    for work_mem, argument in (("64MB", "b"), ("64kB", "b | '{}'")):
        shared_db.execute(f"SET work_mem = '{work_mem}'")
        rows = shared_db.rows(f"SELECT (bitset_{name}_agg({argument}) OVER ({frame}))::bytea FROM days ORDER BY id")
        assert [row for row in range(ROWS) if rows[row] != (expected[row],)] == []


@pytest.mark.parametrize("name", FOLDS)
def test_shared_window_result_is_not_changed(shared_db, days, name):
    """Peer rows, and two mentions of one call, are handed the same value."""
    call = f"bitset_{name}_agg(b) OVER (ORDER BY id / 3 RANGE 1 PRECEDING)"
    rows = shared_db.rows(f"SELECT ({call} # '{{1}}')::bytea, ({call} # '{{1}}')::bytea FROM days ORDER BY id")
    for row, (first, second) in enumerate(rows):
        plain = fold(name, days[max(row // 3 - 1, 0) * 3 : (row // 3 + 1) * 3])
        assert first == second == (plain and encode(int.from_bytes(plain[5:], "little") ^ 2))


def test_frame_keeps_no_slices(db):
    """A short first set makes AND read a slice of each of the long ones that follow."""
    db.execute("""
        CREATE TABLE t AS
        SELECT n, bitset_fill('{}', 0, CASE n WHEN 1 THEN 400000 ELSE 2000000 END) AS b
        FROM generate_series(1, 60) n""")
    with db.transaction():
        db.execute("""
            DECLARE counts CURSOR FOR
            SELECT #bitset_and_agg(b) OVER (ORDER BY n ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM t""")
        assert db.value("FETCH counts") == 400_000
        held = db.value("SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'bitkit frame summary'")
    assert 50_000 <= held < 200_000


def test_running_build(shared_db):
    assert shared_db.rows("""
        SELECT bitset_to_array(bitset_agg(n) OVER (ORDER BY i)),
               bitset_to_array(bitset_agg(n) OVER (ORDER BY i ROWS 1 PRECEDING))
        FROM unnest('{NULL,9000000,3,NULL,70}'::int[]) WITH ORDINALITY t(n, i)""") == [
        ([], []),
        ([9000000], [9000000]),
        ([3, 9000000], [3, 9000000]),
        ([3, 9000000], [3]),
        ([3, 70, 9000000], [70]),
    ]


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("groups", [1, 7])
def test_parallel_fold(shared_db, days, name, groups):
    query = f"SELECT bitset_{name}_agg(b)::bytea FROM days WHERE id <> 70"
    if groups > 1:
        query += f" GROUP BY id % {groups} ORDER BY id % {groups}"
    values = [None if row == 70 else bits for row, bits in enumerate(days)]
    with shared_db.another() as db:
        db.force_parallel()
        db.execute("CREATE STATISTICS IF NOT EXISTS weekdays ON (id % 7) FROM days")
        db.execute(f"ANALYZE days; ALTER FUNCTION bitset_{name}_trans COST 10000")
        assert "Partial" in db.plan(query)
        assert db.rows(query) == [(fold(name, values[group::groups]),) for group in range(groups)]


@pytest.mark.parametrize("plan", ["parallel", "spilled", "sorted"])
def test_build(db, plan):
    db.execute("""
        CREATE TABLE events AS
        SELECT site, nullif(abs(hashint4(n) % CASE WHEN site > 495 THEN 9000000 ELSE site * 40 + 1 END), 0) AS uid
        FROM generate_series(1, 60000) n, mod(n, 500) site;
        ANALYZE events""")
    expected = db.rows("SELECT site, array_remove(array_agg(DISTINCT uid), NULL) FROM events GROUP BY 1 ORDER BY 1")
    query = "SELECT site, bitset_to_array(bitset_agg(uid)) FROM events GROUP BY 1"
    db.execute("SET bitkit.enable_batch_scan = off")
    if plan == "parallel":
        db.force_parallel()
    else:
        db.execute(f"SET work_mem = '64kB'; SET enable_{'sort' if plan == 'spilled' else 'hashagg'} = off")
    assert {"parallel": "Partial", "spilled": "Disk Usage", "sorted": "GroupAggregate"}[plan] in db.plan(
        query, "ANALYZE"
    )
    assert sorted(db.rows(query)) == expected


@pytest.mark.parametrize("name", ["bitset_agg", "bitset_and_agg", "bitset_or_agg", "bitset_xor_agg"])
def test_state_can_travel_between_servers(shared_db, name):
    assert shared_db.row(
        "SELECT aggtranstype::regtype::text, aggcombinefn <> 0 FROM pg_aggregate WHERE aggfnoid = %s::regproc", [name]
    ) == ("bitset", True)
