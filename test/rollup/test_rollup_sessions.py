"""Rollups under several sessions: old snapshots, all isolation levels, and kills."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from rollup_checks import (
    QUERY,
    answered_from,
    assert_current,
    contents,
    create,
    create_events,
    differences,
    insert,
    refresh,
)
from support import wait_for

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
ONE_GROUP = "SELECT tag, rb_agg(id) AS users, count(*) FROM events GROUP BY 1"


@pytest.mark.parametrize("level", LEVELS)
def test_writers_neither_wait_nor_fail_and_still_compact(lone_db, level):
    db = lone_db
    create_events(db)
    create(db, ONE_GROUP)
    with db.another() as first, db.another() as second:
        for session in first, second:
            session.execute("SET lock_timeout = '1s'")
        for turn in range(6):
            for session in first, second:
                session.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
            for session in first, second, first, second:
                session.execute("".join(f"INSERT INTO events VALUES ({turn * 25 + i}, 'a');" for i in range(25)))
            first.execute("COMMIT")
            second.execute("INSERT INTO events VALUES (1, 'a');" * 50)
            if level != "SERIALIZABLE":
                assert_current(second, ONE_GROUP)
            second.execute("COMMIT")
    assert_current(db, ONE_GROUP)
    assert db.value("SELECT backlog FROM bitkit_rollups") < 300


def test_readers_write_nothing_and_keep_their_snapshot(db):
    create_events(db)
    create(db)
    db.execute(f"{insert(50)}; {insert(50, 1)}")
    with db.another() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = contents(reader)
        db.execute(f"DELETE FROM events WHERE cents > 0; {insert(50, 2)}; SELECT bitkit_rollup_compact('live')")
        db.execute("VACUUM")
        assert contents(reader) == before
        assert reader.value("SELECT pg_current_xact_id_if_assigned()") is None


def test_snapshots_older_than_a_bulk_change(db):
    create_events(db, partitioned=True)
    db.execute(f"{insert(50)}; CREATE TABLE loaded (LIKE events); {insert(20, 1, 'loaded', (20, 30))}")
    with db.another() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        create(db)
        old.execute("DELETE FROM events WHERE cents = 1")
        assert_current(old, source=None)
        old.execute("COMMIT")
        for change in [
            "CREATE TABLE third PARTITION OF events FOR VALUES FROM (10) TO (20)",
            "ALTER TABLE events ATTACH PARTITION loaded DEFAULT",
            "ALTER TABLE events DETACH PARTITION loaded",
            "SELECT bitkit_rollup_rebuild('live')",
            "TRUNCATE early",
            "DROP TABLE late",
            f"SELECT bitkit_rollup_alter('live', $${QUERY}$$)",
        ]:
            old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            db.execute(change)
            assert_current(old, source=None)
            old.execute("COMMIT")
            assert_current(old)


@pytest.mark.parametrize("level", LEVELS[1:])
def test_bulk_changes_see_what_their_snapshot_does_not(db, level):
    create_events(db)
    db.execute(insert(50))
    with db.another() as other:
        for change in [
            "SELECT bitkit_rollup_create('live', 'SELECT tag, rb_agg(id) AS users, count(*) FROM events GROUP BY 1')",
            "SELECT bitkit_rollup_rebuild('live')",
            "TRUNCATE events",
        ]:
            with db.transaction(force_rollback=True):
                db.execute(f"SET TRANSACTION ISOLATION LEVEL {level}; {change}")
                assert_current(db, ONE_GROUP)
            db.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
            other.execute(f"{insert(50, 1)}; SELECT bitkit_rollup_compact(name) FROM bitkit_rollups")
            db.execute(change)
            assert_current(db, ONE_GROUP, source=None)
            db.execute("COMMIT")
            assert_current(db, ONE_GROUP)


def test_a_partition_that_is_half_detached(db):
    create_events(db, partitioned=True)
    db.execute(insert(50))
    create(db)
    with db.another() as holder:
        holder.execute("BEGIN; SELECT FROM events")
        db.execute("SET statement_timeout = '200ms'")
        assert db.error("ALTER TABLE events DETACH PARTITION late CONCURRENTLY").sqlstate == "57014"
        db.execute("RESET statement_timeout")
        assert_current(db)
    db.execute("ALTER TABLE events DETACH PARTITION late FINALIZE")
    assert_current(db)


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize(
    ("erase", "left"), [("SELECT bitkit_rollup_forget('live', '{1}')", [([2],)]), ("DELETE FROM live", [])]
)
def test_erasing_beside_a_compaction(db, level, erase, left):
    create_events(db)
    create(db, ONE_GROUP, "keep")
    db.execute("INSERT INTO events VALUES (1, 'a'); INSERT INTO events VALUES (2, 'a')")
    with db.another() as eraser, ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute("SELECT bitkit_rollup_compact('live')")
            erasing = pool.submit(eraser.execute, f"BEGIN ISOLATION LEVEL {level}; {erase}; COMMIT")
            wait_for(lambda: erasing.done() or db.value("SELECT pg_blocking_pids(%s)", [eraser.info.backend_pid]))
        erasing.result()
    assert db.rows("SELECT rb_to_array(users) FROM live") == left


@pytest.mark.parametrize("modes", [{}, {"on_drop": "keep"}, {"on_delete": "keep"}])
def test_a_refresh_lets_writers_go_on_and_can_be_cancelled(db, modes):
    query = "SELECT gate(day), count(*), count(DISTINCT tag) AS tags FROM events GROUP BY 1"
    create_events(db, partitioned=True)
    db.execute(f"""{insert(200)}; INSERT INTO events VALUES (1, 'old', 9);
        CREATE FUNCTION gate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            IF $1 = 9 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
            RETURN $1;
        END $$""")
    create(db, query, fill=False, **modes)
    with db.another() as refresher, db.another() as writer, ThreadPoolExecutor() as pool:
        writer.execute("SET lock_timeout = '5s'")
        for ending in ("SELECT pg_cancel_backend({})", "SELECT pg_advisory_unlock_all()"):
            db.execute("SELECT pg_advisory_lock(1)")
            writer.execute(f"BEGIN; {insert(9, 1, days=(0, 9))}")
            running = pool.submit(refresh, refresher)
            db.wait_until_blocked(refresher)
            writer.execute("COMMIT")
            wait_for(
                lambda: db.rows(
                    "SELECT FROM pg_stat_progress_create_index WHERE blocks_done > 0 AND relid = 'events'::regclass"
                )
            )
            writer.execute(f"{insert(1, 2, days=(0, 9))};" * 40)
            if "on_delete" not in modes:
                writer.execute("DELETE FROM events WHERE day IN (1, 8); UPDATE events SET tag = 'new' WHERE day = 6")
            db.execute(ending.format(refresher.info.backend_pid))
            assert isinstance(running.exception(), psycopg.errors.QueryCanceled) == ("cancel" in ending)
    assert_current(db, query)


def test_starting_a_rollup_does_not_queue_writers_behind_a_long_one(db):
    create_events(db)
    with db.another() as slow, db.another() as creator, ThreadPoolExecutor() as pool:
        slow.execute(f"BEGIN; {insert(5)}")
        creating = pool.submit(create, creator, fill=False)
        db.wait_until_blocked(creator)
        db.execute(f"SET lock_timeout = '5s'; {insert(5, 1)}")
        slow.execute("COMMIT")
        creating.result()
    assert_current(db, source="table")
    refresh(db)
    assert_current(db)


def random_write(rng, mine):
    """Each session changes only rows of its own, so that a deadlock or a wait could only be the rollup's."""
    some = f"note = '{mine}' AND abs(id) % 9 = {rng.randrange(9)}"
    return rng.choice(
        [
            insert(rng.choice([1, 1, 1, 3, 60]), rng.randrange(10**6)).replace("'note'", f"'{mine}'"),
            insert(1, rng.randrange(10**6), "late", (5, 10)).replace("'note'", f"'{mine}'"),
            f"UPDATE events SET cents = {rng.randrange(-2, 3)}, day = {rng.randrange(10)} WHERE {some}",
            f"DELETE FROM events WHERE {some}",
            "SAVEPOINT s",
            "ROLLBACK TO s",
            "SELECT bitkit_rollup_compact('live')" if rng.random() < 0.1 else "SELECT 1",
        ]
    )


def run_session(db, seed, transactions, has_mishaps=False):
    rng = random.Random(seed)
    session, sources = db.another(), []
    for _ in range(transactions):
        level = rng.choice(LEVELS)
        try:
            session.execute(f"BEGIN ISOLATION LEVEL {level}; SAVEPOINT s")
            for _ in range(rng.randrange(1, 8)):
                session.execute(random_write(rng, seed))
                if rng.random() < 0.1:
                    assert differences(session) == []
                    sources.append(answered_from(session))
            ending = rng.choices(["COMMIT", "ROLLBACK", "SELECT pg_terminate_backend(pg_backend_pid())"], [16, 2, 1])
            session.execute(*ending)
        except psycopg.errors.AdminShutdown:
            session = db.another()
        except psycopg.errors.SerializationFailure:
            assert level == "SERIALIZABLE" or has_mishaps
            session.execute("ROLLBACK")
        except psycopg.errors.DeadlockDetected:
            assert has_mishaps
            session.execute("ROLLBACK")
    session.close()
    return sources


@pytest.mark.parametrize("transactions", [15, pytest.param(200, marks=pytest.mark.slow)])
def test_random_writes(db, transactions):
    create_events(db, partitioned=True)
    create(db)
    with ThreadPoolExecutor() as pool:
        for session in [pool.submit(run_session, db, transactions + seed, transactions) for seed in range(4)]:
            assert set(session.result()) <= {"rollup"}
    assert_current(db)
    assert db.value("SELECT count(*) FROM live") > 10


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
def test_an_old_snapshot_does_not_vouch_for_an_unseen_change(db, level):
    create_events(db)
    db.execute(insert(200))
    create(db)
    db.execute("ALTER EVENT TRIGGER bitkit_after_command DISABLE")
    with db.another() as changer, db.another() as holder:
        changer.execute("""
            BEGIN; ALTER TABLE events DISABLE TRIGGER bitkit_delete; DELETE FROM events WHERE cents = 1;
            ALTER TABLE events ENABLE ALWAYS TRIGGER bitkit_delete""")
        db.execute("SELECT txid_current()")  # so the changer's commit leaves the next snapshot's xmax as it is
        db.execute(f"BEGIN ISOLATION LEVEL {level}; DECLARE old CURSOR FOR SELECT sum(events) FROM live")
        before = db.value("SELECT count(*) FROM events WHERE day <> 7")
        changer.execute("COMMIT")
        holder.execute("BEGIN; LOCK live_state IN SHARE MODE")  # keeps the prover from recording the problem
        assert db.value("FETCH old") == before
        db.execute("COMMIT")
        assert_current(db, source="table")


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_an_old_snapshot_counts_a_key_once_when_it_comes_back_with_a_new_number(db, level):
    db.execute("CREATE TABLE visits (name text); INSERT INTO visits VALUES ('ann'), ('bob')")
    create(db, "SELECT count(DISTINCT name) AS names FROM visits")
    with db.another() as old:
        old.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
        db.execute("DELETE FROM visits WHERE name = 'ann'")
        db.execute("SELECT bitkit_rollup_compact('live')")
        old.execute("INSERT INTO visits VALUES ('ann')")
        assert old.value("SELECT names FROM live") == 2
        old.execute("COMMIT")
    assert (db.value("SELECT names FROM live"), answered_from(db)) == (2, "rollup")


MISHAPS = [
    "ALTER TABLE early DISABLE TRIGGER USER",
    "ALTER TABLE late DISABLE TRIGGER bitkit_delete; DELETE FROM late WHERE cents = 1;"
    " ALTER TABLE late ENABLE ALWAYS TRIGGER bitkit_delete",
    "ALTER TABLE events DETACH PARTITION early; DELETE FROM early WHERE cents = 2;"
    " ALTER TABLE events ATTACH PARTITION early FOR VALUES FROM (0) TO (5)",
    "TRUNCATE late",
    "VACUUM FULL early",
    "VACUUM FULL live_parts",
    "DELETE FROM live_parts WHERE rows = 1",
    "ALTER EVENT TRIGGER bitkit_after_command DISABLE",
    "ALTER EVENT TRIGGER bitkit_after_command ENABLE ALWAYS",
    f"SELECT bitkit_rollup_alter('live', $${QUERY}$$, fill => false)",
    "SELECT bitkit_rollup_rebuild('live')",
    *["CALL bitkit_rollup_refresh('live')"] * 8,
]


@pytest.mark.parametrize("transactions", [20, pytest.param(250, marks=pytest.mark.slow)])
def test_random_writes_and_mishaps(db, transactions):
    create_events(db, partitioned=True)
    create(db)
    rng = random.Random(transactions)
    db.execute("SET lock_timeout = '300ms'")
    with ThreadPoolExecutor() as pool:
        sessions = [pool.submit(run_session, db, seed, transactions, True) for seed in range(3)]
        while not all(session.done() for session in sessions):
            with suppress(
                psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure
            ):
                db.execute(rng.choice(MISHAPS))
                assert differences(db) == []
        sources = [source for session in sessions for source in session.result()]
    assert transactions < 100 or set(sources) == {"rollup", "table"}
    db.execute("RESET lock_timeout")  # autovacuum takes a second to give way
    refresh(db)
    assert_current(db)
