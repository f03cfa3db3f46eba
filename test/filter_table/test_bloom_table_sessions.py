"""Filter tables among concurrent sessions, across a crash, and on replicas."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from filter_tables import ABSENT_ROWS, has, insert_one_by_one, loose_rows, wait_until
from support import Cluster

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]


def attach(db, capacity=1000):
    """At this capacity and error the filter has three parts, so writers meet all the time."""
    db.execute("CREATE TABLE t (id bigint PRIMARY KEY)")
    db.execute(f"SELECT bloom_table_create('f', {capacity}, 1e-6); SELECT bloom_table_attach('f', 't', 'id')")


def assert_exact(db, capacity=1000):
    assert db.value(f"SELECT bloom_table_export('f') = bloom_agg(id, {capacity}, 1e-6) FROM t")


@pytest.mark.parametrize("level", LEVELS)
def test_interleaved_transactions_neither_wait_nor_fail(db, other, level):
    attach(db)
    db.execute("INSERT INTO t SELECT generate_series(1, 200)")
    for session in [db, other]:
        session.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
    for key in range(1000, 1040):
        [db, other][key % 2].execute("INSERT INTO t VALUES (%s)", [key])
    db.execute("COMMIT")
    other.execute("INSERT INTO t VALUES (2000); COMMIT")
    assert_exact(db)


@pytest.mark.parametrize("level", LEVELS)
def test_locked_rows_are_left_and_merged_later(db, other, level):
    attach(db)
    db.execute("INSERT INTO t SELECT generate_series(1, 200)")
    with other.transaction():
        other.execute("SELECT FROM f FOR UPDATE")
        db.execute(f"BEGIN ISOLATION LEVEL {level}; INSERT INTO t SELECT generate_series(201, 500); COMMIT")
    assert db.value("SELECT count(*) FROM f WHERE part >= 0") > 3
    assert_exact(db)
    db.execute(f"BEGIN ISOLATION LEVEL {level}; INSERT INTO t SELECT generate_series(501, 900); COMMIT")
    assert db.value("SELECT count(*) FROM f WHERE part >= 0") == 3
    assert_exact(db)


def test_a_key_is_new_to_each_snapshot(db, other):
    db.execute("SELECT bloom_table_create('f', 1000)")
    add = "SELECT bloom_table_add('f', 5)"
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert not db.value("SELECT bloom_table_contains('f', 5)")
    assert other.value(add)
    assert db.value(add) and not db.value(add)
    db.execute("COMMIT")


def test_a_rolled_back_twin_takes_no_bits_along(db, other):
    attach(db)
    other.execute("BEGIN; CREATE TABLE u AS SELECT 5 k; SELECT bloom_table_load('f', 'u', 'k')")
    db.execute("INSERT INTO t VALUES (5)")
    other.execute("ROLLBACK")
    assert_exact(db)


def test_serializable_lets_one_of_two_adds_find_the_key_new(db, other):
    db.execute("SELECT bloom_table_create('f', 1000); SELECT bloom_table_add('f', 0)")
    for session in [db, other]:
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        assert session.value("SELECT bloom_table_add('f', 5)")
    db.execute("COMMIT")
    assert other.error("COMMIT").sqlstate == "40001"


def test_the_trigger_takes_no_predicate_lock_even_when_it_writes_early(db):
    attach(db)
    db.execute("SET maintenance_work_mem = '1MB'; BEGIN ISOLATION LEVEL SERIALIZABLE")
    db.execute("INSERT INTO t SELECT generate_series(1, 27000)")
    assert db.value("SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = pg_backend_pid()") == 0
    assert db.value("SELECT count(*) FROM f WHERE part >= 0") >= 3
    db.execute("ROLLBACK")


def test_first_keys_at_the_same_time(db, other):
    db.execute("SELECT bloom_table_create('f', 1000)")
    with db.transaction():
        db.execute("SELECT bloom_table_add('f', 1)")
        assert other.error("SELECT bloom_table_add('f', 'a')").sqlstate == "22000"
        assert other.value("SELECT bloom_table_add('f', 2)")
    assert db.value("SELECT bloom_table_export('f') = bloom_add_many(bloom_create(1000), ARRAY[1, 2])")


def test_attach_waits_for_rows_in_flight(db, other):
    db.execute("CREATE TABLE t (id bigint); SELECT bloom_table_create('f', 1000, 1e-6); RESET lock_timeout")
    other.execute("BEGIN; INSERT INTO t VALUES (1)")
    with ThreadPoolExecutor() as pool:
        attaching = pool.submit(db.value, "SELECT bloom_table_attach('f', 't', 'id')")
        other.wait_until_blocked(db)
        other.execute("INSERT INTO t VALUES (2); COMMIT")
        assert attaching.result() == 2
    assert_exact(db)


def test_a_snapshot_older_than_the_filter_still_feeds_it(db, other):
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    attach(db)
    other.execute("INSERT INTO t VALUES (1); SAVEPOINT s")
    assert other.value(ABSENT_ROWS) == 0
    assert other.error("SELECT bloom_table_add('f', 2)").sqlstate == "40001"
    other.execute("ROLLBACK TO s; COMMIT")
    assert_exact(db)


@pytest.mark.parametrize("level", LEVELS[1:])
@pytest.mark.slow
def test_a_transaction_that_straddles_a_rebuild(db, other, level):
    attach(db)
    db.execute("INSERT INTO t SELECT generate_series(1, 100)")
    other.execute(f"SET maintenance_work_mem = '1MB'; BEGIN ISOLATION LEVEL {level}; SELECT 1")
    db.execute("DELETE FROM t WHERE id <= 50; SELECT bloom_table_rebuild('f', 1e5)")
    assert other.value(ABSENT_ROWS) == 0
    other.execute("INSERT INTO t SELECT generate_series(101, 40000)")
    assert other.value(ABSENT_ROWS) == 0
    other.execute("COMMIT")
    assert_exact(db, 1e5)


def test_a_rebuild_holds_up_nobody(db, other):
    attach(db)
    db.execute("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 2")
    db.execute("BEGIN; SELECT bloom_table_rebuild('f', 1e5)")
    other.execute("INSERT INTO t SELECT generate_series(2, 500)")
    assert other.value(ABSENT_ROWS) == 0
    db.execute("COMMIT")
    assert_exact(db, 1e5)


def test_a_key_that_is_added_during_a_rebuild_is_not_dropped_by_the_next(db, other):
    attach(db)
    db.execute("SELECT bloom_table_add('f', 1)")
    with db.transaction():
        db.execute("SELECT bloom_table_rebuild('f', discard_keys => true)")
        other.execute("SELECT bloom_table_add('f', 1)")
    assert has(db, 1) and db.error("SELECT bloom_table_rebuild('f')").sqlstate == "55000"


def test_attaching_while_writers_go_on(db, other):
    db.execute("CREATE TABLE t AS SELECT 1::bigint AS id; SELECT bloom_table_create('f', 1000, 1e-6)")
    db.execute("SELECT bloom_table_attach('f', 't', 'id', fill => false); RESET lock_timeout")
    assert has(db, 777)
    other.execute("BEGIN; INSERT INTO t VALUES (2)")
    with ThreadPoolExecutor() as pool, db.another() as third:
        refreshing = pool.submit(db.execute, "CALL bloom_table_refresh('f', 1000)")
        other.wait_until_blocked(db)
        third.execute("SET lock_timeout = '2s'; INSERT INTO t VALUES (3)")
        other.execute("COMMIT")
        refreshing.result()
    assert_exact(db)


@pytest.mark.slow
@pytest.mark.parametrize("rebuilds", [False, True])
def test_concurrent_multi_statement_transactions(db, rebuilds):
    attach(db, 5000)

    def write(writer):
        rng = random.Random(writer)
        keys = iter(range(writer * 10**6, (writer + 1) * 10**6))
        with db.another() as session:
            for _ in range(120):
                session.execute(f"BEGIN ISOLATION LEVEL {LEVELS[writer % 3]}")
                for _ in range(rng.randint(1, 5)):
                    session.execute("INSERT INTO t VALUES (%s), (%s)", [next(keys), next(keys)])
                session.execute("ROLLBACK" if rng.random() < 0.1 else "COMMIT")

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, writer) for writer in range(6)]
        rounds = 0
        while not all(writer.done() for writer in writers):
            rounds += 1
            assert db.value(ABSENT_ROWS) == 0
            db.execute(f"SELECT bloom_table_rebuild('f', {5000 * (1 + rounds % 3)})" if rebuilds else "VACUUM f")
        for writer in writers:
            writer.result()
    assert_exact(db, db.value("SELECT capacity FROM bloom_table_info('f')"))


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("DELETE FROM t", "INSERT INTO t VALUES (2)"),
        ("TRUNCATE t", "INSERT INTO t VALUES (2)"),
        ("INSERT INTO u VALUES (2)", "TRUNCATE t; INSERT INTO t VALUES (2)"),
        ("INSERT INTO u VALUES (2)", "INSERT INTO t VALUES (2)"),
        ("INSERT INTO t VALUES (2)", "INSERT INTO u VALUES (2)"),
    ],
)
def test_a_rebuild_that_mends_triggers_does_not_deadlock_with_a_writer(db, other, first, then):
    attach(db)
    db.execute("CREATE TABLE u (id int); SELECT bloom_table_attach('f', 'u', 'id'); INSERT INTO t VALUES (1)")
    db.execute("SELECT bloom_table_create('g', 10); SELECT bloom_table_attach('g', 't', 'id')")
    db.execute("ALTER TABLE t ENABLE TRIGGER ALL; ALTER TABLE u ENABLE TRIGGER ALL")
    for session in [db, other]:
        session.execute("SET lock_timeout = '20s'")
    other.execute(f"BEGIN; {first}")
    with ThreadPoolExecutor() as pool:
        rebuilding = pool.submit(db.execute, "SELECT bloom_table_rebuild('f'), bloom_table_rebuild('g')")
        other.wait_until_blocked(db)
        other.execute(f"{then}; COMMIT")
        rebuilding.result()
    assert has(db, 2) and db.value(ABSENT_ROWS) == 0


def test_the_new_version_of_a_row_that_is_shown_after_a_wait(db, other):
    attach(db)
    db.execute("INSERT INTO t VALUES (1); RESET lock_timeout")
    other.execute("BEGIN; UPDATE t SET id = 777")
    with ThreadPoolExecutor() as pool:
        locking = pool.submit(db.row, "SELECT id, bloom_table_contains('f', id) FROM t FOR UPDATE")
        other.wait_until_blocked(db)
        other.execute("COMMIT")
        assert locking.result() == (777, True)


def test_a_cursor_that_is_older_than_a_rebuild(db, other):
    attach(db)
    db.execute("INSERT INTO t VALUES (1); BEGIN; DECLARE c CURSOR FOR SELECT bloom_table_contains('f', id) FROM t")
    other.execute("DELETE FROM t; SELECT bloom_table_rebuild('f')")
    assert db.rows("FETCH ALL c") == [(True,)]


def test_rows_that_copy_freeze_shows_to_an_older_snapshot(db, other):
    attach(db)
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT bloom_table_contains('f', 1)")
    db.execute("BEGIN; TRUNCATE t; COPY t FROM PROGRAM 'seq 100' (FREEZE); COMMIT")
    assert (other.value("SELECT count(*) FROM t"), other.value(ABSENT_ROWS)) == (100, 0)


def pages_read_by_probes(db):
    query = "SELECT count(*) FROM generate_series(1, 100) g WHERE bloom_table_contains('f', -g)"
    db.execute(query)
    return db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")[0]["Plan"]["Shared Hit Blocks"]


@pytest.mark.slow
def test_the_cost_of_a_key_with_and_without_a_long_snapshot():
    """On a server of its own, where no other test holds a snapshot or writes WAL."""
    keys, capacity = 3000, 10_000
    size = "SELECT pg_total_relation_size('f')"
    with Cluster("full_page_writes = off\nautovacuum = off") as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        attach(db, capacity)
        db.execute("INSERT INTO t SELECT generate_series(1, 2000)")
        size_before, pages_before = db.value(size), pages_read_by_probes(db)
        with db.another() as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            insert_one_by_one(db, 10_001, 10_000 + keys)
            assert db.value(size) - size_before < 115 * keys
            assert pages_read_by_probes(db) < 3 * pages_before
            assert reader.value(ABSENT_ROWS) == db.value(ABSENT_ROWS) == 0 and not has(reader, 10_001)
            reader.execute("COMMIT")

        insert_one_by_one(db, 20_001, 21_000)
        assert loose_rows(db) < keys / 4
        start = db.value("SELECT pg_current_wal_insert_lsn()")
        insert_one_by_one(db, 30_001, 30_000 + keys)
        assert db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", [start]) < 500 * keys
        assert_exact(db, capacity)


@pytest.mark.slow
def test_crash_restart():
    with Cluster("max_prepared_transactions = 2") as cluster:
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION bitkit")
            attach(db)
            db.execute("INSERT INTO t SELECT generate_series(1, 5000); CHECKPOINT")
            db.execute("BEGIN; INSERT INTO t SELECT generate_series(5001, 6000); PREPARE TRANSACTION 'p'")
            db.execute("SET lock_timeout = '2s'; INSERT INTO t SELECT generate_series(6001, 7000)")
        unfinished = cluster.connect()
        unfinished.execute("SET maintenance_work_mem = '1MB'; BEGIN; INSERT INTO t SELECT generate_series(-40000, -1)")
        cluster.stop("immediate")
        unfinished.close()
        cluster.start()
        with cluster.connect() as db:
            assert db.value("SELECT count(*) FROM t") == 6000
            assert db.value(ABSENT_ROWS) == 0 and not has(db, 5001) and not has(db, -1)
            db.execute("COMMIT PREPARED 'p'")
            assert (db.value("SELECT count(*) FROM t"), db.value(ABSENT_ROWS)) == (7000, 0)


@pytest.mark.slow
def test_hot_standby():
    with Cluster() as primary, primary.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        attach(db)
        standby = Cluster()
        standby.run("pg_basebackup", "-D", "data", "-h", primary.folder, "-U", "postgres", "-RN", "-c", "fast")
        standby.start()
        with standby.connect() as reader:
            for first in range(1, 300, 30):
                db.execute(f"INSERT INTO t SELECT generate_series({first}, {first + 29})")
                assert reader.value(ABSENT_ROWS) == 0
            wait_until(reader, "SELECT count(*) = 300 FROM t")
            assert_exact(reader)
            assert reader.error("SELECT bloom_table_add('f', 1)").sqlstate == "25006"
        standby.stop()


@pytest.mark.slow
def test_logical_replication():
    """One subscriber copies the filter table, and another keeps a filter of its own."""
    with Cluster("wal_level = logical\nwal_retrieve_retry_interval = 10ms") as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        attach(db)
        db.execute("INSERT INTO t VALUES (0); CREATE PUBLICATION copier FOR ALL TABLES")
        db.execute("CREATE PUBLICATION keeper FOR TABLE t")
        for name in ["copier", "keeper"]:
            db.execute(f"CREATE DATABASE {name}")
            db.execute(f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')")
            with cluster.connect(name) as subscriber:
                subscriber.execute("CREATE EXTENSION bitkit")
                attach(subscriber)
                if name == "copier":
                    subscriber.execute("SELECT bloom_table_detach('f'); TRUNCATE f")
                subscriber.execute(
                    f"CREATE SUBSCRIPTION s CONNECTION 'host={cluster.folder} user=postgres dbname=postgres' "
                    f"PUBLICATION {name} WITH (create_slot = false, slot_name = {name})"
                )
                wait_until(subscriber, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
        for first in range(1, 30_000, 300):
            db.execute(f"INSERT INTO t SELECT generate_series({first}, {first + 299})")
        for name in ["copier", "keeper"]:
            with cluster.connect(name) as subscriber:
                wait_until(subscriber, "SELECT count(*) = 30001 FROM t")
                assert subscriber.value(ABSENT_ROWS) == 0 and not has(subscriber, -1)
