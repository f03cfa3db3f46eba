"""Followers while chunks are dropped, merged, split, attached and made, often by sessions that have not used bitkit."""

from contextlib import nullcontext

import pytest
from hypertable import ROLLUPS, Hypertable, day, days
from support import wait_for


def test_drop_chunks(events):
    events.compress(6)
    events.drop(3)
    assert [events.orphans(name) for name in ROLLUPS] == [0, 0, 0]
    events.check()
    events.insert(1, 4)
    events.db.execute(f"DROP TABLE {events.chunk(4)}; DELETE FROM present WHERE {days(4, 5)}")
    events.check()
    events.db.execute("CALL bitkit_rollup_refresh('kept')")
    events.check()


@pytest.mark.parametrize("noticed_by", ["a read", "a write", "a new chunk"])
def test_policies(events, noticed_by):
    """Their workers do not load bitkit."""
    db = events.db
    db.execute(f"SELECT add_compression_policy('events', now() - {day(7)}, initial_start => now())")
    wait_for(lambda: db.value("SELECT count(*) FROM timescaledb_information.chunks WHERE is_compressed") == 7)
    db.execute(f"SELECT add_retention_policy('events', now() - {day(4)}, initial_start => now())")
    wait_for(lambda: db.value("SELECT count(*) FROM show_chunks('events')") == 6)
    db.execute(f"DELETE FROM present WHERE at < {day(4)}")
    if noticed_by == "a read":
        events.check()
    else:
        events.insert(*((9, 10) if noticed_by == "a write" else (10, 11)))
    wait_for(lambda: not any(events.orphans(name) for name in ROLLUPS))
    events.check()


def merge(events, db):
    db.execute(f"CALL merge_chunks('{events.chunk(3)}', '{events.chunk(4)}')")


def split(events, db):
    db.execute(f"CALL split_chunk('{events.chunk(3)}')")


def merge_and_drop(events, db):
    merge(events, db)
    events.drop(2, db)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("reshape", [merge, split, merge_and_drop])
@pytest.mark.parametrize("mended_by", ["a worker", "a refresh"])
def test_rows_that_move_between_chunks(events, reshape, compressed, mended_by):
    events.compress(6 if compressed else 0)
    events.check()
    with events.db.another() as unaware:
        reshape(events, events.db if compressed else unaware)
    if mended_by == "a worker":
        events.change("DELETE FROM {} WHERE uid < 9")
    else:
        for name in ROLLUPS:
            events.db.execute(f"CALL bitkit_rollup_refresh('{name}')")
    events.check_once_mended()
    events.insert(3, 5)
    events.drop(6)
    events.check()


@pytest.mark.parametrize("reshape", [merge, split])
def test_truncating_a_chunk_whose_rows_have_just_moved(events, reshape):
    db = events.db
    reshape(events, db)
    chunk = events.chunk(3)
    for table in "present", "undeleted":
        db.execute(f"DELETE FROM {table} WHERE serial IN (SELECT serial FROM {chunk})")
    db.execute(f"TRUNCATE {chunk}")
    events.check_once_mended()


@pytest.mark.parametrize("half", [3.25, 3.75])
def test_history_is_not_guessed(events, half):
    """Half of a chunk is dropped before anything has seen where the split put its rows."""
    with events.db.another() as other, other.transaction():
        split(events, other)
        chunk = other.value(f"SELECT DISTINCT tableoid::regclass::text FROM events WHERE {days(half, half + 0.1)}")
        events.db.execute(f"DELETE FROM present WHERE {days(half - 0.25, half + 0.25)}")
        other.execute(f"DROP TABLE {chunk}")
    events.check_unless_set_aside()
    wait_for(lambda: "live" not in events.problems())
    events.check_rollup("live")
    for name in "kept", "ever":
        assert events.db.error(f"TABLE {name}").sqlstate == "55000"
        assert "lost some of its history" in events.db.error(f"CALL bitkit_rollup_refresh('{name}')").message_primary


def attach(db, table, number):
    first, end = (f"2026-01-{number + n:02}" for n in (1, 2))
    db.execute(f"""CALL attach_chunk('events', '{table}', '{{"at": ["{first}", "{end}"]}}')""")


@pytest.mark.parametrize("is_noticed", [False, True])
def test_detach_and_attach(events, is_noticed):
    db, chunk = events.db, events.chunk(2)
    with db.another() as unaware:
        unaware.execute(f"CALL detach_chunk('{chunk}'); DELETE FROM present WHERE {days(2, 3)}")
    if is_noticed:
        events.check()
        wait_for(lambda: db.value("SELECT count(*) FROM kept_state WHERE kind = 'detached'") == 1)
    db.execute("CREATE TABLE loaded (LIKE events)")
    events.insert(20, 21, into="loaded")
    db.execute(f"INSERT INTO present SELECT * FROM {chunk}")
    for table, number in (chunk, 2), ("loaded", 20):
        with db.another() as unaware:
            attach(unaware, table, number)
    events.check()


def attach_loaded(events, db):
    events.db.execute("CREATE TABLE loaded (LIKE events)")
    events.insert(20, 21, into="loaded")
    attach(db, "loaded", 20)


def insert_as_replica(events, db):
    db.execute("SET session_replication_role = replica")
    events.insert(20, 21, db=db)


def create_and_fill_as_replica(events, db):
    db.execute("""SELECT _timescaledb_functions.create_chunk('events', '{"at": ["2026-01-21", "2026-01-22"]}')""")
    insert_as_replica(events, db)


@pytest.mark.parametrize("arrive", [attach_loaded, insert_as_replica, create_and_fill_as_replica])
@pytest.mark.parametrize("in_one_transaction", [False, True])
def test_a_chunk_that_nobody_reads_becomes_history(events, arrive, in_one_transaction):
    """Neither session has used bitkit before."""
    with events.db.another() as first, events.db.another() as second:
        dropper = first if in_one_transaction else second
        with first.transaction() if in_one_transaction else nullcontext():
            arrive(events, first)
            dropper.execute(f"SELECT drop_chunks('events', newer_than => {day(20)})")
    events.db.execute(f"DELETE FROM present WHERE {days(20, 21)}")
    events.check()


def test_a_replica_session(events):
    with events.db.another() as replica:
        replica.execute("SET session_replication_role = replica")
        events.insert(9, 13, db=replica)
        events.change("DELETE FROM {} WHERE uid < 30", db=replica)
    events.check()


def test_new_chunks_with_constraints(db):
    """Adding those to a chunk fires event triggers, before the chunk has any trigger of its own."""
    events = Hypertable(db)
    db.execute("""CREATE TABLE people AS SELECT generate_series(0, 99) AS uid;
                  ALTER TABLE people ADD PRIMARY KEY (uid);
                  ALTER TABLE events ADD PRIMARY KEY (at, serial), ADD FOREIGN KEY (uid) REFERENCES people""")
    events.partition()
    events.follow()
    with db.another() as unaware:
        events.insert(0, 4, db=unaware)
    events.check()
    events.db.execute("CREATE TABLE loaded (LIKE events)")
    events.insert(20, 21, into="loaded")
    attach(db, "loaded", 20)
    events.check()
