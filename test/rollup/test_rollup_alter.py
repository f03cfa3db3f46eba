"""Changing a rollup's query, and the columns that it reads."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from rollup_checks import assert_current, assert_unreadable, contents, create, create_events, insert, refresh
from support import new_roles

MODES = [{"on_delete": "keep"}, {"on_drop": "keep"}]
FIRST = """SELECT tag, day, rb_agg(id) AS users, bsi_sum_agg(id, cents) AS spend, count(DISTINCT note) AS notes,
                  sum(day) AS days FROM events GROUP BY 1, 2"""


def alter(db, query, fill=True):
    db.execute("SELECT bitkit_rollup_alter('live', %s, %s)", [query, fill])


def with_history(db, modes, query=FIRST):
    """`ever` has every row, and the partition `early` is gone."""
    create_events(db, partitioned=True)
    create(db, query, **modes)
    db.execute(f"{insert(3000)}; CREATE TABLE ever AS TABLE events; DROP TABLE early")


@pytest.mark.parametrize(
    "query",
    [
        FIRST.replace(" FROM", ", count(*) FROM"),
        "SELECT day, count(DISTINCT id) AS users FROM events WHERE cents > 0 GROUP BY 1",
    ],
)
def test_grants_and_comments_stay(db, query):
    create_events(db)
    create(db, FIRST)
    describe = """SELECT relacl::text, obj_description(oid), attacl::text, col_description(oid, attnum)
                  FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE (relname, attname) = ('live', 'day')"""
    with new_roles(db, 2) as (reader, other):
        db.execute(f"""{insert(50)}; GRANT SELECT ON live TO {reader} WITH GRANT OPTION; GRANT SELECT (day)
                       ON live TO PUBLIC;
                       COMMENT ON VIEW live IS 'it''s live'; COMMENT ON COLUMN live.day IS 'when';
                       ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {other}""")
        before = db.row(describe)
        alter(db, query)
        assert db.row(describe) == before
    db.execute(insert(9, 1))
    assert_current(db, query)
    relations = db.rows("SELECT relname FROM pg_class WHERE relname ~ '^live' AND relkind IN ('r', 'f') ORDER BY 1")
    assert {name for (name,) in relations} - {"live_keys"} == {"live_groups", "live_parts", "live_state"}


def test_a_view_on_top_survives_added_columns_and_blocks_removed_ones(db):
    create_events(db)
    create(db, FIRST)
    db.execute("CREATE VIEW on_top AS SELECT tag FROM live")
    alter(db, FIRST.replace(" FROM", ", count(*) FROM"))
    assert db.error("SELECT bitkit_rollup_alter('live', 'SELECT count(*) FROM events')").sqlstate == "2BP01"


@pytest.mark.parametrize("modes", MODES)
@pytest.mark.parametrize(
    "query",
    [
        "SELECT tag, rb_agg(id) AS users, count(DISTINCT note) AS notes FROM events GROUP BY 1",
        "SELECT count(DISTINCT id) AS people, avg(day) AS mean FROM events",
        "SELECT day::bigint, rb64_agg(id) AS users, bsi64_sum_agg(id, cents) AS spend FROM events GROUP BY 1",
    ],
)
def test_history_is_carried_over(db, modes, query):
    with_history(db, modes)
    alter(db, query)
    db.execute(f"{insert(50, 1, days=(5, 10))}; {insert(50, 1, 'ever', (5, 10))}")
    assert_current(db, query.replace("FROM events", "FROM ever"))
    db.execute("VACUUM FULL late")
    db.execute("SELECT bitkit_rollup_compact('live')")
    assert_current(db, query.replace("FROM events", "FROM ever"))


@pytest.mark.parametrize("modes", MODES)
def test_new_keys_and_measures_are_null_in_the_history(db, modes):
    with_history(db, modes, "SELECT day, count(*) AS n FROM events GROUP BY 1")
    alter(db, "SELECT day, count(*) AS n, note, rb_agg(id) AS users, count(id) FROM events GROUP BY 1, 3")
    db.execute("INSERT INTO events (id, day, note) VALUES (1, 9, 'new'); SELECT bitkit_rollup_compact('live')")
    seen = "SELECT note, users IS NULL, count IS NULL, n FROM live WHERE day = %s ORDER BY 1"
    count = "SELECT count(*) FROM ever WHERE day = %s"
    assert db.rows(seen, [1]) == [(None, True, True, db.value(count, [1]))]
    is_history = "on_delete" in modes
    old = (None if is_history else "note", is_history, is_history, db.value(count, [9]))
    assert db.rows(seen, [9]) == [("new", False, False, 1), old]


@pytest.mark.parametrize("modes", MODES)
def test_what_cannot_be_carried_is_refused(db, modes):
    with_history(db, modes, FIRST.replace("rb_agg", "rb64_agg"))
    before = contents(db)
    for query in [
        FIRST,
        "SELECT tag FROM events WHERE day > 1 GROUP BY 1",
        "SELECT lower(tag) AS tag FROM events GROUP BY 1",
        "SELECT rb64_agg(day) AS users FROM events",
        "SELECT rb64_agg(id) FILTER (WHERE day > 1) AS users FROM events",
        "SELECT unnest(ARRAY[1, 2]), sum(day) AS days FROM events GROUP BY 1",
        "SELECT tag FROM ever GROUP BY 1",
    ]:
        assert db.error("SELECT bitkit_rollup_alter('live', %s)", [query]).sqlstate == "0A000", query
    assert contents(db) == before


@pytest.mark.parametrize("modes", [{}, *MODES])
def test_writers_go_on_during_a_change(db, modes):
    queries = [
        f"SELECT {keys}, count(*), rb_agg(id) FROM events GROUP BY {keys}" for keys in ("tag, day", "day, tag", "tag")
    ]
    create_events(db)
    create(db, queries[0], **modes)

    def write(session):
        while not changing.done():
            session.execute(f"BEGIN; {insert(3)}; {insert(1, 1)}; COMMIT")

    def change():
        for query in queries[1:]:
            alter(db, query, fill=False)
            refresh(db)

    with db.another() as first, db.another() as second, ThreadPoolExecutor() as pool:
        changing = pool.submit(change)
        list(pool.map(write, [first, second]))
        changing.result()
    assert_current(db, queries[-1])


def test_an_id_that_has_outgrown_32_bits(db):
    with_history(db, {"on_drop": "keep"}, "SELECT rb_agg(id) AS users FROM events")
    db.execute("INSERT INTO events VALUES (5000000000, 'a', 9); INSERT INTO ever VALUES (5000000000)")
    assert "out of range" in assert_unreadable(db)
    alter(db, "SELECT rb64_agg(id) AS users FROM events")
    assert_current(db, "SELECT rb64_agg(id) FROM ever")


@pytest.mark.parametrize("modes", [{}, *MODES])
def test_widening_a_column(db, modes):
    query = """SELECT day % 3 AS k, rb64_agg(day) AS days, sum(day), count(DISTINCT day) AS n, count(DISTINCT note)
               FROM events GROUP BY 1"""
    if "on_delete" in modes:
        query = query.replace("sum(day),", "sum(day), max(day), bsi_max_agg(day % 9, day), bloom_agg(day, 100),")
    db.execute("CREATE TABLE events (day int, note varchar(4), old bool) PARTITION BY LIST (old)")
    db.execute(
        "CREATE TABLE past PARTITION OF events FOR VALUES IN (true); CREATE TABLE rest PARTITION OF events DEFAULT"
    )
    create(db, query, **modes)
    create(db, "SELECT count(DISTINCT note) FROM events", name="second")
    db.execute("""INSERT INTO events SELECT g, g % 50, g < 0 FROM generate_series(-900, 900) g;
                  CREATE TABLE ever AS SELECT day::bigint, note::text FROM events; DROP TABLE past""")
    assert db.error("SELECT bitkit_widen_column('events', 'day', 'smallint')").sqlstate == "42804"
    db.execute("SELECT bitkit_widen_column('events', 'Day', 'bigint'), bitkit_widen_column('events', 'note', 'text')")
    db.execute(
        "INSERT INTO events VALUES (5000000000, 'longer'), (3, '-7');"
        " INSERT INTO ever VALUES (5000000000, 'longer'), (3, '-7')"
    )
    assert_current(db, query.replace("FROM events", "FROM ever") if modes else query)
    assert_current(db, "SELECT count(DISTINCT note) FROM events", "second")
