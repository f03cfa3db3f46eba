"""A hypertable with followers, and plain tables that say what each should hold."""

import itertools
from contextlib import contextmanager

import psycopg
from support import Cluster, wait_for

SETTINGS = """shared_preload_libraries = timescaledb
max_worker_processes = 24
max_locks_per_transaction = 256
timescaledb.telemetry_level = off
timezone = UTC
jit = off
"""
DAY = "time_bucket('1 day', at)"
TOTALS = (
    f"SELECT {DAY} AS day, action, count(*) AS n, sum(cents) AS cents, {{users}} AS users, {{visitors}} AS visitors"
)
ARRIVALS = f"SELECT {DAY} AS day, count(*) AS n, {{users}} AS users"
STORED = {"users": "rb_agg(uid)", "visitors": "count(DISTINCT visitor)"}
PLAIN = {"users": "array_agg(DISTINCT uid ORDER BY uid)", "visitors": "count(DISTINCT visitor)"}

# Each rollup's query, its options, and the plain table that holds the rows which it should count.
ROLLUPS = {
    "live": (TOTALS + " FROM {table} GROUP BY 1, 2", "", "present"),
    "kept": (TOTALS + " FROM {table} GROUP BY 1, 2", ", on_drop => 'keep'", "undeleted"),
    "ever": (ARRIVALS + " FROM {table} GROUP BY 1", ", on_delete => 'keep'", "inserted"),
}


def timescale_cluster(settings=""):
    return Cluster(SETTINGS + settings)


@contextmanager
def timescale_database(cluster):
    with cluster.database() as db:
        db.execute("CREATE EXTENSION timescaledb")
        yield db


def day(number):
    return f"(timestamptz '2026-01-01' + interval '24 hours' * {number})"


def days(first, end):
    return f"at >= {day(first)} AND at < {day(end)}"


class Hypertable:
    def __init__(self, db):
        self.db, self.batches = db, itertools.count()
        db.execute("""CREATE TABLE events (at timestamptz NOT NULL, unused int, serial bigint, uid int, visitor text,
                                           action text, cents int);
                      ALTER TABLE events DROP unused""")
        for _, _, table in ROLLUPS.values():
            db.execute(f"CREATE TABLE {table} (LIKE events)")

    def partition(self, options=""):
        self.db.execute(f"SELECT create_hypertable('events', by_range('at', interval '1 day'){options})")
        self.db.execute("""ALTER TABLE events SET (timescaledb.compress, timescaledb.compress_segmentby = 'action',
                                                   timescaledb.compress_orderby = 'at')""")

    def follow(self):
        for name, (query, options, _) in ROLLUPS.items():
            self.db.execute(
                f"SELECT bitkit_rollup_create('{name}', %s{options})", [query.format(table="events", **STORED)]
            )
        self.db.execute("SELECT bloom_table_create('seen', 1e5, 1e-4)")
        self.db.execute("SELECT bloom_table_attach('seen', 'events', 'serial')")

    def new_rows(self, first, end, count=None):
        count = count or 60 * (end - first)
        base = next(self.batches) * 100_000
        return f"""SELECT {day(f"({first} + {end - first} * (g + 0.5) / {count})")}, {base} + g, abs(h % 90),
                          'v' || abs(h / 100 % 70), (ARRAY['view', 'click', 'buy'])[1 + abs(h / 10000 % 3)],
                          nullif(abs(h / 7 % 50), 0)
                   FROM generate_series(0, {count - 1}) g, hashint8({base} + g) h"""

    def expect(self, rows, db=None):
        for _, _, table in ROLLUPS.values():
            (db or self.db).execute(f"INSERT INTO {table} {rows}")

    def insert(self, first, end, count=None, into="events", db=None):
        rows = self.new_rows(first, end, count)
        with (db or self.db).transaction():
            (db or self.db).execute(f"INSERT INTO {into} {rows}")
            self.expect(rows, db)

    def copy(self, first, end, count=None, into="events"):
        rows = self.new_rows(first, end, count)
        values = self.db.rows(rows)
        with self.db.cursor().copy(f"COPY {into} FROM STDIN") as copy:
            for row in values:
                copy.write_row(row)
        self.expect(rows)

    def change(self, statement, target="events", db=None):
        """An UPDATE or a DELETE, with {} for its table. It spares the rows of chunks that are gone."""
        db = db or self.db
        with db.transaction():
            db.execute(statement.format(target))
            db.execute(statement.format("undeleted") + " AND serial IN (SELECT serial FROM present)")
            db.execute(statement.format("present"))

    def chunk(self, number):
        return self.db.value(f"""SELECT format('%I.%I', chunk_schema, chunk_name) FROM timescaledb_information.chunks
                                 WHERE hypertable_name = 'events'
                                   AND range_start <= {day(number)} AND {day(number)} < range_end""")

    def compress(self, before, db=None):
        (db or self.db).execute(f"SELECT compress_chunk(c) FROM show_chunks('events', older_than => {day(before)}) c")

    def drop(self, before, db=None):
        (db or self.db).execute(f"SELECT drop_chunks('events', older_than => {day(before)})")
        self.db.execute(f"DELETE FROM present WHERE at < {day(before)}")

    def problems(self):
        return dict(self.db.rows("SELECT name::text, problem FROM bitkit_rollups WHERE problem IS NOT NULL"))

    def check_rollup(self, name, db=None):
        query, _, table = ROLLUPS[name]
        columns = (
            "day, n, rb_to_array(users)" if name == "ever" else "day, action, n, cents, rb_to_array(users), visitors"
        )
        difference = f"""WITH stored AS (SELECT {columns} FROM {name}), plain AS ({query.format(table=table, **PLAIN)})
                         (SELECT 'extra', * FROM (TABLE stored EXCEPT ALL TABLE plain) s) UNION ALL
                         (SELECT 'missing', * FROM (TABLE plain EXCEPT ALL TABLE stored) s)"""
        assert (db or self.db).rows(difference) == [], name

    def check_keys(self, db=None):
        assert (db or self.db).value("SELECT count(*) FROM present WHERE NOT bloom_table_contains('seen', serial)") == 0

    def is_filter_live(self):
        return (
            self.db.value("SELECT count(*) FROM generate_series(-50, -1) g WHERE bloom_table_contains('seen', g)") < 9
        )

    def check(self):
        """Every follower is right, and none has given way to the table."""
        assert self.problems() == {}
        assert self.db.value("SELECT count(*) FROM events") == self.db.value("SELECT count(*) FROM present")
        for name in ROLLUPS:
            self.check_rollup(name)
        self.check_keys()
        assert self.is_filter_live()

    def check_unless_set_aside(self, db=None):
        """A rollup with history may refuse to answer. Nothing may be wrong."""
        self.check_keys(db)
        for name in ROLLUPS:
            try:
                self.check_rollup(name, db)
            except psycopg.errors.ObjectNotInPrerequisiteState:
                assert name != "live"

    def check_once_mended(self):
        self.check_unless_set_aside()
        wait_for(lambda: self.problems() == {} and self.is_filter_live())
        self.check()

    def orphans(self, name):
        """The parts that belong neither to a chunk nor to history."""
        return self.db.value(f"""SELECT count(*) FROM {name}_parts WHERE leaf >= 2 ^ 32 AND leaf NOT IN (
                                     SELECT label FROM {name}_state WHERE to_regclass(relation::text) IS NOT NULL)""")
