"""Ninety days of visits, and the dashboard queries that bench_ordinary.py and bench_rewrite.py time.

BITKIT_EVENTS sets the number of rows, 10 million by default. There is a visitor for every five.
"""

from contextlib import contextmanager

from support import Cluster
from timing import draw, prepare

BYTES_PER_ROW = 110
MOST_SHARED_BUFFERS = 10 * 2**30

COLUMNS = "at AT TIME ZONE 'UTC', uid, visitor, login, country, action"
LOAD = {
    "ClickHouse": [
        "CREATE TABLE visits (at DateTime64(6, 'UTC'), uid Int32, visitor UUID, login String,"
        " country LowCardinality(String), action LowCardinality(String)) ENGINE = MergeTree ORDER BY at",
        "INSERT INTO visits FROM INFILE '{csv}' FORMAT CSV",
        "OPTIMIZE TABLE visits FINAL",
    ],
    "DuckDB": [
        "SET TimeZone = 'UTC'",
        'CREATE TABLE visits ("at" timestamptz, uid int, visitor uuid, login text, country text, action text)',
        "COPY visits FROM '{csv}' (HEADER false)",
    ],
}

DAY = {
    "PostgreSQL": "to_char(date_trunc('day', at AT TIME ZONE 'Europe/Paris'), 'YYYY-MM-DD HH24:00:00')",
    "ClickHouse": "formatDateTime(date_trunc('day', at, 'Europe/Paris'), '%Y-%m-%d %H:00:00', 'Europe/Paris')",
    "DuckDB": "strftime(date_trunc('day', \"at\" AT TIME ZONE 'Europe/Paris'), '%Y-%m-%d %H:00:00')",
}


def between(engine, first, last):
    zone = "" if engine == "ClickHouse" else "+00"
    return f"\"at\" BETWEEN '{first}{zone}' AND '{last}{zone}'"


def queries(engine="PostgreSQL"):
    """Each gives one number, on which all engines must agree."""
    squares = "SELECT sum(n * n) FROM ({}) s".format
    return {
        "distinct integers": "SELECT count(DISTINCT uid) FROM visits",
        "distinct uuids": "SELECT count(DISTINCT visitor) FROM visits",
        "distinct text": "SELECT count(DISTINCT login) FROM visits",
        "daily visitors": squares(
            f"SELECT {DAY[engine]} AS day, count(DISTINCT visitor) AS n FROM visits"
            f" WHERE {between(engine, '2026-01-01 23:00:00', '2026-03-27 22:59:59.999')} GROUP BY 1"
        ),
        "buyers by country": squares(
            "SELECT country, count(DISTINCT visitor) AS n FROM visits WHERE action = 'buy' GROUP BY 1"
        ),
        "two levels of grouping": "SELECT sum(n * n) + sum(CASE WHEN b > a THEN 1 ELSE 0 END) FROM"
        ' (SELECT count(*) AS n, min("at") AS a, max("at") AS b FROM visits GROUP BY visitor) s',
    }


def create_visits(db, rows):
    db.execute(
        f"""CREATE UNLOGGED TABLE visits AS
            SELECT timestamptz '2026-01-01 00:00+00' + g * (interval '90 days' / {rows}) AS at, uid,
                   md5(uid::text)::uuid AS visitor, 'user' || uid AS login, 'c' || uid % 20 AS country,
                   (ARRAY['view', 'view', 'click', 'buy'])[1 + {draw("-g", 4)}] AS action
            FROM (SELECT g, {draw("g", rows // 5)} AS uid FROM (SELECT generate_series(0, {rows - 1}) g) s) s;
            CREATE INDEX ON visits (at); CREATE EXTENSION pg_prewarm"""
    )
    db.execute("VACUUM ANALYZE visits")
    db.execute("SELECT pg_prewarm('visits')")


@contextmanager
def visits_in_memory(rows):
    """The other engines hold their tables in memory, so this one gets a server whose buffers fit it."""
    buffers = min(max(rows * BYTES_PER_ROW * 3 // 2, 2**28), MOST_SHARED_BUFFERS) // 2**20
    settings = f"shared_buffers = {buffers}MB\nmax_wal_size = 4GB\nmaintenance_work_mem = 1GB\ntimezone = UTC"
    with Cluster(settings) as cluster, cluster.database() as db:
        prepare(db)
        create_visits(db, rows)
        yield db
