"""Who may install the extension, and where."""

import psycopg
import pytest
from support import connect, database
from support.samples import ROWS, aggregate_calls

# An argument of each built-in type. Those of bitkit's types come from the sample table.
ARGUMENTS = {
    "smallint": "7",
    "integer": "7",
    "bigint": "7",
    "double precision": "0.5",
    "boolean": "true",
    "text": "a",
    "uuid": "00000000-0000-0000-0000-000000000007",
    "bytea": r"\x07",
    "bit varying": "0101",
    "integer[]": "{7,8}",
    "bigint[]": "{7,8}",
    "text[]": "{a,b}",
    "uuid[]": "{}",
    "bytea[]": "{}",
}

MEMBERS = """(SELECT d.objid FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'
              WHERE d.deptype = 'e' AND d.classid = '{}'::regclass)"""


@pytest.fixture
def owner():
    """A session of a database's owner, who has no other privilege."""
    with connect("postgres") as admin:
        admin.execute("CREATE ROLE shopkeeper LOGIN")
        try:
            with database(None, "OWNER shopkeeper") as db, connect(db.info.dbname, user="shopkeeper") as session:
                yield session
        finally:
            admin.execute("DROP ROLE shopkeeper")


def test_a_database_owner_creates_uses_and_drops_it(owner, db):
    owner.execute("CREATE EXTENSION bitkit")
    for session in (owner, db):
        session.execute(f"CREATE TABLE events AS {ROWS}")
    query = f"SELECT {', '.join(aggregate_calls(db))} FROM events"
    assert owner.row(query) == db.row(query)

    owner.execute("SET bitkit.cache_size = 0; SET roaringbitmap.output_format = 'array'")
    assert owner.value("SELECT rb_build('{2,1}')") == "{1,2}"
    assert owner.value("SELECT entries FROM bitkit_cache_stats()") == 0
    owner.execute("SELECT bloom_table_create('seen', 10000); SELECT bloom_table_attach('seen', 'events', 'a_text')")
    owner.execute("INSERT INTO events (a_text) VALUES ('new')")
    assert owner.value("SELECT bloom_table_contains('seen', 'new')")
    owner.execute("DROP TABLE events, seen; DROP EXTENSION bitkit")


def outcomes(db, schema):
    """What each function, operator and aggregate gives, by its qualified name, with an empty search_path."""
    db.execute(f"SET search_path = {schema}; CREATE TEMP TABLE events AS {ROWS} LIMIT 50")
    queries = [f"SELECT @.{call} FROM events" for call in aggregate_calls(db)]
    values = {type_name: f"'{text}'::{type_name}" for type_name, text in ARGUMENTS.items()}
    values |= {name: f"a_{name}" for name in ("roaringbitmap", "roaringbitmap64", "bitset", "bloom", "bsi", "bsi64")}
    values |= {"hll": "an_hll", "hll_hashval": "a_hashval", "counting_bloom": "@.counting_bloom_create(100)"}
    functions = db.rows(
        f"""SELECT '@.' || proname || '(' || array_to_string(array_fill('{{}}'::text, ARRAY[pronargs]), ', ') || ')',
                   ARRAY(SELECT unnest(proargtypes)::regtype::text)
            FROM pg_proc WHERE oid IN {MEMBERS.format("pg_proc")} AND prokind = 'f' AND provolatile = 'i'
            UNION ALL
            SELECT CASE WHEN oprleft <> 0 THEN '{{}} ' ELSE '' END || 'OPERATOR(@.' || oprname || ') {{}}',
                   array_remove(ARRAY[oprleft::regtype::text, oprright::regtype::text], '-')
            FROM pg_operator WHERE oid IN {MEMBERS.format("pg_operator")}"""
    )
    for pattern, types in functions:
        if all(type_name in values for type_name in types):
            queries.append(f"SELECT {pattern.format(*map(values.get, types))} FROM events WHERE id = 1")
    # The planner replaces these with a function that it has to find.
    for prefix, column in (("rb", "a_roaringbitmap"), ("rb64", "a_roaringbitmap64"), ("bitset", "a_bitset")):
        queries.append(f"SELECT @.{prefix}_cardinality(@.{prefix}_and({column}, '{{7}}')) FROM events")

    db.execute("SET search_path = ''")
    results = {}
    for query in queries:
        try:
            results[query] = db.rows(query.replace("@.", f"{schema}."))
        except psycopg.Error as error:
            # An argument may not suit the function, but every name must resolve.
            is_unresolved = error.sqlstate.startswith(("3F", "42883", "42704", "42P01"))
            assert not is_unresolved or "cannot take ids of type" in str(error), query
            results[query] = error.sqlstate
    return results


@pytest.mark.parametrize(
    "setup",
    ["CREATE EXTENSION bitkit SCHEMA {}", "CREATE EXTENSION bitkit; ALTER EXTENSION bitkit SET SCHEMA {}"],
    ids=["installed", "moved"],
)
def test_nothing_depends_on_the_schema_or_on_search_path(db, setup):
    schema = '"Set tools; 100%"'
    expected = outcomes(db, "public")
    assert sum(isinstance(result, list) for result in expected.values()) > 300
    with database(None) as other:
        other.execute(f"CREATE SCHEMA {schema}; {setup.format(schema)}")
        assert outcomes(other, schema) == expected

        other.execute("CREATE TABLE public.users (id bigint PRIMARY KEY); INSERT INTO public.users VALUES (1)")
        other.execute(f"SELECT {schema}.bloom_table_create('public.seen', 1000)")
        other.execute(f"SELECT {schema}.bloom_table_attach('public.seen', 'public.users', 'id')")
        other.execute("INSERT INTO public.users VALUES (2)")
        assert other.value(f"SELECT bool_and({schema}.bloom_table_contains('public.seen', id)) FROM public.users")


def test_no_function_body_is_resolved_at_run_time(db):
    """A body kept as a string would look its names up in the caller's search_path."""
    loose = db.rows(
        f"""SELECT p.oid::regprocedure::text FROM pg_proc p JOIN pg_language l ON l.oid = prolang
            WHERE p.oid IN {MEMBERS.format("pg_proc")} AND lanname NOT IN ('c', 'internal') AND prosqlbody IS NULL
              AND NOT EXISTS (SELECT FROM unnest(proconfig) AS setting WHERE setting LIKE 'search_path=%')"""
    )
    assert loose == []
