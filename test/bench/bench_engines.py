"""bitkit's aggregates beside those of ClickHouse and DuckDB, on the same raw events.

BITKIT_EVENTS sets the number of rows, 10 million by default.
"""

import statistics

import engines
from events import QUESTIONS, create_events, load_into_shared_buffers, row_count
from support import database
from timing import prepare, report, time_query

RUNS = 3
APPROXIMATE = {"approximate uniques", "the same, for 10,000 groups"}

SETUP = {
    "ClickHouse": [
        "CREATE TABLE events (uid UInt32, page UInt32, action UInt32) ENGINE = MergeTree ORDER BY tuple()",
        "INSERT INTO events FROM INFILE '{csv}' FORMAT CSV",
        "OPTIMIZE TABLE events FINAL",
    ],
    "DuckDB": [
        "CREATE TABLE events (uid int, page int, action int)",
        "COPY events FROM '{csv}' (HEADER false)",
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


def race_engines(db, rivals, threads):
    report(f"threads: {threads}", "")
    db.execute(f"SET max_parallel_workers_per_gather = {threads - 1}")
    for name, query in QUESTIONS.items():
        times, [(answer,)] = time_query(db, query, RUNS)
        ours = statistics.median(times)
        figures = f"bitkit {ours:7.0f} ms ({'parallel' if 'Gather' in db.plan(query) else 'serial':8})"
        for engine, results in rivals.items():
            if (threads, name) in results:
                ms, expected = results[threads, name]
                assert name in APPROXIMATE or answer == int(expected), f"{name}: bitkit {answer}, {engine} {expected}"
                figures += f"   {engine} {ms:7.0f} ms {ms / ours:6.2f}x"
        has_target = name in {"one bitmap", "four bitmaps"}
        met = not has_target or ours < rivals["ClickHouse"][threads, name][0]
        report(name, figures, "1x" if has_target else None, met)


def run(scale):
    if not engines.are_installed():
        return
    with database() as db:
        prepare(db)
        create_events(db, row_count(scale))
        load_into_shared_buffers(db)
        csv = engines.export(db, "TABLE events")
        rivals = {
            engine: engines.time_engine(engine, [sql.format(csv=csv) for sql in setup], QUERIES[engine])
            for engine, setup in SETUP.items()
        }
        csv.unlink()
        for threads in engines.THREAD_COUNTS:
            race_engines(db, rivals, threads)
