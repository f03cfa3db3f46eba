"""Workers answer their part of ordinary SQL from rollups or by the batch scan, and as one server would."""

import random

import pytest
from shard_checks import COLUMNS, assert_same, create, create_events, on_both, rows, uses_rollups, worker_plans

BY_DAY = "SELECT tenant, day, count(DISTINCT id) AS people, count(*) AS events, sum(cents) FROM events GROUP BY 1, 2"
KEYS = ["", "day", "tenant", "tag", "day, tenant", "day / 2", "tag, day"]
AGGREGATES = [
    "count(*)",
    "count(DISTINCT id)",
    "count(DISTINCT name)",
    "count(DISTINCT tenant)",
    "sum(cents)",
    "max(day)",
    "rb_agg(id)",
    "rb_cardinality(rb_agg(id))",
    "rb_build_agg(id)",
    "rb_agg(id) FILTER (WHERE tag = 't0')",
    "count(DISTINCT id) FILTER (WHERE day > 2)",
    "bsi_sum_agg(id, cents)",
    "hll_agg(name)",
]
FILTERS = ["true", "tenant = 2", "tenant IN (1, 5)", "day >= 2", "tag IS NULL", "tenant = 4 AND day < 3", "day = 77"]


def draw_query(draw):
    keys = draw.choice(KEYS)
    outputs = ", ".join(filter(None, [keys, *draw.sample(AGGREGATES, draw.randint(1, 3))]))
    having = " HAVING count(*) > 40" if draw.random() < 0.2 else ""
    return f"SELECT {outputs} FROM events WHERE {draw.choice(FILTERS)}{keys and f' GROUP BY {keys}'}{having}"


@pytest.mark.parametrize(("by", "partitioned"), [("tenant", False), ("id", True)])
def test_drawn_queries_give_the_plain_answer(db, by, partitioned):
    create_events(db, by, 8000, partitioned)
    create(db)
    db.execute("ANALYZE events")
    # With this on, Citus 14 miscounts several DISTINCT aggregates, even without bitkit.
    db.execute("SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'enable_presorted_aggregate'")
    draw, from_rollups = random.Random(25), 0
    for number in range(80):
        query = draw_query(draw)
        with db.transaction():
            if number % 10 == 0:
                on_both(db, f"DELETE FROM events WHERE mod(n, 97) = {number}")
                on_both(db, f"INSERT INTO events {rows(40, number + 1)}")
            assert_same(db, query)
        from_rollups += number % 4 == 0 and uses_rollups(db, query)
    assert from_rollups >= 3


@pytest.mark.parametrize(
    ("by", "queries"),
    [
        ("tenant", ["SELECT day, count(DISTINCT id) FROM events WHERE tenant = 2 GROUP BY 1", BY_DAY]),
        ("id", ["SELECT day, count(DISTINCT id), sum(cents) FROM events GROUP BY 1", BY_DAY]),
        ("tenant", ["SELECT day, #rb_agg(id) FROM events GROUP BY 1", "SELECT rb_build_agg(id) FROM events"]),
    ],
)
def test_workers_read_their_rollups(db, by, queries):
    create_events(db, by, 20000)
    create(db, BY_DAY)
    db.execute("ANALYZE events")
    for query in queries:
        assert uses_rollups(db, query), worker_plans(db, query)
        assert_same(db, query)


@pytest.mark.parametrize("by", ["tenant", "id"])
def test_rollup_for_takes_one_call(db, by):
    query = "SELECT day, count(DISTINCT id) FROM events WHERE tenant = 2 GROUP BY 1"
    create_events(db, by, 20000)
    db.execute("ANALYZE events")
    db.execute("SELECT bitkit_rollup_for('live', %s)", [query])
    assert uses_rollups(db, query)
    assert_same(db, query)
    assert "is used" in db.value("SELECT bitkit_explain(%s)", [query])
    assert "is not used" in db.value("SELECT bitkit_explain('SELECT sum(n) FROM events')")
    assert "already" in db.value("SELECT bitkit_rollup_for('again', %s)", [query])
    db.execute("SELECT bitkit_rollup_for('total', 'SELECT count(DISTINCT name) FROM events')")
    assert db.value("SELECT count(*) FROM bitkit_rollups WHERE problem IS NULL") == 2


def test_rollup_for_estimates_well_from_any_sample_of_the_shards(db):
    create_events(db, count=20000)
    query = "SELECT day, count(DISTINCT id) FROM events GROUP BY 1"
    for _ in range(60):
        assert "About 6 groups" in db.value("SELECT bitkit_rollup_for('live', %s, dry_run => true)", [query])


@pytest.mark.parametrize("binary", ["on", "off"])
def test_partial_aggregates_use_the_batch_scan(db, binary):
    create_events(db, count=20000)
    db.execute(f"SELECT bitkit_accelerate('events'); ANALYZE events; SET citus.enable_binary_protocol = {binary}")
    for call in ["rb_agg(id)", "hll_agg(name)", "bsi_sum_agg(id, cents)", "rb_agg(id) FILTER (WHERE cents > 1)"]:
        for query in (f"SELECT {call} FROM events", f"SELECT day, {call}, count(*) FROM events GROUP BY 1"):
            plans = worker_plans(db, query)
            assert len(plans) == 4 and all("partial_agg" in plan and "Bitkit Batch" in plan for plan in plans), plans
            assert_same(db, query)
        assert_same(db, f"SELECT {call} FROM events WHERE cents > 99")


def test_a_direct_call_of_the_wrapper_means_the_same_with_the_batch_scan(db):
    db.execute(f"CREATE TABLE twin ({COLUMNS}); INSERT INTO twin {rows(3000)}; SELECT bitkit_accelerate('twin')")
    query = "SELECT worker_partial_agg('rb_build_agg(int)'::regprocedure, id)::text::roaringbitmap FROM twin"
    assert "Bitkit Batch" in db.plan(query)
    assert db.value(query) == db.value("SELECT rb_build_agg(id) FROM twin")
    assert "type correctness" in db.error(query.replace(", id)", ", name)")).message_primary


@pytest.mark.parametrize(("by", "keys"), [("id", "NULL"), ("tenant", """'{"tenant": 2}'"""), ("tenant", "NULL")])
def test_funnels_run_on_the_workers(db, by, keys):
    """With neither the id nor one tenant, only the answer is checked."""
    create_events(db, by)
    on_both(db, "ALTER TABLE events ADD at timestamptz")
    on_both(db, "UPDATE events SET at = to_timestamp(1767225600 + n * 600)")
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute("SET citus.log_remote_commands = on")
    for more in ("", ", breakdown => 'day'", ", ordering => 'strict'"):
        call = f"""SELECT * FROM bitkit_funnel(%s, id => 'id', at => 'at', event => 'name', steps => '{{k1,k2,k3}}',
                                               within => '7 days', keys => {keys}{more})"""
        expected = db.rows(call, ["twin"])
        assert db.rows(call, ["events"]) == expected and expected[0][3] > 0
    if by == "id" or keys != "NULL":
        assert any("bitkit_funnel" in command and "trial.events_" in command for command in notices)
