"""The read path changes speed, never an answer."""

import pytest
from support import Cluster, database
from support.numbered import SHARED_CACHE, create_tags, fetches, number_in, overwrite_first_with_second, stats


@pytest.fixture
def tags(db):
    return create_tags(db)


@pytest.fixture(scope="module")
def preloaded():
    with Cluster(SHARED_CACHE) as cluster:
        yield cluster


SETTINGS = {
    "roomy": "cache_size = '64MB'",
    "tight": "cache_size = '200kB'",
    "off": "cache_size = 0",
    "nothing held": "cache_size = 0; SET bitkit.statement_cache_size = 0",
    "shared": "cache_size = '64MB'",
    "shared only": "cache_size = 0",
}


@pytest.fixture(params=SETTINGS)
def sized(request):
    new_database = request.getfixturevalue("preloaded").database if "shared" in request.param else database
    with new_database() as db:
        create_tags(db).execute(f"SET bitkit.{SETTINGS[request.param]}")
        yield db


def test_updates_rollbacks_and_savepoints(sized):
    steps = [
        ("BEGIN; UPDATE tags SET b = numbered(9) WHERE id = 1", 9),
        ("SAVEPOINT s; UPDATE tags SET b = numbered(10) WHERE id = 1", 10),
        ("ROLLBACK TO s", 9),
        ("ROLLBACK", 1),
        ("UPDATE tags SET b = b >> 2", 3),
    ]
    assert number_in(sized) == 1
    for statement, expected in steps:
        sized.execute(statement)
        assert number_in(sized) == expected


@pytest.mark.parametrize("kind", ["", "TEMP", "UNLOGGED"])
def test_rewrites_and_new_tables(sized, kind):
    create = f"CREATE {kind} TABLE t AS SELECT 1 AS id, numbered(%d) AS b"
    steps = [
        (create % 1, 1),
        ("TRUNCATE t; INSERT INTO t VALUES (1, numbered(2))", 2),
        ("VACUUM FULL t", 2),
        ("DROP TABLE t; " + create % 3, 3),
        ("BEGIN; TRUNCATE t; INSERT INTO t VALUES (1, numbered(4))", 4),
        ("TRUNCATE t; INSERT INTO t VALUES (1, numbered(5))", 5),
        ("ROLLBACK", 3),
    ]
    for statement, expected in steps:
        sized.execute(statement)
        assert number_in(sized, table="t") == expected


def test_a_reused_value_id_is_noticed(sized):
    assert number_in(sized) == 1
    overwrite_first_with_second(sized)
    assert number_in(sized) == 2


def test_a_toast_table_that_is_not_a_heap_is_never_trusted(tags):
    tags.execute("CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler")
    tags.execute("CREATE TABLE foreign_tags USING other AS TABLE tags")
    assert number_in(tags, 3, "foreign_tags") == 3
    assert [fetches(tags, "SELECT sum(#(x.b & y.b)) FROM foreign_tags x, foreign_tags y") for _ in range(3)] == [8] * 3
    assert stats(tags)["entries"] == 0


def test_a_second_session_and_a_cursor_keep_their_snapshots(sized):
    with sized.another() as writer:
        sized.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        sized.execute("DECLARE c CURSOR WITH HOLD FOR SELECT rb_iterate(b) FROM tags WHERE id = 1")
        assert (number_in(sized), sized.value("FETCH c")) == (1, 1)
        writer.execute("UPDATE tags SET b = b >> 8")
        writer.execute("VACUUM tags")
        assert [number_in(sized, row) for row in range(1, 9)] == list(range(1, 9))
        assert (number_in(writer), sized.value("FETCH c")) == (9, 18)
        sized.execute("COMMIT")
        assert (number_in(sized), sized.value("FETCH c")) == (9, 35)


def test_variables_and_exception_blocks(sized):
    sized.execute("""
        CREATE PROCEDURE walk(INOUT seen int[]) LANGUAGE plpgsql AS $$
        DECLARE
            v roaringbitmap;
            wide roaringbitmap64;
        BEGIN
            FOR n IN 1..8 LOOP
                SELECT b INTO v FROM tags WHERE id = n;
                v := v | v;
                wide := v::roaringbitmap64::bytea::roaringbitmap64;
                BEGIN
                    UPDATE tags SET b = numbered(0) WHERE id = n;
                    ASSERT (SELECT b @> 0 AND (b & b) @> 0 FROM tags WHERE id = n);
                    v := (v - n) | 5000000000;
                EXCEPTION WHEN numeric_value_out_of_range THEN
                    ASSERT v = (SELECT b FROM tags WHERE id = n) AND wide @> n AND NOT wide @> n - 1;
                END;
                seen := seen || rb_min(v);
                COMMIT;
            END LOOP;
        END $$""")
    assert sized.value("CALL walk('{}')") == list(range(1, 9))


@pytest.mark.parametrize("storage", ["external", "extended"])
@pytest.mark.parametrize("parallel", [False, True])
def test_subqueries_joins_and_workers(sized, storage, parallel):
    sized.execute(f"ALTER TABLE tags ALTER b SET STORAGE {storage}; TRUNCATE tags")
    # Multiples of 8 compress well: the short ones stay in line, and the long ones do not.
    sized.execute("""INSERT INTO tags SELECT n, rb_build_agg(n + 8 * i) FROM generate_series(1, 8) n,
                     generate_series(0, CASE WHEN n % 2 = 0 THEN 8000 ELSE 300000 END) i GROUP BY n""")
    assert sized.value("SELECT count(pg_column_compression(b)) FROM tags") == (8 if storage == "extended" else 0)
    if parallel:
        sized.force_parallel()
    for _ in range(3):
        query = "SELECT i, (SELECT rb_min(b) FROM tags WHERE b @> i) FROM generate_series(1, 40) i"
        assert sized.rows(query) == [(i, (i - 1) % 8 + 1) for i in range(1, 41)]
        assert sized.value("SELECT sum(#(x.b & y.b)) FROM tags x, tags y") == 4 * 8001 + 4 * 300001


@pytest.mark.unsanitized
def test_admission_and_the_bound(tags):
    whole = "SELECT #(b & '{1}') FROM tags"
    assert (fetches(tags, whole), stats(tags)["entries"]) == (8, 0)
    assert (fetches(tags, whole), stats(tags)["entries"]) == (8, 8)
    assert fetches(tags, whole) == 0
    tags.execute("SET bitkit.cache_size = '400kB'")
    # A working set larger than the cache keeps part of itself there.
    assert [fetches(tags, whole) for _ in range(3)] == [5, 5, 5]
    assert 0 < stats(tags)["bytes"] <= 400 * 1024
    tags.execute("SET bitkit.cache_size = 0")
    assert (fetches(tags, whole), stats(tags)["entries"], stats(tags)["bytes"]) == (8, 0, 0)


def test_one_scan_does_not_flush_the_cache(tags):
    tags.execute("SET bitkit.cache_size = '300kB'")
    number_in(tags)
    tags.rows("SELECT #(b & '{1}'), #(b | '{1}') FROM tags WHERE id > 1")
    assert fetches(tags, "SELECT #(b & '{1}') FROM tags WHERE id = 1") == 0


def test_a_statement_fetches_a_value_once_without_a_cache(tags):
    tags.execute("SET bitkit.cache_size = 0")
    assert fetches(tags, "SELECT sum(#(x.b & y.b)) FROM tags x, tags y") == 8
    # A few slices, and then the whole.
    assert fetches(tags, "SELECT count(*) FROM tags, generate_series(1, 9999) i WHERE id = 1 AND b @> i * 99") <= 4


def test_point_questions_read_slices(db):
    db.execute("CREATE TABLE big AS SELECT rb_build_agg(i * 9) AS b FROM generate_series(0, 999999) i")
    db.execute("SET bitkit.cache_size = 0")
    blocks = """SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class WHERE oid = 'big'::regclass"""
    with db.transaction():
        before = db.value(blocks)
        assert db.row("SELECT #b, b @> 8999991, rb_min(b), rb_rank(b, 900) FROM big") == (1000000, True, 0, 101)
        assert db.value(blocks) - before < 20 < db.value("SELECT pg_column_size(b) / 8192 FROM big") / 5


def test_a_statement_fetches_again_what_exceeds_its_bound(tags):
    pairs = "SELECT sum(#(x.b & y.b)) FROM tags x, tags y"
    tags.execute("SET bitkit.cache_size = 0; SET bitkit.statement_cache_size = '500kB'")
    assert tags.value(pairs) == 8 * 60000
    assert fetches(tags, pairs) > 40


def test_one_call_may_have_many_values_open(sized):
    """Far more than a statement keeps for itself, and each is read only after all are open."""
    sized.execute("INSERT INTO tags SELECT n, b >> n - 1 FROM tags, generate_series(9, 17) n WHERE id = 1")
    operands = [f"(SELECT b FROM tags WHERE id = {n})" for n in range(1, 18)]
    assert sized.value(f"SELECT rb_cardinality({' | ('.join(operands)}{')' * 16})") == 17 * 60000


def test_errors_end_their_pins(tags):
    tags.execute("SET bitkit.cache_size = 0")
    held = "SELECT coalesce(sum(used_bytes), 0) FROM pg_backend_memory_contexts WHERE name = 'bitkit buffers'"
    with tags.transaction():
        tags.execute("""DO $$ BEGIN FOR n IN 1..8 LOOP
                            BEGIN PERFORM (#(b & b)) / (id - n) FROM tags WHERE id = n;
                            EXCEPTION WHEN division_by_zero THEN END;
                        END LOOP; END $$""")
        tags.execute("SET bitkit.cache_size = '1MB'; SET bitkit.cache_size = 0")
        assert tags.value(held) < 10000


@pytest.mark.parametrize("row", ["i % 8 + 1", "i / 500 + 1"], ids=["alternating", "in runs"])
def test_probes_agree_with_arithmetic(sized, row):
    """In a run of probes of one value, each owns its pin. The intersection evicts values between them."""
    wrong = f"""SELECT count(*) FROM generate_series(0, 3999) i,
                    LATERAL (SELECT * FROM tags WHERE id = {row} OFFSET 0) t
                WHERE (b @> i) <> (i >= id AND (i - id) % 17 = 0)
                   OR i % 700 = 0 AND #(t.b & (SELECT b FROM tags o WHERE o.id = t.id % 8 + 1)) <> 0"""
    assert [sized.value(wrong) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("is_caught", [False, True])
def test_a_failed_probe_ends_its_pin(db, is_caught):
    db.execute("CREATE TABLE seen AS SELECT bloom_agg(i, 100000) AS f FROM generate_series(1, 100000) i")
    db.execute("SET bitkit.cache_size = 0")
    failing = """count(*) FROM seen, generate_series(1, 99) i
                 WHERE CASE WHEN i < 99 THEN f @> i::bigint ELSE f @> i::text END"""
    held = "SELECT coalesce(sum(used_bytes), 0) FROM pg_backend_memory_contexts WHERE name = 'bitkit buffers'"
    if is_caught:
        db.execute(f"""BEGIN; DO $$ BEGIN FOR n IN 1..3 LOOP
                           BEGIN PERFORM {failing}; RAISE 'no error'; EXCEPTION WHEN data_exception THEN END;
                       END LOOP; END $$""")
    else:
        assert db.error(f"SELECT {failing}").sqlstate == "22000"
    assert db.value(held) < 10000


def test_an_administrator_caps_both_sizes(tags):
    role = f"capped_{tags.info.dbname}"
    tags.execute(f"CREATE ROLE {role}; GRANT SELECT ON tags TO {role}; SET bitkit.max_cache_size = '300kB'")
    tags.execute(f"SET ROLE {role}")
    for setting in ["cache_size", "statement_cache_size"]:
        error = tags.error(f"SET bitkit.{setting} = '301kB'")
        assert (error.sqlstate, "bitkit.max_cache_size" in error.message_detail) == ("22023", True)
    assert tags.error("SET bitkit.max_cache_size = -1").sqlstate == "42501"
    # The defaults are above the cap, and give way to it.
    for _ in range(3):
        assert fetches(tags, "SELECT sum(#(x.b & y.b)) FROM tags x, tags y") > 8
    assert 0 < stats(tags)["bytes"] <= 300 * 1024


def test_the_cap_cannot_be_lifted_before_the_module_loads(tags):
    role = f"early_{tags.info.dbname}"
    tags.execute(f"CREATE ROLE {role}; ALTER DATABASE {tags.info.dbname} SET bitkit.max_cache_size = 0")
    tags.execute(f"GRANT SELECT ON tags TO {role}")
    with tags.another() as user:
        user.execute(f"SET ROLE {role}; SET bitkit.max_cache_size = -1; SET bitkit.cache_size = '1GB'")
        assert (number_in(user), stats(user)["entries"]) == (1, 0)
