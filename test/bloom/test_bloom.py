"""bloom and counting_bloom: no false negatives by any path, error rates, aggregates and stored values."""

import subprocess

import psycopg
import pytest
from support import database

KEYS = {
    "bigint": "hashint8extended({}, 1)",
    "text": "'user-' || {}",
    "uuid": "md5({}::text)::uuid",
    "bytea": "int8send({})",
}


@pytest.fixture(scope="module", params=KEYS)
def keyed(request):
    """Table `keys` has 20,000 distinct keys in 7 groups, repeats and NULLs."""
    with database() as db:
        key = KEYS[request.param].format("mod(g, 20000)")
        db.execute(
            f"CREATE TABLE keys AS SELECT g, mod(g, 7) grp, CASE WHEN g <= 25000 THEN {key} END k "
            "FROM generate_series(1, 25100) g; ANALYZE keys;"
            "CREATE TABLE whole AS SELECT bloom_agg(k, 20000) f, counting_bloom_agg(k, 20000) c FROM keys"
        )
        yield db


def test_no_false_negatives(keyed):
    tests = "f @> k AND k <@ f AND bloom_contains(f, k) AND c @> k AND k <@ c"
    assert keyed.value(f"SELECT count(*) FROM keys, whole WHERE {tests}") == 25000


@pytest.mark.parametrize(
    "path",
    [
        "SELECT bloom_agg(k) FROM keys",
        "SELECT bloom_agg(DISTINCT k, 2e4, 0.01) FROM keys",
        "SELECT bloom_add_many(bloom_create(20000), array_agg(k)) FROM keys",
        "SELECT bloom_or_agg(p) FROM (SELECT bloom_agg(k, 20000) p FROM keys GROUP BY mod(g, 500)) s",
        "SELECT bloom_agg(k, 20000) FILTER (WHERE grp < 3) | bloom_agg(k, 20000) FILTER (WHERE grp >= 3) FROM keys",
        "SELECT bloom_agg(k, 20000) FROM keys GROUP BY ROLLUP (grp) HAVING grouping(grp) = 1",
        "SELECT bloom_add(bloom_agg(k, 20000), (SELECT k FROM keys WHERE g = 9999)) FROM keys WHERE g <> 9999",
        "SELECT c::bloom FROM whole",
        "SELECT f::text::bloom & f::bytea::bloom | bloom_create(20000) FROM whole",
    ],
)
def test_every_path_gives_the_same_bytes(keyed, path):
    assert keyed.value(f"SELECT ({path})::bytea = f::bytea FROM whole")


@pytest.mark.parametrize("grouping", ["", "GROUP BY grp", "GROUP BY mod(g, 3000)"])
def test_parallel_plans_give_the_same_bytes(keyed, grouping):
    aggregates = ["bloom_agg(k)", "bloom_agg(k, 3000)", "counting_bloom_agg(k, 300, 0.1)"]
    query = f"SELECT {', '.join(f'md5({a}::bytea)' for a in aggregates)} FROM keys {grouping}"
    with keyed.another() as parallel:
        parallel.force_parallel()
        parallel.execute("SET work_mem = '256kB'; SET bitkit.enable_batch_scan = off")
        assert "mod" in grouping or "Partial" in parallel.plan(query)
        assert sorted(parallel.rows(query)) == sorted(keyed.rows(query))


def by_batches_and_by_rows(db, query):
    assert "Batch" in db.plan(query)
    with db.transaction():
        batches = sorted(db.rows(query))
        db.execute("SET LOCAL bitkit.enable_batch_scan = off")
        return batches, sorted(db.rows(query))


@pytest.mark.parametrize("grouping", ["", "GROUP BY grp", "WHERE g < 900 GROUP BY g"])
def test_batches_build_the_same_bytes(keyed, grouping):
    aggregates = ["bloom_agg(k)", "bloom_agg(k, 3000)", "counting_bloom_agg(k, 300, 0.1)"]
    query = f"SELECT {', '.join(f'md5({a}::bytea)' for a in aggregates)} FROM keys {grouping}"
    batches, rows = by_batches_and_by_rows(keyed, query)
    assert batches == rows


@pytest.mark.parametrize("error", [0.5, 0.01, 1e-5])
def test_batches_probe_alike(keyed, error):
    plain, counting = (
        f"(SELECT {kind}_agg(k, 2000, {error}) FROM keys WHERE g < 3000)" for kind in ["bloom", "counting_bloom"]
    )
    query = f"SELECT sum(g) FILTER (WHERE {plain} @> k), sum(g) FILTER (WHERE k <@ {counting}) FROM keys"
    batches, rows = by_batches_and_by_rows(keyed, query)
    assert batches == rows and rows[0][0] == rows[0][1] > 0


def test_batches_check_the_key_type(keyed):
    other = "1" if keyed.value("SELECT pg_typeof(k)::text FROM keys LIMIT 1") != "bigint" else "''::text"
    assert keyed.error(f"SELECT count(*) FROM keys WHERE (SELECT bloom_agg({other})) @> k").sqlstate == "22000"
    assert keyed.value("SELECT count(*) FROM keys WHERE bloom_create(10) @> k") == 0


@pytest.mark.parametrize("kind", ["bloom", "counting_bloom"])
def test_a_loop_changes_only_its_own_variable(shared_db, kind):
    shared_db.execute(f"""
        CREATE FUNCTION fill_{kind}(given {kind}) RETURNS {kind} LANGUAGE plpgsql AS $$
        DECLARE
            f {kind} := given;
            halfway {kind};
        BEGIN
            FOR i IN 1..100 LOOP
                f := bloom_add(f, i);
                f := bloom_add(f, NULL::int);
                ASSERT f @> i AND NOT f @> i + 1 AND NOT given @> i;
                IF i = 50 THEN halfway := f; END IF;
            END LOOP;
            BEGIN
                f := bloom_add_many(f, ARRAY['of another type']);
            EXCEPTION WHEN data_exception THEN
                ASSERT halfway = {kind}_agg(g, 1000, 1e-9) FROM generate_series(1, 50) g;
            END;
            RETURN f;
        END $$""")
    assert shared_db.row(
        f"SELECT bloom_add(f, 101) @> 101, f = (SELECT {kind}_agg(g, 1000, 1e-9) FROM generate_series(1, 100) g) "
        f"FROM fill_{kind}({kind}_create(1000, 1e-9)) f"
    ) == (True, True)


@pytest.mark.postgres(since=18)
def test_a_loop_does_not_copy_the_filter(db):
    """Copying 60 MB for each key would move six terabytes."""
    db.execute("SET statement_timeout = '60s'")
    db.execute("""
        DO $$ DECLARE f counting_bloom := counting_bloom_create(1.25e7); BEGIN
            FOR i IN 1..50000 LOOP
                f := bloom_add(f, i);
                ASSERT f @> i;
                f := bloom_remove(f, i - 1);
            END LOOP;
            ASSERT #f = 1;
        END $$""")


def test_removing_other_keys_loses_none(keyed):
    rest = "SELECT bloom_remove_many(c, ARRAY(SELECT k FROM keys WHERE grp < 4)) FROM whole"
    assert keyed.value(f"SELECT count(*) FROM keys WHERE grp >= 4 AND NOT ({rest}) @> k") == 0
    assert keyed.value(f"SELECT ({rest}) = counting_bloom_agg(k, 20000) FROM keys WHERE grp >= 4")


def test_overflowed_counters_lose_no_key(shared_db):
    rest = (
        "SELECT bloom_remove_many(counting_bloom_agg(g, 100), array_agg(g) FILTER (WHERE g > 100)) "
        "FROM generate_series(1, 7000) g"
    )
    assert shared_db.value(f"SELECT count(*) FROM generate_series(1, 100) g WHERE ({rest}) @> g") == 100
    assert shared_db.value(f"SELECT (bloom_info(({rest}))).fill") < 0.6


def test_partial_states_combine(db):
    """Partitionwise aggregation flattens and combines states as shards would, whatever the workers do."""
    db.execute(
        "CREATE TABLE t (p int, k int) PARTITION BY LIST (p); SET enable_partitionwise_aggregate = on;"
        + "".join(f"CREATE TABLE t{p} PARTITION OF t FOR VALUES IN ({p});" for p in range(4))
        + "INSERT INTO t SELECT mod(g, 3), mod(g * g, 5003) FROM generate_series(1, 9000) g;"
        "INSERT INTO t VALUES (3, NULL); ANALYZE t; CREATE TABLE flat AS TABLE t; SET bitkit.enable_batch_scan = off"
    )
    small = "bloom_add_many(bloom_create(5), ARRAY[k, 1])"
    for call in [
        "bloom_agg(k)",
        "bloom_agg(k, 3000)",
        "counting_bloom_agg(k, 1000)",
        f"bloom_or_agg({small})",
        f"bloom_and_agg({small})",
    ]:
        assert "Partial" in db.plan(f"SELECT {call} FROM t")
        assert db.value(f"SELECT {call} FROM t") == db.value(f"SELECT {call} FROM flat")


@pytest.mark.parametrize("frame", ["6 PRECEDING AND CURRENT ROW", "2 FOLLOWING AND UNBOUNDED FOLLOWING"])
@pytest.mark.parametrize("aggregate", ["bloom_or_agg(f)", "bloom_and_agg(f)", "bloom_agg(d)", "bloom_agg(d, 50)"])
def test_windows_match_plain_aggregates(shared_db, aggregate, frame):
    db = shared_db
    db.execute(
        "CREATE TABLE IF NOT EXISTS days AS SELECT d, (SELECT bloom_agg(g, 3000) "
        "FROM generate_series(d * 50, d * 50 + 900) g WHERE mod(d, 9) <> 0) f FROM generate_series(1, 30) d"
    )
    inside = "d BETWEEN o.d - 6 AND o.d" if "PRECEDING" in frame else "d >= o.d + 2"
    assert db.rows(f"SELECT {aggregate} OVER (ORDER BY d ROWS BETWEEN {frame}) FROM days ORDER BY d") == db.rows(
        f"SELECT (SELECT {aggregate} FROM days WHERE {inside}) FROM days o ORDER BY d"
    )


@pytest.mark.slow
@pytest.mark.parametrize("key", ["g", "'user-' || g"])
@pytest.mark.parametrize(("error", "probes"), [(0.01, 200_000), (0.001, 1_500_000)])
def test_measured_rate(shared_db, key, error, probes):
    full = f"(SELECT bloom_agg({key}, 1e5, {error}) FROM generate_series(1, 100000) g)"
    hits = shared_db.value(f"SELECT count(*) FROM (SELECT generate_series(-{probes}, -1) g) s WHERE {full} @> ({key})")
    assert 0.85 * error < hits / probes < 1.1 * error
    assert shared_db.value(f"SELECT false_positive_rate FROM bloom_info({full})") == pytest.approx(hits / probes, 0.1)


@pytest.mark.parametrize("key", ["g", "'user-' || g"])
@pytest.mark.parametrize("error", [1e-4, 1e-5])
def test_rate_that_the_fill_implies(shared_db, key, error):
    """Counting these takes a hundred million probes, which the benchmark does."""
    full = f"(SELECT bloom_agg({key}, 2e5, {error}) FROM generate_series(1, 200000) g)"
    assert shared_db.value(f"SELECT false_positive_rate FROM bloom_info({full})") == pytest.approx(error, 0.1)


@pytest.mark.parametrize("keys", [1, 10, 1000, 50_000, 200_000])
def test_cardinality(shared_db, keys):
    query = f"SELECT #bloom_agg(g, 5e4), #counting_bloom_agg(g, 5e4) FROM generate_series(1, {keys}) g"
    assert shared_db.row(query) == pytest.approx((keys, keys), 0.01)


@pytest.mark.parametrize("overlap", [0, 5000, 50_000])
def test_overlap(shared_db, overlap):
    estimate = shared_db.value(
        f"SELECT bloom_and_cardinality(a, b) FROM (SELECT bloom_agg(g, 1e5) a, "
        f"bloom_agg(g + 50000 - {overlap}, 1e5) b FROM generate_series(1, 50000) g) s"
    )
    assert estimate == pytest.approx(overlap, abs=400)


@pytest.mark.parametrize("kind", ["bloom", "counting_bloom"])
def test_a_saturated_filter_is_not_counted(shared_db, kind):
    """As a filter fills, its count stays near the truth until it is refused."""
    outcomes = []
    for keys in range(2000, 24000, 1000):
        filled = f"(SELECT {kind}_agg(g, 1e3) FROM generate_series(1, {keys}) g)"
        count = shared_db.value(f"SELECT cardinality FROM bloom_info({filled})")
        outcomes.append(count is None)
        if count is None:
            assert shared_db.error(f"SELECT #{filled}").sqlstate == "22000"
            assert "too full to count" in shared_db.value(f"SELECT bitkit_describe({filled})")
        else:
            assert shared_db.value(f"SELECT #{filled}") == count == pytest.approx(keys, 0.15)
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


def test_disjoint_filters_whose_union_is_saturated(shared_db):
    pair = "(SELECT bloom_agg(g, 1e3) a, bloom_agg(-g, 1e3) b FROM generate_series(1, 7000) g) s"
    assert shared_db.row(f"SELECT #a, #b FROM {pair}") == pytest.approx((7000, 7000), 0.1)
    assert shared_db.error(f"SELECT bloom_and_cardinality(a, b) FROM {pair}").sqlstate == "22000"


def test_a_stored_probe_reads_little(db):
    db.execute("CREATE TABLE big AS SELECT bloom_agg(g, 2e7) f FROM generate_series(1, 1000) g")
    db.execute("SET bitkit.cache_size = 0")
    assert db.row("SELECT f @> 5, f @> -5 FROM big") == (True, False)
    plan = db.value("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT f @> 7 FROM big")[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 15


@pytest.mark.parametrize("storage", ["external", "extended"])
def test_probes_follow_updates(db, storage):
    db.execute(f"CREATE TABLE t (f bloom); ALTER TABLE t ALTER f SET STORAGE {storage}")
    db.execute("INSERT INTO t VALUES (bloom_create(1e5))")
    for key in range(1, 6):
        db.execute("UPDATE t SET f = bloom_add(f, %s)", [key])
        for _ in range(3):
            assert db.value("SELECT count(*) FROM t, generate_series(1, 99) g WHERE f @> g") == key


@pytest.mark.slow
def test_self_sizing_limit(shared_db):
    refusal = shared_db.error("SELECT bloom_agg(g) FROM (SELECT generate_series(0, 10000000) g) s")
    assert refusal.sqlstate == "54000" and "capacity" in refusal.message_hint


def test_large_calls_can_be_cancelled(db):
    db.execute("SET statement_timeout = 20")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute("SELECT #bloom_create(4.3e8)")


@pytest.mark.slow
def test_dump_and_restore(db):
    db.execute(
        "CREATE TABLE t AS SELECT bloom_agg(g, 1e4) f, counting_bloom_agg(g::text, 1e4) c "
        f"FROM generate_series(1, 1e4::int) g; ALTER DATABASE {db.info.dbname} SET bytea_output = escape"
    )
    dump = subprocess.run(["pg_dump", db.info.dbname], capture_output=True, check=True).stdout
    with database(None) as restored:
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", restored.info.dbname], input=dump, check=True)
        query = "SELECT count(*) FROM t, generate_series(1, 10000) g WHERE f @> g AND c @> g::text"
        assert restored.value(query) == 10000
        assert restored.rows("TABLE t") == db.rows("TABLE t")


@pytest.mark.parametrize("kind", ["bloom", "counting_bloom"])
def test_a_large_filter_takes_its_keys_by_region(db, kind):
    db.execute("CREATE TABLE many AS SELECT g % 250000 AS key FROM generate_series(1, 400000) g")
    added = f"bloom_add_many({kind}_create(4e6), array_agg(key::bigint))::bytea"
    expected = db.value(f"SELECT md5({added}) FROM many")
    for batches in ("on", "off"):
        db.execute(f"SET bitkit.enable_batch_scan = {batches}")
        assert db.value(f"SELECT md5({kind}_agg(key, 4e6)::bytea) FROM many") == expected
