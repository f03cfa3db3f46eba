"""A filter table that follows a partitioned table."""

import pytest
from filter_tables import ABSENT_ROWS, assert_in_doubt, has, matches

STAGED = "CREATE TABLE new (gone int, id int, day int); ALTER TABLE new DROP gone; INSERT INTO new VALUES (777, 3);"
ATTACH = "ALTER TABLE t ATTACH PARTITION new FOR VALUES IN (3);"


@pytest.fixture
def parted(db):
    db.execute("""
        CREATE TABLE t (day int, id int) PARTITION BY LIST (day);
        CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
        CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2) PARTITION BY RANGE (id);
        CREATE TABLE t2a PARTITION OF t2 FOR VALUES FROM (0) TO (500);
        INSERT INTO t SELECT 1 + mod(g, 2), g FROM generate_series(1, 100) g;
        SELECT bloom_table_create('f', 10000, 1e-6)""")
    assert db.value("SELECT bloom_table_attach('f', 't', 'id')") == 100
    return db


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO t VALUES (1, 777)",
        "INSERT INTO t1 VALUES (1, 777)",
        "UPDATE t SET day = 1, id = 777 WHERE id = 1",
        "CREATE TABLE t2b PARTITION OF t2 DEFAULT;"
        "SET session_replication_role = replica; INSERT INTO t2b VALUES (2, 777)",
        STAGED + ATTACH,
        STAGED + "SET session_replication_role = replica;" + ATTACH,
        STAGED + "SELECT bloom_table_attach('f', 'new', 'id');" + ATTACH,
        STAGED + ATTACH + "DELETE FROM new; SELECT bloom_table_rebuild('f'); INSERT INTO new VALUES (777, 3)",
        "CREATE TABLE new (LIKE t) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF new DEFAULT;"
        "INSERT INTO new VALUES (3, 777);" + ATTACH,
        "ALTER TABLE t DETACH PARTITION t1; INSERT INTO t1 VALUES (1, 777);"
        "ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1)",
    ],
)
def test_no_row_escapes(parted, change):
    assert not has(parted, 777)
    parted.execute(change)
    assert has(parted, 777) and not has(parted, 778) and parted.value(ABSENT_ROWS) == 0
    parted.execute("SELECT bloom_table_rebuild('f', 10000)")
    assert matches(parted)


def test_an_attach_takes_rows_that_its_snapshot_does_not_see(parted, other):
    parted.execute(STAGED)
    parted.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.execute("INSERT INTO new VALUES (778, 3)")
    parted.execute(ATTACH + "COMMIT")
    assert matches(parted)


@pytest.mark.parametrize("parallel", [False, True])
def test_an_older_snapshot_finds_the_rows_of_a_new_partition(parted, other, parallel):
    parted.execute(STAGED)
    if parallel:
        other.force_parallel()
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT bloom_table_contains('f', 1)")
    parted.execute(ATTACH)
    assert other.value("SELECT count(*) FROM t") == 101
    assert other.value(ABSENT_ROWS) == 0 and not has(other, 778)


def test_a_partition_whose_trigger_is_off_is_noticed(parted):
    parted.execute("ALTER TABLE t2a DISABLE TRIGGER ALL; INSERT INTO t VALUES (2, 499)")
    assert_in_doubt(parted)
    assert parted.value("SELECT bloom_table_rebuild('f', 10000)") == 101
    parted.execute("INSERT INTO t VALUES (2, 498)")
    assert matches(parted)


@pytest.mark.parametrize("manner", ["", "CONCURRENTLY"])
def test_partitions_that_leave(parted, manner):
    parted.execute(f"ALTER TABLE t DETACH PARTITION t2 {manner}")
    parted.execute("INSERT INTO t2 VALUES (2, 499)")
    assert not has(parted, 499)
    assert parted.rows("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger ORDER BY 1") == [("f",), ("t1",)]
    assert parted.value("SELECT bloom_table_rebuild('f')") == 50
    parted.execute("DROP TABLE t1")
    assert parted.value("SELECT bloom_table_rebuild('f')") == 0


@pytest.mark.parametrize(
    "undo", ["SELECT bloom_table_detach('f')", "SELECT bloom_table_detach('f', 't')", "DROP TABLE f"]
)
def test_every_partitions_trigger_goes_with_the_link(parted, undo):
    assert parted.error("SELECT bloom_table_detach('f', 't1')").sqlstate == "55000"
    parted.execute(undo)
    assert parted.value("SELECT count(*) FROM pg_trigger WHERE tgname <> 'bitkit_tampering'") == 0
