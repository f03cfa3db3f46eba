"""Sketches beside postgresql-hll, and beside plain SQL."""

import re
from pathlib import Path

from support import database, has_extension
from timing import draw, prepare, race, report

EVENTS = """CREATE TABLE events AS SELECT {uid} uid, {page} page FROM generate_series(1, {events}) g"""
SKETCHES = """
    CREATE TABLE large AS SELECT d, (SELECT hll_add_agg(hll_hash_integer(u, d), 14, 5)
        FROM generate_series(1, 20000) u) h FROM generate_series(1, {days}) d;
    CREATE TABLE small AS SELECT uid % {small} id, hll_add_agg(hll_hash_integer(uid)) h FROM events GROUP BY 1"""

BUILD = "round(#hll_add_agg(hll_hash_integer(uid)))"
ROLLING = "SELECT sum(n) FROM (SELECT round(#hll_union_agg(h) OVER (ORDER BY d ROWS {} PRECEDING)) n FROM large) s"
SCAN = "SELECT count(uid) FROM events"

# Name, query, runs, target.
AGAINST_PEER = [
    ("hll_add_agg", f"SELECT {BUILD} FROM events", 5, 3),
    ("hll_add_agg, 10,000 groups", f"SELECT sum(n) FROM (SELECT {BUILD} n FROM events GROUP BY page) s", 2, 5),
    ("hll_union_agg of 10 KB sketches", "SELECT round(#hll_union_agg(h)) FROM large", 15, 6),
    ("count of 10 KB sketches", "SELECT sum(round(#h)) FROM large", 15, 4.5),
    ("hll_union_agg of small sketches", "SELECT round(#hll_union_agg(h)) FROM small", 5, None),
    ("count of small sketches", "SELECT sum(round(#h)) FROM small", 5, None),
    ("add to small sketches", "SELECT sum(length(hll_send(h || hll_hash_integer(1)))) FROM small", 5, None),
    (
        "union of two small sketches",
        "SELECT sum(length(hll_send(h || (SELECT h FROM small WHERE id = 0)))) FROM small",
        5,
        None,
    ),
    ("add to 10 KB sketches", "SELECT sum(length(hll_send(h || hll_hash_integer(1)))) FROM large", 5, None),
    ("rolling 30-day count", ROLLING.format(29), 2, None),
]


def load(db, scale):
    prepare(db)
    db.execute(EVENTS.format(uid=draw("g", int(1e7 * scale)), page=draw("-g", 10000), events=int(2e6 * scale)))
    db.execute(SKETCHES.format(days=int(500 * scale), small=int(40000 * scale)))
    db.execute("VACUUM ANALYZE")


def peak_memory(db):
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


def measure_groups(db, groups):
    """In a new backend, with work_mem so large that every group is in memory at once."""
    with db.another() as fresh:
        prepare(fresh)
        fresh.execute("SET work_mem = '1TB'; SET enable_sort = off")
        before = peak_memory(fresh)
        keys = fresh.value(
            f"""SELECT sum(n) FROM (SELECT #hll_agg(g) n
                FROM (SELECT generate_series(1, {10 * groups}) g) keys GROUP BY g % {groups}) counts"""
        )
        used = peak_memory(fresh) - before
    assert keys == 10 * groups
    report(
        f"memory of {groups:,} groups of 10", f"{used / 1e6:.0f} MB", f"{500 * groups / 1e6:g} MB", used < 500 * groups
    )


def run(scale):
    with database() as ours:
        load(ours, scale)
        ours.execute("SET bitkit.cache_size = 0")
        if has_extension("hll"):
            with database("hll") as peer:
                load(peer, scale)
                for name, query, runs, target in AGAINST_PEER:
                    race(name, (ours, query), (peer, query), runs, target)
        else:
            print("postgresql-hll is not installed, so the races against it are skipped")

        race("hll_agg / bare scan", (ours, "SELECT #hll_agg(uid) FROM events"), (ours, SCAN), 5, 2.5, same_answer=False)
        grouped = "SELECT sum(n) FROM (SELECT {}(uid) n FROM events GROUP BY page) s"
        race(
            "10,000 groups / count",
            (ours, grouped.format("approx_count_distinct")),
            (ours, grouped.format("count")),
            target=1.5,
            same_answer=False,
        )
        race("rolling 180 days / 7 days", (ours, ROLLING.format(179)), (ours, ROLLING.format(6)), same_answer=False)
        for name, query in [
            ("approx_count_distinct / DISTINCT", "SELECT {} FROM events"),
            ("the same, 10,000 groups", "SELECT sum(n) FROM (SELECT {} n FROM events GROUP BY page) s"),
        ]:
            approximate, exact = query.format("approx_count_distinct(uid)"), query.format("count(DISTINCT uid)")
            race(name, (ours, approximate), (ours, exact), 2, same_answer=False)
        measure_groups(ours, int(1e6 * scale))
