"""The update to 1.2, on the rollups, dictionaries and filter tables that the released libraries made."""

import pytest
from support.releases import release

pytestmark = pytest.mark.slow

EVENTS = """INSERT INTO {} SELECT nullif(g % 40, 0) - 5, 't' || g % 3, g % 9, nullif(g % 7, 2), g % 5 * 0.25, 'k'
            || g % 11
            FROM generate_series({}) g"""
SUBTRACTED = """SELECT tag::varchar(5), day / 2 AS period, rb_agg(id) AS users, bsi_sum_agg(id, cents)
                AS spend, count(*),
                       bsi64_count_agg(id) AS visits, sum(cents) AS cents, sum(price) AS price,
                       rb_agg(rb_id('names', note)) AS names FROM events GROUP BY 1, 2"""
KEPT = SUBTRACTED.replace(
    " FROM",
    """, hll_agg(id) a, approx_count_distinct(note) b, hll_redis_agg(note) c, bloom_agg(id) d, bloom_agg(id, 500) e,
       counting_bloom_agg(id, 500) f, bitset_agg(day) g, bsi_min_agg(id, cents) h, min(note) i, rb64_build_agg(id) j,
       hll_add_agg(hll_hash_bigint(id)) k, count(cents) FILTER (WHERE day = 1) l, rb_agg(id) FILTER (WHERE false) m
       FROM""",
)
ROLLUPS = f"""
    CREATE EXTENSION bitkit; CREATE ROLE analyst; CREATE ROLE reader; GRANT CREATE ON SCHEMA public TO analyst;
    SET ROLE analyst; SELECT rb_dictionary_create('names', 'text');
    CREATE TABLE events (id bigint, tag text, day int, cents int, price numeric, note text) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (3);
    CREATE TABLE middle PARTITION OF events FOR VALUES FROM (3) TO (6);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (6) TO (9);
    CREATE TABLE ever (LIKE events); CREATE TABLE plain (id int); CREATE TABLE broken (id int);
    SELECT bitkit_rollup_create('live', $${SUBTRACTED}$$), bitkit_rollup_create('history', $${KEPT}$$, 'keep'),
           bitkit_rollup_create('alone', 'SELECT id % 2 AS k, count(*) FROM plain GROUP BY 1'),
           bitkit_rollup_create('gapped', 'SELECT id, count(*) FROM broken GROUP BY 1', 'keep');
    {EVENTS.format("events", "1, 900")}; {EVENTS.format("events", "901, 930")}; {EVENTS.format("ever", "1, 930")};
    DELETE FROM events WHERE cents = 1; DROP TABLE early; ALTER TABLE events DETACH PARTITION middle;
    INSERT INTO broken VALUES (1); ALTER TABLE broken DISABLE TRIGGER USER;
    GRANT SELECT ON live, history TO reader; CREATE VIEW on_top AS SELECT tag, #users AS n FROM history;
    CREATE VIEW watching AS SELECT name, problem FROM bitkit_rollups; ALTER VIEW alone RENAME count TO n;
    SELECT setval('names_id_seq', 3)"""


def rows(db, query):
    return db.rows(f"SELECT r::text FROM ({query}) r ORDER BY 1")


def assert_live(db):
    assert rows(db, "TABLE live") == rows(db, SUBTRACTED)
    assert rows(db, "TABLE history") == rows(db, KEPT.replace("FROM events", "FROM ever"))
    assert db.rows("SELECT name::text FROM watching WHERE problem IS NOT NULL") == [("gapped",)]


def test_rollups():
    with release("1.1") as cluster:
        with cluster.connect() as db:
            db.execute(ROLLUPS)
        cluster.install_current()
        with cluster.connect() as db:
            db.execute("INSERT INTO plain VALUES (1), (2), (3); DELETE FROM plain WHERE id = 2")
            db.execute("""CREATE TABLE newest PARTITION OF events FOR VALUES FROM (9) TO (20);
                          INSERT INTO events VALUES (1, 't1', 10); INSERT INTO ever VALUES (1, 't1', 10)""")
            for command in [
                "TABLE live",
                "TABLE bitkit_rollups",
                EVENTS.format("events", "7, 7"),
                "DELETE FROM history",
                "SELECT bitkit_rollup_create('r', 'SELECT id FROM plain GROUP BY 1')",
                "SELECT bitkit_rollup_drop('live')",
            ]:
                assert "ALTER EXTENSION bitkit UPDATE" in db.error(command).message_hint

            db.execute("ALTER EXTENSION bitkit UPDATE")
            assert_live(db)
            assert db.rows("SELECT k, n FROM alone") == [(1, 2)]
            more = "SELECT id, tag, 6, cents, price, note || 'new' FROM ever WHERE day = 1"
            db.execute(f"INSERT INTO events {more}; INSERT INTO ever {more}; DELETE FROM events WHERE cents = 3")
            db.execute("VACUUM FULL late")
            assert_live(db)

            db.execute("SELECT bitkit_rollup_resume('gapped')")
            assert db.rows("TABLE gapped") == [(1, 1)]
            others = """SELECT relname FROM pg_class c WHERE relname ~ '^(live|history)' AND (relowner <>
                        'analyst'::regrole
                        OR relname ~ 'query|marks|[0-9]' OR oid IN (SELECT objid FROM pg_depend WHERE deptype = 'e'))"""
            assert db.rows(others) == []
            db.execute("SET ROLE reader")
            assert db.value("SELECT count(*) FROM live, history") > 0
            db.execute("RESET ROLE; ALTER TABLE events ATTACH PARTITION middle FOR VALUES FROM (3) TO (6)")
            assert (
                db.error("TABLE on_top").sqlstate
                == db.error("CALL bitkit_rollup_refresh('history')").sqlstate
                == "55000"
            )


FILTERS = """
    CREATE EXTENSION bitkit; CREATE TABLE t (id int);
    SELECT bloom_table_create(name, capacity, 1e-4)
    FROM (VALUES ('pure', 2e4), ('mixed', 2e4), ('lone', 2e4), ('overfull', 100)) f(name, capacity);
    SELECT bloom_table_attach(name::regclass, 't', 'id') FROM unnest('{pure,mixed,overfull}'::text[]) name;
    INSERT INTO t SELECT generate_series(1, 1500); SELECT bloom_table_load('lone', 't', 'id');
    CREATE VIEW watching AS SELECT capacity FROM bloom_table_info('pure')"""
HAS_ALL = "SELECT bool_and(bloom_table_contains(%s, id)) FROM t"


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_filter_tables(version):
    with release(version) as cluster:
        with cluster.connect() as db:
            db.execute(FILTERS)
            db.execute("SELECT bloom_table_add('mixed', -7), bloom_table_add('lone', -7); INSERT INTO t VALUES (0)")
            db.execute("SELECT bloom_table_add('lone', 0)")
        cluster.install_current()
        with cluster.connect() as db:
            db.execute("INSERT INTO t VALUES (-8); SELECT bloom_table_add('lone', -8)")
            assert db.value(HAS_ALL, ["pure"]) and db.value(HAS_ALL, ["lone"])
            assert "UPDATE" in db.error("SELECT bloom_table_rebuild('pure')").message_hint

            db.execute("ALTER EXTENSION bitkit UPDATE")
            assert db.rows("TABLE watching") == [(20000,)]
            assert db.value("SELECT bloom_table_export('pure') = bloom_agg(id, 2e4, 1e-4) FROM t")
            db.execute("INSERT INTO t SELECT generate_series(2000, 90000); SELECT bloom_table_load('lone', 't', 'id')")
            for name in ["pure", "mixed", "lone", "overfull"]:
                assert db.value(HAS_ALL, [name])
                assert db.value("SELECT problem FROM bloom_table_info(%s)", [name]) is None
                if name != "overfull":
                    assert db.value("SELECT bloom_table_contains(%s, -7)", [name]) == (name != "pure")
                    assert db.value("SELECT false_positive_rate FROM bloom_table_info(%s)", [name]) < 1.25e-4
            assert db.error("SELECT bloom_table_rebuild('mixed')").sqlstate == "55000"
            assert db.value("SELECT bloom_table_rebuild('pure')") == db.value("SELECT count(*) FROM t")
