"""Dashboard queries on a hypertable with most chunks compressed, with and without bitkit. Needs TimescaleDB."""

import time

from support import has_extension
from timescaledb.hypertable import timescale_cluster, timescale_database
from timing import prepare, race, report
from visits import create_visits, queries

EVENTS = 2_000_000
BUCKETS = """SELECT sum(n * n) FROM (SELECT time_bucket('1 day', at, 'Europe/Paris'), count(DISTINCT visitor) n
                                     FROM visits GROUP BY 1) s"""
CASES = {"visitors": queries()["distinct uuids"], "daily visitors": queries()["daily visitors"], "time_bucket": BUCKETS}
ROLLUP = """SELECT time_bucket('1 day', at, 'Europe/Paris') AS day, action, count(DISTINCT uid) AS uids,
                   count(DISTINCT visitor) AS visitors FROM visits GROUP BY 1, 2"""


def load(db, rows):
    """A chunk a week. All but the last two are compressed."""
    create_visits(db, rows)
    db.execute("""ALTER TABLE visits RENAME TO unchunked; CREATE TABLE visits (LIKE unchunked);
                  SELECT create_hypertable('visits', by_range('at', interval '7 days'));
                  ALTER TABLE visits SET (timescaledb.compress, timescaledb.compress_segmentby = 'action');
                  INSERT INTO visits TABLE unchunked; DROP TABLE unchunked""")
    db.execute("SELECT compress_chunk(c) FROM show_chunks('visits', older_than => timestamptz '2026-03-20') c")
    db.execute("VACUUM ANALYZE visits")


def run(scale):
    if not has_extension("timescaledb"):
        print("skipped: TimescaleDB is not installed")
        return
    rows = int(EVENTS * scale)
    with timescale_cluster("shared_buffers = 512MB\nmax_wal_size = 4GB") as cluster, timescale_database(cluster) as db:
        load(db, rows)
        with db.another() as plain:
            for session in db, plain:
                prepare(session)
            plain.execute("SET bitkit.enable_batch_scan = off; SET bitkit.enable_rollup_rewrite = off")
            db.execute("SELECT bitkit_accelerate('visits')")
            for name, query in CASES.items():
                race(f"{name}, batch scan", (db, query), (plain, query), runs=1)

            start = time.perf_counter()
            db.execute("SELECT bitkit_rollup_create('by_day', %s)", [ROLLUP])
            report("create the rollup", f"{(time.perf_counter() - start) * 1e6 / rows:.2f} s a million rows")
            for name, query in CASES.items():
                race(f"{name}, rollup", (db, query), (plain, query), runs=3, target=100)
