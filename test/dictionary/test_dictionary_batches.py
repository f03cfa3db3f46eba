"""rb_id and rb_find_id in the batch scan, against the same calls a row at a time."""

import random

import pytest

KEYS = {"bigint": "n::int", "text": "repeat('k', n % 20) || n", "uuid": "md5(n::text)::uuid", "bytea": "int4send(n)"}


def load(db, key_type, known):
    """Every seventh key is NULL. The dictionary has some of the others, and more besides."""
    db.execute(f"""
        CREATE TABLE events AS
        SELECT CASE WHEN g % 7 > 0 THEN {KEYS[key_type]} END AS who, g % 5 AS kind
        FROM generate_series(1, 9000) g, abs(hashint4(g) % 3000) n;
        ANALYZE events; SELECT rb_dictionary_create('people', '{key_type}');
        INSERT INTO people (key) SELECT {KEYS[key_type]} FROM generate_series(1500, {1499 + known}) n""")


def both_ways(db, query):
    """The batch scan runs first, so it is what numbers new keys."""
    assert "Bitkit Batch Scan" in db.plan(query), query
    found = sorted(db.rows(query), key=repr)
    size = db.value("SELECT count(*) FROM people")
    db.execute("SET bitkit.enable_batch_scan = off")
    assert found == sorted(db.rows(query), key=repr), query
    assert db.value("SELECT count(*) FROM people") == size
    db.execute("RESET bitkit.enable_batch_scan")
    return found


@pytest.mark.parametrize(("key_type", "known"), [("bigint", 0), ("text", 1000), ("uuid", 60000), ("bytea", 2000)])
def test_drawn_queries(db, key_type, known):
    load(db, key_type, known)
    db.execute("SET work_mem = '64kB'; SET maintenance_work_mem = '1MB'")
    draw = random.Random(key_type)
    for function in ["rb_find_id"] * 3 + ["rb_id", "rb_find_id"] * 3:
        call = f"{function}('people', who)"
        value = draw.choice([call, f"{call} + kind", f"CASE WHEN kind = 1 THEN {call} END", f"coalesce({call}, -1)"])
        only = draw.choice(["", "FILTER (WHERE kind < 2)", f"FILTER (WHERE kind = 3 AND {call} % 2 = 0)"])
        where = draw.choice(["true", "kind <> 2", "who IS NULL", "rb_find_id('people', who) IS NULL"])
        if function == "rb_id" and "rb_find_id" in where:
            where = "kind = 4"
        group = draw.choice(["", "GROUP BY kind"])
        both_ways(db, f"SELECT rb_to_array(rb_agg({value}) {only}), count(*) FROM events WHERE {where} {group}")


def test_only_the_keys_that_reach_the_call_are_numbered_in_their_order(db):
    load(db, "uuid", 0)
    both_ways(
        db, "SELECT #rb_agg(CASE WHEN kind < 3 THEN rb_id('people', who) END) FILTER (WHERE kind > 0) FROM events"
    )
    first_seen = "SELECT who FROM events WHERE kind IN (1, 2) AND who IS NOT NULL GROUP BY who ORDER BY min(ctid)"
    assert db.rows("SELECT key FROM people ORDER BY id") == db.rows(first_seen)


def test_other_volatile_functions_keep_the_plain_plan(db):
    load(db, "bigint", 0)
    assert "Bitkit" not in db.plan("SELECT rb_agg(rb_id('people', who + (random() * 2)::int)) FROM events")


def test_snapshots_and_uncommitted_keys(db):
    load(db, "text", 1000)
    query = "SELECT #rb_agg(%s('people', who)) FROM events"
    with db.another() as other:
        db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = db.value(query % "rb_find_id")
        other.execute("BEGIN")
        everyone = other.value("SELECT rb_to_array(rb_agg(rb_id('people', who))) FROM events")
        assert db.value(query % "rb_find_id") == before < len(everyone)
        db.execute("SET LOCAL lock_timeout = '5s'")
        assert db.value("SELECT rb_to_array(rb_agg(rb_id('people', who))) FROM events") == everyone
        other.execute("ROLLBACK")
        db.execute("COMMIT")
    assert db.value("SELECT rb_to_array(rb_agg(rb_find_id('people', who))) FROM events") == everyone


def test_errors_are_those_of_the_functions(db):
    load(db, "text", 1000)
    assert both_ways(db, "SELECT #rb_agg(rb_id('events', who)) FROM events WHERE who IS NULL") == [(0,)]
    assert db.error("SELECT rb_agg(rb_id('events', who)) FROM events").sqlstate == "42809"
    assert db.error("SELECT rb_agg(rb_find_id('people', kind)) FROM events").sqlstate == "42804"
    db.execute("SET default_transaction_read_only = on")
    assert db.error("SELECT rb_agg(rb_id('people', who)) FROM events").sqlstate == "25006"
    [(count,)] = both_ways(db, "SELECT #rb_agg(rb_id('people', who)) FROM events WHERE rb_find_id('people', who) > 0")
    assert count > 0
