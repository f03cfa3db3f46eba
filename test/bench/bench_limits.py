"""How long a cancel can wait in each long call, on values of the largest size. Needs 10 GB of memory.

A request to log a backend's memory is served where a cancel would be, but lets the call go on. Asking
again and again thus finds the longest wait in the whole call. It is counted in the backend's CPU time.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import timing
from support import database, long_calls


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def wait_for_line(log, text, call):
    while not call.done():
        line = log.readline()
        if text in line:
            return
        if not line:
            time.sleep(0.01)


def longest_wait(db, watcher, query):
    """The CPU seconds of the query, and of its longest stretch without a check for interrupts."""
    pid = db.info.backend_pid
    longest, start = 0, cpu_seconds(pid)
    with open(Path(os.environ["PGHOST"]) / "log") as log, ThreadPoolExecutor() as pool:
        log.seek(0, os.SEEK_END)
        call = pool.submit(db.execute, query)
        while not call.done():
            asked = cpu_seconds(pid)
            watcher.execute("SELECT pg_log_backend_memory_contexts(%s)", [pid])
            wait_for_line(log, "logging memory contexts", call)
            longest = max(longest, cpu_seconds(pid) - asked)
            # A request that arrives during a report is lost, and would look like a wait to the end of the call.
            wait_for_line(log, "Grand total", call)
            time.sleep(0.1)
        call.result()
    return cpu_seconds(pid) - start, longest


def measure(db, watcher, name, queries):
    waits = {call: longest_wait(db, watcher, query) for call, query in queries.items()}
    call = max(waits, key=lambda call: waits[call][1])
    total, wait = waits[call]
    figures = f"{len(queries)} calls   longest wait {wait:.2f} s, of {total:.2f} s in {call}"
    timing.report(f"cancel, {name}", figures, "1 s", wait <= 1)


def run(scale):
    share = min(scale, 1)
    keys = int(1e7 * share)
    with database() as db, db.another() as watcher:
        timing.prepare(db)
        db.execute(f"SELECT bloom_table_create('f', {4e8 * share}); SET maintenance_work_mem = '1GB'")
        db.execute(f"CREATE VIEW keys AS SELECT generate_series(1::bigint, {keys}) AS key")
        calls = [
            "bloom_table_load('f', 'keys', 'key')",
            f"bloom_table_add_many('f', bitset_to_array(bitset_fill('{{}}', {keys}, {keys + keys // 5})))",
            "bloom_table_info('f')",
            "pg_column_size(bloom_table_export('f'))",
            "pg_column_size(bloom_agg(key)) FROM keys",
        ]
        measure(db, watcher, "keys and filter tables", {call: f"SELECT {call}" for call in calls})
        for name, (expression, calls) in long_calls.values(share).items():
            long_calls.store(db, expression)
            measure(db, watcher, name, {call: long_calls.query(call, "pg_column_size({})") for call in calls})
