"""Reads of a rollup beside SQL on its events, and writes beside a table that has none."""

import time

from support import database
from timing import draw, prepare, race, report, watch_memory

EVENTS = 2_000_000
SEGMENT = "SELECT #rb_segment('live', 't0 and t1')"
PLAIN_SEGMENT = """SELECT count(*) FROM (SELECT uid FROM events WHERE tag = 't0'
                   INTERSECT SELECT uid FROM events WHERE tag = 't1') s"""
MEMORY_MB = 16


def create(db, name, query):
    pid = db.info.backend_pid
    db.execute(f"SET maintenance_work_mem = '{MEMORY_MB}MB'")
    start = time.perf_counter()
    with watch_memory(pid) as samples:
        db.execute("SELECT bitkit_rollup_create(%s, %s)", [name, query])
    seconds, growth = time.perf_counter() - start, max(samples) - samples[0]
    rows = db.value("SELECT count(*) FROM events")
    figures = f"{seconds * 1e6 / rows:.2f} s a million rows, {growth:.1f} MB"
    report(f"create {name}", figures, f"{MEMORY_MB} MB", growth <= MEMORY_MB)


def reads(db, events):
    db.execute(f"""CREATE TABLE events AS SELECT {draw("g", events)} uid, 't' || {draw("-g", 4)} tag, mod(g, 5000) cents
                   FROM generate_series(1, {events}) g""")
    db.execute("VACUUM ANALYZE events")
    with db.another() as creator:
        create(creator, "live", "SELECT tag, rb_agg(uid) users FROM events GROUP BY tag")
    with db.another() as creator:
        create(creator, "spend", "SELECT tag, bsi_sum_agg(uid, cents) FROM events GROUP BY tag")
    db.execute("SELECT bitkit_rollup_drop('spend')")

    race("A and B", (db, SEGMENT), (db, PLAIN_SEGMENT), runs=1, target=1000)
    for number in range(500):
        db.execute(f"INSERT INTO events VALUES ({draw(number, events)}, 't{number % 2}')")
    race("A and B, after 500 inserts", (db, SEGMENT), (db, PLAIN_SEGMENT), runs=1, target=300)
    for page in range(100):
        db.execute(f"DELETE FROM events WHERE ctid = '({page},1)'")
    race("A and B, after 100 deletes too", (db, SEGMENT), (db, PLAIN_SEGMENT), runs=1)


def writes(db, rows):
    db.execute("""CREATE TABLE plain (uid int, tag text); CREATE TABLE once (LIKE plain);
                  CREATE TABLE thrice (LIKE plain);
                  CREATE TABLE plain_uuid (visitor uuid, tag text); CREATE TABLE numbered (LIKE plain_uuid);
                  SELECT rb_dictionary_create('numbers', 'uuid')""")
    db.execute(f"CREATE TABLE visits AS SELECT md5(uid::text)::uuid visitor, tag FROM events LIMIT {rows}")
    ids = [("once", "uid"), *(("thrice", f"uid / {k}") for k in (1, 2, 3)), ("numbered", "rb_id('numbers', visitor)")]
    for number, (table, member) in enumerate(ids):
        query = f"SELECT tag, rb_agg({member}) users FROM {table} GROUP BY tag"
        db.execute("SELECT bitkit_rollup_create(%s, %s)", [f"sunk_{number}", query])

    bulk = "WITH i AS (INSERT INTO {} %s RETURNING 1) SELECT count(*) FROM i"
    bulk_ids = bulk % f"SELECT uid, tag FROM events LIMIT {rows}"
    single = "INSERT INTO {} VALUES (%s, 't1') RETURNING 1"
    for name, statement, followed, plain, runs, target in [
        (f"insert {rows:,} rows", bulk_ids, "once", "plain", 2, 0.7),
        (f"insert {rows:,} rows, uuid ids", bulk % "TABLE visits", "numbered", "plain_uuid", 2, 0.5),
        (f"insert {rows:,} rows, three rollups", bulk_ids, "thrice", "plain", 2, None),
        ("insert one row", single % "random() * 1e7", "once", "plain", 1000, 0.65),
        ("insert one row, a new uuid", single % "gen_random_uuid()", "numbered", "plain_uuid", 1000, None),
        ("insert one row, three rollups", single % "random() * 1e7", "thrice", "plain", 1000, 0.55),
    ]:
        race(name, (db, statement.format(followed)), (db, statement.format(plain)), runs, target)


def run(scale):
    events = int(EVENTS * scale)
    with database() as db:
        prepare(db)
        reads(db, events)
        writes(db, events // 10)
