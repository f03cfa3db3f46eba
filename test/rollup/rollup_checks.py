"""What the tests of rollups share: a table of events, a query of every kind of measure, and the comparison."""

import re

COLUMNS = "id bigint, tag text, day int, cents bigint, price numeric, note text"
QUERY = """
    SELECT tag, day / 2 AS period, rb_agg(id) AS users, rb64_agg(id << 31) FILTER (WHERE cents > 0) AS wide,
           bsi_sum_agg(id, cents) AS spend, bsi_count_agg(id) AS visits, count(*) AS events, count(cents) AS paid,
           sum(cents) AS cents, sum(day) AS days, sum(price) AS price,
           count(DISTINCT id) AS people, count(DISTINCT 'k' || id) AS names, avg(cents) AS mean
    FROM events WHERE day <> 7 GROUP BY 1, 2"""


def rows(count, seed=0, days=(0, 10)):
    """A SELECT of repeatable events. Values repeat often, and most columns are sometimes NULL."""

    def draw(salt, below):
        return f"abs(mod(hashint8extended(g, {seed * 8 + salt}), {below}))::int"

    return f"""
        SELECT nullif({draw(0, 40)}, 0) * 5003 - 10006, nullif('t' || {draw(1, 4)}, 't3'),
               {days[0]} + {draw(2, days[1] - days[0])}, nullif({draw(3, 9)} - 3, 5),
               (ARRAY[1, 2.5, -0.125, 3, 1, NULL, 'NaN', 'Infinity', '-Infinity']::numeric[])
                   [CASE WHEN {draw(4, 50)} = 0 THEN 7 + {draw(5, 3)} ELSE 1 + {draw(5, 6)} END], 'note'
        FROM generate_series(1, {count}) g"""


def insert(count, seed=0, table="events", days=(0, 10)):
    return f"INSERT INTO {table} (id, tag, day, cents, price, note) {rows(count, seed, days)}"


def create_events(db, partitioned=False):
    """The second partition has a dropped column, and the others in another order."""
    if not partitioned:
        db.execute(f"CREATE TABLE events ({COLUMNS})")
        return
    db.execute(f"""
        CREATE TABLE events ({COLUMNS}) PARTITION BY RANGE (day);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (5);
        CREATE TABLE late (gone int, note text, price numeric, cents bigint, day int, tag text, id bigint);
        ALTER TABLE late DROP gone;
        ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (5) TO (10)""")


def create(db, query=QUERY, on_delete="subtract", name="live", on_drop=None, fill=True):
    db.execute("SELECT bitkit_rollup_create(%s, %s, %s, %s, %s)", [name, query, on_delete, on_drop, fill])


def contents(db, relation="live"):
    return db.rows(f"SELECT r::text FROM {relation} r ORDER BY 1")


def differences(db, query=QUERY, name="live"):
    """The rows, as text, that only the view or only the query has, in one snapshot."""
    return db.rows(f"""
        WITH seen AS (SELECT v.*::text FROM {name} v), expected AS (SELECT q.*::text FROM ({query}) q)
        (SELECT 'view', * FROM (TABLE seen EXCEPT ALL TABLE expected) a) UNION ALL
        (SELECT 'query', * FROM (TABLE expected EXCEPT ALL TABLE seen) b)""")


def answered_from(db, name="live"):
    return re.search("Answered From: (.*)", db.plan(f"SELECT FROM {name}", "ANALYZE"))[1]


def problem(db, name="live"):
    return db.value("SELECT problem FROM bitkit_rollups WHERE name = %s::regclass", [name])


def assert_current(db, query=QUERY, name="live", source="rollup"):
    wrong = differences(db, query, name)
    assert not wrong, wrong
    assert source in {None, answered_from(db, name)}, problem(db, name)


def assert_set_aside(db, query=QUERY, name="live"):
    """Returns why."""
    assert_current(db, query, name, "table")
    assert "bitkit_rollup_refresh" in problem(db, name)
    return problem(db, name)


def assert_unreadable(db, name="live"):
    """For a rollup with history. Returns why, and the way out."""
    assert db.error(f"SELECT count(*) FROM {name}").sqlstate == "55000"
    return problem(db, name)


def refresh(db, name="live"):
    db.execute(f"CALL bitkit_rollup_refresh('{name}')")
