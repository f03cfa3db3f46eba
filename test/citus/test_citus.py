"""A coordinator and two workers on loopback give the answers of one server, and do the work on the workers."""

import re

import pytest
from support import connect, database
from support.samples import ROWS, aggregate_calls

with connect() as catalog:
    CALLS = aggregate_calls(catalog)


@pytest.fixture(scope="module")
def cluster(citus):
    with citus.db.another() as db:
        db.execute("CREATE SCHEMA aggregates; SET search_path = aggregates, public")
        db.execute(f"SET citus.shard_count = 8; CREATE TABLE events AS {ROWS} LIMIT 0")
        db.execute("SELECT create_distributed_table('events', 'id')")
        db.execute(f"INSERT INTO events {ROWS}")
        assert db.value("SELECT count(DISTINCT nodeport) FROM citus_shards") == 2
        yield db
        db.execute("DROP SCHEMA aggregates CASCADE")


@pytest.fixture(scope="module")
def single():
    with database() as db:
        db.execute(f"CREATE TABLE events AS {ROWS}")
        yield db


def worker_query(db, query):
    return re.search(r"Query: (.*)", db.plan(query))[1]


@pytest.mark.parametrize("binary", ["on", "off"])
@pytest.mark.parametrize("call", CALLS)
def test_aggregate_gives_the_single_node_answer(cluster, single, call, binary):
    if call.startswith("approx_count_distinct(("):
        assert "type correctness" in cluster.error(f"SELECT {call} FROM events").message_primary
        call = call.removesuffix(")") + "::text)"
    cluster.execute(f"SET citus.enable_binary_protocol = {binary}")
    for query in (
        f"SELECT {call} FROM events",
        f"SELECT day, {call} FROM events GROUP BY day ORDER BY day",
        f"SELECT {call} FROM events WHERE id % 1500 = 1",
        f"SELECT {call} FROM events WHERE day < 0",
        f"SELECT {call} FILTER (WHERE day = 1) FROM events",
    ):
        assert cluster.rows(query) == single.rows(query), query


@pytest.mark.parametrize("call", [call for call in CALLS if "funnel" not in call])
def test_workers_compute_the_partial_state(cluster, call):
    name = call.split("(")[0]
    partial = rf"worker_(binary_)?partial_agg\('public\.{name}\("
    assert re.search(partial, worker_query(cluster, f"SELECT {call} FROM events"))


def test_bitmaps_sharded_by_id_range_send_only_counts(cluster):
    cluster.execute("CREATE TABLE tags (slice integer, tag text, users roaringbitmap, PRIMARY KEY (tag, slice))")
    cluster.execute("SELECT create_distributed_table('tags', 'slice')")
    cluster.execute("""
        INSERT INTO tags SELECT id >> 22, tag, rb_agg(id)
        FROM (VALUES ('bought', 2000), ('clicked', 3000), ('churned', 60000)) AS rules (tag, every),
             generate_series(0, 99999999, every) AS id GROUP BY 1, 2""")
    both = range(0, 10**8, 6000)
    counts = {
        """SELECT sum(rb_and_cardinality(a.users, b.users)) FROM tags a JOIN tags b USING (slice)
           WHERE a.tag = 'bought' AND b.tag = 'clicked'""": len(both),
        """SELECT sum(users) FROM (SELECT #rb_eval_agg('bought and clicked and not churned', tag, users) AS users
           FROM tags GROUP BY slice) AS slices""": sum(user % 60000 != 0 for user in both),
    }
    for query, count in counts.items():
        assert cluster.value(query) == count
        plan = cluster.plan(query, "ANALYZE, VERBOSE")
        assert "Task Count: 8" in plan and "Subplan" not in plan
        assert int(re.search(r"Tuple data received from nodes: (\d+) bytes", plan)[1]) < 8 * 20
