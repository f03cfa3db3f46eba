"""Fused counts, index plans and estimates. Indexed answers must equal a scan's."""

import random
import uuid

import pytest
from support import database
from support.roaring_model import NARROW, both_widths, store

SCAN = "SET enable_indexscan = off; SET enable_indexonlyscan = off; SET enable_bitmapscan = off"


@pytest.fixture(scope="module")
def users():
    with database() as db:
        db.execute("""
            CREATE TABLE users AS SELECT i AS id, i::bigint * 3 AS big, (i % 30000)::smallint AS small, i AS hashed,
                                         CASE WHEN i % 2 = 0 THEN 0 ELSE i END AS skewed
            FROM generate_series(-50000, 49999) i;
            CREATE INDEX ON users (id); CREATE INDEX ON users (big); CREATE INDEX ON users (small);
            CREATE INDEX ON users USING hash (hashed); ANALYZE users""")
        yield db


def estimate(db, query):
    return db.value(f"EXPLAIN (FORMAT json) {query}")[0]["Plan"]["Plan Rows"]


def scanned(db, query):
    db.execute(SCAN)
    rows = db.rows(query)
    db.execute("RESET ALL")
    return rows


@both_widths
@pytest.mark.parametrize(("name", "symbol"), [("and", "&"), ("or", "|"), ("xor", "#"), ("andnot", "-")])
def test_counts_are_fused(db, width, name, symbol):
    store(db, width, [{1, 2, 3}, {3, 4}])
    for count in (f"RB_cardinality(RB_{name}(x.b, y.b))", f"#(x.b {symbol} y.b)"):
        query = width.sql(f"SELECT {count} FROM sets x, sets y WHERE x.id = 0 AND y.id = 1")
        assert width.sql(f"RB_{name}_cardinality") in db.plan(query)
        assert db.value(query) == {"and": 1, "or": 4, "xor": 3, "andnot": 2}[name]


def test_rewrites_leave_grouping_keys_and_matches_indexes(db):
    db.execute(
        "CREATE TABLE t (a roaringbitmap, b roaringbitmap); INSERT INTO t VALUES ('{1,2}', '{2}'), ('{5}', '{}')"
    )
    assert db.rows("SELECT #(a & b), count(*) FROM t GROUP BY ROLLUP (a & b) ORDER BY 1") == [(0, 1), (1, 1), (None, 2)]
    query = (
        "SELECT i::bigint <@ '{1}'::roaringbitmap64 FROM generate_series(1, 2) i GROUP BY ROLLUP (i::bigint) ORDER BY 1"
    )
    assert db.rows(query) == [(False,), (True,), (None,)]
    db.execute("CREATE INDEX ON t ((#(a & b))); SET enable_seqscan = off")
    assert "Index Cond" in db.plan("SELECT * FROM t WHERE #(a & b) = 1")


@both_widths
@pytest.mark.parametrize("column", ["id", "big", "small"])
@pytest.mark.parametrize("condition", ["ID <@ BITMAP", "BITMAP @> ID"])
def test_a_small_audience_uses_the_index(users, width, column, condition):
    bitmap = f"'{{-2147483648,-9,0,6,29999,40000,2147483647}}'::{width.type}"
    query = f"SELECT id FROM users WHERE {condition.replace('ID', column).replace('BITMAP', bitmap)} ORDER BY id + 0"
    assert "Index Cond" in users.plan(query)
    assert users.rows(query) == scanned(users, query) != []


@both_widths
def test_other_ways_to_name_an_audience(users, width):
    users.execute("SET test.audience = '{-5,7,99999}'")
    for condition in ("id <@ current_setting('test.audience')::text::TYPE", "RB_contains('{-5,7}', id)"):
        query = width.sql(f"SELECT id FROM users WHERE {condition} ORDER BY id + 0")
        assert "Index Cond" in users.plan(query)
        assert users.rows(query) == [(-5,), (7,)]
    assert users.rows(width.sql("SELECT id FROM users WHERE id <@ '{}'::TYPE")) == []
    assert users.rows(width.sql("SELECT id FROM users WHERE hashed <@ '{-5}'::TYPE")) == [(-5,)]
    large = width.sql("SELECT count(*) FROM users WHERE id <@ RB_fill('{}', 0, 40000)")
    assert "Index Cond" not in users.plan(large)
    assert users.value(large) == 40000


@both_widths
def test_generic_plans_follow_their_parameter(users, width):
    users.execute("SET plan_cache_mode = force_generic_plan")
    users.execute(width.sql("PREPARE audience(TYPE) AS SELECT count(*) FROM users WHERE id <@ $1"))
    assert [users.value(f"EXECUTE audience('{bitmap}')") for bitmap in ("{1}", "{2,3}", "{}")] == [1, 2, 0]
    users.execute("DEALLOCATE audience; RESET ALL")


@both_widths
def test_estimates_follow_cardinality(users, width):
    for size in (10, 3000, 40000):
        bitmap = width.sql(f"RB_fill('{{}}', 1, {size + 1})")
        assert estimate(users, width.sql(f"SELECT * FROM RB_iterate({bitmap})")) == size
        assert estimate(users, width.sql(f"SELECT RB_iterate({bitmap})")) == size
        assert estimate(users, f"SELECT * FROM users WHERE id <@ {bitmap}") == pytest.approx(size, rel=0.1)
    common = estimate(users, width.sql("SELECT * FROM users WHERE skewed <@ '{0,1}'::TYPE"))
    assert common == pytest.approx(50000, rel=0.1)

    store(users, width, [range(0, 40000, 2), range(9), range(0, 30000, 3)], "tags")
    users.execute("ANALYZE tags")
    for query in ("SELECT m FROM tags, RB_iterate(b) m", "SELECT 1 FROM tags JOIN users u ON b @> u.id"):
        assert estimate(users, width.sql(query)) == pytest.approx(30009, rel=0.1)
    one_tag = width.sql("SELECT u.* FROM tags t, RB_iterate(t.b) m JOIN users u ON u.id = m WHERE t.id = 1")
    users.execute("SET random_page_cost = 1.1")
    assert "Seq Scan on public.users" not in users.plan(one_tag)
    users.execute("RESET ALL")


@both_widths
@pytest.mark.parametrize("indexed", [False, True])
def test_a_stored_tag_is_estimated_by_its_own_size(db, width, indexed):
    db.execute(
        width.sql("""
        CREATE TABLE tags AS SELECT n % 2 AS site, 't' || n AS name, RB_fill('{}', 0, n * n * 10) AS b
        FROM generate_series(1, 100) n;
        CREATE VIEW named AS SELECT name::varchar, b FROM tags WHERE site = 0""")
    )
    if indexed:
        db.execute("""INSERT INTO tags SELECT 2, repeat('x', 900) || n, '{}' FROM generate_series(1, 1500) n;
                      CREATE UNIQUE INDEX ON tags (site, name); ANALYZE tags""")
    for name, size in (("t2", 40), ("t100", 100000)):
        for query in (
            f"SELECT m FROM tags, RB_iterate(b) m WHERE site = 0 AND '{name}' = name",
            f"SELECT m FROM named, RB_iterate(b) m WHERE name = '{name}'",
            f"SELECT RB_iterate(b) FROM tags WHERE site = 0 AND name IN ('{name}')",
            f"SELECT * FROM RB_iterate((SELECT b FROM tags WHERE site = 0 AND name = '{name}'))",
        ):
            assert estimate(db, width.sql(query)) == size


def test_an_estimate_tells_nothing_of_hidden_rows(db):
    role = f"reader_{uuid.uuid4().hex}"
    query = "SELECT * FROM rb_iterate((SELECT b FROM tags WHERE id = 1))"
    with db.transaction(force_rollback=True):
        db.execute(f"""CREATE TABLE tags AS SELECT 1 AS id, rb_fill('{{}}', 0, 77777) AS b;
                       CREATE ROLE {role}; GRANT SELECT ON tags TO {role}; SET ROLE {role}""")
        assert estimate(db, query) == 77777
        db.execute(f"""RESET ROLE; ALTER TABLE tags ENABLE ROW LEVEL SECURITY;
                       CREATE POLICY others ON tags USING (id % 2 = 0); SET ROLE {role}""")
        assert estimate(db, query) == 1000


@both_widths
def test_gin_equals_a_scan(db, width):
    rng = random.Random(width.bits)
    pool = [*range(45), *width.bases, (1 << width.bits) - 1]
    sets = [set(rng.sample(pool, rng.choice([0, 1, 2, 5, 40]))) for _ in range(400)] + [None, set(range(3000))]
    store(db, width, sets[:200])
    db.execute("CREATE INDEX ON sets USING gin (b); SET enable_seqscan = off")
    for number, members in enumerate(sets[200:], 200):
        db.execute("INSERT INTO sets VALUES (%s, %s)", [number, None if members is None else width.literal(members)])

    def check(condition, holds):
        query = f"SELECT id FROM sets WHERE {condition} ORDER BY id + 0"
        assert "Bitmap Index Scan on sets_b_idx" in db.plan(query)
        assert db.rows(query) == [(i,) for i, members in enumerate(sets) if members is not None and holds(members)]

    for probe in [*rng.sample(sets[:400], 25), set(), set(range(3000)), set(range(2999)), set(range(40)) | {5000}]:
        literal = f"'{width.literal(probe)}'::{width.type}"
        for symbol, holds in {"@>": probe.issubset, "<@": probe.issuperset, "=": probe.__eq__}.items():
            check(f"b {symbol} {literal}", holds)
        check(f"b && {literal}", probe.intersection)
    for member in pool[40:]:
        for cast in ("bigint", width.member):
            check(f"'{width.signed(member)}'::{cast} <@ b", {member}.issubset)
    check("b @> (-1)::smallint", {(1 << width.bits) - 1}.issubset)
    if width is NARROW:
        check("b @> 4294967297", lambda members: False)
    error = db.error(width.sql("INSERT INTO sets VALUES (999, RB_fill('{}', 0, 1000001))"))
    assert error.sqlstate == "54000" and "1000001" in error.message_detail
