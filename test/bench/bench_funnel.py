"""Funnel reports beside self-joins and ClickHouse's windowFunnel, and a dictionary's functions beside a join.

BITKIT_EVENTS sets the number of rows, 10 million by default.
"""

import statistics

import engines
import visits
from events import row_count
from timing import race, report, time_query

RUNS = 3
IDS = {"uuids": "visitor", "text": "login", "integers": "uid"}

REPORT = """SELECT users FROM bitkit_funnel('visits', id => '{}', at => 'at', event => 'action',
            steps => '{{view,click,buy}}', within => '7 days') WHERE step = 3"""
JOINS = """SELECT count(DISTINCT visitor) FROM visits a JOIN visits b USING (visitor) JOIN visits c USING (visitor)
           WHERE (a.action, b.action, c.action) = ('view', 'click', 'buy')
             AND a.at <= b.at AND b.at <= c.at AND c.at <= a.at + interval '7 days'"""
WINDOW_FUNNEL = """SELECT countIf(level = 3) FROM (
    SELECT windowFunnel(604800000000)(toUInt64(toUnixTimestamp64Micro(at)),
                                      action = 'view', action = 'click', action = 'buy') AS level
    FROM visits GROUP BY {})"""


def race_clickhouse(db):
    """A report runs in one process, so the target is ClickHouse with one thread."""
    csv = engines.export(db, f"SELECT {visits.COLUMNS} FROM visits")
    setup = [sql.format(csv=csv) for sql in visits.LOAD["ClickHouse"]]
    rival = engines.time_engine("ClickHouse", setup, {name: WINDOW_FUNNEL.format(who) for name, who in IDS.items()})
    csv.unlink()
    for name, who in IDS.items():
        times, [(answer,)] = time_query(db, REPORT.format(who), RUNS)
        ours = statistics.median(times)
        figures = f"bitkit {ours:7.0f} ms"
        for threads in engines.THREAD_COUNTS:
            ms, expected = rival[threads, name]
            assert answer == int(expected), f"{name}: bitkit {answer}, ClickHouse {expected}"
            figures += f"   ClickHouse, threads: {threads} {ms:7.0f} ms {ms / ours:6.2f}x"
        report(f"funnel report over {name}", figures, "1x", ours < rival[1, name][0])


def race_dictionary(db):
    db.execute("SELECT rb_dictionary_create('people', 'uuid')")
    db.execute("SELECT #rb_agg(rb_id('people', visitor)) FROM visits")
    db.execute("VACUUM ANALYZE people")
    join = (db, "SELECT #rb_agg(id) FROM visits JOIN people ON key = visitor")
    for function in ("rb_id", "rb_find_id"):
        ours = (db, f"SELECT #rb_agg({function}('people', visitor)) FROM visits")
        race(f"{function} over a table, beside a join", ours, join, runs=1, target=1)


def run(scale):
    with visits.visits_in_memory(row_count(scale)) as db:
        race("funnel report, beside self-joins", (db, REPORT.format("visitor")), (db, JOINS), runs=1, target=6)
        if engines.are_installed():
            race_clickhouse(db)
        race_dictionary(db)
