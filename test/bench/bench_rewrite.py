"""Ordinary SQL from rollups, beside the same server without bitkit, and ClickHouse with and without its own bitmaps."""

import statistics

import engines
import visits
from events import row_count
from timing import draw, prepare, report, time_query

DAY = "(at AT TIME ZONE 'Europe/Paris')::date AS day"
ROLLUPS = {
    "by_day": f"SELECT {DAY}, action, count(DISTINCT uid) uids, count(DISTINCT visitor) visitors"
    " FROM visits GROUP BY 1, 2",
    "by_country": f"SELECT {DAY}, action, country, count(DISTINCT visitor) visitors FROM visits GROUP BY 1, 2, 3",
}
JOIN = "visitors by plan, through a join"
TARGETS = {"all visitors": 150, "daily visitors": 400, "buyers by country": 50, "a ragged 30 days, integer ids": 30}
TARGETS |= {"a ragged 30 days, uuid ids": 12, "bought and clicked": 200, JOIN: 6}
TIMES_CLICKHOUSE = 3
MOST_PLANNING_MS = 0.3

# Its bitmaps hold only integers, so they stand in for the uuids too.
BITMAPS = [
    "CREATE MATERIALIZED VIEW days ENGINE = AggregatingMergeTree ORDER BY (day, action) POPULATE AS"
    " SELECT toDate(at, 'Europe/Paris') AS day, action, groupBitmapState(toUInt32(uid)) AS ids"
    " FROM visits GROUP BY 1, 2",
    "CREATE MATERIALIZED VIEW countries ENGINE = AggregatingMergeTree ORDER BY (day, action, country) POPULATE AS"
    " SELECT toDate(at, 'Europe/Paris') AS day, action, country, groupBitmapState(toUInt32(uid)) AS ids"
    " FROM visits GROUP BY 1, 2, 3",
    "OPTIMIZE TABLE days FINAL",
    "OPTIMIZE TABLE countries FINAL",
]
RAGGED_BITMAPS = """SELECT groupBitmapMerge(ids)
    FROM (SELECT ids FROM days WHERE day BETWEEN '2026-02-02' AND '2026-03-02'
    UNION ALL SELECT groupBitmapState(toUInt32(uid)) FROM visits WHERE at BETWEEN '2026-02-01 07:13:00' AND
    '2026-02-01 22:59:59.999999' OR at BETWEEN '2026-03-02 23:00:00' AND '2026-03-03 16:45:00')"""
FROM_BITMAPS = {
    "all visitors": "SELECT groupBitmapMerge(ids) FROM days",
    "daily visitors": "SELECT sum(n * n) FROM (SELECT groupBitmapMerge(ids) AS n FROM days"
    " WHERE day BETWEEN '2026-01-02' AND '2026-03-27' GROUP BY day)",
    "buyers by country": "SELECT sum(n * n) FROM (SELECT groupBitmapMerge(ids) AS n FROM countries"
    " WHERE action = 'buy' GROUP BY country)",
    "a ragged 30 days, integer ids": RAGGED_BITMAPS,
    "a ragged 30 days, uuid ids": RAGGED_BITMAPS,
    "bought and clicked": "SELECT bitmapAndCardinality(groupBitmapMergeStateIf(ids, action = 'buy'),"
    " groupBitmapMergeStateIf(ids, action = 'click')) FROM days",
}


def queries(engine="PostgreSQL"):
    shared = visits.queries(engine)
    ragged = visits.between(engine, "2026-02-01 07:13:00", "2026-03-03 16:45:00")
    return {
        "all visitors": shared["distinct uuids"],
        "daily visitors": shared["daily visitors"],
        "buyers by country": shared["buyers by country"],
        "a ragged 30 days, integer ids": f"{shared['distinct integers']} WHERE {ragged}",
        "a ragged 30 days, uuid ids": f"{shared['distinct uuids']} WHERE {ragged}",
        "bought and clicked": f"{shared['distinct uuids']} WHERE action = 'buy'"
        " AND visitor IN (SELECT visitor FROM visits WHERE action = 'click')",
    }


def time_clickhouse(db):
    if not engines.are_installed():
        return {}
    csv = engines.export(db, f"SELECT {visits.COLUMNS} FROM visits")
    load = [sql.format(csv=csv) for sql in visits.LOAD["ClickHouse"]]
    asked = {f"{name}: rows": sql for name, sql in queries("ClickHouse").items()}
    asked |= {f"{name}: bitmaps": sql for name, sql in FROM_BITMAPS.items()}
    results = engines.time_engine("ClickHouse", load + BITMAPS, asked)
    csv.unlink()
    return {name: result for (threads, name), result in results.items() if threads == 1}


def once(db, query):
    (plan,) = db.value(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) CREATE TEMP TABLE answer AS {query}")
    answer = db.value("TABLE answer")
    db.execute("DROP TABLE answer")
    return plan["Execution Time"], answer


def race_query(name, query, db, plain, clickhouse):
    times, [(answer,)] = time_query(db, query, 9)
    ours = statistics.median(times)
    rivals = {"PostgreSQL": (*once(plain, query), TARGETS[name])}
    for kind, least in ("rows", TIMES_CLICKHOUSE), ("bitmaps", 1):
        if f"{name}: {kind}" in clickhouse:
            rivals[f"ClickHouse {kind}"] = (*clickhouse[f"{name}: {kind}"], least)
    assert "Bitkit Rollup" in db.plan(query) and all(int(got) == answer for _, got, _ in rivals.values()), (
        name,
        rivals,
    )
    figures = "".join(f"   {rival} {ms:6.0f} ms {ms / ours:6.1f}x" for rival, (ms, _, _) in rivals.items())
    met = all(ms / ours >= least for ms, _, least in rivals.values())
    report(name, f"bitkit {ours:6.1f} ms{figures}", f"{TARGETS[name]}x", met)


def planning_ms(db, query):
    plans = [db.value(f"EXPLAIN (SUMMARY, FORMAT JSON) {query}") for _ in range(300)]
    return statistics.median(plan[0]["Planning Time"] for plan in plans)


def time_planning(db):
    """Each of the ten could answer, and so is priced."""
    db.execute("CREATE TABLE few (LIKE visits INCLUDING INDEXES); INSERT INTO few SELECT * FROM visits LIMIT 100000")
    db.execute("ANALYZE few; SELECT bitkit_accelerate('few')")
    query = queries()["daily visitors"].replace("visits", "few")
    before = planning_ms(db, query)
    for n in range(1, 11):
        rollup = f"SELECT {DAY}, uid % {n} AS part, count(DISTINCT visitor) FROM few GROUP BY 1, 2"
        db.execute("SELECT bitkit_rollup_create(%s, %s)", [f"few_{n}", rollup])
    added = planning_ms(db, query) - before
    report("planning, with ten rollups", f"{added:.3f} ms more", f"{MOST_PLANNING_MS} ms", added <= MOST_PLANNING_MS)


def run(scale):
    rows = row_count(scale)
    with visits.visits_in_memory(rows) as db, db.another() as plain:
        db.execute(
            f"""ALTER TABLE visits SET LOGGED; SELECT bitkit_accelerate('visits');
                CREATE TABLE people AS SELECT md5(g::text)::uuid AS visitor, 'plan' || {draw("g", 3)} AS plan
                FROM generate_series(0, {rows // 5 - 1}) g; ALTER TABLE people ADD PRIMARY KEY (visitor)"""
        )
        for name, query in ROLLUPS.items():
            db.execute("SELECT bitkit_rollup_create(%s, %s)", [name, query])
        db.execute("VACUUM ANALYZE")
        prepare(plain)
        plain.execute("SET bitkit.enable_batch_scan = off; SET bitkit.enable_rollup_rewrite = off")
        clickhouse = time_clickhouse(db)
        by_plan = (
            "SELECT count(DISTINCT visitor) n FROM visits JOIN people USING (visitor)"
            " WHERE action <> 'click' GROUP BY plan"
        )
        for name, query in (queries() | {JOIN: f"SELECT sum(n * n) FROM ({by_plan}) s"}).items():
            race_query(name, query, db, plain, clickhouse)
        time_planning(db)
