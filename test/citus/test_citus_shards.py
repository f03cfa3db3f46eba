"""Answers stay right while shards move, split and are rebalanced, and a refresh gives them their rollups again."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import psycopg
import pytest
from shard_checks import (
    QUERY,
    assert_live,
    assert_same,
    create,
    create_events,
    leftovers,
    move,
    on_both,
    other_port,
    problem,
    rows,
    shard_rollups,
    shards,
    shards_named,
)
from support import wait_for

QUERIES = [
    "SELECT day, count(DISTINCT id), sum(cents) FROM events WHERE tenant = 2 GROUP BY 1",
    "SELECT tag, rb_agg(id), count(*), count(DISTINCT tenant) FROM events GROUP BY 1",
]

# One statement on one shard has one snapshot. OFFSET 0 keeps the second half from a rollup.
TENANT_DIFFERENCES = """
    SELECT count(*) FROM (
        SELECT day, count(DISTINCT id), count(*) FROM events WHERE tenant = {0} GROUP BY 1 EXCEPT
        SELECT day, count(DISTINCT id), count(*)
        FROM (SELECT * FROM events WHERE tenant = {0} OFFSET 0) e GROUP BY 1) d"""

# What Citus raises for a statement whose shard has moved or split while it waited.
INTERRUPTED = (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected)
seeds = itertools.count(1)


def write(db, tenant, stop):
    """Each writer has a tenant of its own, so that the twin gets its changes in the same order."""
    draw, commits = random.Random(tenant), 0
    with db.another() as writer:
        writer.execute("SET search_path = trial, public")
        while not stop.wait(0.03) or commits < 3:
            n, day, person = next(seeds) * -1, draw.randrange(6), draw.randrange(99)
            statement = draw.choice([
                f"INSERT INTO events VALUES ({n}, {tenant}, {day}, 't0', {person}, 'w{person}', 2)",
                f"UPDATE events SET id = {person}, tag = 't1' WHERE tenant = {tenant} AND mod(n, 97) = {person}",
                f"DELETE FROM events WHERE tenant = {tenant} AND day = {day} AND mod(n, 99) = {person}",
            ])  # fmt: skip
            try:
                on_both(writer, statement)
                commits += 1
                assert writer.value(TENANT_DIFFERENCES.format(tenant)) == 0
            except INTERRUPTED:
                pass


@contextmanager
def writers(db):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(write, db, tenant, stop) for tenant in (1, 2, 3)]
        try:
            yield
        finally:
            stop.set()
        for writer in running:
            writer.result()


def assert_right(db):
    assert_same(db, "TABLE live", QUERY)
    for query in QUERIES:
        assert_same(db, query)


def assert_mended_after(citus, db, operation, with_writers=True):
    before = shards(db)
    with writers(db) if with_writers else nullcontext():
        operation()
    assert_right(db)
    changed = {shard for shard, port in shards(db).items() if before.get(shard) != port}
    assert changed and shards_named(problem(db)) == changed
    with writers(db):
        db.execute("CALL bitkit_rollup_refresh('live')")
    assert_right(db)
    assert problem(db) is None
    db.execute("CALL citus_cleanup_orphaned_resources()")
    wait_for(lambda: shard_rollups(citus) == len(shards(db)))


def shard_of(db, tenant):
    return db.value("SELECT get_shard_id_for_distribution_column('events', %s::int)", [tenant])


def test_commands_run_beside_writers(db):
    create_events(db)
    with writers(db):
        create(db, "SELECT tenant, day, count(DISTINCT id), count(*) AS n FROM events GROUP BY 1, 2", "other")
        create(db, "SELECT day, count(*) FROM events GROUP BY 1", fill=False)
        db.execute("CALL bitkit_rollup_refresh('live')")
        db.execute("SELECT bitkit_rollup_alter('live', %s)", [QUERY])
        db.execute("SELECT bitkit_rollup_compact('live')")
        db.execute("SELECT bitkit_rollup_rebuild('live')")
        db.execute("SELECT bitkit_rollup_drop('other')")
    assert_right(db)
    assert problem(db) is None


@pytest.mark.parametrize(("mode", "partitioned"), [("block_writes", True), ("force_logical", False)])
def test_moves(citus, db, mode, partitioned):
    create_events(db, partitioned=partitioned)
    create(db)
    shard = shard_of(db, 2)
    for _ in ("away", "and back"):
        assert_mended_after(citus, db, lambda: move(db, shard, other_port(citus, shards(db)[shard]), mode))
    db.execute("SELECT bitkit_rollup_drop('live'), bitkit_decelerate('events')")
    assert leftovers(citus) == 0


@pytest.mark.parametrize("mode", ["block_writes", "force_logical"])
def test_splits(citus, db, mode):
    """A logical split stalls in Citus's own replication when a row is deleted meanwhile."""
    create_events(db)
    create(db)
    isolate = "SELECT isolate_tenant_to_new_shard('events', 2, shard_transfer_mode => %s)"
    assert_mended_after(citus, db, lambda: db.execute(isolate, [mode]), with_writers=mode == "block_writes")


@pytest.mark.parametrize(
    "command", ["alter_distributed_table('events', shard_count => 3)", "undistribute_table('events')"]
)
def test_a_table_that_is_made_anew_keeps_its_rollup(citus, db, command):
    create_events(db)
    create(db)
    db.execute(f"SELECT {command}")
    on_both(db, f"INSERT INTO events {rows(100, 1)}")
    assert_right(db)
    db.execute("CALL bitkit_rollup_refresh('live')")
    assert_live(db)


def test_a_new_node_and_a_rebalance(citus, db):
    create_events(db)
    create(db)
    port = citus.add_worker().info.port
    try:
        assert_live(db)
        rebalance = """SELECT rebalance_table_shards('events', rebalance_strategy => 'by_shard_count',
                                                     shard_transfer_mode => 'block_writes')"""
        assert_mended_after(citus, db, lambda: db.execute(rebalance))
        assert port in shards(db).values()
    finally:
        db.execute("SELECT citus_drain_node('127.0.0.1', %s::int, 'block_writes')", [port])
        db.execute("CALL citus_cleanup_orphaned_resources()")
        db.execute("SELECT citus_remove_node('127.0.0.1', %s::int)", [port])
        citus.workers.pop()
    assert_right(db)
