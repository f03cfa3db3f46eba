"""Timing queries in ClickHouse and DuckDB.

Both are their makers' packages for Node.js, which `make bench` does not fetch (they take over 600 MB):

    npm install --prefix "$BITKIT_DEPS/engines" --ignore-scripts chdb@3.4.0 @duckdb/node-api@2.0.0-r.1
"""

import json
import os
import statistics
import subprocess
from pathlib import Path

from support import TOP, private_folder
from timing import report

LIBRARIES = Path(os.environ.get("BITKIT_DEPS", TOP / ".deps")) / "engines"
THREAD_COUNTS = sorted({1, min(2, len(os.sched_getaffinity(0)))})
SET_THREADS = {"ClickHouse": "SET max_threads = {}", "DuckDB": "SET threads = {}"}


def are_installed():
    if not (LIBRARIES / "node_modules").exists():
        report("ClickHouse and DuckDB", f"not measured: see the top of {Path(__file__).name}")
        return False
    return True


def export(db, query):
    csv = private_folder() / "rows.csv"
    with csv.open("wb") as file, db.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv)") as copy:
        file.writelines(copy)
    return csv


def time_engine(engine, setup, queries, runs=3):
    """For each number of threads and each query's name: the median milliseconds, and the first value as text."""
    steps = [{"sql": "SELECT version()", "runs": 0}]
    for threads in THREAD_COUNTS:
        steps.append({"sql": SET_THREADS[engine].format(threads), "runs": 0})
        steps += [{"sql": sql, "runs": runs, "key": [threads, name]} for name, sql in queries.items()]
    job = {"libraries": str(LIBRARIES), "engine": engine, "setup": setup, "steps": steps}
    output = subprocess.check_output(["node", Path(__file__).with_name("engines.mjs")], input=json.dumps(job).encode())
    results = json.loads(output)
    report(engine, results[0]["answer"])
    return {
        tuple(step["key"]): (statistics.median(result["times"]), result["answer"])
        for step, result in zip(steps, results, strict=True)
        if "key" in step
    }
