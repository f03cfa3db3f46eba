"""A filter table of 1.4 billion keys, and what an attached filter costs an insert.

--scale below 1 shrinks the filter. The keys come from a view, as a table of them would take 50 GB.
"""

import os
import shutil
import time
from pathlib import Path

from support import database
from timing import draw, prepare, race, report, watch_memory

FULL_KEYS = 1_400_000_000
TEXTBOOK_BYTES_PER_KEY = 1.2
# Temporary files, the table, and its WAL.
DISK_BYTES_PER_KEY = 8 + 1.4 + 1.4
MEMORY_MB = 64


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def load(db, keys):
    db.execute(f"CREATE VIEW keys AS SELECT generate_series(2, 2 * {keys}::bigint, 2) id")
    db.execute(f"SET maintenance_work_mem = '{MEMORY_MB}MB'; SELECT bloom_table_create('seen', {keys})")
    pid = db.info.backend_pid
    start, busy_before = time.perf_counter(), processor_seconds(pid)
    with watch_memory(pid) as samples:
        assert db.value("SELECT bloom_table_load('seen', 'keys', 'id')") == keys
    seconds, busy = time.perf_counter() - start, processor_seconds(pid) - busy_before
    report(f"load {keys:,} keys", f"{seconds:.1f} s, {busy:.1f} s of it on the processor")
    growth = max(samples) - samples[0]
    report("peak memory of the load", f"{growth:.1f} MB", f"{MEMORY_MB} MB", growth <= MEMORY_MB)

    size, estimate = db.row("SELECT bytes, cardinality FROM bloom_table_info('seen')")
    ratio = size / (keys * TEXTBOOK_BYTES_PER_KEY)
    report("size with its index", f"{size / 1e9:.3f} GB, {ratio:.3f}x the textbook's", "1.15x", ratio <= 1.15)
    report("estimated keys", f"{estimate:,}")


def check_answers(db, keys):
    probes = min(keys, 5_000_000)
    step = 2 * (keys // probes)

    def count_present(first):
        return db.value(
            f"SELECT count(*) FROM (SELECT generate_series(0, {probes - 1}::bigint) g) s "
            f"WHERE bloom_table_contains('seen', {first} + g * {step})"
        )

    missing = probes - count_present(2)
    report("false negatives", f"{missing} in an even sample of {probes:,} keys", "0", missing == 0)
    rate = count_present(1) / probes
    report("false positives", f"{rate:.4%} of {probes:,} other keys", "1.1%", rate <= 0.011)


def probe_latency(db, rows):
    report("rows under the primary key", f"{rows:,}")
    db.execute(f"CREATE TABLE indexed AS SELECT id FROM keys LIMIT {rows}; ALTER TABLE indexed ADD PRIMARY KEY (id)")
    db.execute(f"CREATE TABLE misses AS SELECT 2 * {draw('g', rows)}::bigint + 1 k FROM generate_series(1, 100000) g")
    db.execute("VACUUM ANALYZE indexed, misses")
    probe, lookup = "bloom_table_contains('seen', {})", "EXISTS (SELECT FROM indexed WHERE id = {} OFFSET 0)"
    for name, query, key, runs in [
        ("100,000 probes", "SELECT count(*) FROM misses WHERE {}", "k", 3),
        ("one probe", "SELECT {}", "77777", 1000),
    ]:
        ours, rival = ((db, query.format(test.format(key))) for test in [probe, lookup])
        race(f"{name} / primary-key miss", ours, rival, runs, same_answer=False)


def insert_cost(db, rows):
    db.execute(f"SELECT bloom_table_create('guard', {50 * rows}); CREATE SEQUENCE ids")
    db.execute("CREATE TABLE bare (id bigint PRIMARY KEY DEFAULT nextval('ids'))")
    db.execute("CREATE TABLE guarded (LIKE bare INCLUDING ALL); SELECT bloom_table_attach('guard', 'guarded', 'id')")
    for count, runs in [(rows, 2), (1, 1000)]:
        guarded, bare = (
            (db, f"WITH i AS (INSERT INTO {table} SELECT FROM generate_series(1, {count})) SELECT 1")
            for table in ["guarded", "bare"]
        )
        race(f"insert {count:,}, attached / not", guarded, bare, runs)


def run(scale):
    keys = round(FULL_KEYS * min(scale, 1))
    needed, free = keys * DISK_BYTES_PER_KEY, shutil.disk_usage(os.environ["BITKIT_SCRATCH"]).free
    if needed > free:
        report(f"load {keys:,} keys", f"not run: {free / 1e9:.0f} GB free", f"{needed / 1e9:.0f} GB of disk", False)
        return
    with database() as db:
        prepare(db)
        load(db, keys)
        check_answers(db, keys)
        probe_latency(db, keys // 100)
        insert_cost(db, max(1000, round(100_000 * scale)))
