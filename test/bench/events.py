"""The table of raw events, and the questions about it that bench_scan.py and bench_engines.py time."""

import os

from timing import draw

USERS, PAGES, ACTIONS = 10_000_000, 10_000, 4

# Each gives one number. The approximate ones differ from one engine to the next.
QUESTIONS = {
    "approximate uniques": "SELECT approx_count_distinct(uid) FROM events",
    "the same, for 10,000 groups": "SELECT sum(n) FROM (SELECT approx_count_distinct(uid) n"
    " FROM events GROUP BY page) s",
    "one bitmap": "SELECT #rb_agg(uid) FROM events",
    "one bitmap, with a filter": "SELECT #rb_agg(uid) FROM events WHERE page < 1000",
    "four bitmaps": "SELECT sum(n) FROM (SELECT #rb_agg(uid) n FROM events GROUP BY action) s",
    "A and B from raw rows": "SELECT #(rb_agg(uid) FILTER (WHERE action = 0) & rb_agg(uid) FILTER (WHERE action = 1))"
    " FROM events",
}


def row_count(scale):
    return round(int(os.environ.get("BITKIT_EVENTS", "10000000")) * scale)


def create_events(db, rows):
    db.execute(
        f"""CREATE UNLOGGED TABLE events AS
            SELECT {draw("g", USERS)} uid, {draw("-g", PAGES)} page, {draw("g + 4000000000", ACTIONS)} AS action
            FROM (SELECT generate_series(1, {rows}) g) s"""
    )
    db.execute("VACUUM ANALYZE events")


def load_into_shared_buffers(db):
    """A scan does not keep a large table there by itself. Returns the size of each, as text."""
    db.execute("CREATE EXTENSION pg_prewarm; SELECT pg_prewarm('events')")
    return db.row("SELECT pg_size_pretty(pg_table_size('events')), current_setting('shared_buffers')")
