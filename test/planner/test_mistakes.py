"""Calls that would give a wrong answer are refused, also in the statement that loads the library."""

from pathlib import Path

import psycopg
import pytest
from support import copy_database, database

COUNTS = {"roaringbitmap": "rb_cardinality", "roaringbitmap64": "rb64_cardinality", "bitset": "bitset_cardinality"}
FIND_MISREAD_COUNTS = (Path(__file__).parent / "find_misread_counts.sql").read_text()


def outcome(db, query, params=None):
    """The first value, or the SQLSTATE."""
    try:
        result = db.execute(query, params)
        return result.fetchone()[0] if result.description else None
    except psycopg.Error as error:
        assert error.sqlstate, f"the connection was lost: {error}"
        return error.sqlstate


def first_and_later(db, query, params=None):
    with db.another() as fresh:
        first = outcome(fresh, query, params)
    assert outcome(db, query, params) == first
    return first


@pytest.fixture(scope="module")
def db():
    with database() as session:
        session.execute("""
            CREATE EXTENSION citext; CREATE DOMAIN address AS citext;
            CREATE TABLE people (email citext, home address, name varchar, visitor uuid);
            INSERT INTO people VALUES ('Ann', 'Ann', 'Ann', gen_random_uuid()), ('ann', 'ann', 'ann', NULL);
            CREATE TABLE sets AS SELECT bloom_agg(name, 100) f, hll_agg(name) h FROM people;
            SELECT bloom_table_create('seen', 100);
            CREATE TABLE pair AS SELECT '{10,20,30,40,50}'::roaringbitmap a, '{10,20}'::roaringbitmap b;
            CREATE VIEW without_ten AS SELECT a - 10 AS rest FROM pair;
            CREATE FUNCTION size_of(s roaringbitmap) RETURNS bigint LANGUAGE sql AS 'SELECT #s';
            CREATE FUNCTION run(query text, OUT n bigint) LANGUAGE plpgsql AS 'BEGIN EXECUTE query INTO n; END';
            SET check_function_bodies = off;
            CREATE VIEW old_view AS SELECT #a - 1 AS n FROM pair;
            CREATE MATERIALIZED VIEW old_copy AS TABLE old_view WITH NO DATA;
            CREATE FUNCTION one_less(s anyelement, n int DEFAULT 1) RETURNS bigint LANGUAGE sql AS 'SELECT #s - n';
            CREATE FUNCTION all_less() RETURNS SETOF bigint STABLE LANGUAGE sql AS 'SELECT one_less(a) FROM pair';
            CREATE FUNCTION has(f bloom, e citext) RETURNS boolean LANGUAGE sql AS 'SELECT f @> e';
            RESET check_function_bodies""")
        yield session


@pytest.mark.parametrize("kind", COUNTS)
def test_a_count_before_a_subtraction(db, kind):
    pair = f"(SELECT a::{kind}, b::{kind} FROM pair OFFSET 0) p"
    count = COUNTS[kind]
    for mistake in ("#a - #b", "#a - 1", "#a - 1::smallint", "#(a - 10::bigint)", "#a - lag(#a) OVER ()", "2 * #a - 1"):
        error = db.error(f"SELECT {mistake} FROM {pair}")
        assert (error.sqlstate, int(error.statement_position)) == ("42601", 8 + mistake.index("#"))
        assert "(#a) - x" in error.message_hint and f"{count}(a - x)" in error.message_hint
    sound = f"(#a) - (#b), #(a - b), {count}(a - 10), {count}(a) - #b, #(b | (a - 10))"
    assert db.row(f"SELECT {sound} FROM {pair}") == (3, 3, 4, 3, 5)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT #a - 1 FROM pair",
        "SELECT #rb_build('{1,2}') - 1",
        "SELECT 1; SELECT #a - 1 FROM rb_build('{10,20,30}') a; SELECT 2",
        "SELECT #'{1,5}'::bitset - #'{5}'::bitset",
        "SELECT 1 FROM pair WHERE EXISTS (SELECT FROM pair p WHERE #p.a - #pair.b > 0)",
        "UPDATE pair SET b = b WHERE #a - 1 > 0",
        "EXPLAIN SELECT #rb_build('{1,2}') - 1",
        "CREATE TABLE copied AS SELECT #rb_build('{1,2}') - 1",
        "COPY (SELECT #rb_build('{1,2}') - 1) TO '/dev/null'",
        "PREPARE q(int) AS SELECT #rb_build('{1,2}') - $1; EXECUTE q(1)",
        "TABLE old_view",
        "REFRESH MATERIALIZED VIEW old_copy",
        "SELECT one_less(a) FROM pair",
        "SELECT * FROM all_less()",
        "SELECT run('SELECT #a - #b FROM pair')",
        "DO $$ DECLARE a bitset := '{1}'; n bigint; BEGIN n := #a - 1; END $$",
        "CREATE VIEW v AS SELECT #a - 1 FROM pair",
        "CREATE INDEX ON pair ((#a - 1))",
        "CREATE INDEX ON pair (a) WHERE #a - #b > 0",
        "ALTER TABLE pair ADD n bigint GENERATED ALWAYS AS (#a - #b) STORED",
        "CREATE TABLE t (a bitset CHECK (#a - 1 > 0))",
        "CREATE POLICY p ON pair USING (#a - 1 > 0)",
    ],
)
def test_wherever_the_subtraction_stands(db, statement):
    assert first_and_later(db, statement) == "42601"


def test_a_function_that_is_replaced(db):
    define = "CREATE OR REPLACE FUNCTION less(s bitset) RETURNS bigint LANGUAGE sql AS 'SELECT {}'"
    db.execute(define.format("(#s) - 1"))
    assert outcome(db, "SELECT less(a::bitset) FROM pair") == 4
    assert outcome(db, define.format("#s - 1")) == "42601"
    with db.another() as restore:
        restore.execute("SET check_function_bodies = off;" + define.format("#s - 1"))
    assert outcome(db, "SELECT less(a::bitset) FROM pair") == "42601"


def test_a_broken_function_fails_only_as_it_would_without_bitkit(db):
    db.execute("CREATE FUNCTION plus_one(x anyelement) RETURNS anyelement STRICT LANGUAGE sql AS 'SELECT x + 1'")
    for unreached in "CASE WHEN false THEN plus_one(name) END", "plus_one(NULL::text)":
        assert first_and_later(db, f"SELECT #rb_agg(1), max({unreached}) FROM people") == 1
    assert "plus_one" in db.error("SELECT plus_one(name) FROM people").context


def test_parameters(db):
    assert first_and_later(db, "SELECT #a - %s FROM pair", [1]) == "42601"
    assert first_and_later(db, "SELECT #%s::roaringbitmap - %s", ["{1}", 1]) == "42601"
    assert first_and_later(db, "SELECT (#a) - %s FROM pair", [1]) == 4


@pytest.mark.parametrize(
    "query",
    [
        "SELECT #x FROM(SELECT a - 10 x FROM pair) s",
        "SELECT #rest FROM without_ten",
        "WITH c AS (SELECT a - 10 x FROM pair) SELECT #x FROM c",
        "SELECT size_of(a-10) FROM pair WHERE size_of(a-10) > 0",
        "SELECT #rb_remove(a, 10) FROM pair",
    ],
)
def test_a_count_that_only_comes_to_stand_there(db, query):
    assert first_and_later(db, query) == first_and_later(db, "SELECT run(%s)", [query]) == 4
    assert "(# (" not in db.plan(query), "another server would refuse this text"


def test_older_objects_are_found_and_survive_a_restore():
    with database() as db, database(None) as restored:
        db.execute("""
            SET check_function_bodies = off;
            CREATE TABLE t (a roaringbitmap, s bitset CHECK (#s - 1 >= 0),
                            n bigint GENERATED ALWAYS AS (#a - 1) STORED);
            CREATE INDEX wrong ON t ((#a::roaringbitmap64 - 1)); CREATE INDEX sound ON t (((#a) - 1), (#(a - a)));
            CREATE VIEW v AS SELECT #a - #a FROM t; CREATE VIEW w AS SELECT #a, rb_cardinality(a - 1) FROM t;
            RESET check_function_bodies""")
        db.execute("INSERT INTO t VALUES ('{1,2}', '{}')")
        db.execute("ALTER TABLE t ADD other int")
        copy_database(db, restored)
        found = sorted(name for (name,) in restored.rows(FIND_MISREAD_COUNTS))
        assert found == [
            "constraint t_s_check on table t",
            "default value for column n of table t",
            "index wrong",
            "rule _RETURN on view v",
        ]
        assert restored.value("SELECT count(*) FROM t") == 1


def test_the_count_of_intersected_filters(db):
    for count in ("#(f & f)", "bloom_cardinality(bloom_and(f, f))"):
        assert first_and_later(db, f"SELECT {count} FROM sets") == "22000"
        assert "bloom_and_cardinality" in db.error(f"SELECT {count} FROM sets").message_hint
    assert db.row("SELECT bloom_and_cardinality(f, f), #(f | f) FROM sets") == (2, 2)


KEY_USES = [
    "approx_count_distinct({})",
    "hll_agg({}, 10)",
    "hll_redis_agg({})",
    "hll_insert(h, key => {})",
    "hll_insert_many(h, ARRAY[{}])",
    "bloom_agg({})",
    "counting_bloom_agg({}, 10)",
    "bloom_add(f, {})",
    "bloom_add_many(f, ARRAY[{}])",
    "f @> {}",
    "{} <@ f",
    "f @> ANY (ARRAY[{}])",
    "bloom_table_add('seen', {})",
    "bloom_table_add_many('seen', ARRAY[{}])",
    "bloom_table_contains('seen', {})",
    "bloom_table_contains_many('seen', ARRAY[{}])",
]


@pytest.mark.parametrize("use", KEY_USES)
def test_citext_keys_need_a_cast(db, use):
    query = f"SELECT ({use}) IS NULL FROM people, sets"
    assert first_and_later(db, query.format("email")) == "42804"
    assert first_and_later(db, "SELECT run(%s)", [query.format("email")]) == "42804"
    for key in ("home", "'Ann'::citext"):
        assert outcome(db, query.format(key)) == "42804"
    for key in ("lower(email::text)", 'email::text COLLATE "C"'):
        assert first_and_later(db, query.format(key)) is False
    for key in ("email::text", "email::varchar", "name", "name::char(9)"):
        assert outcome(db, query.format(key)) is False


def test_citext_elsewhere(db):
    assert first_and_later(db, "SELECT has(f, email) FROM people, sets") == "42804"
    assert first_and_later(db, "SELECT approx_count_distinct(email) OVER () FROM people") == "42804"
    assert outcome(db, "SELECT bloom_table_attach('seen', 'people', 'email')") == "42804"
    assert outcome(db, "SELECT bitkit_rollup_create('r', 'SELECT hll_agg(email) h FROM people')") == "42804"
    assert db.value("SELECT approx_count_distinct(ROW(email)) FROM people") == 1
    assert db.value("SELECT count(DISTINCT hll_hash_text(email)::text) FROM people") == 2, "as in postgresql-hll"


@pytest.mark.icu
def test_nondeterministic_collations(db):
    db.execute("""CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                  CREATE TABLE names AS SELECT name::text COLLATE loose AS k, name COLLATE loose AS v FROM people""")
    for use in KEY_USES:
        query = f"SELECT ({use}) IS NULL FROM names, sets"
        assert [outcome(db, query.format(key)) for key in ("k", "v", "k || ''")] == ["42804"] * 3, use
        assert [outcome(db, query.format(key)) for key in ("lower(k)", 'k COLLATE "C"')] == [False] * 2, use
    count = "SELECT approx_count_distinct({}) FROM names"
    assert [first_and_later(db, count.format(key)) for key in ("k", "lower(k)", "v::text")] == ["42804", 1, 2]
    db.execute("SELECT bitkit_rollup_create('spelled', 'SELECT hll_agg(lower(k)) h FROM names', on_delete => 'keep')")
    db.execute("INSERT INTO names VALUES ('BO'), ('Bo')")
    assert db.value("SELECT #h FROM spelled") == 2


@pytest.mark.parametrize("aggregate", ["rb_agg", "rb64_agg"])
def test_ids_that_are_not_numbers(db, aggregate):
    for query in (
        f"SELECT {aggregate}(visitor) FROM people",
        f"SELECT {aggregate}(name) OVER () FROM people",
        f"SELECT {aggregate}(email) FROM people WHERE false",
        f"SELECT bitkit_rollup_create('r', 'SELECT {aggregate}(visitor) u FROM people')",
    ):
        with db.another() as fresh:
            errors = fresh.error(query), db.error(query)
        assert [(error.sqlstate, "rb_dictionary_create" in error.message_hint) for error in errors] == [
            ("42883", True)
        ] * 2
    assert db.row(f"SELECT #{aggregate}(NULL), {aggregate}(%s) = '{{-7}}'", ["-7"]) == (0, True)


@pytest.mark.parametrize("statement", ["DELETE FROM marked WHERE a = 1", "UPDATE marked SET a = 2"])
def test_a_write_that_loads_the_library_leaves_nothing_open(db, statement):
    db.execute("CREATE TABLE IF NOT EXISTS marked (a int); SELECT bitkit_accelerate('marked')")
    with db.another() as fresh:
        warnings = fresh.warnings()
        fresh.execute(statement)
        assert fresh.value("SHOW bitkit.enable_batch_scan") == "on"
    assert warnings == []
