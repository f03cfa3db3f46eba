"""The read path changes speed, never an answer.

Bitmap number n holds 60,000 multiples of 17 from n on. All have one size, so only their members tell them apart.
"""

import pytest

CACHE_SIZES = ["64MB", "200kB", "0"]


@pytest.fixture
def tags(db):
    db.execute("""
        CREATE FUNCTION numbered(n int) RETURNS roaringbitmap IMMUTABLE PARALLEL SAFE
            RETURN (SELECT rb_build_agg(n + 17 * i) FROM generate_series(0, 59999) i);
        CREATE TABLE tags (id int PRIMARY KEY, b roaringbitmap);
        INSERT INTO tags SELECT n, numbered(n) FROM generate_series(1, 8) n""")
    return db


@pytest.fixture(params=CACHE_SIZES)
def sized(tags, request):
    tags.execute(f"SET bitkit.cache_size = '{request.param}'")
    return tags


def number_in(db, row=1, table="tags"):
    """Which bitmap a row holds, asked often enough to be cached, by whole reads and by slices."""
    query = f"SELECT rb_min(b | b), rb_max(b) - 17 * 59999 FROM {table} WHERE id = {row}"
    (number,) = {number for _ in range(3) for number in db.row(query)}
    return number


def stats(db):
    return dict(zip(["entries", "bytes", "hits", "misses"], db.row("SELECT * FROM bitkit_cache_stats()"), strict=True))


def fetches(db, query):
    before = stats(db)["misses"]
    db.rows(query)
    return stats(db)["misses"] - before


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


def test_a_reused_value_id_is_noticed(tags):
    """After OID wraparound, a new value can get a cached one's id. Rewriting its TOAST rows stands in for that."""
    assert number_in(tags) == 1
    toast = tags.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = 'tags'::regclass")
    (first,), (second,) = tags.rows(f"SELECT DISTINCT chunk_id FROM {toast} ORDER BY 1 LIMIT 2")
    with tags.another() as other:
        other.execute(f"UPDATE pg_class SET relkind = 'r' WHERE oid = '{toast}'::regclass")
        other.execute("SET allow_system_table_mods = on")
        other.execute(f"""UPDATE {toast} old SET chunk_data = new.chunk_data FROM {toast} new
                          WHERE old.chunk_id = {first} AND new.chunk_id = {second} AND new.chunk_seq = old.chunk_seq""")
        other.execute(f"UPDATE pg_class SET relkind = 't' WHERE oid = '{toast}'::regclass")
    assert number_in(tags) == 2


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
