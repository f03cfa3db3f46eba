"""Ordinary SQL on an accelerated table, beside the same server without bitkit, ClickHouse and DuckDB."""

import statistics

import engines
import visits
from events import row_count
from timing import prepare, race, report, time_query

TARGETS = {"distinct integers": 10, "distinct uuids": 7, "distinct text": 7, "daily visitors": 10}
TARGETS |= {"buyers by country": 5, "two levels of grouping": 4}
GROUPED = {"daily visitors", "buyers by country", "two levels of grouping"}

# The other engines take what memory they like. This is enough for 10 million rows.
WORK_MEM = "256MB"

# These have little to gain, and must not lose.
FIRST_DAY = "at < '2026-01-02'"
SMALL = {
    "one row": "SELECT count(DISTINCT visitor) FROM visits WHERE at = '2026-01-01'",
    "a few rows": "SELECT action, count(DISTINCT visitor) FROM visits WHERE at < '2026-01-01 00:00:20' GROUP BY 1",
    "some hundred rows": "SELECT country, count(*) FROM visits WHERE at < '2026-01-01 00:05' GROUP BY 1 ORDER BY 1",
    "the latest row": "SELECT max(at) FROM visits",
    "the first few keys": "SELECT DISTINCT at FROM visits ORDER BY at LIMIT 10",
    "a day, through its index": f"SELECT count(DISTINCT visitor) FROM visits WHERE {FIRST_DAY}",
    "a key that is computed by row": f"SELECT count(DISTINCT upper(login)) FROM visits WHERE {FIRST_DAY}",
    "a group for each row": f"SELECT sum(n) FROM (SELECT count(*) n FROM visits WHERE {FIRST_DAY} GROUP BY at) s",
    "a join": "SELECT count(DISTINCT a.visitor) FROM visits a JOIN visits b USING (at) WHERE a.at < '2026-01-02'",
}


def median_time(db, query, runs):
    times, [(answer,)] = time_query(db, query, runs)
    return statistics.median(times), int(answer)


def race_small_queries(db, plain):
    for name, query in SMALL.items():
        race(name, (db, query), (plain, query), runs=3 if "01-02" in query else 300, target=0.9)


def race_engines(db, plain, rivals, threads):
    for session in db, plain:
        session.execute(f"SET work_mem = '{WORK_MEM}'; SET max_parallel_workers_per_gather = {threads - 1}")
    report(f"threads: {threads}", "")
    for name, query in visits.queries().items():
        ours, answer = median_time(db, query, 5)
        theirs = {"PostgreSQL": median_time(plain, query, 1)}
        theirs |= {engine: results[threads, name] for engine, results in rivals.items()}
        figures = f"bitkit {ours:6.0f} ms ({'parallel' if 'Gather' in db.plan(query) else 'serial':8})"
        for engine, (ms, expected) in theirs.items():
            assert answer == int(expected), f"{name}: bitkit {answer}, {engine} {expected}"
            figures += f"   {engine} {ms:6.0f} ms {ms / ours:5.2f}x"
        to_beat = {"PostgreSQL": TARGETS[name] if threads == 1 else 1, "DuckDB": 1, "ClickHouse": name in GROUPED}
        met = all(ms / ours >= to_beat[engine] for engine, (ms, _) in theirs.items())
        report(name, figures, f"{to_beat['PostgreSQL']}x", met)


def time_rivals(db):
    if not engines.are_installed():
        return {}
    csv = engines.export(db, f"SELECT {visits.COLUMNS} FROM visits")
    rivals = {
        engine: engines.time_engine(engine, [sql.format(csv=csv) for sql in load], visits.queries(engine))
        for engine, load in visits.LOAD.items()
    }
    csv.unlink()
    return rivals


def run(scale):
    with visits.visits_in_memory(row_count(scale)) as db, db.another() as plain:
        db.execute("SELECT bitkit_accelerate('visits')")
        prepare(plain)
        plain.execute("SET bitkit.enable_batch_scan = off")
        race_small_queries(db, plain)
        rivals = time_rivals(db)
        for threads in engines.THREAD_COUNTS:
            race_engines(db, plain, rivals, threads)
