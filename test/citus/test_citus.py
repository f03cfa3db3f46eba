"""A coordinator and two workers on loopback give the answers of one server, and do the work on the workers."""

import re
import secrets
import socket
from contextlib import ExitStack

import pytest
from support import TOP, Cluster, connect, database
from support.samples import ROWS, aggregate_calls

with connect() as catalog:
    CALLS = aggregate_calls(catalog)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_node(stack, password):
    port = free_port()
    node = Cluster(f"shared_preload_libraries = citus\nlisten_addresses = '127.0.0.1'\nport = {port}")
    stack.push(node)
    node.initialize()
    # Other accounts on this machine can reach the port.
    (node.folder / "data/pg_hba.conf").write_text("local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
    node.start()
    db = stack.enter_context(connect("postgres", host=str(node.folder), port=port))
    db.execute(f"ALTER ROLE postgres PASSWORD '{password}'")
    db.execute("CREATE EXTENSION citus")
    db.execute("INSERT INTO pg_dist_authinfo VALUES (0, 'postgres', %s)", [f"password={password}"])
    return db


@pytest.fixture(scope="module")
def cluster():
    password = secrets.token_hex()
    with ExitStack() as stack:
        db, *workers = (start_node(stack, password) for _ in range(3))
        db.execute("SELECT citus_set_coordinator_host('127.0.0.1', %s::int)", [db.info.port])
        for worker in workers:
            db.execute("SELECT citus_add_node('127.0.0.1', %s::int)", [worker.info.port])
        db.execute("CREATE EXTENSION bitkit")
        db.execute(f"SET citus.shard_count = 8; CREATE TABLE events AS {ROWS} LIMIT 0")
        db.execute("SELECT create_distributed_table('events', 'id')")
        db.execute(f"INSERT INTO events {ROWS}")
        assert db.value("SELECT count(DISTINCT nodeport) FROM citus_shards") == 2
        yield db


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
    """Runs the first section of the page, and checks the answers that it states."""
    section = (TOP / "docs/scaling.md").read_text().split("\n## ")[1]
    script = "".join(re.findall(r"^```(?:pg)?sql\n(.*?)^```", section, re.MULTILINE | re.DOTALL))
    counts = []
    for statement, claim in re.findall(r"(.+?);(?: -- => (\d+))?\n", script, re.DOTALL):
        if not claim:
            cluster.execute(statement)
            continue
        counts.append(cluster.value(statement))
        assert counts[-1] == int(claim)
        plan = cluster.plan(statement, "ANALYZE, VERBOSE")
        assert "Task Count: 8" in plan and "Subplan" not in plan
        assert int(re.search(r"Tuple data received from nodes: (\d+) bytes", plan)[1]) < 8 * 20
    both = range(0, 10**9, 6000)
    assert counts == [len(both), sum(user % 60000 != 0 for user in both)]
