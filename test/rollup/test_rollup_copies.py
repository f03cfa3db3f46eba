"""Rollups through dumps, crashes, standbys, subscriptions and pg_upgrade."""

from contextlib import contextmanager

import pytest
from rollup_checks import (
    QUERY,
    assert_current,
    assert_set_aside,
    assert_unreadable,
    contents,
    create,
    create_events,
    insert,
    problem,
    refresh,
)
from support import Cluster, copy_database, database, major_version, wait_for

WRITES = f"""{insert(60, 7)}; UPDATE events SET day = 9 - day WHERE note = 'move'; DELETE FROM events WHERE cents = 2;
             TRUNCATE late; {insert(5, 8)}"""
HISTORY = "SELECT tag, rb_agg(id) AS users, count(*) FROM events GROUP BY 1"


def populate(db):
    create_events(db, partitioned=True)
    db.execute(insert(100))
    create(db)
    create(db, HISTORY, "keep", "history")
    db.execute(f"{insert(100, 1)}; DELETE FROM events WHERE cents = 1")
    db.execute("ALTER TABLE early REPLICA IDENTITY FULL; ALTER TABLE late REPLICA IDENTITY FULL")


def history(db):
    return contents(db, "history")


def assert_follows(db):
    assert_current(db)
    counted = db.value("SELECT coalesce(sum(count), 0) FROM history")
    db.execute(f"CREATE TABLE rest PARTITION OF events DEFAULT; {WRITES}")
    assert_current(db)
    assert db.value("SELECT sum(count) FROM history") == counted + 65


@pytest.mark.parametrize("options", [["--jobs=4"], ["--single-transaction"], ["--schema-only"]])
def test_restore(db, options):
    populate(db)
    with database(None) as restored:
        copy_database(db, restored, *options)
        assert history(restored) == ([] if "--schema-only" in options else history(db))
        assert_follows(restored)


def test_a_job_of_a_parallel_restore_waits_for_no_other_table(db):
    populate(db)
    with db.another() as job, db.transaction():
        db.execute("LOCK history_parts")
        job.execute("SET check_function_bodies = off; SET lock_timeout = '10s'")
        job.execute("ALTER TABLE history_state ENABLE ROW LEVEL SECURITY")
    assert_current(db)


def test_restore_over_itself_keeps_a_gap(db):
    populate(db)
    before = history(db)
    db.execute("ALTER TABLE early DISABLE TRIGGER bitkit_insert; ALTER TABLE early ENABLE ALWAYS TRIGGER bitkit_insert")
    copy_database(db, db, "--clean", "--if-exists")
    assert_set_aside(db)
    assert_unreadable(db, "history")
    refresh(db, "history")
    assert history(db) == before


@pytest.mark.parametrize("options", [[], ["--disable-triggers"]])
def test_data_only_restore(db, options):
    populate(db)
    with database(None) as restored:
        copy_database(db, restored, "--schema-only")
        copy_database(db, restored, "--data-only", *options)
        assert restored.value("SELECT count(*) FROM events") == db.value("SELECT count(*) FROM events")
        assert_current(restored, source=None)
        assert_unreadable(restored, "history")
        refresh(restored)
        if options:
            refresh(restored, "history")
            assert history(restored) == history(db)
        else:
            restored.execute("SELECT bitkit_rollup_resume('history')")
        assert_follows(restored)


@pytest.mark.parametrize(
    ("left_out", "source", "has_history"),
    [
        ("--exclude-table-data=early", "table", False),
        ("--exclude-table-data=*_parts", "table", False),
        ("--exclude-table-data=*_state", "rollup", False),
        ("--exclude-table-data=live_keys", "table", True),
        ("--exclude-table=late", "rollup", True),
    ],
)
def test_a_dump_that_leaves_something_out(db, left_out, source, has_history):
    populate(db)
    with database(None) as restored:
        copy_database(db, restored, dump_options=[left_out])
        assert_current(restored, source=source)
        if has_history:
            assert history(restored) == history(db)
        else:
            assert_unreadable(restored, "history")
        refresh(restored)
        restored.execute(insert(9, 5, days=(0, 5)))
        assert_current(restored)


def test_a_write_before_the_triggers_are_restored(db):
    populate(db)
    with database(None) as restored:
        copy_database(db, restored, "--section=pre-data", "--section=data")
        restored.execute("UPDATE events SET cents = 3 WHERE cents = 2; UPDATE events SET id = 1 WHERE day = 1")
        assert_current(restored, source="table")
        copy_database(db, restored, "--section=post-data")
        assert_set_aside(restored)
        assert_unreadable(restored, "history")


def test_rows_that_a_restore_routes_to_other_partitions(db):
    query = "SELECT mood, count(*), rb_agg(id) FROM people GROUP BY 1"
    db.execute("""
        CREATE TYPE mood AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h');
        CREATE TABLE people (id int, mood mood) PARTITION BY HASH (mood);
        CREATE TABLE even PARTITION OF people FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF people FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO people SELECT n, mood FROM unnest(enum_range(NULL::mood)) WITH ORDINALITY u(mood, n)""")
    create(db, query)
    with database(None) as restored:
        copy_database(db, restored, dump_options=["--load-via-partition-root"])
        restored.execute("DELETE FROM people WHERE id = 1; TRUNCATE odd")
        assert_current(restored, query, source=None)


def test_a_restore_finds_renamed_partitions_and_keeps_numbers(db):
    query = "SELECT rb_agg(rb_id('names', tag)) FROM events"
    create_events(db, partitioned=True)
    db.execute("SELECT rb_id(rb_dictionary_create('names', 'text'), 'first')")
    create(db, query)
    db.execute(f"{insert(50)}; ALTER TABLE early RENAME TO earlier")
    for steps in [[[]], [["--schema-only"], ["--data-only"]]]:
        with database(None) as restored:
            for options in steps:
                copy_database(db, restored, *options)
            assert restored.rows("TABLE names ORDER BY 1") == db.rows("TABLE names ORDER BY 1")
            assert_current(restored, query, source="rollup" if len(steps) == 1 else None)


@pytest.fixture(scope="module")
def cluster():
    settings = "wal_level = logical\nwal_retrieve_retry_interval = 10ms\nmax_prepared_transactions = 1"
    with Cluster(settings) as cluster:
        yield cluster


@contextmanager
def subscription(cluster, prepare, publication="FOR ALL TABLES"):
    with cluster.database() as publisher, cluster.database(None) as subscriber:
        prepare(publisher)
        copy_database(publisher, subscriber, "--schema-only")
        publisher.execute(f"CREATE TABLE done (n int); CREATE PUBLICATION p {publication}")
        publisher.execute("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        subscriber.execute("CREATE TABLE done (n int)")
        subscriber.execute(
            f"CREATE SUBSCRIPTION s CONNECTION '{publisher.address()}' PUBLICATION p WITH (create_slot = false)"
        )
        wait_for(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))

        def replicate(commands):
            publisher.execute(commands)
            count = publisher.value("WITH one AS (INSERT INTO done VALUES (1)) SELECT count(*) + 1 FROM done")
            wait_for(lambda: subscriber.value("SELECT count(*) FROM done") == count)

        try:
            yield publisher, subscriber, replicate
        finally:
            subscriber.execute("DROP SUBSCRIPTION IF EXISTS s")


@pytest.mark.slow
def test_subscriber_counts_each_row_once(cluster):
    with subscription(cluster, populate) as (publisher, subscriber, replicate):
        assert "bitkit_rollup_resume" in assert_unreadable(subscriber, "history")
        publisher.execute("SELECT bitkit_rollup_drop('history', discard_history => true)")
        for db in publisher, subscriber:
            db.execute("ALTER TABLE live_parts REPLICA IDENTITY FULL")
        create(publisher, name="only_here")
        create(publisher, "SELECT count(DISTINCT note) FROM events", name="notes")
        replicate(f"""{WRITES}; UPDATE events SET cents = 8, day = 9 - day WHERE cents = 0;
                      SELECT bitkit_rollup_compact(name), bitkit_rollup_rebuild(name) FROM bitkit_rollups""")
        assert_current(subscriber)
        assert contents(subscriber) == contents(publisher, f"({QUERY})")
        replicate("INSERT INTO events VALUES (5000000000, 'too wide', 1)")
        assert "out of range" in problem(subscriber)


@pytest.mark.slow
@pytest.mark.parametrize("published", ["hits, people", "hits"])
def test_a_dictionary_on_a_subscriber(cluster, published):
    query = "SELECT rb_agg(rb_id('people', person)) FROM hits"

    def prepare(db):
        db.execute("SELECT rb_dictionary_create('people', 'text'); CREATE TABLE hits (person text PRIMARY KEY)")
        create(db, query)
        db.execute("INSERT INTO hits VALUES ('ann'), ('bob')")

    with subscription(cluster, prepare, f"FOR TABLE done, {published}") as (publisher, subscriber, replicate):
        refresh(subscriber)
        replicate("INSERT INTO hits VALUES ('cy'), ('di'); DELETE FROM hits WHERE person = 'di'")
        replicate("SELECT rb_dictionary_forget('people', 'di')")
        assert_current(subscriber, query)
        if "people" in published:
            assert contents(subscriber, "people") == contents(publisher, "people")
        subscriber.execute("DROP SUBSCRIPTION s")
        subscriber.execute("INSERT INTO hits VALUES ('ed')")
        assert subscriber.value("SELECT rb_find_id('people', 'ed')") > (4 if "people" in published else 3)
        assert_current(subscriber, query)


@pytest.mark.slow
def test_standby_and_crash(cluster):
    standby = cluster.standby()
    standby.start()
    with cluster.connect() as primary, standby.connect() as reader:

        def replay(commands):
            primary.execute(commands)
            position = primary.value("SELECT pg_current_wal_lsn()")
            wait_for(lambda: reader.value("SELECT pg_last_wal_replay_lsn() >= %s", [position]))

        primary.execute("CREATE EXTENSION bitkit")
        populate(primary)
        replay(WRITES)
        assert_current(reader)
        assert reader.error("SELECT bitkit_rollup_compact('live')").sqlstate == "25006"
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        replay("TRUNCATE early")
        assert_current(reader, source=None)
        reader.execute("ROLLBACK")
        replay("ALTER TABLE late DISABLE TRIGGER ALL")
        assert_set_aside(reader)
        replay("SELECT bitkit_rollup_rebuild('live'), bitkit_rollup_resume('history')")
        assert_current(reader)

        primary.execute(f"BEGIN; {insert(30, 2)}; SELECT bitkit_rollup_compact('live'); PREPARE TRANSACTION 'p'")
        primary.execute(insert(30, 3))
        primary.execute(f"BEGIN; {insert(30, 4)}; SELECT bitkit_rollup_compact('live')")
        standby.stop()
        cluster.stop("immediate")
        primary.close()
    cluster.start()
    with cluster.connect() as recovered:
        assert_current(recovered)
        recovered.execute("COMMIT PREPARED 'p'")
        assert_follows(recovered)


@pytest.mark.slow
def test_pg_upgrade():
    with Cluster() as old:
        with old.connect() as before:
            before.execute("CREATE EXTENSION bitkit")
            populate(before)
            expected = history(before)
            programs = before.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        no_sync = ["--no-sync"] if major_version() >= 15 else []
        old.stop()
        new = Cluster()
        new.initialize()
        new.run("pg_upgrade", "-b", programs, "-d", old.folder / "data", "-D", "data", "-U", "postgres", *no_sync)
    new.start()
    with new.connect() as after:
        assert history(after) == expected
        assert_follows(after)
    new.stop()
