"""A filter that cannot prove that it has every key says "maybe", until it is rebuilt."""

import pytest
from filter_tables import ABSENT_ROWS, assert_in_doubt, has, problem
from support import copy_database, database

ALWAYS = "ALTER TABLE t ENABLE ALWAYS TRIGGER " + ", ENABLE ALWAYS TRIGGER ".join(
    f"bitkit_{name}" for name in ["insert", "update", "delete", "before_truncate", "truncate"]
)
MISSED = "INSERT INTO t VALUES (777)"
FRESH = "CREATE TABLE fresh (LIKE t); INSERT INTO fresh VALUES (777)"
ESCAPES = [
    f"ALTER TABLE t DISABLE TRIGGER ALL; {MISSED}",
    f"ALTER TABLE t DISABLE TRIGGER ALL; {MISSED}; {ALWAYS}",
    f"DROP TRIGGER bitkit_insert ON t; {MISSED}",
    f"DROP TRIGGER bitkit_link ON f; {MISSED}",
    f"{FRESH}; DROP TABLE t; ALTER TABLE fresh RENAME TO t",
    f"{FRESH}; ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t",
    "TRUNCATE f",
    "DELETE FROM f WHERE part = 0",
    "DELETE FROM f WHERE part <> -1; DELETE FROM f WHERE part <> -1",
    "UPDATE f SET data = 'junk'",
    "ALTER TABLE f DISABLE TRIGGER ALL; DELETE FROM f WHERE part NOT IN (-1, -3);"
    " ALTER TABLE f ENABLE ALWAYS TRIGGER bitkit_tampering, ENABLE ALWAYS TRIGGER bitkit_link",
    "INSERT INTO f SELECT -1, 0, substr(bloom_create(5)::bytea, 1, 32)",
]


@pytest.fixture(params=[True, False], ids=["with event triggers", "without"])
def watched(request, attached):
    switch = "ALTER EVENT TRIGGER bitkit_after_command {0}; ALTER EVENT TRIGGER bitkit_after_drop {0}"
    attached.execute("INSERT INTO t SELECT generate_series(1000, 2000)")
    attached.execute(switch.format("ENABLE ALWAYS" if request.param else "DISABLE"))
    yield attached
    attached.execute(switch.format("ENABLE ALWAYS"))


@pytest.mark.parametrize("escape", ESCAPES)
def test_maybe_with_one_warning_until_a_rebuild(watched, other, escape):
    assert has(watched, 1) and not has(watched, 777)
    warnings = watched.warnings()
    other.execute(escape)
    other.execute("INSERT INTO t VALUES (778)")
    assert_in_doubt(watched)
    assert len(warnings) == 1
    watched.execute("SELECT bloom_table_rebuild('f', 10000, 1e-6); INSERT INTO t VALUES (779)")
    assert (watched.value(ABSENT_ROWS), has(watched, -777), problem(watched)) == (0, False, None)


def test_a_partition_that_is_attached_unseen(watched):
    watched.execute("CREATE TABLE p (id int) PARTITION BY LIST (id); SELECT bloom_table_attach('f', 'p', 'id')")
    watched.execute("CREATE TABLE new AS SELECT 777 AS id; ALTER TABLE p ATTACH PARTITION new DEFAULT")
    assert has(watched, 777)
    watched.execute("SELECT bloom_table_rebuild('f')")
    assert has(watched, 777) and not has(watched, -777)


def test_an_inheritance_child(watched):
    watched.execute("CREATE TABLE child () INHERITS (t)")
    assert "inherits" in assert_in_doubt(watched)
    assert watched.error("SELECT bloom_table_rebuild('f')").sqlstate == "42809"


@pytest.mark.parametrize("rewrite", ["VACUUM FULL t, f", "TRUNCATE t", "ALTER TABLE t ADD x float8 DEFAULT random()"])
def test_a_rewrite_that_adds_no_key_costs_nothing(watched, rewrite):
    watched.execute(rewrite)
    assert (has(watched, 777), problem(watched)) == (False, None)


def test_a_restored_source_can_be_rewritten(attached):
    with database(None) as restored:
        copy_database(attached, restored)
        restored.execute(f"SET search_path = {attached.value('SHOW search_path')}")
        restored.execute("ALTER TABLE t ADD x float8 DEFAULT random()")
        assert (has(restored, 777), problem(restored)) == (False, None)


def test_a_source_that_is_gone_can_be_detached(attached):
    attached.execute("DROP TABLE t")
    assert "own.t.id" in assert_in_doubt(attached)
    attached.execute("SELECT bloom_table_detach('f')")
    assert has(attached, 1) and not has(attached, 777)


def test_keys_from_no_source_that_are_deleted_by_hand(db):
    db.execute("SELECT bloom_table_create('f', 100); SELECT bloom_table_add('f', 1)")
    db.execute("DELETE FROM f WHERE part < -3")
    assert_in_doubt(db)
    assert db.error("CALL bloom_table_refresh('f')").sqlstate == "55000"
    db.execute("SELECT bloom_table_rebuild('f', discard_keys => true)")
    assert not has(db, 1)


def test_a_damaged_row(attached):
    attached.execute(
        "INSERT INTO f SELECT generate_series(0, 30), 0, 'junk'; INSERT INTO t SELECT generate_series(1, 900)"
    )
    assert has(attached, -777) and "damaged" in problem(attached)
