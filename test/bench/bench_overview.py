"""The shapes of query behind the overview page of Umami, a web analytics tool, on 2 million page views."""

import re

from support import database
from timing import draw, prepare, race

SITE = "md5('1')::uuid"
SHOWN = f"""v.site = {SITE} AND v.kind NOT IN (2, 5)
            AND v.at BETWEEN '2026-01-30 23:00Z' AND '2026-03-01 22:59:59.999Z'"""
LOCAL = "v.at AT TIME ZONE 'Europe/Paris'"
DAY = f"to_char(date_trunc('day', {LOCAL}), 'YYYY-MM-DD HH24:00:00')"
VISITORS = "count(DISTINCT v.session)"


def top(column, join=""):
    return (
        f"SELECT {column}, {VISITORS} FROM views v {join} WHERE {SHOWN} AND {column} <> ''"
        " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
    )


WITH_SESSIONS = "JOIN sessions s ON s.session = v.session AND s.site = v.site"
QUERIES = {
    "page views by day": f"SELECT {DAY}, count(*) FROM views v WHERE {SHOWN} GROUP BY 1 ORDER BY 1",
    "visitors by day": f"SELECT {DAY}, {VISITORS} FROM views v WHERE {SHOWN} GROUP BY 1 ORDER BY 1",
    "visitors by weekday and hour": f"""
        SELECT concat(extract(dow FROM {LOCAL}), ':', to_char({LOCAL}, 'HH24')), {VISITORS}
        FROM views v WHERE {SHOWN} GROUP BY 1 ORDER BY 1""",
    "top pages": top("v.path"),
    "top referrers": top("v.referrer"),
    "top browsers": top("s.browser", WITH_SESSIONS),
    "top countries": top("s.country", WITH_SESSIONS),
    "totals, bounces and time on site": f"""
        SELECT sum(n), count(DISTINCT session), count(DISTINCT visit), sum((n = 1)::int), sum(extract(epoch FROM b - a))
        FROM (SELECT session, visit, count(*) n, min(at) a, max(at) b FROM views v WHERE {SHOWN} GROUP BY 1, 2) t""",
    "visitors in the last minutes": f"SELECT {VISITORS} FROM views v WHERE site = {SITE} AND at >= '2026-03-31 23:55Z'",
}
GIVEN_TO_BITKIT = ["visitors by weekday and hour", "visitors by day", "top pages", "top referrers"]


def create_views(db, rows):
    """A visit is four views in a row, and a session about three visits of one month."""
    db.execute(
        f"""CREATE TABLE views AS
            SELECT md5((person % 2)::text)::uuid AS site, md5(person || ' ' || extract(month FROM at))::uuid AS session,
                   md5(g / 4 || '')::uuid AS visit, at, 1 + (g % 10 = 0)::int AS kind,
                   ('/page/' || {draw("g", 20)} * {draw("-g", 20)} / 4)::varchar(500) AS path,
                   (CASE WHEN g % 4 = 0 THEN 'site' || {draw("g", 30)} ELSE '' END)::varchar(500) AS referrer
            FROM (SELECT g, timestamptz '2026-01-01 00:00Z' + g * (interval '90 days' / {rows}) AS at,
                         {draw("g / 4", rows // 36)} AS person FROM generate_series(0, {rows - 1}) g) s;
            CREATE TABLE sessions AS
            SELECT session, site, ('browser' || hashtext(session::text) % 5)::varchar(20) AS browser,
                   (abs(hashtext(session::text) / 7) % 60)::char(2) AS country
            FROM (SELECT DISTINCT session, site FROM views) s;
            ALTER TABLE sessions ADD PRIMARY KEY (session); CREATE INDEX ON views (site, at)"""
    )
    db.execute("VACUUM ANALYZE")


def run(scale):
    with database() as db, db.another() as plain:
        for session in db, plain:
            prepare(session)
        plain.execute("SET bitkit.enable_batch_scan = off; SET bitkit.enable_rollup_rewrite = off")
        create_views(db, int(2_000_000 * scale))
        for number, name in enumerate(GIVEN_TO_BITKIT):
            db.execute("SELECT bitkit_rollup_for(%s, %s)", [f"overview_{number}", QUERIES[name]])
        db.execute("VACUUM ANALYZE")
        for name, query in QUERIES.items():
            node = re.search(r"Bitkit (Rollup|Batch)", db.plan(query))
            race(f"{name} ({node[1].lower() if node else 'plain'})", (db, query), (plain, query), 1, 1 if node else 0.9)
