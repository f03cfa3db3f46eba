"""Aggregates against Python sets: plain, grouped, spilled, parallel and in windows."""

import collections
import functools
import operator
import random

import pytest
from support.roaring_model import NARROW, both_widths, members_of, random_set, store

OPERATIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def combined(name, sets):
    sets = [members for members in sets if members is not None]
    return functools.reduce(OPERATIONS[name], sets) if sets else None


def occurrences(sets):
    return collections.Counter(member for members in sets for member in members or ())


def at_least(counts, k):
    return {member for member, count in counts.items() if count >= k} if counts else None


def overlapping_sets(width, seed, count, largest):
    rng = random.Random(seed)
    core = random_set(rng, width, largest=False) | {7}
    return [None if rng.random() < 0.15 else core | random_set(rng, width, largest) for _ in range(count)]


@both_widths
@pytest.mark.parametrize("parallel", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_set_operations_and_thresholds(db, width, parallel):
    sets = overlapping_sets(width, 1, 5, True) + overlapping_sets(width, 1, 100, False)
    store(db, width, sets)
    if parallel:
        db.force_parallel()
        assert "Partial" in db.plan(width.sql("SELECT RB_or_agg(b), RB_atleast_agg(b, 2) FROM sets"))
    for name in OPERATIONS:
        query = f"SELECT id % 3, RB_{name}_agg(b)::bytea, RB_{name}_cardinality_agg(b) FROM sets GROUP BY 1"
        for group, flat, count in db.rows(width.sql(query)):
            expected = combined(name, sets[group::3])
            assert (members_of(width, flat), count) == (expected, len(expected))
        query = f"SELECT RB_{name}_agg(b), RB_{name}_cardinality_agg(b) FROM sets WHERE b IS NULL"
        assert db.row(width.sql(query)) == (None, None)
    counts = occurrences(sets)
    for k in (1, 2, 3, 4, 7, 8, 21, 90, 2**63 - 1):
        flat = db.value(width.sql(f"SELECT RB_atleast_agg(b, {k})::bytea FROM sets"))
        assert members_of(width, flat) == at_least(counts, k)


@both_widths
@pytest.mark.parametrize("seed", range(4))
def test_short_arrays_that_meet_longer_ones(db, width, seed):
    """Scattered members wait in a buffer, and those added to an ordered array are sorted alone."""
    rng = random.Random(seed)
    sets = [set(rng.sample(range(0, 300_000, 60), rng.choice([1, 5, 40, 900, 2500]))) for _ in range(60)]
    store(db, width, sets)
    for name in "or", "xor":
        for group, flat in db.rows(width.sql(f"SELECT id % 20, RB_{name}_agg(b)::bytea FROM sets GROUP BY 1")):
            assert members_of(width, flat) == combined(name, sets[group::20])


@both_widths
@pytest.mark.slow
@pytest.mark.parametrize("plan", ["hashed", "spilled", "sorted", "parallel"])
def test_building(db, width, plan):
    """Groups of one row to ten thousand, with repeats, NULLs, runs and scattered ids."""
    db.execute(
        width.sql(f"""
        CREATE TABLE events AS
        SELECT CASE WHEN i % 2 = 0 THEN i % 8 ELSE 10 + i % 4999 END AS g,
               CASE WHEN i % 97 = 0 THEN NULL WHEN i % 8 = 0 THEN i / 8 - 9000 WHEN i % 8 = 2 THEN i % 50
                    WHEN i % 8 = 4 THEN abs(hashint4(i) % 300000)
                    ELSE hashint4extended(i, 0) >> {64 - width.bits} END::MEMBER AS id
        FROM generate_series(1, 80000) i; ANALYZE events""")
    )
    db.execute("SET bitkit.enable_batch_scan = off")
    db.execute("SET enable_sort = off" if plan != "sorted" else "SET enable_hashagg = off")
    db.execute("SET work_mem = '64kB'" if plan == "spilled" else "SET work_mem = '1GB'")
    query = width.sql("SELECT g, RB_build_agg(id) AS b, RB_agg(id) AS same FROM events GROUP BY g")
    if plan == "parallel":
        db.force_parallel()
    marker = {"hashed": "Batches: 1 ", "spilled": "Disk Usage", "sorted": "GroupAggregate", "parallel": "Partial"}
    assert marker[plan] in db.plan(query, "ANALYZE")
    db.execute(f"CREATE TABLE built AS {query}")
    differences = """
        SELECT count(*) FROM (SELECT g, id FROM events WHERE id IS NOT NULL GROUP BY g, id) plain
        FULL JOIN (SELECT g, RB_iterate(b) id FROM built WHERE b = same) listed USING (g, id)
        WHERE plain.id IS NULL OR listed.id IS NULL"""
    assert db.value(width.sql(differences)) == 0
    assert db.value("SELECT sum(#b) FROM built") == db.value("SELECT count(DISTINCT (g, id)) FROM events WHERE id = id")


FRAMES = {
    "2 PRECEDING AND CURRENT ROW": (-2, 0),
    "CURRENT ROW AND CURRENT ROW": (0, 0),
    "9 PRECEDING AND 3 FOLLOWING": (-9, 3),
    "5 PRECEDING AND 4 PRECEDING": (-5, -4),
    "2 FOLLOWING AND 6 FOLLOWING": (2, 6),
    "1 FOLLOWING AND UNBOUNDED FOLLOWING": (1, 999),
    "UNBOUNDED PRECEDING AND CURRENT ROW": (-999, 0),
}


@both_widths
@pytest.mark.slow
@pytest.mark.parametrize("work_mem", ["64kB", "64MB"])
def test_moving_frames(db, width, work_mem):
    sets = overlapping_sets(width, 2, 20, False)
    sets[8:8] = [None] * 3 + [set(range(60000, 70000)), set(range(0, 20000, 3))]
    store(db, width, sets)
    db.execute(f"SET work_mem = '{work_mem}'")
    for frame, (first, last) in FRAMES.items():
        for name in OPERATIONS:
            query = f"""SELECT id, (RB_{name}_agg(b) OVER w)::bytea, RB_{name}_cardinality_agg(b) OVER w
                        FROM sets WINDOW w AS (ORDER BY id ROWS BETWEEN {frame})"""
            for row, flat, count in db.rows(width.sql(query)):
                expected = combined(name, sets[max(row + first, 0) : max(row + last + 1, 0)])
                assert (members_of(width, flat), count) == (expected, None if expected is None else len(expected))


def test_frames_with_partitions_filters_and_plain_mode(db):
    sets = overlapping_sets(NARROW, 3, 40, False)
    store(db, NARROW, sets)
    query = """SELECT id, (rb_or_agg(b | b) FILTER (WHERE id % 5 <> 0) OVER w)::bytea,
                      (rb_atleast_agg(b, 2) OVER w)::bytea, rb_to_array(rb_build_agg(id) OVER w)
               FROM sets WINDOW w AS (PARTITION BY id % 2 ORDER BY id RANGE 8 PRECEDING)"""
    for row, united, twice, ids in db.rows(query):
        frame = [i for i in range(row - 8, row + 1, 2) if i >= 0]
        assert members_of(NARROW, united) == combined("or", [sets[i] for i in frame if i % 5])
        assert members_of(NARROW, twice) == at_least(occurrences(sets[i] for i in frame), 2)
        assert ids == frame


@pytest.mark.slow
def test_a_frame_too_large_for_the_queue_is_recomputed(db):
    """Six computed inputs of 64 MiB pass the queue's limit of 256 MB."""
    query = """SELECT rb_or_cardinality_agg(b >> i) OVER (ORDER BY i ROWS BETWEEN CURRENT ROW AND 4 FOLLOWING)
               FROM (SELECT rb_or_agg(part >> 65536 * n) b
                     FROM (SELECT rb_build_agg(8 * m) part FROM generate_series(0, 8191) m) one,
                          generate_series(0, 8191) n) base, generate_series(0, 5) i"""
    assert db.rows(query) == [(frame * 8192 * 8192,) for frame in (5, 5, 4, 3, 2, 1)]


def test_a_users_own_aggregate(db):
    db.execute("""
        CREATE AGGREGATE by_operator(roaringbitmap) (SFUNC = rb_or, STYPE = roaringbitmap);
        CREATE AGGREGATE with_start(roaringbitmap) (SFUNC = rb_or_trans, STYPE = roaringbitmap, INITCOND = '{9}')""")
    query = """SELECT rb_to_array(by_operator(rb_build(ARRAY[i]))), rb_to_array(with_start(rb_build(ARRAY[i])))
               FROM generate_series(1, 4) i GROUP BY i % 2 ORDER BY 1"""
    assert db.rows(query) == [([1, 3], [1, 3, 9]), ([2, 4], [2, 4, 9])]
