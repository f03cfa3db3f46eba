"""A filter table under single-row inserts, with and without a long snapshot, and probed in batches."""

import statistics
import time

from support import Cluster
from timing import draw, prepare, race, report, time_query

# Without full-page images and autovacuum, the WAL is that of the statements measured.
SETTINGS = "shared_buffers = 512MB\nfull_page_writes = off\nautovacuum = off\nsynchronous_commit = off\n"
CAPACITY = 1_000_000
BATCH = 100_000


def insert_rows(db, table, first, count, each=1):
    """Commits after every `each` rows."""
    db.execute(
        f"DO 'BEGIN FOR i IN {first}..{first + count - 1} BY {each} LOOP "
        f"INSERT INTO {table} SELECT generate_series(i, i + {each - 1}); COMMIT; END LOOP; END'"
    )


def attached_table(db, rows, capacity=CAPACITY):
    db.execute("DROP TABLE IF EXISTS users, known; CREATE TABLE users (id bigint PRIMARY KEY)")
    db.execute(f"INSERT INTO users SELECT -generate_series(1, {rows})")
    db.execute(f"SELECT bloom_table_create('known', {capacity}); SELECT bloom_table_attach('known', 'users', 'id')")
    db.execute("VACUUM ANALYZE users, known")


def filter_bytes(db):
    return db.value("SELECT pg_total_relation_size('known')")


def probe_microseconds(db):
    """Of keys that are absent, which is the longer way."""
    probes = 20_000
    query = f"SELECT count(*) FROM generate_series(1, {probes}) g WHERE bloom_table_contains('known', g + 1e12::bigint)"
    return min(time_query(db, query, 7)[0]) * 1000 / probes


def long_snapshot(db, keys, each):
    attached_table(db, CAPACITY // 2)
    size, usual = filter_bytes(db), probe_microseconds(db)
    with db.another() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        insert_rows(db, "users", 1, keys, each)
        growth, slowed = (filter_bytes(db) - size) / keys, probe_microseconds(db)
    assert db.value("SELECT bool_and(bloom_table_contains('known', id)) FROM users WHERE id > 0")
    name = f"long snapshot, {each:,} a commit"
    report(f"{name}: growth", f"{growth:.0f} bytes a key, over {keys:,} keys", "about 100", growth <= 110)
    report(f"{name}: probe", f"{slowed:.2f} µs against {usual:.2f}, {slowed / usual:.2f}x", "5x", slowed <= 5 * usual)


def cost_of_inserts(db, table, rows):
    """Bytes of WAL and microseconds for each row, with the vacuums that clean up after them."""
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    seconds = []
    for first in range(0, rows, rows // 10):
        began = time.perf_counter()
        insert_rows(db, table, first, rows // 10)
        seconds.append(time.perf_counter() - began)
        db.execute(f"VACUUM {table}, known")
    wal = db.value("SELECT (pg_current_wal_insert_lsn() - %s::pg_lsn)::float8", [start])
    return wal / rows, statistics.median(seconds) * 1e7 / rows


def steady_inserts(db, rows):
    attached_table(db, CAPACITY // 2)
    db.execute("CREATE TABLE bare (LIKE users INCLUDING ALL)")
    size = filter_bytes(db)
    bare_wal, bare_time = cost_of_inserts(db, "bare", rows)
    wal, microseconds = cost_of_inserts(db, "users", rows)
    report(
        "WAL of a single-row insert", f"{wal:.0f} bytes, {wal - bare_wal:.0f} of them the filter's", "500", wal < 500
    )
    report("time of a single-row insert", f"{microseconds:.1f} µs, against {bare_time:.1f} without a filter")
    report(f"size after {rows:,} such inserts", f"{filter_bytes(db) / size:.2f}x that of the fresh load")


def batch_probe(db, rows):
    attached_table(db, rows, capacity=rows)
    # Half of the keys are present.
    db.execute(
        f"CREATE TABLE batch AS SELECT array_agg({draw('g', 2 * rows)}::bigint - {rows}) keys "
        f"FROM generate_series(1, {BATCH}) g"
    )
    ours = (db, "SELECT cardinality(array_positions(bloom_table_contains_many('known', keys), true)) FROM batch")
    for name, lookup in [
        (
            "one btree look-up each",
            "SELECT count(*) FROM batch, unnest(keys) k WHERE EXISTS (SELECT FROM users WHERE id = k OFFSET 0)",
        ),
        ("btree = ANY", "SELECT count(*) FROM users WHERE id = ANY ((SELECT keys FROM batch)::bigint[])"),
    ]:
        race(f"{BATCH:,} keys / {name}", ours, (db, lookup), runs=3, target=1, same_answer=False)


def run(scale):
    with Cluster(SETTINGS) as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        prepare(db)
        keys = max(10_000, round(100_000 * scale))
        long_snapshot(db, keys, each=1)
        long_snapshot(db, 5 * keys, each=10_000)
        steady_inserts(db, keys)
        batch_probe(db, max(BATCH, round(2_000_000 * scale)))
