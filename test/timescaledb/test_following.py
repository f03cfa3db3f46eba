"""Rollups, their dictionaries and a filter table, through writes, compression and dumps of a hypertable."""

import random
import threading
from contextlib import suppress

import psycopg
import pytest
from hypertable import ROLLUPS, STORED, Hypertable, days, timescale_database
from support import copy_database, new_roles, wait_for

# TimescaleDB raises its locks as it goes, and sends a row to a chunk before it waits for that to be split.
CONFLICTS = (psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure, psycopg.errors.CheckViolation)


def test_writes_and_new_chunks(events):
    events.check()
    for write in (
        lambda: events.insert(8, 14),
        lambda: events.copy(12, 17, 5000),
        lambda: events.insert(20, 21, 1),
        lambda: events.insert(21, 24, 70_000),
        lambda: events.change("UPDATE {} SET action = 'buy', cents = cents + 1, visitor = 'w' WHERE uid < 20"),
        lambda: events.change("DELETE FROM {} WHERE uid % 7 = 0"),
    ):
        write()
        events.check()


def test_a_new_chunk_needs_no_verification(events):
    with events.db.transaction():
        events.insert(10, 12)
        events.copy(12, 14)
        for name in ROLLUPS:
            assert events.db.value(f"SELECT count(*) FROM {name}_state WHERE kind = 'leaf'") == 15
        events.check()


def test_more_chunks_than_a_statement_keeps_open(events):
    events.db.execute("SET timescaledb.max_open_chunks_per_insert = 2")
    rows = events.new_rows(5, 20)
    events.db.execute(f"INSERT INTO events {rows} ORDER BY 3")
    events.expect(rows)
    events.check()


def test_a_chunk_that_is_rolled_back(events):
    with events.db.transaction():
        with events.db.transaction(force_rollback=True):
            events.insert(10, 12)
        events.insert(11, 13)
    events.check()


@pytest.mark.parametrize("compressed", [False, True])
def test_writes_straight_to_a_chunk(events, compressed):
    events.compress(5 if compressed else 0)
    chunk = events.chunk(2)
    events.insert(2, 3, into=chunk)
    events.copy(2, 3, into=chunk)
    events.check()
    events.change(f"UPDATE {{}} SET cents = 7 WHERE uid < 30 AND {days(2, 3)}", chunk)
    events.change(f"DELETE FROM {{}} WHERE action = 'buy' AND {days(2, 3)}", chunk)
    events.check()


@pytest.mark.parametrize("behaviour", ["truncate_only", "truncate_disabled"])
def test_compression(events, behaviour):
    db = events.db
    db.execute(f"SET timescaledb.compress_truncate_behaviour = {behaviour}")
    for step in (
        lambda: events.compress(8),
        lambda: events.insert(0, 4),
        lambda: events.copy(3, 6),
        lambda: events.change("DELETE FROM {} WHERE action = 'click'"),
        lambda: events.change("UPDATE {} SET cents = 1 WHERE uid = 5"),
        lambda: events.compress(8),
        lambda: db.execute("SELECT decompress_chunk(%s)", [events.chunk(1)]),
        lambda: db.execute("SELECT compress_chunk(%s, recompress => true)", [events.chunk(2)]),
        lambda: db.execute("VACUUM FULL events"),
        lambda: db.execute("ALTER TABLE events ADD note text DEFAULT 'x'"),
    ):
        step()
        events.check()


def test_direct_compression_gives_way(events):
    events.db.execute("SET timescaledb.enable_direct_compress_copy = on")
    events.db.execute("SET timescaledb.enable_direct_compress_insert = on")
    events.copy(9, 12, 3000)
    events.insert(11, 14, 3000)
    events.check()


def test_upsert(db):
    events = Hypertable(db)
    db.execute("CREATE UNIQUE INDEX ON events (at, serial)")
    events.partition()
    events.insert(0, 4)
    events.follow()
    events.compress(2)
    rows = events.new_rows(3, 6)
    db.execute(f"""INSERT INTO events (SELECT * FROM present WHERE uid < 40 UNION ALL {rows})
                   ON CONFLICT (at, serial) DO UPDATE SET cents = 99""")
    db.execute("UPDATE present SET cents = 99 WHERE uid < 40; UPDATE undeleted SET cents = 99 WHERE uid < 40")
    events.expect(rows)
    events.check()


def test_merge(events):
    db, rows = events.db, events.new_rows(6, 13)
    db.execute("ALTER TABLE events SET (timescaledb.compress = false)")
    db.execute(f"""MERGE INTO events e USING ({rows}) s (at, serial, uid, visitor, action, cents) ON e.serial = s.serial
                   WHEN NOT MATCHED THEN INSERT VALUES (s.at, s.serial, s.uid, s.visitor, s.action, s.cents)""")
    events.expect(rows)
    events.check()


@pytest.mark.parametrize("columnar_scan", ["on", "off"])
def test_filling_reads_compressed_rows(db, columnar_scan):
    events = Hypertable(db)
    events.partition()
    events.insert(0, 10, 9000)
    events.compress(8)
    events.insert(0, 2)
    db.execute(f"SET timescaledb.enable_columnarscan = {columnar_scan}")
    events.follow()
    db.execute("CALL bitkit_rollup_refresh('kept')")
    db.execute("CALL bloom_table_refresh('seen')")
    db.execute("RESET timescaledb.enable_columnarscan")
    events.check()


def test_truncate(events):
    events.compress(5)
    events.db.execute(f"TRUNCATE {events.chunk(7)}")
    events.db.execute(f"DELETE FROM present WHERE {days(7, 8)}; DELETE FROM undeleted WHERE {days(7, 8)}")
    events.check()
    events.db.execute("TRUNCATE events, present, undeleted")
    events.check()
    assert events.db.value("SELECT count(*) FROM live_parts") == 0
    events.insert(3, 6)
    events.check()


def test_truncating_a_compressed_chunk(events):
    """TimescaleDB fires none of the chunk's triggers for it."""
    db = events.db
    events.compress(5)
    events.check()
    db.execute(f"TRUNCATE {events.chunk(2)}")
    db.execute(f"DELETE FROM present WHERE {days(2, 3)}; DELETE FROM undeleted WHERE {days(2, 3)}")
    events.check_unless_set_aside()
    wait_for(lambda: "live" not in events.problems())
    assert set(events.problems()) == {"kept", "ever"}
    db.execute("CALL bitkit_rollup_refresh('kept')")
    db.execute("SELECT bitkit_rollup_resume('ever')")
    events.check()


@pytest.mark.parametrize("compressed", ["before the rollups", "later"])
def test_truncated_rows_do_not_become_history(db, compressed):
    events = Hypertable(db)
    events.partition()
    events.insert(0, 6)
    events.compress(0 if compressed == "later" else 4)
    events.follow()
    events.compress(4)
    events.check()
    wait_for(lambda: db.value("SELECT count(*) FROM pg_trigger WHERE tgname = 'bitkit_truncate'") == 7 + 4)
    with db.another() as unaware:
        unaware.execute(f"TRUNCATE {events.chunk(0)}; DROP TABLE {events.chunk(0)}")
    db.execute(f"DELETE FROM present WHERE {days(0, 1)}")
    events.check_rollup("live")
    assert db.error("TABLE kept").sqlstate == "55000"


@pytest.mark.parametrize("has_rows", [False, True])
def test_create_hypertable(db, has_rows):
    events = Hypertable(db)
    events.follow()
    if has_rows:
        events.insert(0, 10, 40_000)
        events.change("DELETE FROM {} WHERE uid < 5")
    with db.transaction():
        events.partition(", migrate_data => true")
        events.insert(9, 12)
    events.check()
    events.compress(5)
    events.change("DELETE FROM {} WHERE uid < 10")
    events.drop(2)
    events.check()


def test_dropping_timescaledb(events):
    events.compress(3)
    for name in "kept", "ever":
        events.db.execute("SELECT bitkit_rollup_drop(%s, discard_history => true)", [name])
    events.db.execute("DROP EXTENSION timescaledb CASCADE")
    assert events.db.value("SELECT count(*) FROM bitkit_rollups") == 0


def test_event_triggers_for_chunks(events):
    events.db.execute("SET timescaledb.enable_event_triggers = on")
    events.insert(10, 12)
    events.compress(4)
    events.drop(2)
    events.check()


def test_disabled_triggers_set_it_aside(events):
    db = events.db
    db.execute("ALTER TABLE events DISABLE TRIGGER ALL")
    events.insert(8, 12)
    db.execute("ALTER TABLE events ENABLE TRIGGER ALL")
    assert set(events.problems()) == set(ROLLUPS)
    events.check_unless_set_aside()
    for name in "live", "kept":
        db.execute(f"CALL bitkit_rollup_refresh('{name}')")
        events.check_rollup(name)
    assert set(events.problems()) == {"ever"}


def test_a_chunk_is_no_source(events):
    error = events.db.error(f"SELECT bitkit_rollup_create('one', 'SELECT count(*) FROM {events.chunk(1)}')")
    assert "only through its hypertable" in error.message_detail


def test_ordinary_roles(db):
    with new_roles(db, 2) as (owner, writer):
        db.execute(f"SET ROLE {owner}")
        events = Hypertable(db)
        events.partition()
        events.insert(0, 4)
        events.compress(2)
        events.follow()
        db.execute(f"GRANT INSERT ON events, present, undeleted, inserted TO {writer}; SET ROLE {writer}")
        events.insert(1, 7)
        db.execute(f"SET ROLE {owner}")
        events.drop(1)
        events.check()
        for name in ROLLUPS:
            db.execute("SELECT bitkit_rollup_drop(%s, discard_history => true)", [name])
        db.execute("SELECT bloom_table_detach('seen')")
        assert db.value("SELECT count(*) FROM pg_trigger WHERE tgfoid = 'bitkit_capture'::regproc") == 0


def test_an_old_snapshot(events):
    with events.db.another() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        events.insert(8, 13)
        events.check_unless_set_aside(reader)


@pytest.mark.parametrize("command", ["decompress_chunk", "compress_chunk"])
def test_a_snapshot_from_before_a_conversion(events, command):
    """The table would show it too few rows or too many."""
    events.compress(1)
    with events.db.another() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        events.insert(0, 2)
        events.db.execute(f"SELECT {command}(%s)", [events.chunk(int(command == "compress_chunk"))])
        with suppress(psycopg.errors.SerializationFailure):
            events.check_rollup("live", reader)
    events.check()


@pytest.mark.parametrize("is_noticed", [False, True])
def test_dump_and_restore(cluster, events, is_noticed):
    events.compress(6)
    with events.db.another() as unaware:
        events.drop(2, None if is_noticed else unaware)
    with cluster.database(extension="timescaledb") as copy:
        copy.execute("SELECT timescaledb_pre_restore()")
        copy_database(events.db, copy)
        copy.execute("SELECT timescaledb_post_restore()")
        with copy.another() as events.db:
            events.check()
            events.insert(5, 12)
            events.drop(4)
            events.check()


@pytest.mark.parametrize("seed", range(3))
def test_concurrent_writers(cluster, seed):
    """Writers go on while chunks are made, compressed, merged and split, and while rollups are built."""
    with timescale_database(cluster) as db:
        events = Hypertable(db)
        events.partition()
        events.insert(0, 10)
        events.follow()
        stop, failures, commits = threading.Event(), [], []

        def repeat(step, number):
            draw = random.Random(f"{seed} {number}")
            with db.another() as session:
                while not stop.is_set():
                    try:
                        step(session, draw)
                        commits.append(step)
                    except CONFLICTS:
                        pass
                    except Exception as error:
                        failures.append(error)
                        return

        def write(session, draw):
            first = draw.randrange(10 + len(commits) // 15)
            if draw.random() < 0.7:
                events.insert(first, first + 1, 8, db=session)
            else:
                # Each session changes one row by its number, so that all three tables see the same.
                serial = session.value(f"SELECT min(serial) FROM present WHERE {days(first, first + 1)}") or 0
                action = draw.choice(["DELETE FROM {}", "UPDATE {} SET cents = cents + 1"])
                with session.transaction():
                    session.execute("SELECT pg_advisory_xact_lock(%s)", [first])
                    events.change(f"{action} WHERE serial = {serial} AND {days(first, first + 1)}", db=session)

        def read(session, _):
            events.check_unless_set_aside(session)

        threads = [threading.Thread(target=repeat, args=pair) for pair in ((write, 1), (write, 2), (read, 3))]
        for thread in threads:
            thread.start()
        query = ROLLUPS["live"][0].format(table="events", **STORED)
        try:
            for statement in (
                f"SELECT compress_chunk('{events.chunk(1)}')",
                "CALL bitkit_rollup_refresh('live')",
                f"SELECT compress_chunk('{events.chunk(2)}')",
                f"SELECT bitkit_rollup_create('late', $${query}$$, fill => false)",
                "CALL bitkit_rollup_refresh('late')",
                f"CALL split_chunk('{events.chunk(5)}')",
                f"SELECT compress_chunk('{events.chunk(1)}')",
                "CALL bitkit_rollup_refresh('kept')",
                f"SELECT decompress_chunk('{events.chunk(2)}')",
                "CALL bloom_table_refresh('seen')",
                f"CALL merge_chunks('{events.chunk(7)}', '{events.chunk(8)}')",
                f"SELECT compress_chunk('{events.chunk(7)}')",
            ):
                done = len(commits)
                wait_for(lambda done=done: failures or len(commits) > done + 25)
                run_despite_conflicts(db, statement)
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert failures == []
        events.check_once_mended()
        assert db.rows("TABLE late EXCEPT ALL TABLE live") == db.rows("TABLE live EXCEPT ALL TABLE late") == []


def run_despite_conflicts(db, statement):
    for _ in range(20):
        try:
            return db.execute(statement)
        except CONFLICTS:
            continue
    raise AssertionError(f"{statement} kept failing")
