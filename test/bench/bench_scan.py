"""The batch scan over raw events, beside the same query without it, count(uid) and its own bare page loop.

BITKIT_EVENTS sets the number of rows, 10 million by default. The time for each row shows whether
the cost grows linearly, also once the table is larger than shared buffers.
"""

import statistics

from events import QUESTIONS, create_events, load_into_shared_buffers, row_count
from support import database
from timing import prepare, report, time_query

# The filter is never true, so this reads one column and builds nothing.
BARE_LOOP = "SELECT count(uid), rb_agg(0) FILTER (WHERE now() IS NULL) FROM events"
NEAR_THE_BARE_LOOP = {"approximate uniques", "one bitmap, with a filter", "hll_add_agg", "audience probe", "bloom_agg"}
MORE_QUESTIONS = {
    "hll_add_agg": "SELECT #hll_add_agg(hll_hash_integer(uid)) FROM events",
    "audience probe": "SELECT sum(page) FROM events WHERE uid <@ (SELECT users FROM audience)",
    "bloom_agg": "SELECT bloom_agg(uid, 10000000) @> 77777 FROM events",
}


def median_ms(db, query, runs=5):
    times, answer = time_query(db, query, runs)
    return statistics.median(times), answer


def run(scale):
    rows = row_count(scale)
    with database() as db, db.another() as plain:
        prepare(db)
        prepare(plain)
        plain.execute("SET bitkit.enable_batch_scan = off")
        create_events(db, rows)
        db.execute("CREATE TABLE audience AS SELECT rb_agg(uid) users FROM events WHERE action = 0")
        report(f"{rows:,} events", "a table of {}, and shared buffers of {}".format(*load_into_shared_buffers(db)))
        count_ms, _ = median_ms(db, "SELECT count(uid) FROM events", runs=3)
        bare_ms, _ = median_ms(db, BARE_LOOP)
        for name, ms in [("count(uid)", count_ms), ("the bare page loop", bare_ms)]:
            report(name, f"   {ms:8.0f} ms {ms * 1e6 / rows:6.1f} ns a row")
        for name, query in (QUESTIONS | MORE_QUESTIONS).items():
            assert "Bitkit Batch" in db.plan(query), name
            ms, answer = median_ms(db, query)
            plain_ms, expected = median_ms(plain, query, runs=1)
            assert answer == expected, f"{name}: {answer} with the batch scan, {expected} without"
            figures = (
                f"on {ms:8.0f} ms {ms * 1e6 / rows:6.1f} ns a row   off {plain_ms:8.0f} ms"
                f"   {count_ms / ms:5.2f}x count(uid)   {ms / bare_ms:5.2f} bare loops"
            )
            has_target = name in NEAR_THE_BARE_LOOP
            report(name, figures, "1.5" if has_target else None, not has_target or ms <= 1.5 * bare_ms)
