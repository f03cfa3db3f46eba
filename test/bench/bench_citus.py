"""Daily visitors on a coordinator and two workers, beside the same SQL on a table that bitkit does not know."""

from support import has_extension
from support.citus import Citus
from timing import draw, race

EVENTS = 8_000_000
DAILY = "SELECT date_trunc('day', at, 'UTC'), {count} FROM {table} {where} GROUP BY 1 ORDER BY 1"
VISITORS = "count(DISTINCT visitor)"
ONE_TENANT = "WHERE tenant = 1"


def load(db, events, by):
    for table in ("plain", "fast"):
        db.execute(
            f"DROP TABLE IF EXISTS {table} CASCADE; CREATE TABLE {table} (tenant int, at timestamptz, visitor int)"
        )
        db.execute(f"SELECT create_distributed_table('{table}', '{by}')")
    db.execute(f"""INSERT INTO plain SELECT {draw("-g", 4)},
                   to_timestamp(1767225600 + g::float8 * 30 * 86400 / {events + 1}),
                   {draw("g", max(events // 40, 1))} FROM generate_series(1, {events}) g""")
    db.execute("INSERT INTO fast SELECT * FROM plain")
    db.execute("""SELECT bitkit_rollup_create('daily', $$SELECT tenant, date_trunc('day', at, 'UTC') AS day,
                  count(DISTINCT visitor) AS visitors FROM fast GROUP BY 1, 2$$)""")
    db.execute("VACUUM ANALYZE plain, fast")


def daily_visitors(db, name, where="", count=VISITORS):
    ours = DAILY.format(count=count, table="fast", where=where)
    race(name, (db, ours), (db, DAILY.format(count=VISITORS, table="plain", where=where)), runs=1, target=30)


def run(scale):
    if not has_extension("citus"):
        print("skipped: Citus is not installed in this PostgreSQL")
        return
    with Citus() as citus:
        db = citus.db
        for setting in ("jit = off", "max_parallel_workers_per_gather = 0", "work_mem = '64MB'"):
            for node in [db, *citus.workers]:
                node.execute(f"ALTER SYSTEM SET {setting}")
                node.execute("SELECT pg_reload_conf()")
        db.execute("SET citus.shard_count = 4")
        load(db, int(EVENTS * scale), "tenant")
        daily_visitors(db, "by tenant: one tenant", ONE_TENANT)
        daily_visitors(db, "by tenant: all, with rb_agg", count="rb_cardinality(rb_agg(visitor))")
        load(db, int(EVENTS * scale), "visitor")
        daily_visitors(db, "by visitor: one tenant", ONE_TENANT)
        daily_visitors(db, "by visitor: all")
