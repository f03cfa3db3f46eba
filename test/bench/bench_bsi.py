"""Bit-sliced indexes of 5 million ids beside plain SQL on the table that they were built from."""

from support import database
from timing import draw, prepare, race, report

IDS = 5_000_000
DAYS = 30


def load(db, ids):
    db.execute(f"""
        CREATE TABLE profiles AS
        SELECT id, 18 + {draw("id", 60)} AS age, {draw("-id", 100_000)} AS cents, {draw(f"id + {ids}", 5)} = 0 AS vip
        FROM (SELECT generate_series(1, {ids}) AS id) numbers;
        CREATE TABLE sliced AS
        SELECT bsi_sum_agg(id, age) AS age, bsi_sum_agg(id, cents) AS cents, rb_agg(id) FILTER (WHERE vip) AS vips
        FROM profiles;
        CREATE TABLE sales AS
        SELECT mod(n, {DAYS}) AS day, {draw("n", ids)} AS id, {draw("-n", 10_000)} AS cents
        FROM generate_series(1, {ids // 5}) n;
        CREATE TABLE days AS SELECT day, bsi_sum_agg(id, cents) AS cents FROM sales GROUP BY day""")
    db.execute("VACUUM ANALYZE")


def run(scale):
    ids = int(IDS * scale)
    with database() as db, db.another() as uncached:
        load(db, ids)
        prepare(db)
        prepare(uncached)
        uncached.execute("SET bitkit.cache_size = 0")
        index_mb, table_mb = db.row(
            "SELECT (pg_column_size(age) + pg_column_size(cents) + pg_column_size(vips)) / 1e6,"
            " pg_table_size('profiles') / 1e6 FROM sliced"
        )
        report("size", f"bitkit {index_mb:10.1f} MB   table {table_mb:10.1f} MB")

        def against_table(name, ours, plain, target=None, session=db):
            race(name, (session, f"SELECT {ours} FROM sliced"), (db, plain), runs=1, target=target)

        vip_sum = "SELECT sum(cents) FROM profiles WHERE vip"
        against_table("sum for an audience", "bsi_sum(cents, vips)", vip_sum, 200)
        against_table("sum for an audience, cache off", "bsi_sum(cents, vips)", vip_sum, 25, uncached)
        against_table(
            "range within an audience",
            "#(bsi_range(age, 25, 40) & vips)",
            "SELECT count(*) FROM profiles WHERE age >= 25 AND age < 40 AND vip",
            200,
        )
        against_table(
            "top 100 of an audience",
            "(SELECT sum(id) FROM rb_iterate(bsi_top(cents, 100, vips)) id)",
            "SELECT sum(id) FROM (SELECT id FROM profiles WHERE vip ORDER BY cents DESC, id LIMIT 100) top",
            150,
        )
        against_table(
            "median of an audience",
            "bsi_quantile(cents, 0.5, vips)",
            "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY cents) FROM profiles WHERE vip",
            150,
        )
        by_id = (db, "SELECT max(n) FROM (SELECT sum(cents) AS n FROM sales GROUP BY id) totals")
        race("build from rows", (db, "SELECT bsi_max(bsi_sum_agg(id, cents)) FROM sales"), by_id, runs=1, target=4)
        race(f"{DAYS} days into a month", (db, "SELECT bsi_max(bsi_sum_agg(cents)) FROM days"), by_id, runs=1)
        race(
            "uncached lookup, beside SELECT true",
            (uncached, f"SELECT bsi_get(cents, {ids // 3}) FROM sliced"),
            (db, "SELECT true"),
            runs=100,
            same_answer=False,
        )
