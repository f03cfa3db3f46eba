"""A segment with a count and a sum, and a retention table, from a live rollup beside plain SQL on its events."""

from support import database
from timing import draw, prepare, race

EVENTS = 2_000_000
DAYS = 84
AS_OF = "2026-03-29"  # a Sunday, so that the days are 12 whole weeks

SEGMENT = f"SELECT #rb_segment('daily', 'count(buy[30d]) >= 3 and sum(spend, buy[30d]) > 10000', '{AS_OF}')"
PLAIN_SEGMENT = f"""
    SELECT count(*) FROM (SELECT FROM events WHERE action = 'buy' AND day BETWEEN date '{AS_OF}' - 29 AND '{AS_OF}'
                          GROUP BY id HAVING count(*) >= 3 AND sum(cents) > 10000) people"""

RETENTION = f"""SELECT cohort, period, size, users FROM bitkit_retention('daily', 'signup', 'visit', 'week', '{AS_OF}')
                WHERE users > 0"""
PLAIN_RETENTION = """
    WITH cohorts AS (SELECT id, date_trunc('week', min(day)::timestamp)::date AS cohort
                     FROM events WHERE action = 'signup' GROUP BY id),
         sizes AS (SELECT cohort, count(*) AS size FROM cohorts GROUP BY cohort),
         weeks AS (SELECT DISTINCT id, date_trunc('week', day::timestamp)::date AS week
                   FROM events WHERE action = 'visit'),
         cells AS (SELECT cohort, (week - cohort) / 7 AS period, count(*) AS users
                   FROM cohorts JOIN weeks USING (id) WHERE week >= cohort GROUP BY 1, 2)
    SELECT cohort, period, size, users FROM cells JOIN sizes USING (cohort) ORDER BY 1, 2"""


def load(db, events):
    db.execute(f"""
        CREATE TABLE events AS
        SELECT {draw("n", events // 10)} AS id, date '{AS_OF}' - {draw("-n", DAYS)} AS day,
               (ARRAY['signup', 'buy', 'buy', 'click', 'click'] || array_fill('visit'::text, '{{5}}'))
                   [1 + {draw("n + 500000000", 10)}] AS action,
               {draw("n + 900000000", 10000)} AS cents
        FROM (SELECT generate_series(1, {events}) n) numbers""")
    db.execute("""SELECT bitkit_rollup_create('daily', $$
        SELECT action AS tag, day, rb_agg(id) AS users, bsi_count_agg(id) AS times, bsi_sum_agg(id, cents) AS spend
        FROM events GROUP BY 1, 2 $$)""")
    db.execute("VACUUM ANALYZE")


def run(scale):
    with database() as db, db.another() as plain:
        load(db, int(EVENTS * scale))
        prepare(db)
        prepare(plain)
        plain.execute("SET bitkit.enable_rollup_rewrite = off; SET bitkit.enable_batch_scan = off")
        race("segment with a count and a sum", (db, SEGMENT), (plain, PLAIN_SEGMENT), runs=3, target=100)
        race("retention of 12 weeks", (db, RETENTION), (plain, PLAIN_RETENTION), runs=2, target=200)
