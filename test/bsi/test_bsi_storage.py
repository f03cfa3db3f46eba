"""How much of a stored index is read, values that are stored in other ways, and the limits."""

import pytest


def buffers(db, query):
    db.execute(query)  # loads the catalogs
    plan = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def test_lookups_read_slices(db):
    db.execute("""
        SET bitkit.cache_size = 0;
        CREATE TABLE t AS SELECT bsi_sum_agg(n * 32, hashint8extended(n, 0)) AS b FROM generate_series(1, 200000) n""")
    whole = buffers(db, "SELECT bsi_sum(b) FROM t")
    assert db.value("SELECT bsi_get(b, 32 * 77777) = hashint8extended(77777, 0) FROM t")
    assert buffers(db, "SELECT bsi_get(b, 32 * 77777) FROM t") < whole / 8
    assert buffers(db, "SELECT #b FROM t") < 10
    assert buffers(db, "SELECT count(bsi_get(b, n * 999)) FROM t, generate_series(1, 2000) n") < 3 * whole


def test_lookups_in_a_long_directory(db):
    """Each lookup is a statement of its own, so that it searches the directory by slices."""
    db.execute("""
        SET bitkit.cache_size = 0;
        CREATE TABLE t AS SELECT bsi64_sum_agg(n::bigint << 17, n) AS b FROM generate_series(1, 40001) n""")
    for n in [0, 1, 2, 1250, 1251, 1252, 20000, 20001, 20002, 40000, 40001, 40002, -1]:
        found = db.row(f"SELECT bsi64_get(b, {n << 17}), bsi64_get(b, {(n << 17) + 65536}) FROM t")
        assert found == (n if 1 <= n <= 40001 else None, None)
    assert buffers(db, f"SELECT bsi64_get(b, {999 << 17}) FROM t") < buffers(db, "SELECT bsi64_sum(b) FROM t") / 2


@pytest.mark.parametrize("storage", ["external", "extended", "main"])
def test_any_storage(shared_db, storage):
    with shared_db.transaction(force_rollback=True):
        shared_db.execute(f"""
            CREATE TABLE t (size int, b bsi); ALTER TABLE t ALTER b SET STORAGE {storage};
            INSERT INTO t SELECT size, bsi_sum_agg(n, n % 256 - 9)
            FROM unnest('{{3,3000,100000}}'::int[]) size, generate_series(1, size) n GROUP BY size;
            CREATE INDEX ON t USING hash (b); SET LOCAL enable_seqscan = off""")
        assert shared_db.row("""
            SELECT count(*), bool_and(#b = size AND bsi_get(b, size) = size % 256 - 9 AND b - b + b = b
                                      AND bsi_sum(b) = (SELECT sum(value) FROM bsi_iterate(b))
                                      AND size = (SELECT size FROM t other WHERE other.b = t.b + '{}'))
            FROM t""") == (3, True)


def test_iterate_tells_the_planner_its_rows(shared_db):
    assert "rows=3 " in shared_db.plan("SELECT * FROM bsi_iterate('{1:1, 2:2, 3:3}')", "COSTS")


@pytest.mark.large
def test_size_limit(db):
    """Each input has 300 MB of slices."""
    db.execute("""
        CREATE TABLE t AS
        SELECT bsi_sum_agg(n, hashint8extended(n, 0)) AS b FROM (SELECT generate_series(1, 38000000) n) s;
        INSERT INTO t SELECT bsi_sum_agg(-n, hashint8extended(n, 0)) FROM (SELECT generate_series(1, 38000000) n) s""")
    assert db.error("SELECT bsi_max_agg(b) FROM t").sqlstate == "54000"
    assert db.error("SELECT x.b + y.b FROM t x, t y WHERE x.ctid < y.ctid").sqlstate == "54000"
