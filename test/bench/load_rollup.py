"""Eight clients insert single rows under a tag of 2 million members, while another reads it.

BITKIT_LOAD_SECONDS says for how long, ten minutes by default. The same clients run without a rollup for a fifth
of that time before, and a fifth after. Autovacuum has its default settings. That is with fsync off, so that only the
processor limits the clients. A short run with fsync on follows.
"""

import os
import re
import statistics
import subprocess
import time

from support import Cluster
from timing import draw, report

MEMBERS = 2_000_000
CLIENTS = 8
DURABLE_SECONDS = 30
READ = "SELECT #rb_segment('live', 'a and b')"
QUERY = "SELECT tag, rb_agg(uid) AS users FROM followed GROUP BY tag"


def start_clients(cluster, table, ids, seconds):
    script = cluster.folder / f"{table}.sql"
    script.write_text(f"\\set uid random(0, {ids})\nINSERT INTO {table} VALUES (:uid, 'a');\n")
    options = f"-n -M prepared -c {CLIENTS} -j 2 -T {seconds} -U postgres".split()
    command = ["pgbench", *options, "-h", cluster.folder, "-f", script, "postgres"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def load(cluster, db, table, ids, seconds, meanwhile=lambda: None):
    """Returns the events a second, and the bytes of WAL for each."""
    db.execute("CHECKPOINT")
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    with start_clients(cluster, table, ids, seconds) as clients:
        while clients.poll() is None:
            meanwhile()
            time.sleep(0.2)
        output = clients.stdout.read()
    assert clients.returncode == 0, output
    events = int(re.search(r"actually processed: (\d+)", output)[1])
    wal = db.value("SELECT (pg_current_wal_insert_lsn() - %s::pg_lsn)::float8", [start])
    return events / seconds, wal / events


def size(db):
    return db.value("SELECT size FROM bitkit_rollups")


def report_reads(times):
    fifth = max(len(times) // 5, 1)
    first, last = statistics.median(times[:fifth]), statistics.median(times[-fifth:])
    slow = statistics.quantiles(times, n=100)[98]
    report("reads: median", f"{first:.2f} ms at first, {last:.2f} ms at the end", "10 ms", max(first, last) < 10)
    report("reads: 99th percentile", f"{slow:.2f} ms, with {CLIENTS} clients on {os.cpu_count()} cores")


def report_storage(db, sizes, rate, seconds):
    db.execute("SELECT bitkit_rollup_compact('live')")
    db.execute("VACUUM FULL live_parts")
    allowed = 3 * size(db) + 100 * rate * min(seconds, 120)
    halves = max(sizes[: len(sizes) // 2]) / 1e6, max(sizes[len(sizes) // 2 :]) / 1e6
    figures = "{:.1f} MB in the first half, {:.1f} MB in the second".format(*halves)
    report("storage at most", figures, f"{allowed / 1e6:.1f} MB", max(sizes) <= allowed)


def report_throughput(name, rate, plain_rate):
    figures = f"{rate:,.0f} events a second against {plain_rate:,.0f}, {rate / plain_rate:.0%}"
    report(name, figures, "70%", rate >= 0.7 * plain_rate)


def durable_throughput(cluster, db, ids):
    db.execute("ALTER SYSTEM SET fsync = on")
    db.execute("SELECT pg_reload_conf()")
    tables = ["plain", "followed", "plain"]
    before, rate, after = (load(cluster, db, table, ids, DURABLE_SECONDS)[0] for table in tables)
    report_throughput("throughput, fsync on", rate, (before + after) / 2)


def run(scale):
    seconds, members = int(os.environ.get("BITKIT_LOAD_SECONDS", 600)), int(MEMBERS * scale)
    ids = 5 * members
    times, sizes = [], []
    with Cluster() as cluster, cluster.connect() as db:

        def observe():
            start = time.perf_counter()
            db.execute(READ)
            times.append((time.perf_counter() - start) * 1000)
            sizes.append(size(db))

        db.execute(f"""
            CREATE EXTENSION bitkit; CREATE TABLE plain (uid int, tag text); CREATE TABLE followed (LIKE plain);
            INSERT INTO followed SELECT 5 * g + {draw("g", 5)}, 'a' FROM generate_series(0, {members - 1}) g;
            INSERT INTO followed SELECT {draw("-g", ids)}, 'b' FROM generate_series(1, {members // 2}) g""")
        db.execute("SELECT bitkit_rollup_create('live', %s)", [QUERY])
        db.execute("VACUUM ANALYZE")

        before = load(cluster, db, "plain", ids, max(seconds // 5, 1))
        rate, wal = load(cluster, db, "followed", ids, seconds, observe)
        after = load(cluster, db, "plain", ids, max(seconds // 5, 1))
        plain_rate, plain_wal = map(statistics.mean, zip(before, after, strict=True))
        assert db.rows("TABLE live ORDER BY tag") == db.rows(f"{QUERY} ORDER BY tag")

        report_throughput("throughput, fsync off", rate, plain_rate)
        report("extra WAL", f"{wal - plain_wal:.0f} bytes an event", "1,000", wal - plain_wal < 1000)
        report_reads(times)
        report_storage(db, sizes, rate, seconds)
        durable_throughput(cluster, db, ids)
