"""rb_segment against the same condition in plain SQL, on many kinds of source."""

import random
import uuid

import pytest
from support.roaring_model import both_widths

AS_OF = "2026-03-20"
TAGS = ["buy", "country:US", "v1.2-beta", "加购"]
WINDOWS = {
    "": "true",
    "[1d]": "day = '2026-03-20'",
    " [ 7 D ]": "day BETWEEN '2026-03-14' AND '2026-03-20'",
    "[2147483647d]": "day <= '2026-03-20' AND isfinite(day)",
    "[2026-03-05,2026-03-12)": "day <@ daterange '[2026-03-05,2026-03-12)'",
    "(2026-03-05, 2026-03-12]": "day <@ daterange '(2026-03-05,2026-03-12]'",
    "[2026-03-18,)": "day <@ daterange '[2026-03-18,)'",
    "[,2026-03-03]": "day <@ daterange '[,2026-03-03]'",
    "(-infinity,infinity)": "day <@ daterange '(-infinity,infinity)'",
    "[2026-03-05,2026-03-05)": "false",
    "[2020-01-01,2020-02-01)": "false",
    '["2026/3/5",20260312]': "day BETWEEN '2026-03-05' AND '2026-03-12'",
    "[ Yesterday , tomorrow )": "day BETWEEN '2026-03-19' AND '2026-03-20'",
    "[,1w)": "day < '2026-03-14'",
    "(today,infinity]": "day > '2026-03-20'",
    "[2026-03-25,today]": "false",
}


def random_expression(rng, depth):
    """An expression, and the HAVING condition that means the same."""
    if depth == 0 or rng.random() < 0.2:
        tag, window, days = rng.choice(TAGS), rng.choice(list(WINDOWS)), rng.choice([0, 0, 1, 2, 3, 4])
        counted = f"count({'DISTINCT day' if days else '*'}) FILTER (WHERE tag = '{tag}' AND {WINDOWS[window]})"
        return tag + window + (f" >= {days}" if days else ""), f"{counted} >= {days or 1}"
    word = rng.choice(["and", "or", "or", "and not"])
    left, right = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    return tuple(f"({one} {word} {other})" for one, other in zip(left, right, strict=True))


def segment(db, source, expression, rest=""):
    return db.value(f"SELECT rb_to_array(rb_segment(%s, %s, '{AS_OF}'{rest}))", [source, expression])


def failure(db, source, expression):
    return db.error(f"SELECT rb_segment(%s, %s, '{AS_OF}')", [source, expression]).sqlstate


@pytest.fixture
def tags(db):
    db.execute("""CREATE TABLE tags (tag text, day date, users roaringbitmap);
                  INSERT INTO tags VALUES ('a', '2026-03-20', '{1,2}'), ('a', '2026-03-01', '{3}'),
                      ('b', '2026-03-01', '{2,3}'), ('nobody', NULL, NULL)""")
    return db


@both_widths
def test_random_expressions(db, width):
    db.execute(
        width.sql(f"""
        CREATE TABLE events AS
        SELECT (ARRAY{TAGS})[1 + (hashint4(n) & 3)] AS tag, (hashint4(-n) & 255) * 70001 - 99999 AS id, n & 1 AS part,
               CASE n % 50 WHEN 0 THEN NULL WHEN 1 THEN 'infinity' WHEN 2 THEN '-infinity'
                           ELSE date '2026-03-01' + (hashint8(n * 99991) & 65535) % 24 END AS day
        FROM generate_series(1, 4000) n;
        CREATE VIEW computed AS SELECT tag, day, RB_agg(id) | '{{}}'::TYPE AS people FROM events GROUP BY 1, 2, part;
        CREATE TABLE stored WITH (toast_tuple_target = 128) AS
        SELECT tag, day, people AS users, people AS others, repeat('x', 2000)::char(2000) FROM computed LIMIT 0;
        ALTER TABLE stored ALTER repeat SET STORAGE plain;
        INSERT INTO stored SELECT tag, day, people, '{{7}}', '' FROM computed""")
    )
    assert db.value("SELECT pg_relation_size(reltoastrelid) > 0 FROM pg_class WHERE oid = 'stored'::regclass")
    rng = random.Random(width.bits)
    for number in range(60):
        expression, condition = random_expression(rng, number % 4)
        expected = db.value(f"SELECT ARRAY(SELECT id FROM events GROUP BY id HAVING {condition} ORDER BY id)")
        for source in ("stored", "computed") if number % 4 < 3 else ("stored",):
            query = width.sql("SELECT RB_to_array(RB_segment(%s, %s, %s))")
            assert sorted(db.value(query, [source, expression, AS_OF])) == expected, expression


def test_unknown_tags(tags):
    for expression in ("a and not c", "a or c[3d]", "b[1d] and c >= 2", "A"):
        assert failure(tags, "tags", expression) == "42704"
    assert segment(tags, "tags", "a and not c[3d] and not c", ", missing_ok => true") == [1, 2, 3]
    assert segment(tags, "tags", "b[7d] or nobody") == []
    assert segment(tags, "tags", 'a and not c? and not "c d"?[3d] and not c? >= 2') == [1, 2, 3]
    for expression in ("c? or d", "c? or c", "a and (c or c?)[3d] >= 1", "a and not (c? or d)[3d]"):
        assert failure(tags, "tags", expression) == "42704"
    assert tags.value("SELECT rb_segment('tags', NULL)") is None


def test_as_of_is_today_by_default(tags):
    tags.execute("INSERT INTO tags VALUES ('c', current_date, '{8}'), ('c', current_date + 2, '{9}')")
    assert tags.value("SELECT rb_to_array(rb_segment('tags', 'c[2d]'))") == [8]


@pytest.mark.parametrize(
    ("expression", "sqlstate"),
    [
        *((bad, "42601") for bad in ["a[7]", "a[7m]", "a[7d", "a[]", "a[-1d]", "a >= b", "a => 2", "a[1d][1d]"]),
        *((bad, "42601") for bad in ["(a and b) >= 2", "a (b)", "a - b", "a >= 2.5", "a[2026-03-01]", "a[2026-03-01,"]),
        *((bad, "22023") for bad in ["a[0d]", "a >= 0", "a[99999999999d]", "not a", "a or not b[1d]"]),
        *((bad, "42601") for bad in ["count(a)", "count() > 1", "sum(a) > 1", "count(a[1d] or b) > 1", "a??", "?"]),
        *((bad, "42601") for bad in ["count(not a) > 1", "count(a >= 2) > 1", "a > 1 > 1", "a > 1e3", "sum(x, a > 1"]),
        *((bad, "22023") for bad in ["count(a) < 2", "sum(x, a) > -1", "days(a) = 0", "a or b <= 5", "a <> 1"]),
        *((f"a[{bad},)", "22007") for bad in ["2026-03-01 00:00", "03/01/2026", "26-03-01", "March 1 2026", "now"]),
        *((f"a[,{bad})", "22007") for bad in ["2026-03", "2026-03-01,2026-03-02", "2026-03-01Z", "2026-03/01", "7"]),
        ("a[7d,30d)", "22000"),
        ("a >= 9223372036854775808", "22003"),
        ("a[2026-03-09,2026-03-01)", "22000"),
        ("a[2026-02-30,)", "22008"),
        ("(" * 101 + "a" + ")" * 101, "54000"),
    ],
)
def test_bad_expressions(shared_db, expression, sqlstate):
    shared_db.execute("CREATE TABLE IF NOT EXISTS empty (tag text, day date, users roaringbitmap)")
    assert failure(shared_db, "empty", expression) == sqlstate


@pytest.mark.parametrize(
    ("columns", "expression", "sqlstate"),
    [
        ("label text, users roaringbitmap", "a", "42703"),
        ("tag text", "a", "42703"),
        ("tag text, users roaringbitmap", "a[7d]", "42703"),
        ("tag text, users roaringbitmap", "a >= 2", "42703"),
        ("tag text, day text, users roaringbitmap", "a[7d]", "42804"),
        ("tag float8, users roaringbitmap", "a", "42804"),
        ("tag text, b roaringbitmap64", "a", "42804"),
        ("tag text, users roaringbitmap64, items roaringbitmap", "a", "42804"),
        ("tag text, b roaringbitmap, c roaringbitmap", "a", "42702"),
    ],
)
def test_bad_sources(shared_db, columns, expression, sqlstate):
    shared_db.execute(f"DROP TABLE IF EXISTS bad; CREATE TABLE bad ({columns})")
    assert failure(shared_db, "bad", expression) == sqlstate
    assert failure(shared_db, "1", expression) == "42P01"


def test_types_of_tag(db):
    db.execute("""CREATE TYPE label AS ENUM ('7', '-8', 'unused'); CREATE DOMAIN labels AS label;
                  CREATE DOMAIN small AS smallint; CREATE DOMAIN audience AS roaringbitmap""")
    many = "".join(f" or {n}" for n in range(100, 130))
    for kind in ("text", "varchar(9)", "char(9)", "name", "smallint", "integer", "bigint", "small", "label", "labels"):
        db.execute(f"""DROP TABLE IF EXISTS t; CREATE TABLE t (tag {kind}, day date, users int, "The B" audience);
                       INSERT INTO t VALUES ('7', '2026-01-01', 0, '{{1,2}}'), ('-8', '2026-01-01', 0, '{{2}}')""")
        assert segment(db, "t", "7 and not -8 and not 7[1d]") == [1], kind
        assert segment(db, "t", f"-8{many}", ", true") == [2], kind
        for unknown in ("unused", "65543", "4294967303", "9" * 70):
            assert failure(db, "t", unknown) == failure(db, "t", f"{unknown}[1d]") == "42704", kind
        if "int" in kind:
            assert segment(db, "t", "007 and 7") == [1, 2]


def test_plans_follow_the_catalog(tags):
    steps = [
        ("SELECT", "tags", [2, 3]),
        ("ALTER TABLE tags RENAME users TO people; CREATE INDEX ON tags (tag)", "tags", [2, 3]),
        ("ALTER TABLE tags ADD users roaringbitmap DEFAULT '{9}'", "tags", [9]),
        ("ALTER TABLE tags DROP users, ALTER tag TYPE varchar", "tags", [2, 3]),
        ('CREATE SCHEMA "a b"; ALTER TABLE tags SET SCHEMA "a b"', '"a b".tags', [2, 3]),
        ("CREATE VIEW tags AS SELECT unnest('{a,b}'::text[]) tag, rb_build('{5}') people", "tags", [5]),
        ("CREATE OR REPLACE VIEW tags AS SELECT unnest('{a,b}'::text[]) tag, rb_build('{6}') people", "tags", [6]),
        ('ALTER SCHEMA "a b" RENAME TO c; CREATE SCHEMA "a b"; ALTER VIEW tags SET SCHEMA "a b"', '"a b".tags', [6]),
    ]
    for change, source, expected in steps:
        tags.execute(change)
        assert segment(tags, source, "a and b") == expected, change
    tags.execute("SET search_path = ''")
    assert tags.value("SELECT public.rb_to_array(public.rb_segment('c.tags', 'b[,]'))") == [2, 3]


def test_a_source_that_runs_many_segments_itself(tags):
    """The inner calls need more plans than are kept, while the outer plan is running."""
    for n in range(70):
        tags.execute(f"CREATE VIEW v{n} AS TABLE tags")
    tags.execute("""CREATE VIEW nested AS
                    SELECT 'x' AS tag, rb_segment(('v' || n)::regclass, 'b') | n FROM generate_series(0, 69) n""")
    assert segment(tags, "nested", "x") == segment(tags, "nested", "x") == list(range(70))


def test_the_callers_rights_and_snapshot(tags):
    role = f"reader_{uuid.uuid4().hex}"
    assert segment(tags, "tags", "a") == [1, 2, 3]
    with tags.transaction(force_rollback=True):
        tags.execute(f"CREATE ROLE {role}; SAVEPOINT s; SET ROLE {role}")
        assert failure(tags, "tags", "a") == "42501"
        tags.execute(f"""ROLLBACK TO s; GRANT SELECT ON tags TO {role}; ALTER TABLE tags ENABLE ROW LEVEL SECURITY;
                         CREATE POLICY recent ON tags USING (day > '2026-03-10')""")
        assert segment(tags, "tags", "a") == [1, 2, 3]
        tags.execute(f"SET ROLE {role}")
        assert segment(tags, "tags", "a") == [1, 2]
        assert failure(tags, "tags", "b[1d]") == "42704"
    with tags.another() as other:
        tags.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        other.execute("DELETE FROM scratch.tags WHERE tag = 'a'")
        assert segment(tags, "tags", "a") == [1, 2, 3]
        tags.execute("COMMIT")
    inserting = (
        "INSERT INTO tags SELECT 'b', NULL, rb_shiftright(rb_segment('tags', tag), 2) FROM unnest('{b,b}'::text[]) tag"
    )
    tags.execute(inserting)
    assert segment(tags, "tags", "b") == [2, 3, 4, 5]


def test_reads_only_what_it_needs(db):
    db.execute("""
        CREATE TABLE tags AS SELECT 't' || t AS tag, date '2026-03-20' - d AS day, rb_build(ARRAY[d]) AS users
        FROM generate_series(1, 50) t, generate_series(0, 199) d;
        UPDATE tags SET users = (SELECT rb_agg(n * 7) FROM generate_series(1, 5000) n) WHERE day = '2026-03-20';
        CREATE INDEX ON tags (tag, day); ANALYZE tags""")
    counts = """SELECT seq_tup_read + idx_tup_fetch, (SELECT hits + misses FROM bitkit_cache_stats())
                FROM pg_stat_xact_user_tables WHERE relid = 'tags'::regclass"""
    with db.transaction():
        before = db.row(counts)
        assert len(segment(db, "tags", "t1[7d] and t2[7d]")) == 5006
        assert [now - then for now, then in zip(db.row(counts), before, strict=True)] == [14, 2]


@both_widths
def test_listing_a_segment_uses_an_index(db, width):
    db.execute(
        width.sql("""CREATE TABLE tags AS SELECT 'a' AS tag, '{5,77}'::TYPE AS users;
                     CREATE TABLE people AS SELECT generate_series(1, 20000)::MEMBER id;
                     CREATE INDEX ON people (id); ANALYZE people""")
    )
    query = width.sql("SELECT id FROM people WHERE id <@ RB_segment('tags', 'a') ORDER BY id")
    assert "Index Cond" in db.plan(query)
    assert db.rows(query) == [(5,), (77,)]


def test_beside_a_parallel_scan(db):
    db.execute("""CREATE TEMPORARY TABLE tags AS SELECT 'a' AS tag, rb_fill('{}', 0, 9000) AS users;
                  CREATE TABLE people AS SELECT generate_series(1, 20000) id; ANALYZE people""")
    db.force_parallel()
    assert db.value("SELECT count(*) FROM people WHERE id <@ rb_segment('tags', 'a') AND id % 2 = 0") == 4499


def test_long_expressions(db):
    db.execute("""CREATE TABLE tags AS SELECT 't' || n AS tag, date '2026-01-01' AS day, rb_build(ARRAY[n]) AS users
                  FROM generate_series(1, 20000) n""")
    everyone = " or ".join(f"t{n}" for n in range(2, 20001))
    assert segment(db, "tags", everyone) == list(range(2, 20001))
    stale = everyone.replace(" or", "[1d] or")
    assert segment(db, "tags", stale) == [20000]
    assert failure(db, "tags", f"t0[1d] or {stale}") == "42704"
    assert segment(db, "tags", "".join(f"t{n} or (t{n} or " for n in range(1, 101)) + "t1" + ")" * 100)[-1] == 100


@pytest.mark.parametrize(
    ("expression", "position", "hint"),
    [
        ("buy && click", 5, '"and"'),
        ("buy || click", 5, '"or"'),
        ("buy and !refund", 9, '"not"'),
        ("buy not refund", 5, '"and not"'),
        ("a or Signed Up Late[7d] and b", 13, '"Signed Up Late"'),
        ("'Signed Up'", 1, "double quotes"),
        ("country=US", 9, "double quotes"),
        ("avg(a) > 1", 4, "count()"),
        ("a[2026-03-01, 8 March]", 15, "2026-03-01"),
        ("(a and not b) or not b", 18, "who is meant"),
        ("a or count(b) < 2", 6, "who is meant"),
        ("a and (b or é)[3d]", 13, "question mark"),
        ("a and count(b) > 1", 13, "bsi_count_agg"),
        ("(a or nobody)[7d]", 7, "has days"),
    ],
)
def test_errors_give_the_position_and_a_way_out(tags, expression, position, hint):
    error = tags.error("SELECT rb_segment('tags', %s)", [expression])
    assert f"position {position} " in error.message_primary
    assert hint in error.message_hint


def test_tags_named_like_measures(db):
    db.execute("""CREATE TABLE t AS SELECT tag, date '2026-03-20' AS day, rb_build(ARRAY[length(tag)]) AS users
                  FROM unnest('{sum,days,count}'::text[]) tag""")
    assert segment(db, "t", "sum(2026-03-01,2026-03-20] or days (,today] or count") == [3, 4, 5]
    assert segment(db, "t", "days(days or sum) > 0") == [3, 4]


@pytest.mark.parametrize(
    "kind",
    [
        "citext",
        pytest.param("text COLLATE caseless", marks=pytest.mark.icu),
        pytest.param("char(9) COLLATE caseless", marks=pytest.mark.icu),
    ],
)
def test_tags_match_by_the_columns_own_equality(db, kind):
    db.execute(
        "CREATE EXTENSION citext"
        if kind == "citext"
        else "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    db.execute(f"""CREATE TABLE t (tag {kind}, day date, users roaringbitmap, times bsi);
                   INSERT INTO t SELECT tag, '2026-03-20', rb_agg(id), bsi_count_agg(id)
                   FROM (VALUES ('sale', 1), ('Sale', 1), ('SALE', 2), ('Out', 2)) v(tag, id) GROUP BY tag""")
    many = "".join(f" or t{n}?" for n in range(20))
    assert segment(db, "t", "sAle and SALE[1d]") == segment(db, "t", f"sAle{many}") == [1, 2]
    assert segment(db, "t", "sale and not out") == segment(db, "t", "count(sale or SALE) = 2") == [1]
    assert segment(db, "t", "out[,yesterday]") == []
    assert db.value("SELECT rb_to_array(rb_eval_agg('sAle and SALE and not out', tag, users)) FROM t") == [1]
