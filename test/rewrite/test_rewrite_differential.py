"""Drawn queries give the plain plan's rows, and most of them come from a rollup."""

import os
import threading
from collections import Counter
from random import Random

import psycopg
import pytest
from drawn import ZONES, World
from rewriting import route

QUERIES = int(os.environ.get("BITKIT_SEEDS", 14))
TABLES = [("timestamptz", False), ("timestamptz", True), ("timestamp", False), ("date", True)]


def share_answered(routes):
    return (routes["rollup"] + routes["edges"]) / routes.total()


@pytest.mark.parametrize(("time_type", "is_partitioned"), TABLES)
def test_drawn_queries_give_the_same_rows(db, time_type, is_partitioned):
    world = World(Random(f"{time_type} {is_partitioned} {QUERIES}"), time_type, is_partitioned)
    world.create(db)
    db.execute("SET jit = off; SET bitkit.enable_batch_scan = off")
    routes = {shape.__name__: Counter() for shape in World.SHAPES}
    for _ in range(QUERIES):
        db.execute(world.write())
        db.execute(f"SET timezone = '{world.pick(*[world.zone] * 9, *ZONES)}'")
        for shape in World.SHAPES:
            routes[shape.__name__][route(db, shape(world))] += 1
    print(routes)
    assert all(share_answered(counts) > 0 for counts in routes.values()), routes
    assert share_answered(sum(routes.values(), Counter())) > 0.3, routes
    assert time_type == "date" or any(counts["edges"] for counts in routes.values()), routes


def disturb(db, world, stop):
    commands = [
        "SELECT bitkit_rollup_compact('wide')",
        "VACUUM FULL events",
        "ALTER TABLE events DISABLE TRIGGER ALL; DELETE FROM events WHERE n % 90 = 1;"
        "ALTER TABLE events ENABLE TRIGGER ALL",
    ]
    while not stop.wait(0.02):
        try:
            db.execute(world.write() if world.random.random() < 0.9 else world.pick(*commands))
            if db.value("SELECT bool_or(problem IS NOT NULL) FROM bitkit_rollups"):
                db.execute("CALL bitkit_rollup_refresh('wide')")
                db.execute("CALL bitkit_rollup_refresh('narrow')")
        except (psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure):
            continue


@pytest.mark.slow
@pytest.mark.parametrize("is_partitioned", [False, True])
def test_drawn_queries_under_concurrent_writes_and_ddl(db, is_partitioned):
    world = World(Random(is_partitioned), "timestamptz", is_partitioned)
    world.create(db)
    db.execute(
        "SET jit = off; SET bitkit.enable_batch_scan = off; SET default_transaction_isolation = 'repeatable read'"
    )
    stop, routes = threading.Event(), Counter()
    with db.another() as writer:
        thread = threading.Thread(target=disturb, args=(writer, World(Random(2), "timestamptz"), stop))
        thread.start()
        try:
            while routes["rollup"] + routes["edges"] < 2 * QUERIES:
                routes[route(db, world.pick(*World.SHAPES)(world))] += 1
                assert thread.is_alive() and routes.total() < 200 * QUERIES, routes
        finally:
            stop.set()
            thread.join()
