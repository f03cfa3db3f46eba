"""A table partitioned over two other databases through postgres_fdw, as docs/scaling.md lays it out."""

import pytest
from support import database
from support.samples import ROWS, aggregate_calls


@pytest.fixture(scope="module")
def db():
    """Has the same rows in "local", and in "events", whose partitions are remote."""
    with database() as db, database() as first, database() as second:
        db.execute(f"CREATE TABLE local AS {ROWS}")
        db.execute("CREATE EXTENSION postgres_fdw; CREATE TABLE events (LIKE local) PARTITION BY LIST (day)")
        for name, remote, days in (("first", first, "0, 1"), ("second", second, "2, 3")):
            remote.execute(f"CREATE TABLE events AS {ROWS} LIMIT 0")
            db.execute(
                f"""CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                        host '{db.info.host}', dbname '{remote.info.dbname}', extensions 'bitkit',
                        fdw_tuple_cost '1', batch_size '100');
                    CREATE USER MAPPING FOR CURRENT_USER SERVER {name};
                    CREATE FOREIGN TABLE {name} PARTITION OF events FOR VALUES IN ({days})
                        SERVER {name} OPTIONS (table_name 'events')"""
            )
        db.execute("INSERT INTO events TABLE local; ANALYZE events; SET enable_partitionwise_aggregate = on")
        yield db


def locally(query):
    return query.replace("FROM events", "FROM local")


def remote_queries(db, query):
    return [line for line in db.plan(query).splitlines() if "Remote SQL" in line]


def test_values_of_every_type_travel_unchanged(db):
    assert db.rows("SELECT e::text FROM events e ORDER BY id") == db.rows("SELECT e::text FROM local e ORDER BY id")


def test_every_aggregate_grouped_by_the_partition_key_runs_remotely(db):
    # postgres_fdw ships no row constructor, and before 17 no array of an extension's type.
    for call in (call for call in aggregate_calls(db) if "((" not in call and "funnel" not in call):
        query = f"SELECT day, {call} FROM events GROUP BY day"
        remote = remote_queries(db, query)
        assert [call.split("(")[0] in line for line in remote] == [True, True], call
        assert sorted(db.rows(query)) == sorted(db.rows(locally(query))), call


@pytest.mark.parametrize(
    ("build", "unite"),
    [
        ("rb_agg(a_bigint)", "rb_or_agg"),
        ("rb64_agg(a_bigint)", "rb64_or_agg"),
        ("bitset_agg(a_bigint)", "bitset_or_agg"),
        ("hll_agg(a_text)", "hll_union_agg"),
        ("hll_add_agg(a_hashval)", "hll_union_agg"),
        ("bloom_agg(a_text, 5000)", "bloom_or_agg"),
    ],
)
def test_remote_results_unite_locally(db, build, unite):
    query = f"SELECT {unite}(part) FROM (SELECT {build} AS part FROM events GROUP BY day) AS parts"
    assert ["GROUP BY" in line for line in remote_queries(db, query)] == [True, True]
    assert db.value(query) == db.value(f"SELECT {build} FROM local")


def test_an_ungrouped_aggregate_fetches_rows_and_is_still_right(db):
    query = "SELECT rb_agg(a_bigint) FROM events"
    assert ["rb_agg" in line for line in remote_queries(db, query)] == [False, False]
    assert db.value(query) == db.value(locally(query))


@pytest.mark.parametrize(
    "condition",
    [
        "a_roaringbitmap @> 21",
        "a_bigint <@ '{37,74}'::roaringbitmap64",
        "rb_cardinality(rb_and(a_roaringbitmap, '{7,8,9}')) = 2",
        "a_bitset && '{21,22}'",
        "a_bloom @> 199",
        "#an_hll = 2",
    ],
)
def test_conditions_run_remotely(db, condition):
    query = f"SELECT id FROM events WHERE {condition} ORDER BY id"
    assert ["WHERE" in line for line in remote_queries(db, query)] == [True, True]
    assert db.rows(query) == db.rows(locally(query)) != []
