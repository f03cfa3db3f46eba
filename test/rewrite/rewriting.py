"""Running a query with and without rollups."""

import json
from collections import Counter

import psycopg

PLAIN = "SET LOCAL bitkit.enable_rollup_rewrite = off; SET LOCAL bitkit.enable_batch_scan = off"

VISITS = """
    SET timezone = 'UTC';
    CREATE TABLE visits AS
    SELECT timestamptz '2026-03-20' + g * interval '97.3 s' AS at, g % 2 AS site, id, md5(id::text)::uuid AS visitor,
           (ARRAY['view', 'view', 'click', 'buy'])[1 + (hashint4(-g) & 3)] AS action, nullif(g % 50, 0) AS cents
    FROM generate_series(0, 19999) g,
         LATERAL (SELECT CASE WHEN g % 97 > 0 THEN (hashint4(g) & 1048575) % 4000 - 100 END AS id) u;
    CREATE INDEX ON visits (at);
    ANALYZE visits;
    SET bitkit.enable_batch_scan = off
"""
DAILY = """
    SELECT bitkit_accelerate('visits'), bitkit_rollup_create('daily', $$
        SELECT site, (at AT TIME ZONE 'UTC')::date AS day, action, count(DISTINCT id) AS ids,
               count(DISTINCT visitor) AS visitors, sum(cents) FROM visits GROUP BY 1, 2, 3 $$)
"""


def outcome(db, query):
    """The columns' types and the rows as text, or else the SQLSTATE."""
    try:
        with db.transaction():
            result = db.execute(query).pgresult
    except psycopg.Error as error:
        assert error.sqlstate, f"the connection was lost by {query}"
        return error.sqlstate
    columns = range(result.nfields)
    rows = Counter(tuple(result.get_value(r, c) for c in columns) for r in range(result.ntuples))
    return [result.ftype(c) for c in columns], rows


def rollup_nodes(plan):
    if plan.get("Custom Plan Provider") == "Bitkit Rollup" and plan.get("Actual Loops") != 0:
        yield plan
    for child in plan.get("Plans", []):
        yield from rollup_nodes(child)


def executed_nodes(db, query):
    result = db.execute(f"EXPLAIN (ANALYZE, VERBOSE, TIMING OFF, FORMAT JSON) {query}").pgresult
    return list(rollup_nodes(json.loads(result.get_value(0, 0))[0]["Plan"]))


def route(db, query):
    """Checks the answer against the plain plan's, and says where it came from: rollup, edges, fallback or plain."""
    with db.transaction(force_rollback=True):
        got = outcome(db, query)
        nodes = [] if isinstance(got, str) else executed_nodes(db, query)
        db.execute(PLAIN)
        wanted = outcome(db, query)
    assert got == wanted, query
    answering = [node for node in nodes if "Answered From Table" not in node]
    if answering:
        return "edges" if any(node["Edge Rows Read"] for node in answering) else "rollup"
    return "fallback" if nodes else "plain"
