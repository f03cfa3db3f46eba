"""The aggregates give the same bytes in every plan, and in little memory."""

import random
import re

import pytest
from support import hll_model as model

AGGREGATES = [
    "hll_agg(uid)",
    "hll_agg(uid::text, 8)",
    "hll_agg(md5(uid::text)::uuid)",
    "hll_agg(int4send(uid), 6 + uid % 3) FILTER (WHERE uid IS NOT NULL)",
    "approx_count_distinct(uid)",
    "hll_redis_agg(uid::text)",
    "hll_add_agg(hll_hash_integer(uid))",
    "hll_add_agg(hll_hash_integer(uid), 9, 4, 0, 1)",
    "hll_union_agg(hll_insert(hll_create(10), uid))",
    "internal_add(hll_hash_integer(uid), 10)",
]
COLUMNS = ", ".join(f"({aggregate})::text" for aggregate in AGGREGATES)


@pytest.fixture(scope="module")
def events(shared_db):
    """Groups of every size from 1 row to 16,384, and one with only NULLs."""
    shared_db.execute(
        """CREATE TABLE events AS
               SELECT nullif(g * 7 % 20011, 7) uid, floor(log(2, g))::int page FROM generate_series(1, 32767) g
               ORDER BY hashint4(g);
           ANALYZE events;
           CREATE AGGREGATE internal_add(hll_hashval, integer) (
               SFUNC = hll_add_trans1, STYPE = internal, FINALFUNC = hll_pack, COMBINEFUNC = hll_union_internal,
               SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize, PARALLEL = SAFE)"""
    )
    return shared_db


@pytest.mark.parametrize(
    ("settings", "node"),
    [
        ("SET enable_sort = off", "HashAggregate"),
        ("SET enable_sort = off; SET work_mem = '64kB'", "HashAggregate"),
        ("parallel; SET enable_hashagg = off", "Partial GroupAggregate"),
        ("parallel; SET enable_sort = off", "Partial HashAggregate"),
    ],
)
def test_every_plan_equals_aggregating_each_group_alone(events, settings, node):
    expected = [events.row(f"SELECT {page}, {COLUMNS} FROM events WHERE page = {page}") for page in range(15)]
    query = f"SELECT page, {COLUMNS} FROM events GROUP BY page"
    with events.another() as db:
        if settings.startswith("parallel"):
            db.force_parallel()
        db.execute("SET bitkit.enable_batch_scan = off;" + settings.removeprefix("parallel"))
        assert node in db.plan(query)
        assert sorted(db.rows(query)) == expected


def test_grouping_sets_and_running_totals_leave_the_state_usable(events):
    total = events.row(f"SELECT {COLUMNS} FROM events")
    assert events.row(f"SELECT {COLUMNS} FROM events GROUP BY ROLLUP (page) HAVING grouping(page) = 1") == total
    for call in "hll_agg(uid)", "approx_count_distinct(uid)", "hll_add_agg(hll_hash_integer(uid))":
        running = events.rows(f"SELECT DISTINCT page, {call} OVER (ORDER BY page) FROM events ORDER BY 1")
        assert running == [events.row(f"SELECT {page}, {call} FROM events WHERE page <= {page}") for page in range(15)]


def test_the_sessions_defaults_reach_parallel_workers(events):
    query = "SELECT hll_send(hll_add_agg(uid::hll_hashval)) FROM events"
    uids = [uid for (uid,) in events.rows("SELECT uid FROM events WHERE uid IS NOT NULL")]
    with events.another() as db:
        db.force_parallel()
        db.execute("SET parallel_leader_participation = off; SELECT hll_set_defaults(7, 3, 4, 0)")
        for batches in "on", "off":
            db.execute(f"SET bitkit.enable_batch_scan = {batches}")
            assert "Gather" in db.plan(query)
            assert db.value(query) == model.v1_sketch(uids, 7, 3, 4, 0)


def test_partial_states_that_differ_are_refused(db):
    db.execute(
        """CREATE TABLE days (day int, h hll) PARTITION BY LIST (day);
           CREATE TABLE day1 PARTITION OF days FOR VALUES IN (1);
           CREATE TABLE day2 PARTITION OF days FOR VALUES IN (2);
           INSERT INTO days SELECT d, hll_empty(10 + d) || d::hll_hashval FROM generate_series(1, 2) d;
           SET enable_partitionwise_aggregate = on"""
    )
    assert "Partial Aggregate" in db.plan("SELECT hll_union_agg(h) FROM days")
    assert db.error("SELECT hll_union_agg(h) FROM days").sqlstate == "22000"


def test_every_aggregate_has_a_state_that_can_leave_the_server(shared_db):
    assert shared_db.rows(
        """SELECT DISTINCT aggtranstype::regtype::text, aggcombinefn::text FROM pg_aggregate
           JOIN pg_proc p ON p.oid = aggfnoid WHERE proname ~ '^hll_|^approx_count_distinct'"""
    ) == [("hll", "hll_union_step")]


@pytest.mark.parametrize("call", ["hll_agg(g)", "hll_redis_agg(g::text)", "hll_add_agg(hll_hash_integer(g), 14, 5, 0)"])
@pytest.mark.parametrize(("keys", "most_bytes"), [(10, 500), (100, 4000)])
@pytest.mark.slow
@pytest.mark.unsanitized
def test_small_groups_take_little_memory(db, call, keys, most_bytes):
    groups = 1000000 // keys
    db.execute("SET work_mem = '16GB'; SET enable_sort = off")
    plan = db.plan(f"SELECT {call} FROM generate_series(1, 1000000) g GROUP BY g % {groups}", "ANALYZE, TIMING OFF")
    assert int(re.search(r"Batches: 1 +Memory Usage: (\d+)kB", plan)[1]) * 1024 < groups * most_bytes


def native_day(generator):
    keys = generator.sample(range(2000), generator.choice([0, 1, 5, 30, 900]))
    return generator.choice([model.native_sketch(keys, generator.choice([8, 10, 10, 10]))] * 9 + [model.v1_sketch([])])


def v1_day(generator):
    hashes = [model.key_hash(key) for key in generator.sample(range(2000), generator.choice([0, 1, 5, 30, 900]))]
    return generator.choice([model.v1_sketch(hashes, 9)] * 60 + [model.v1_header(0, 9)])


def day_above_its_threshold(generator):
    return model.v1_explicit([model.key_hash(key) for key in range(generator.choice([0, 1, 2, 5, 6]))], 6, 5, 2)


def large_day(generator):
    return model.native_registers(model.random_registers(generator, 9000, 12))


@pytest.mark.parametrize("make_day", [native_day, v1_day, day_above_its_threshold, large_day])
def test_moving_frames_equal_plain_unions(db, make_day):
    generator = random.Random(1)
    days = [None if generator.random() < 0.15 or 40 < day < 50 else make_day(generator) for day in range(120)]
    db.execute("CREATE TABLE days AS SELECT d, h::hll FROM unnest(%s::bytea[]) WITH ORDINALITY AS given (h, d)", [days])
    frames = {
        "ROWS 6 PRECEDING": "BETWEEN a.d - 6 AND a.d",
        "ROWS CURRENT ROW": "= a.d",
        "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING": "BETWEEN a.d - 1 AND a.d + 1",
        "RANGE BETWEEN 30 PRECEDING AND 3 PRECEDING": "BETWEEN a.d - 30 AND a.d - 3",
        "ROWS BETWEEN 2 FOLLOWING AND 1 FOLLOWING": "< 0",
        "ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING": ">= a.d + 2",
        "ROWS 4 PRECEDING EXCLUDE CURRENT ROW": "BETWEEN a.d - 4 AND a.d - 1",
    }
    for frame, members in frames.items():
        plain = db.rows(
            f"SELECT (SELECT hll_union_agg(h ORDER BY d) FROM days WHERE d {members}) FROM days a ORDER BY d"
        )
        for work_mem in "64MB", "64kB":
            db.execute(f"SET work_mem = '{work_mem}'")
            assert db.rows(f"SELECT hll_union_agg(h) OVER (ORDER BY d {frame}) FROM days ORDER BY d") == plain, frame


@pytest.mark.parametrize("distinct", [1, 100, 129, 161, 300, 1536, 1537, 5000])
def test_repeated_keys_in_any_order(shared_db, distinct):
    """A state lists its hashes until they prove too many or too repetitive."""
    expected = model.native_sketch(range(distinct)), model.v1_sketch(range(distinct))
    for key in f"g % {distinct}", "g / 3":
        assert (
            shared_db.row(
                f"""SELECT hll_send(hll_agg({key})), hll_send(hll_add_agg(({key})::hll_hashval))
                    FROM generate_series(0, {3 * distinct - 1}) g"""
            )
            == expected
        )
