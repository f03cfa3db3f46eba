"""bitkit beside ClickHouse and DuckDB on the same raw events, at one thread and at all cores.

Both are their makers' packages for Node.js, which `make bench` does not fetch (they take over 600 MB):

    npm install --prefix "$BITKIT_DEPS/engines" --ignore-scripts chdb@3.4.0 @duckdb/node-api@2.0.0-r.1

BITKIT_EVENTS sets the number of rows, 10 million by default.
"""

import json
import os
import statistics
import subprocess
from pathlib import Path

from events import QUESTIONS, create_events, load_into_shared_buffers, row_count
from support import TOP, database, private_folder
from timing import prepare, report, time_query

LIBRARIES = Path(os.environ.get("BITKIT_DEPS", TOP / ".deps")) / "engines"
RUNS = 3
APPROXIMATE = {"approximate uniques", "the same, for 10,000 groups"}

SETUP = {
    "ClickHouse": [
        "CREATE TABLE events (uid UInt32, page UInt32, action UInt32) ENGINE = MergeTree ORDER BY tuple()",
        "INSERT INTO events FROM INFILE '{csv}' FORMAT CSV",
        "OPTIMIZE TABLE events FINAL",
        "SET max_threads = {threads}",
    ],
    "DuckDB": [
        "CREATE TABLE events (uid int, page int, action int)",
        "COPY events FROM '{csv}' (HEADER false)",
        "SET threads = {threads}",
    ],
}

# DuckDB has no bitmap type, so it answers only what plain SQL can.
QUERIES = {
    "ClickHouse": {
        "approximate uniques": "SELECT uniq(uid) FROM events",
        "the same, for 10,000 groups": "SELECT sum(n) FROM (SELECT uniq(uid) n FROM events GROUP BY page)",
        "one bitmap": "SELECT groupBitmap(uid) FROM events",
        "one bitmap, with a filter": "SELECT groupBitmap(uid) FROM events WHERE page < 1000",
        "four bitmaps": "SELECT sum(n) FROM (SELECT groupBitmap(uid) n FROM events GROUP BY action)",
        "A and B from raw rows": "SELECT bitmapAndCardinality(groupBitmapStateIf(uid, action = 0),"
        " groupBitmapStateIf(uid, action = 1)) FROM events",
    },
    "DuckDB": {
        "approximate uniques": "SELECT approx_count_distinct(uid) FROM events",
        "the same, for 10,000 groups": QUESTIONS["the same, for 10,000 groups"],
        "A and B from raw rows": "SELECT count(*) FROM (SELECT uid FROM events WHERE action = 0"
        " INTERSECT SELECT uid FROM events WHERE action = 1)",
    },
}


def export_events(db):
    csv = private_folder() / "events.csv"
    with csv.open("wb") as file, db.cursor().copy("COPY events TO STDOUT (FORMAT csv)") as copy:
        file.writelines(copy)
    return csv


def time_engine(engine, csv, threads):
    """The engine's version, and the milliseconds and the answer of each question that it has."""
    job = {
        "libraries": str(LIBRARIES),
        "engine": engine,
        "setup": [statement.format(csv=csv, threads=threads) for statement in SETUP[engine]],
        "queries": ["SELECT version()", *QUERIES[engine].values()],
        "runs": RUNS,
    }
    output = subprocess.check_output(["node", Path(__file__).with_name("engines.mjs")], input=json.dumps(job).encode())
    version, *results = json.loads(output)
    return version["answer"], {
        name: (statistics.median(result["times"]), int(result["answer"]))
        for name, result in zip(QUERIES[engine], results, strict=True)
    }


def race_engines(db, csv, threads):
    rivals = {engine: time_engine(engine, csv, threads) for engine in QUERIES}
    report(f"threads: {threads}", ", ".join(f"{engine} {version}" for engine, (version, _) in rivals.items()))
    db.execute(f"SET max_parallel_workers_per_gather = {threads - 1}")
    for name, query in QUESTIONS.items():
        times, [(answer,)] = time_query(db, query, RUNS)
        ours = statistics.median(times)
        figures = f"bitkit {ours:7.0f} ms ({'parallel' if 'Gather' in db.plan(query) else 'serial':8})"
        for engine, (_, results) in rivals.items():
            if name in results:
                ms, expected = results[name]
                assert name in APPROXIMATE or answer == expected, f"{name}: bitkit {answer}, {engine} {expected}"
                figures += f"   {engine} {ms:7.0f} ms {ms / ours:6.2f}x"
        has_target = name in {"one bitmap", "four bitmaps"}
        met = not has_target or ours < rivals["ClickHouse"][1][name][0]
        report(name, figures, "1x" if has_target else None, met)


def run(scale):
    if not (LIBRARIES / "node_modules").exists():
        report("not measured", f"{LIBRARIES} lacks the engines: see the top of {Path(__file__).name}")
        return
    with database() as db:
        prepare(db)
        create_events(db, row_count(scale))
        load_into_shared_buffers(db)
        csv = export_events(db)
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            race_engines(db, csv, threads)
        csv.unlink()
