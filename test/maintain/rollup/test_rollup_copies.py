"""Rollups through dumps, crashes, standbys, subscriptions and pg_upgrade."""

import subprocess

import pytest
from rollup_checks import (
    QUERY,
    assert_current,
    assert_needs_rebuild,
    contents,
    create,
    create_events,
    insert,
)
from support import Cluster, database, major_version, private_folder, wait_for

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


def address(db):
    return f"host={db.info.host} port={db.info.port} dbname={db.info.dbname} user={db.info.user}"


def copy(source, target, *options):
    dump = private_folder() / "dump"
    subprocess.run(["pg_dump", "-Fc", "--no-sync", "-f", dump, address(source)], check=True)
    subprocess.run(["pg_restore", "--exit-on-error", *options, "-d", address(target), dump], check=True)


@pytest.mark.parametrize("options", [["--jobs=4"], ["--single-transaction"], ["--schema-only"]])
def test_restore(db, options):
    populate(db)
    with database(None) as restored:
        copy(db, restored, *options)
        assert history(restored) == ([] if "--schema-only" in options else history(db))
        assert_follows(restored)


def test_restore_over_itself_keeps_a_gap(db):
    populate(db)
    db.execute("ALTER TABLE early DISABLE TRIGGER bitkit_rollup_insert_live")
    db.execute("ALTER TABLE early ENABLE ALWAYS TRIGGER bitkit_rollup_insert_live")
    before = history(db)
    copy(db, db, "--clean", "--if-exists")
    assert_needs_rebuild(db)
    assert history(db) == before


@pytest.mark.parametrize("options", [[], ["--disable-triggers"]])
def test_data_only_restore(db, options):
    populate(db)
    with database(None) as restored:
        copy(db, restored, "--schema-only")
        copy(db, restored, "--data-only", *options)
        assert restored.value("SELECT count(*) FROM events") == db.value("SELECT count(*) FROM events")
        assert_needs_rebuild(restored, "history")
        restored.execute("SELECT bitkit_rollup_resume('history')")
        if options:
            assert history(restored) == history(db)
            assert_needs_rebuild(restored)
            restored.execute("SELECT bitkit_rollup_rebuild('live')")
        assert_follows(restored)


@pytest.fixture(scope="module")
def cluster():
    settings = "wal_level = logical\nwal_retrieve_retry_interval = 10ms\nmax_prepared_transactions = 1"
    with Cluster(settings) as cluster:
        yield cluster


@pytest.mark.slow
def test_subscriber_counts_each_row_once(cluster):
    with cluster.connect() as admin:
        admin.execute("CREATE DATABASE publisher")
        admin.execute("CREATE DATABASE subscriber")
    with cluster.connect("publisher") as publisher, cluster.connect("subscriber") as subscriber:
        publisher.execute("CREATE EXTENSION bitkit")
        populate(publisher)
        copy(publisher, subscriber, "--schema-only")
        publisher.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        publisher.execute("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        subscriber.execute(
            f"CREATE SUBSCRIPTION s CONNECTION '{address(publisher)}' PUBLICATION everything WITH (create_slot = false)"
        )
        wait_for(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
        assert_current(subscriber, HISTORY, "history")
        for db in publisher, subscriber:
            db.execute("SELECT bitkit_rollup_drop('history')")
        publisher.execute(f"""{WRITES}; UPDATE events SET cents = 8, day = 9 - day WHERE cents = 0;
            SELECT bitkit_rollup_compact('live'), bitkit_rollup_rebuild('live');
            INSERT INTO events VALUES (1, 'end', 1)""")
        wait_for(lambda: subscriber.value("SELECT count(*) FROM events WHERE tag = 'end'"))
        assert contents(subscriber) == contents(publisher, f"({QUERY})")
        subscriber.execute("DROP SUBSCRIPTION s")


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
        assert reader.error("TABLE live").sqlstate == "40001"
        reader.execute("ROLLBACK")
        replay("ALTER TABLE late DISABLE TRIGGER ALL")
        assert_needs_rebuild(reader)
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
