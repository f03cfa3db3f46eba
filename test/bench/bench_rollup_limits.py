"""Rollups where they could get in the way: large states, many groups, many small parts, and writers that share keys."""

import re
import subprocess

from support import Cluster
from timing import draw, prepare, race, report

# Without full-page images and autovacuum, the WAL is that of the statements measured.
SETTINGS = "shared_buffers = 256MB\nfull_page_writes = off\nautovacuum = off\n"
WRITERS, BATCH_ROWS, SECONDS = 4, 500, 5


def create_tables(db, columns, query, on_delete="subtract", rows=None):
    """Two tables with the same rows, one of which has the rollup `live`."""
    if db.value("SELECT to_regclass('live') IS NOT NULL"):
        db.execute("SELECT bitkit_rollup_drop('live', discard_history => true); DROP TABLE plain, followed")
    db.execute(f"CREATE TABLE plain ({columns}); CREATE TABLE followed (LIKE plain)")
    if rows:
        db.execute(f"INSERT INTO plain {rows}; INSERT INTO followed TABLE plain")
    db.execute("SELECT bitkit_rollup_create('live', %s, %s)", [query, on_delete])


def insert_one_by_one(db, values, count, table="followed"):
    """Returns the bytes of WAL for each row. The values may use its number, i."""
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    db.execute(f"DO 'BEGIN FOR i IN 1..{count} LOOP INSERT INTO {table} VALUES ({values}); COMMIT; END LOOP; END'")
    return db.value("SELECT (pg_current_wal_insert_lsn() - %s::pg_lsn)::float8", [start]) / count


def race_inserts(db, name, rows, runs, target):
    followed, plain = ((db, f"WITH i AS (INSERT INTO {table} {rows}) SELECT 1") for table in ["followed", "plain"])
    race(name, followed, plain, runs, target)


def large_states(db, ids):
    for name, call in [("sized bloom_agg", f"bloom_agg(uid, {ids // 10})"), ("bitset_agg", "bitset_agg(uid)")]:
        rows = f"SELECT {draw('g', ids)}, 0 FROM generate_series(1, {ids // 20}) g"
        create_tables(db, "uid int, tag int", f"SELECT tag, {call} FROM followed GROUP BY 1", "keep", rows)
        wal = insert_one_by_one(db, f"{draw('-i', ids)}, 0", 20_000)
        report(f"{name}: WAL", f"{wal:,.0f} bytes for a single-row insert", "1,000", wal < 1000)
        race_inserts(db, f"{name}: insert one row", f"VALUES (random() * {ids}, 0)", 1000, 0.3)


def many_groups(db, groups, ids):
    rows = f"SELECT {draw('g', ids)}, {draw('-g', groups)} FROM generate_series(1, {{}}) g".format
    create_tables(db, "uid int, tag int", "SELECT tag, rb_agg(uid) FROM followed GROUP BY 1")
    for batch in range(20):
        db.execute(f"INSERT INTO followed SELECT uid + {batch}, tag FROM ({rows(groups)}) s (uid, tag)")
        db.execute("VACUUM live_parts")
    ratio = db.value("SELECT size::float8 / pg_total_relation_size(source) FROM bitkit_rollups")
    report(f"{groups:,} groups: size", f"{ratio:.2f}x the table's, after 20 batches of {groups:,}", "1x", ratio <= 1)
    race_inserts(db, f"{groups:,} groups: insert {4 * groups:,}", rows(4 * groups), 1, 0.25)
    race_inserts(db, f"{groups:,} groups: insert one row", f"VALUES (random() * {ids}, random() * {groups})", 1000, 0.3)


def many_parts(db, inserts, ids):
    query = "SELECT tag, rb_agg(uid) users FROM followed GROUP BY 1"
    rows = f"SELECT {draw('g', ids)}, mod(g, 100) FROM generate_series(1, {ids // 10}) g"
    create_tables(db, "uid int, tag int", query, rows=rows)
    db.execute("SELECT bitkit_rollup_create('compacted', %s)", [query])
    insert_one_by_one(db, f"{draw('-i', ids)}, {draw('i', 100)}", inserts)
    db.execute("SELECT bitkit_rollup_compact('compacted')")
    db.execute("VACUUM live_parts, compacted_parts")
    busy, compacted = ((db, f"SELECT sum(#users) FROM {name}") for name in ["live", "compacted"])
    race(f"read after {inserts:,} inserts / compacted", busy, compacted, runs=7, target=0.5)
    db.execute("SELECT bitkit_rollup_drop('compacted')")


def write_together(cluster, table):
    """Returns the transactions a second, and how many failed. A fifth of a batch's visitors are in its neighbours'."""
    script = cluster.folder / "batch.sql"
    script.write_text(
        f"""INSERT INTO {table} SELECT md5(CASE WHEN g % 5 = 0 THEN n / {WRITERS} || ' shared ' || g
            ELSE n || ' own ' || g END)::uuid, g % 4
            FROM nextval('batches') n, generate_series(1, {BATCH_ROWS}) g ORDER BY random();"""
    )
    options = f"-n -M prepared -c {WRITERS} -j 2 -T {SECONDS} -U postgres".split()
    output = subprocess.check_output(["pgbench", *options, "-h", cluster.folder, "-f", script, "postgres"], text=True)
    failed = re.search(r"failed transactions: (\d+)", output)  # before 15, a failure ends pgbench
    return float(re.search(r"tps = ([\d.]+)", output)[1]), int(failed[1]) if failed else 0


def shared_keys(cluster, db):
    db.execute("CREATE SEQUENCE batches; SELECT rb_dictionary_create('numbers', 'uuid')")
    create_tables(
        db, "visitor uuid, tag int", "SELECT tag, rb_agg(rb_id('numbers', visitor)) u FROM followed GROUP BY 1"
    )
    db.execute("ALTER SYSTEM SET fsync = on")
    db.execute("SELECT pg_reload_conf()")
    (before, _), (rate, failed), (after, _) = (write_together(cluster, t) for t in ["plain", "followed", "plain"])
    assert db.value("SELECT #rb_or_agg(u) FROM live") == db.value("SELECT count(DISTINCT visitor) FROM followed")
    share = 2 * rate / (before + after)
    figures = f"{rate:,.0f} batches a second, {share:.2f}x the rate without a rollup, {failed} failed"
    report(f"{WRITERS} writers that share new uuids", figures, "0.5x", share >= 0.5 and failed == 0)


def run(scale):
    ids = round(10_000_000 * scale)
    with Cluster(SETTINGS) as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        prepare(db)
        large_states(db, ids)
        many_groups(db, round(50_000 * scale), ids)
        many_parts(db, round(35_000 * scale), ids)
        shared_keys(cluster, db)
