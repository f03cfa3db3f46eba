"""The cache that backends share. test_cache.py runs its stale-value tests against it too."""

import contextlib
import random
import threading
import time

import psycopg
import pytest
from support import Cluster, wait_for
from support.numbered import SHARED_CACHE, create_tags, fetches, number_in, overwrite_first_with_second, stats

WHOLE = "SELECT rb_min(b | b) FROM tags ORDER BY id"


@pytest.fixture(scope="module")
def server():
    with Cluster(SHARED_CACHE) as cluster:
        yield cluster


@pytest.fixture
def cluster(server):
    """The server, with an empty cache."""
    server.restart()
    return server


@pytest.fixture
def tags(cluster):
    with cluster.database() as db:
        yield create_tags(db)


def shared(db):
    return stats(db, "bitkit_shared_cache_stats")


def numbers(db, query=WHOLE):
    return [number for (number,) in db.rows(query)]


def test_without_a_preload_there_is_none(db):
    assert number_in(create_tags(db)) == 1
    assert set(shared(db).values()) == {0}
    assert db.value("SHOW bitkit.shared_cache_size") == "0"


@pytest.mark.unsanitized
def test_a_new_connection_fetches_and_copies_nothing(tags):
    assert (fetches(tags, WHOLE), shared(tags)["entries"]) == (8, 8)
    with tags.another() as other:
        assert [numbers(other) for _ in range(3)] == [list(range(1, 9))] * 3
        assert stats(other)["misses"] == 0
        assert stats(other)["bytes"] < shared(tags)["bytes"] / 10


def test_a_new_connection_notices_a_reused_value_id(tags):
    assert number_in(tags) == 1
    overwrite_first_with_second(tags)
    for _ in range(2):
        with tags.another() as other:
            assert number_in(other) == 2
    assert (shared(tags)["entries"], shared(tags)["evictions"]) == (1, 1)


def test_temporary_tables_stay_private(tags):
    tags.execute("CREATE TEMP TABLE mine AS TABLE tags")
    assert (number_in(tags, 2, "mine"), shared(tags)["entries"]) == (2, 0)


def test_a_copy_serves_only_those_who_may_read_its_row(tags):
    assert numbers(tags) == list(range(1, 9))
    tags.execute("CREATE ROLE outsider; ALTER TABLE tags ENABLE ROW LEVEL SECURITY")
    tags.execute("CREATE POLICY third ON tags USING (id = 3)")
    with tags.another() as other:
        other.execute("SET ROLE outsider")
        assert other.error(WHOLE).sqlstate == "42501"
        tags.execute("GRANT SELECT ON tags TO outsider")
        assert numbers(other) == [3]


def test_databases_with_the_same_ids_share_nothing(cluster):
    """A copy of a database has the same table and value ids, and even the same physical rows."""
    with cluster.connect() as admin:
        admin.execute("CREATE DATABASE original")
        with cluster.connect("original") as db:
            db.execute("CREATE EXTENSION bitkit")
            assert fetches(create_tags(db), WHOLE) == 8
        admin.execute("CREATE DATABASE twin TEMPLATE original")
        with cluster.connect("twin") as twin:
            assert (fetches(twin, WHOLE), shared(twin)["entries"]) == (8, 16)
        admin.execute("DROP DATABASE twin")
        admin.execute("DROP DATABASE original")


@pytest.mark.postgres(since=15)
def test_a_database_that_takes_a_dropped_one_s_oid(cluster):
    with cluster.connect() as admin:
        admin.execute("CREATE DATABASE pattern")
        with cluster.connect("pattern") as db:
            db.execute("CREATE EXTENSION bitkit")
            create_tags(db)
        for overwritten in [False, True, False]:
            with cluster.database(None, "TEMPLATE pattern OID 777777") as db:
                if overwritten:
                    overwrite_first_with_second(db)
                assert number_in(db) == 1 + overwritten
        admin.execute("DROP DATABASE pattern")


def test_dead_copies_give_way_to_values_in_use(cluster):
    for first in [1, 3]:
        with cluster.database() as db:
            create_tags(db, first, 14).execute("SET bitkit.cache_size = 0")
            for _ in range(3):
                assert numbers(db) == list(range(first, first + 14))
            assert fetches(db, WHOLE) == 0


def test_a_working_set_larger_than_the_cache_keeps_part_of_itself_there(cluster):
    with cluster.database() as db:
        create_tags(db, count=24).execute("SET bitkit.cache_size = 0")
        counts = [fetches(db, WHOLE) for _ in range(4)]
        assert counts == [24, *[24 - shared(db)["entries"]] * 3]
        assert (shared(db)["entries"] >= 16, shared(db)["evictions"]) == (True, 0)


def test_a_copy_that_was_evicted_between_statements_is_not_used(cluster):
    with cluster.database() as db, db.another() as other:
        create_tags(db, count=24)
        assert number_in(db) == 1
        other.execute("SET bitkit.cache_size = 0")
        for _ in range(3):
            other.execute("SELECT #(b | b) FROM tags WHERE id > 1")
        assert shared(db)["evictions"] == 1
        assert number_in(db) == 1


def test_a_statement_pins_its_copies_until_it_ends(tags):
    with tags.transaction():
        assert tags.value("SELECT (bitkit_shared_cache_stats()).pinned FROM tags WHERE #(b | b) > 0 OFFSET 7") == 8
        assert shared(tags)["pinned"] == 0


def test_terminated_backends_leave_no_pins(cluster):
    """Readers are ended at random while they fill and read a cache that is too small for them."""
    wrong, stop = [], threading.Event()

    def read(rng):
        while not stop.is_set():
            with contextlib.suppress(psycopg.OperationalError), db.another() as reader:
                reader.execute("SET application_name = reader; SET bitkit.cache_size = 0")
                while not stop.is_set():
                    part = rng.randrange(6)
                    query = f"SELECT id, rb_min(b | b), pg_sleep(0.001) FROM tags WHERE id / 6 = {part}"
                    wrong.extend(row for row in reader.rows(query) if row[0] != row[1])

    with cluster.database() as db:
        create_tags(db, count=36)
        readers = [threading.Thread(target=read, args=[random.Random(seed)]) for seed in range(4)]
        for reader in readers:
            reader.start()
        ended = 0
        try:
            deadline = time.monotonic() + 120
            while ended < 60 or (shared(db)["evictions"] == 0 and time.monotonic() < deadline):
                ended += db.value("""SELECT count(pg_terminate_backend(pid)) FROM pg_sleep(0.02), pg_stat_activity
                                     WHERE application_name = 'reader' AND state = 'active'""")
        finally:
            stop.set()
            for reader in readers:
                reader.join()
        assert (wrong, shared(db)["evictions"] > 0) == ([], True)
        wait_for(lambda: shared(db)["pinned"] == 0)
    assert "terminated by signal" not in (cluster.folder / "log").read_text()


def test_a_standby_has_a_cache_of_its_own(tags, cluster):
    standby = cluster.standby()
    standby.start()
    with standby.connect(tags.info.dbname) as reader:
        for number, change in enumerate(["SELECT", "VACUUM FULL tags", "CLUSTER tags USING tags_pkey"], start=2):
            assert number_in(reader) == number - 1
            tags.execute(f"UPDATE tags SET b = numbered({number}) WHERE id = 1")
            tags.execute(change)
            written = tags.value("SELECT pg_current_wal_lsn()::text")
            wait_for(lambda written=written: reader.value("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", [written]))
            with reader.another() as newcomer:
                assert number_in(newcomer) == number
        assert shared(reader)["stores"] == 4
    standby.stop()
