"""The aggregates: row order, overflow, parallel plans, states sent as text, and moving frames."""

import pytest
from bsi_model import GREATEST, LEAST, NARROW, WIDE

WIDTHS = pytest.mark.parametrize("width", [NARROW, WIDE], ids=lambda width: width.bsi)
PLAIN = {"sum": "sum(value)", "min": "min(value)", "max": "max(value)", "count": "count(*)"}


def load_events(db, width, rows):
    """Hot, dense and scattered ids, with NULLs. The sum of id 1 passes bigint both ways, and ends as 0."""
    scattered = "hashint4(n % 3000)" if width is NARROW else "hashint8extended(n % 3000, 0)"
    db.execute(f"""
        SET jit = off; DROP TABLE IF EXISTS events;
        CREATE TABLE events AS
        SELECT n % 7 AS day, nullif(hashint4(-n) % 1000, 5)::bigint AS value,
               CASE WHEN n % 50 = 0 THEN NULL WHEN n % 10 = 1 THEN {scattered} WHEN n % 10 = 2 THEN 2 + n % 30
                    ELSE hashint4(n) % {rows} * 2 END::bigint AS id
        FROM generate_series(1, {rows}) n
        UNION ALL SELECT 0, sign * {GREATEST}, 1 FROM unnest('{{1,-1}}'::int[]) sign, generate_series(1, 3000);
        ANALYZE events""")


def call(width, kind):
    return f"{width.bsi}_{kind}_agg({'id' if kind == 'count' else 'id, value'})"


def differences(db, width, kind, ours):
    counted = "id IS NOT NULL" + ("" if kind == "count" else " AND value IS NOT NULL")
    return db.value(f"""
        SELECT count(*) FROM {width.bsi}_iterate(%s::bytea::{width.bsi})
        FULL JOIN (SELECT id, {PLAIN[kind]} AS wanted FROM events WHERE {counted} GROUP BY id) plain USING (id)
        WHERE value IS DISTINCT FROM wanted""", [ours])  # fmt: skip


@pytest.fixture(scope="module", params=[NARROW, WIDE], ids=lambda width: width.bsi)
def width_of_events(request, shared_db):
    load_events(shared_db, request.param, 30000)
    return request.param


@pytest.mark.parametrize("kind", PLAIN)
def test_every_plan_gives_the_same_value(shared_db, width_of_events, kind):
    width, aggregate = width_of_events, call(width_of_events, kind)
    merge = f"{width.bsi}_{'sum' if kind == 'count' else kind}_agg"
    whole = f"SELECT {aggregate}::bytea FROM events"
    by_parts = f"SELECT {merge}(b)::bytea FROM (SELECT {aggregate} b FROM events GROUP BY day, id % 90) parts"
    with shared_db.another() as db:
        stored = db.value(whole)
        assert differences(db, width, kind, stored) == 0
        assert db.value(f"SELECT {aggregate}::bytea FROM (SELECT * FROM events ORDER BY value DESC) s") == stored
        db.execute("SET work_mem = '256kB'; SET enable_sort = off")
        assert db.value(by_parts) == stored
        db.force_parallel()
        for batch_scan in ["on", "off"]:
            db.execute(f"SET bitkit.enable_batch_scan = {batch_scan}")
            assert "Gather" in db.plan(whole)
            assert ("Batch" in db.plan(whole)) == (batch_scan == "on")
            assert db.value(whole) == db.value(by_parts) == stored


def test_states_travel_as_text(shared_db, width_of_events):
    """As Citus sends them. Each of the two parts holds a sum that is beyond bigint."""
    bsi = width_of_events.bsi
    with shared_db.transaction(force_rollback=True):
        shared_db.execute(f"""
            CREATE AGGREGATE on_worker(bigint, bigint) (STYPE = bsi_partial, SFUNC = {bsi}_sum_trans);
            CREATE AGGREGATE on_coordinator(bsi_partial)
                (STYPE = bsi_partial, SFUNC = bsi_sum_combine, FINALFUNC = {bsi}_agg_final)""")
        assert shared_db.value(f"""
            SELECT on_coordinator(state::bsi_partial) = (SELECT {bsi}_sum_agg(id, value) FROM events)
            FROM (SELECT on_worker(id, value)::text AS state FROM events GROUP BY value > 0) workers""")


@pytest.mark.slow
@WIDTHS
def test_more_rows_than_one_batch(db, width):
    load_events(db, width, 700_000)
    assert differences(db, width, "sum", db.value(f"SELECT {call(width, 'sum')}::bytea FROM events")) == 0


@WIDTHS
@pytest.mark.parametrize(
    ("values", "outcome"),
    [
        ([GREATEST, GREATEST, LEAST, 1], GREATEST),
        ([LEAST, LEAST, GREATEST, 1], LEAST),
        ([GREATEST, 1], None),
        ([LEAST, -1], None),
        ([LEAST] * 4, None),  # which is 0 modulo 2^64
    ],
)
def test_only_a_final_sum_can_overflow(shared_db, width, values, outcome):
    for order in ["ASC", "DESC"]:
        for arguments in ["7, v", f"format('{{7:%%s}}', v)::{width.bsi}"]:
            total = f"{width.bsi}_sum_agg({arguments} ORDER BY v {order})"
            query = f"SELECT {width.bsi}_get({total}, 7) FROM unnest(%s::bigint[]) v"
            if outcome is None:
                assert shared_db.error(query, [values]).sqlstate == "22003"
            else:
                assert shared_db.value(query, [values]) == outcome


@WIDTHS
@pytest.mark.parametrize("frame", ["3 PRECEDING", "BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING", "UNBOUNDED PRECEDING"])
def test_frames_equal_plain_aggregates(shared_db, width, frame):
    calls = [f"{width.bsi}_{kind}_agg(b)" for kind in ["sum", "min", "max"]] + [f"{width.bsi}_tally_agg(ids)"]
    checks = " AND ".join(
        f"{aggregate} OVER w IS NOT DISTINCT FROM (SELECT {aggregate} FROM days WHERE day = ANY (framed))"
        for aggregate in calls
    )
    assert shared_db.row(f"""
        WITH days AS (
            SELECT day, b, {width.bsi}_ids(b) AS ids, array_agg(day) OVER (ORDER BY day ROWS {frame}) AS framed
            FROM generate_series(1, 14) day,
                 LATERAL (SELECT {width.bsi}_sum_agg(hashint4(n * day) % 3000, hashint4(n + day) % 99) AS b
                          FROM generate_series(1, day % 4 * 600) n) built)
        SELECT count(*), bool_and(same)
        FROM (SELECT {checks.replace("(framed)", "(d.framed)")} AS same FROM days d
              WINDOW w AS (ORDER BY day ROWS {frame})) compared""") == (14, True)


def test_tally_of_long_ranges_stays_small(shared_db):
    """A billion ids, which would be gigabytes as rows."""
    assert shared_db.row("""
        SELECT #b, bsi_sum(b), bsi_quantile(b, 0.9), #bsi_eq(b, 2), bsi_top(b, 2) = '{500000000,500000001}',
               length(b::bytea) < 500000
        FROM (SELECT bsi_tally_agg(rb_fill('{}', low, 1000000000)) AS b
              FROM unnest('{0,500000000}'::int[]) low) tally""") == (10**9, 15 * 10**8, 2, 5 * 10**8, True, True)
