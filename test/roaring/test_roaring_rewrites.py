"""The planner's rewrites against the plain path, in the query shapes where a rewrite can go wrong."""

import uuid

import pytest
from support import database
from support.roaring_model import both_widths

SWITCHES = ("bitkit.enable_count_fusion", "bitkit.enable_member_index", "bitkit.enable_evaluate_once")

SETUP = """
    CREATE TABLE users AS SELECT g % 3 AS shop, g AS id, rb_build(ARRAY[g]) AS allowed FROM generate_series(1, 30000) g;
    CREATE UNIQUE INDEX ON users (id);
    CREATE TABLE orders AS SELECT shop, id FROM users; CREATE INDEX ON orders (shop, id);
    CREATE TABLE few AS SELECT shop, id FROM users WHERE id <= 60;
    CREATE SEQUENCE calls;
    CREATE FUNCTION count_call() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('calls') $$;
    CREATE FUNCTION rb_below(n bigint) RETURNS roaringbitmap STABLE LANGUAGE plpgsql
        AS $$ BEGIN PERFORM count_call(); RETURN rb_fill('{}', 1, n); END $$;
    CREATE FUNCTION rb64_below(n bigint) RETURNS roaringbitmap64 STABLE LANGUAGE sql
        AS $$ SELECT rb_below(n)::roaringbitmap64 $$;
    CREATE FUNCTION to_bigint(integer) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT $1::bigint';
    ANALYZE"""


@pytest.fixture(scope="module")
def tables():
    with database() as db:
        db.execute(SETUP)
        yield db


@pytest.fixture
def shop(tables):
    yield tables
    tables.execute("RESET ALL; RESET ROLE; DEALLOCATE ALL")


def plain(db, query):
    db.execute("; ".join(f"SET {switch} = off" for switch in SWITCHES))
    rows = db.rows(query)
    db.execute("; ".join(f"RESET {switch}" for switch in SWITCHES))
    return rows


def calls_during(db, query):
    before = db.value("SELECT nextval('calls')")
    rows = db.rows(query)
    return rows, db.value("SELECT nextval('calls')") - before - 1


def test_a_bitmap_from_the_indexed_table(shop):
    shop.execute("SET app.ids = '{1,2}'")
    audience = "coalesce(current_setting('app.ids', true)::roaringbitmap, allowed)"
    for test in (f"rb_contains({audience}, id)", f"id <@ {audience}", f"id <@ {audience}::roaringbitmap64"):
        assert shop.value(f"SELECT count(*) FROM users WHERE {test}") == 2


@both_widths
def test_a_later_index_column_keeps_its_order(shop, width):
    shop.execute(
        "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET enable_hashagg = off"
    )
    test = width.sql("id <@ '{4,5,6,7,8,9,12}'::TYPE")
    for query in (
        f"SELECT min(shop), max(shop) FROM orders WHERE {test}",
        f"SELECT shop, count(*) FROM orders WHERE {test} GROUP BY shop ORDER BY shop",
        f"SELECT * FROM orders WHERE {test} AND shop IN (0, 2) ORDER BY shop DESC, id DESC",
        f"SELECT * FROM orders WHERE {test} AND shop = 0 ORDER BY id DESC",
        f"SELECT count(*) FROM (SELECT shop FROM orders WHERE {test}) o FULL JOIN (VALUES (0)) v(shop) USING (shop)",
    ):
        assert shop.rows(query) == plain(shop, query)
    for rest in ("AND shop = 0 ORDER BY id", ""):
        assert "id = ANY" in shop.plan(f"SELECT id FROM orders WHERE {test} {rest}")


@both_widths
@pytest.mark.parametrize(("size", "scan"), [(20, "Index Cond"), (20000, "Filter")])
def test_a_stable_audience_is_evaluated_once(shop, width, size, scan):
    """Once for the plan, and once for the scan."""
    query = width.sql(f"SELECT count(DISTINCT id) FROM users WHERE id <@ RB_below({size})")
    assert scan in shop.plan(query)
    assert calls_during(shop, query) == ([(size - 1,)], 2)
    query = width.sql(f"SELECT shop, count(*) FILTER (WHERE RB_below({size}) @> id) FROM users GROUP BY ROLLUP (shop)")
    rows, calls = calls_during(shop, query)
    assert (dict(rows)[None], calls) == (size - 1, 1)


@both_widths
@pytest.mark.parametrize(
    "query",
    [
        "SELECT n, (SELECT count(*) FROM few WHERE id <@ RB_below(n)) FROM unnest('{5,40,5,1,NULL,7}'::int[]) n",
        "SELECT n, c FROM generate_series(2, 6) n, LATERAL (SELECT sum(id) c FROM few WHERE id <@ RB_below(n * 3)) s",
        "SELECT n, id FROM generate_series(2, 4) n, LATERAL (SELECT id FROM few WHERE id <@ RB_below(n)) s",
        "SELECT id FROM few o WHERE id = 9 OR EXISTS (SELECT FROM few WHERE id = o.id AND id <@ RB_below(4))",
        "SELECT id FROM few o WHERE id = 1 OR EXISTS (SELECT FROM few WHERE id = 50 AND id <@ RB_below(o.id))",
        "SELECT n FROM generate_series(1, 9) n WHERE NOT EXISTS (SELECT FROM few WHERE id = n AND id <@ RB_below(4))",
        "WITH c AS MATERIALIZED (SELECT 9 n) SELECT id FROM few WHERE id <@ (RB_below((TABLE c)) - RB_below(3))",
        """WITH RECURSIVE r(n) AS (SELECT 2 UNION ALL SELECT (SELECT max(id) + 2 FROM few WHERE id <@ RB_below(n))
           FROM r WHERE n < 7) TABLE r""",
        "SELECT id, CASE id % 2 WHEN 0 THEN id <@ RB_below(CASE now() WHEN now() THEN 9 END) END FROM few",
        "SELECT NOT id <@ RB_below(9), count(*) FROM few GROUP BY ROLLUP (id <@ RB_below(9))",
        "SELECT NOT id <@ RB_below(9) FROM few GROUP BY id <@ RB_below(9) HAVING (id <@ RB_below(9)) OR count(*) > 1",
        "SELECT id <@ RB_below(3), count(*) FROM few WHERE id < 5 GROUP BY id, ROLLUP (RB_below(3))",
        "SELECT shop FROM few GROUP BY shop HAVING min(id) <@ RB_below(3)",
        "SELECT a.id, b.id FROM few a FULL JOIN few b ON a.id = b.id AND b.id <@ RB_below(5)",
        "SELECT * FROM (SELECT x FROM few, unnest(ARRAY[id <@ RB_below(5)]) x) s",
        "SELECT id FROM (TABLE few UNION ALL TABLE few) s WHERE id <@ RB_below(4)",
        "SELECT count(*) FROM few WHERE id <@ RB_sample(RB_below(61), 60)",
        "SELECT CASE WHEN id < 0 THEN id <@ RB_below(1 / (length(current_user) * 0)) END FROM few",
    ],
)
def test_evaluating_once_changes_no_answer(shop, width, query):
    query = width.sql(query)
    assert sorted(shop.rows(query), key=repr) == sorted(plain(shop, query), key=repr) != []


def test_parameters_and_settings_that_change(shop):
    shop.execute("""SET plan_cache_mode = force_generic_plan; SET app.n = 3;
        PREPARE by_parameter(int) AS SELECT count(*) FROM users WHERE id <@ rb_below($1);
        PREPARE by_setting AS SELECT count(*) FROM users WHERE id <@ rb_below(current_setting('app.n')::int)""")
    for size in (3, 9000, 1, 50):
        shop.execute(f"SET app.n = {size}")
        for statement in (f"EXECUTE by_parameter({size})", "EXECUTE by_setting"):
            rows, calls = calls_during(shop, statement)
            assert rows == [(size - 1,)] and calls <= 2


def test_a_volatile_audience_is_evaluated_for_each_row(shop):
    assert calls_during(shop, "SELECT count(*) FROM few WHERE id <@ rb_fill('{}', 0, 99 + count_call())") == (
        [(60,)],
        60,
    )


def test_an_audience_reaches_parallel_workers(shop):
    shop.force_parallel()
    shop.execute("SET app.n = 20000")
    query = "SELECT count(*) FROM users WHERE id <@ rb64_fill('{}', 1, current_setting('app.n')::int)"
    assert "Gather" in shop.plan(query)
    assert shop.value(query) == 19999


def test_segments_and_other_sets(db):
    db.execute(SETUP)
    db.execute("""CREATE TABLE tags (tag text PRIMARY KEY, users roaringbitmap);
                  INSERT INTO tags VALUES ('a', rb_fill('{}', 0, 20000)), ('b', '{5,7,25000}')""")
    query = "SELECT id FROM users WHERE id <@ rb_segment('tags', 'a and b') ORDER BY id"
    assert "Index Cond" in db.plan(query)
    assert db.rows(query) == [(5,), (7,)]
    for test in ("id <@ rb_below(9)::bitset", "bloom_add(bloom_create(99), #rb_below(9)) @> id"):
        rows, calls = calls_during(db, f"SELECT count(*) > 0 FROM few WHERE {test}")
        assert (rows, calls) == ([(True,)], 1)
    db.execute("SET enable_seqscan = off; SET enable_indexscan = off")
    assert "rows=1200 " in db.plan("SELECT * FROM users WHERE id <@ rb_below(1201)", "COSTS").split("Index Scan")[1]


def test_an_inlined_cast_stays_a_grouping_key(shop):
    for key in ("to_bigint(id)", "id::bigint"):
        query = f"SELECT {key} <@ '{{1}}'::roaringbitmap64 FROM few WHERE id < 3 GROUP BY ROLLUP ({key}) ORDER BY 1"
        assert shop.rows(query) == [(False,), (True,), (None,)]
    query = "SELECT shop, #(allowed & allowed) FROM users WHERE id < 2 GROUP BY ROLLUP (shop, allowed) ORDER BY 1, 2"
    assert shop.rows(query) == [(1, 1), (1, None), (None, None)]


@pytest.mark.parametrize(
    ("function", "query", "is_needed"),
    [
        ("rb_and(roaringbitmap, roaringbitmap)", "SELECT #(allowed & allowed) FROM users WHERE id = 1", True),
        ("rb_cardinality(roaringbitmap)", "SELECT #(allowed & allowed) FROM users WHERE id = 1", True),
        ("rb_and_cardinality", "SELECT #(allowed & allowed) FROM users WHERE id = 1", False),
        ("rb_containedby(integer, roaringbitmap)", "SELECT id FROM users WHERE id <@ '{1}'::roaringbitmap", True),
        ("rb64_containedby(bigint, roaringbitmap64)", "SELECT id FROM users WHERE id <@ '{1}'::roaringbitmap64", True),
        (
            "rb64_containedby_narrow(int, roaringbitmap64)",
            "SELECT id FROM few WHERE id <@ '{1}'::roaringbitmap64",
            False,
        ),
    ],
)
def test_rewrites_keep_the_execute_check(shop, function, query, is_needed):
    """The plan is made before the privilege is revoked, and made again by a role that still has it."""
    role = f"reader_{uuid.uuid4().hex}"
    with shop.transaction(force_rollback=True):
        shop.execute(f"CREATE ROLE {role}; GRANT SELECT ON users, few TO {role}; PREPARE q AS {query}")
        assert shop.value("EXECUTE q") == 1
        shop.execute(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
        assert shop.value("EXECUTE q") == 1
        shop.execute(f"SET ROLE {role}")
        assert shop.error("EXECUTE q").sqlstate == "42501" if is_needed else shop.value("EXECUTE q") == 1


def test_fusion_goes_by_the_function_and_not_its_name(shop):
    query = "SELECT #(allowed & allowed) FROM users"
    with shop.transaction(force_rollback=True):
        shop.execute("ALTER FUNCTION rb_and RENAME TO both_of; ALTER FUNCTION rb_or RENAME TO rb_and")
        assert "rb_and_cardinality" in shop.plan(query)
        assert "rb_or_cardinality" in shop.plan("SELECT #rb_and(allowed, allowed) FROM users")
        shop.execute("SET bitkit.enable_count_fusion = off")
        assert "cardinality" not in shop.plan(query)
