"""When the planner picks the batch scan, when it must not, and what EXPLAIN then says."""

import pytest
from on_and_off import NODE, compare

SETS = ["b", "b64", "bits", "f", "c"]


@pytest.fixture(scope="module")
def events(shared_db):
    shared_db.execute(
        """CREATE TABLE events (id int PRIMARY KEY, uid int, page int, name text, code char(3), price numeric);
           INSERT INTO events SELECT g, g % 7001, g % 50, 'n' || g % 9, g % 4, g % 3 FROM generate_series(1, 30000) g;
           CREATE TABLE parts (page int, uid int) PARTITION BY LIST (page);
           CREATE TABLE part0 PARTITION OF parts FOR VALUES IN (0);
           CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1);
           CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2);
           INSERT INTO parts SELECT id % 3, id FROM events;
           CREATE TABLE sets AS SELECT page, rb_agg(uid) b, rb64_agg(uid) b64, bitset_agg(uid) bits, bloom_agg(uid) f,
               counting_bloom_agg(uid, 1000) c FROM events GROUP BY page;
           ANALYZE"""
    )
    return shared_db


@pytest.fixture
def session(events):
    with events.another() as db:
        yield db


def analyzed(db, query):
    """Every node of the executed plan, from the top."""
    nodes = [db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", [])
    return nodes


@pytest.mark.parametrize(
    "query",
    [
        *(
            f"SELECT {builder} FROM events"
            for builder in [
                *["rb_agg(uid)", "rb_build_agg(uid)", "rb64_agg(uid)", "bitset_agg(uid)", "bsi_sum_agg(uid, page)"],
                *["bsi64_count_agg(uid)", "hll_agg(name)", "approx_count_distinct(uid)", "hll_redis_agg(name)"],
                *["hll_add_agg(hll_hash_integer(uid))", "bloom_agg(uid)", "counting_bloom_agg(name, 100)"],
            ]
        ),
        *(f"SELECT count(*) FROM events WHERE uid <@ (SELECT {s} FROM sets LIMIT 1)" for s in SETS),
        *(f"SELECT sum(id) FILTER (WHERE (SELECT {s} FROM sets LIMIT 1) @> uid) FROM events" for s in ["bits", "f"]),
    ],
)
def test_the_first_query_of_a_session_is_batched(session, query):
    assert NODE in session.plan(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), sum(uid), max(page) FROM events WHERE page < 9",
        "SELECT page, count(*) FROM events GROUP BY page",
        "SELECT count(*) FROM sets WHERE b @> 7",
        "SELECT rb_or_agg(b) FROM sets",
        "SELECT rb_agg(uid), avg(page::float8) FROM events",
        "SELECT rb_agg(uid), count(DISTINCT page) FROM events",
        "SELECT rb_agg(uid ORDER BY page) FROM events",
        "SELECT rb_agg(uid) FROM events GROUP BY ROLLUP (page)",
        "SELECT rb_agg(uid), GROUPING(page) FROM events GROUP BY page",
        "SELECT rb_agg(uid) FROM events GROUP BY price",
        "SELECT rb_agg(uid) FROM events GROUP BY name::bpchar",
        "SELECT rb_agg(uid) FROM events GROUP BY unnest(ARRAY[page, 77])",
        "SELECT bloom_agg(uid, page + 10) FROM events GROUP BY page",
        "SELECT rb_agg(uid) FROM events WHERE random() < 2",
        "SELECT rb_agg(uid) FROM events WHERE ctid < '(3,7)'",
        "SELECT rb_agg(uid) FROM parts WHERE ctid >= '(30,1)'",
        "SELECT rb_agg(uid) FROM parts GROUP BY tableoid::int",
        "SELECT rb_agg(uid), count(events) FROM events",
        "SELECT rb_agg(uid) FROM events TABLESAMPLE SYSTEM (50) REPEATABLE (1)",
        "SELECT rb_agg(uid) FROM events JOIN sets USING (page)",
        "SELECT rb_agg(uid) FROM (SELECT uid FROM events UNION ALL SELECT uid FROM parts) s",
        "SELECT rb_agg(g) FROM generate_series(1, 9999) g",
        "SELECT rb_agg(uid), count(*) FROM parts WHERE page = 9",
        "SELECT rb_agg(uid) FROM events WHERE id BETWEEN 100 AND 600",
        "SELECT count(*) FROM events WHERE id <@ '{5,777}'::roaringbitmap",
    ],
)
def test_other_queries_keep_their_plans(session, query):
    compare(session, query, batched=False)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT page, #rb_agg(uid) FROM events WHERE page = 7 GROUP BY page",
        "SELECT page, #rb_agg(uid) FROM events WHERE page = 7 AND uid < 0 GROUP BY page",
        "SELECT 1, page + 1, #rb_agg(uid), rb_agg(uid) & '{7}' FROM events GROUP BY 1, page",
        "SELECT id, name, #rb_agg(uid) FROM events WHERE uid < 99 GROUP BY id",
        "SELECT name FROM events GROUP BY name HAVING #rb_agg(uid) > 3333 ORDER BY max(id) DESC LIMIT 2",
        "SELECT page, rb_or_cardinality_agg(rb_agg(uid)) OVER (ORDER BY page) FROM events GROUP BY page",
        "SELECT DISTINCT #rb_agg(uid), generate_series(1, 2) FROM events GROUP BY page",
        "SELECT page, (SELECT count(*) FROM sets WHERE b @> min(events.uid)), #rb_agg(uid) FROM events GROUP BY 1",
        "SELECT code, rb_agg(uid), avg(page), sum(price) FROM events GROUP BY code",
        "SELECT NOT (page > 25), rb_agg(uid) FROM events GROUP BY page > 25",
    ],
)
@pytest.mark.parametrize("parallel", [False, True])
def test_shapes_around_the_aggregate(session, query, parallel):
    if parallel:
        session.force_parallel()
    compare(session, query)


@pytest.mark.icu
def test_nondeterministic_collations(session):
    session.execute(
        """CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
           CREATE TEMP TABLE people AS
               SELECT id, (ARRAY['ann', 'ANN', 'bob'])[id % 3 + 1] COLLATE pg_temp.caseless AS name FROM events"""
    )
    assert compare(session, "SELECT #rb_agg(id) FROM people GROUP BY name", batched=False) == [(10000,), (20000,)]
    for test in ["name = 'Ann'", "name IN ('Ann', 'Eve')", "name <> 'Bob'"]:
        assert compare(session, f"SELECT #rb_agg(id) FROM people WHERE {test}") == [(20000,)]


def test_inheritance_and_foreign_children(db):
    db.execute(
        """CREATE TABLE parent AS SELECT g uid FROM generate_series(1, 2000) g;
           CREATE TABLE child (note text, uid int);
           INSERT INTO child SELECT 'x', -uid FROM parent;
           ALTER TABLE child INHERIT parent;
           CREATE MATERIALIZED VIEW copied AS TABLE parent"""
    )
    for table, count in [("parent", 4000), ("ONLY parent", 2000), ("copied", 4000)]:
        assert compare(db, f"SELECT #rb_agg(uid) FROM {table}") == [(count,)]
    db.execute(
        f"""CREATE EXTENSION postgres_fdw;
            CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{db.info.host}', dbname '{db.info.dbname}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER self;
            CREATE VIEW elsewhere AS SELECT 7777 uid;
            CREATE FOREIGN TABLE remote () INHERITS (parent) SERVER self OPTIONS (table_name 'elsewhere')"""
    )
    assert compare(db, "SELECT #rb_agg(uid) FROM parent") == [(4001,)]


@pytest.mark.parametrize("setting", ["enable_seqscan", "enable_hashagg", "bitkit.enable_batch_scan"])
def test_settings_turn_it_off(session, setting):
    session.execute(f"SET {setting} = off")
    assert NODE not in session.plan("SELECT rb_agg(uid) FROM events GROUP BY page")


def test_explain_counts_rows(session):
    query = "SELECT rb_agg(uid) FROM parts WHERE uid <= 900 GROUP BY uid % 10 HAVING min(uid) > 3"
    aggregate, append, *tables = analyzed(session, query)
    assert aggregate["Custom Plan Provider"] == "Bitkit Batch Aggregate"
    assert aggregate["Group Key"] == ["(parts.uid % 10)"]
    assert (aggregate["Actual Rows"], aggregate["Rows Removed by Filter"], aggregate["Temporary Files"]) == (7, 3, 0)
    assert append["Actual Rows"] == 900
    assert [(t["Relation Name"], t["Actual Rows"], t["Rows Removed by Filter"]) for t in tables] == [
        (f"part{i}", 300, 9700) for i in range(3)
    ]


def test_partitions_are_pruned_at_every_stage(session):
    def tables_read(query):
        return [
            node["Relation Name"]
            for node in analyzed(session, query)
            if node.get("Relation Name") and node["Actual Loops"]
        ]

    query = "SELECT #rb_agg(uid) FROM parts WHERE page = {}"
    session.execute(f"SET plan_cache_mode = force_generic_plan; PREPARE q(int) AS {query.format('$1')}")
    for statement in [query.format(1), "EXECUTE q(1)", query.format("(SELECT 1)")]:
        assert NODE in session.plan(statement)
        assert tables_read(statement) == ["part1"]
        assert session.value(statement) == 10000
    assert session.value("EXECUTE q(9)") == 0


@pytest.mark.parametrize("table", ["events", "parts"])
@pytest.mark.parametrize("grouping", ["", "GROUP BY page"])
def test_workers_share_the_table(session, table, grouping):
    query = f"SELECT rb_agg(uid), hll_agg(uid), count(*), sum(uid::bigint), min(uid) FROM {table} {grouping}"
    session.force_parallel()
    plan = session.plan(query)
    assert "Bitkit Batch Partial Aggregate" in plan and "Parallel Custom Scan (Bitkit Batch Scan)" in plan
    compare(session, query)


def test_workers_are_left_out_when_the_leader_would_combine_every_row(session):
    session.force_parallel()
    session.execute("RESET parallel_tuple_cost")
    assert "Bitkit Batch Partial Aggregate" in session.plan("SELECT rb_agg(uid) FROM events")
    assert "(Bitkit Batch Aggregate)" in session.plan("SELECT rb_agg(uid) FROM events GROUP BY page")


def test_a_primary_key_does_not_determine_the_columns_of_a_child(db):
    db.execute(
        """CREATE TABLE parent (id int PRIMARY KEY, name text); CREATE TABLE child () INHERITS (parent);
           INSERT INTO parent SELECT g, 'old' FROM generate_series(1, 900) g;
           INSERT INTO child SELECT id, 'new' FROM parent; ANALYZE"""
    )
    groups = "SELECT id, name, rb_agg(id) ids, count(*) n FROM parent GROUP BY id"
    assert compare(db, f"SELECT count(ids), min(n), count(name) FROM ({groups}) s") == [(900, 2, 900)]
