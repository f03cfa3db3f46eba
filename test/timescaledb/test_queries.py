"""Ordinary SQL on an accelerated hypertable, beside the same SQL on a plain table that bitkit leaves alone."""

import random

import pytest
from hypertable import Hypertable, day, timescale_cluster, timescale_database
from support import wait_for

KEYS = {
    "hourly": "time_bucket('1 hour', at)",
    "paris": "time_bucket('1 day', at, 'Europe/Paris')",
}
BUCKETS = [
    "time_bucket('1 hour', at)",
    "time_bucket('6 hours', at)",
    "time_bucket('90 minutes', at)",
    "time_bucket('1 day', at)",
    "time_bucket('1 week', at)",
    "time_bucket('1 month', at)",
    "time_bucket('1 day', at, 'Europe/Paris')",
    "time_bucket('1 day', at, 'Asia/Kolkata')",
    "time_bucket('1 day', at, interval '3 hours')",
    "time_bucket('2 days', at, timestamptz '2026-01-02 05:30Z')",
    "time_bucket('1 day', at AT TIME ZONE 'America/New_York')",
    "date_trunc('day', at)",
    "at::date",
]
MEASURES = ["count(*)", "count(DISTINCT uid)", "count(DISTINCT visitor)", "sum(cents)"]
DAILY = "SELECT time_bucket('1 day', at), count(DISTINCT visitor) FROM events GROUP BY 1"


def load(db):
    """Most chunks are compressed, and two of those have uncompressed rows too."""
    events = Hypertable(db)
    events.partition()
    events.insert(0, 10, 40_000)
    events.compress(7)
    events.insert(5, 8, 600)
    db.execute("ANALYZE events; SELECT bitkit_accelerate('events')")
    return events


def roll_up(db, name):
    query = f"SELECT {KEYS[name]} AS t, action, {', '.join(f'{m} AS m{i}' for i, m in enumerate(MEASURES))}"
    db.execute("SELECT bitkit_rollup_create(%s, %s)", [name, f"{query} FROM events GROUP BY 1, 2"])


def draw_query(draw):
    keys = draw.sample([draw.choice(BUCKETS), "action"], draw.randrange(3))
    first = draw.choice([draw.randrange(8), round(draw.uniform(0, 8), 3)])
    tests = [
        f"at >= {day(first)}",
        f"at < {day(first + draw.choice([1, 2.37, 5]))}",
        f"at > now() - (now() - {day(first)})",
        draw.choice(["action = 'buy'", "action <> 'view'"]),
    ]
    where = " AND ".join(draw.sample(tests, draw.randrange(3))) or "true"
    outputs = ", ".join(keys + draw.sample(MEASURES, draw.randint(1, 3)))
    return f"SELECT {outputs} FROM events WHERE {where} GROUP BY {', '.join(keys) or '()'}"


def compare(db, query):
    assert sorted(db.rows(query)) == sorted(db.rows(query.replace("events", "present"))), query


def is_from_rollup(db, query):
    plan = db.plan(query, "ANALYZE, COSTS OFF, TIMING OFF")
    return "Bitkit Rollup" in plan and "Answered From Table" not in plan


@pytest.fixture(scope="module")
def loaded(cluster):
    with timescale_database(cluster) as db:
        yield load(db)


def test_the_batch_scan_reads_uncompressed_chunks(loaded):
    plan = loaded.db.plan(DAILY, "COSTS OFF")
    assert "Bitkit Batch Aggregate" in plan, plan
    for number in 7, 8, 9:
        assert f"(Bitkit Batch Scan) on {loaded.chunk(number).split('.')[1]}" in plan, plan
    assert plan.count("ColumnarScan") == 7, plan
    compare(loaded.db, DAILY)


@pytest.mark.parametrize("in_parallel", [False, True])
def test_drawn_queries_with_the_batch_scan(loaded, in_parallel):
    draw, batched = random.Random(in_parallel), 0
    with loaded.db.another() as db:
        if in_parallel:
            db.force_parallel()
        for query in (draw_query(draw) for _ in range(40)):
            batched += "Bitkit Batch" in db.plan(query)
            compare(db, query)
    assert batched >= 15


def test_simple_aggregates_stay_vectorized_on_compressed_chunks(loaded):
    query = "SELECT action, count(*), sum(cents) FROM events WHERE {} GROUP BY 1"
    assert "VectorAgg" in loaded.db.plan(query.format("true"))
    assert "Bitkit Batch Scan" in loaded.db.plan(query.format("at >= '2026-01-08'"))


def test_one_chunk_and_only(loaded):
    db = loaded.db
    for number in 1, 6, 9:
        found = db.row(f"SELECT count(DISTINCT visitor), rb_cardinality(rb_agg(uid)) FROM {loaded.chunk(number)}")
        assert found == db.row(f"""SELECT count(DISTINCT visitor), count(DISTINCT uid) FROM present
                                   WHERE at::date = {day(number)}""")
    assert db.value("SELECT count(DISTINCT visitor) FROM ONLY events") == 0


@pytest.mark.parametrize("name", KEYS)
def test_drawn_queries_with_a_rollup(db, name):
    events, draw, answered = load(db), random.Random(name), 0
    roll_up(db, name)
    assert is_from_rollup(db, f"SELECT {KEYS[name]}, count(DISTINCT visitor) FROM events GROUP BY 1")
    assert db.value("SELECT count(DISTINCT visitor) FROM ONLY events") == 0
    for step in (
        lambda: events.insert(3, 12, 900),
        lambda: events.change("DELETE FROM {} WHERE uid = 3 AND action = 'buy'"),
        lambda: events.compress(9),
        lambda: events.drop(1),
        lambda: db.execute(f"CALL merge_chunks('{events.chunk(3)}', '{events.chunk(4)}')"),
        lambda: db.execute(f"CALL split_chunk('{events.chunk(9)}')"),
        lambda: db.execute(f"TRUNCATE {events.chunk(1)}; DELETE FROM present WHERE at < {day(2)}"),
    ):
        step()
        compare(db, "SELECT action, count(*), count(DISTINCT visitor) FROM events GROUP BY 1")
        wait_for(lambda: is_from_rollup(db, "SELECT count(DISTINCT visitor) FROM events"))
        for query in (draw_query(draw) for _ in range(10)):
            answered += is_from_rollup(db, query)
            compare(db, query)
    assert answered >= 15


def test_coarser_buckets_and_ragged_ranges(db):
    load(db)
    roll_up(db, "hourly")
    for query in (
        DAILY,
        DAILY.replace("at)", "at, 'Europe/Paris')"),
        DAILY.replace("GROUP", f"WHERE at > {day(0.31)} AND at < {day(8.77)} GROUP"),
    ):
        assert is_from_rollup(db, query), db.plan(query, "ANALYZE")
        compare(db, query)


def test_a_prepared_statement_sees_new_and_dropped_chunks(db):
    events = load(db)
    roll_up(db, "hourly")
    query = "SELECT count(*), count(DISTINCT visitor) FROM {} WHERE at >= {}"
    db.execute(f"SET plan_cache_mode = force_generic_plan; PREPARE q (timestamptz) AS {query.format('events', '$1')}")
    for step in (lambda: None, lambda: events.insert(9, 13), lambda: events.compress(11), lambda: events.drop(4)):
        step()
        assert db.row(f"EXECUTE q ({day(1.5)})") == db.row(query.format("present", day(1.5)))


def test_rollup_for(db):
    events = Hypertable(db)
    events.partition()
    db.execute(f"INSERT INTO events {events.new_rows(0, 10, 250_000)}")
    events.compress(9)
    db.execute("ANALYZE events")
    expected = sorted(db.rows(DAILY))
    db.execute("SELECT bitkit_rollup_for('daily', %s)", [DAILY])
    with db.another() as fresh:
        assert is_from_rollup(fresh, DAILY)
        assert sorted(fresh.rows(DAILY)) == expected


def test_with_bitkit_loaded_first():
    settings = "shared_preload_libraries = 'bitkit, timescaledb'"
    with timescale_cluster(settings) as cluster, timescale_database(cluster) as db:
        load(db)
        roll_up(db, "hourly")
        for query in DAILY, DAILY.replace("DISTINCT visitor", "*"):
            assert is_from_rollup(db, query), db.plan(query, "ANALYZE")
            compare(db, query)
