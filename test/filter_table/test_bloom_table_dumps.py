"""Filter tables through every kind of dump."""

import subprocess

import pytest
from filter_tables import ABSENT_ROWS, assert_in_doubt, has, insert_one_by_one, matches
from support import copy_database, database

pytestmark = pytest.mark.slow

SCHEMA = """
    CREATE TABLE t (id int PRIMARY KEY) PARTITION BY HASH (id);
    CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    SELECT bloom_table_create('f', {capacity}, 1e-6); SELECT bloom_table_attach('f', 't', 'id')"""
ROWS = 3040


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("dumps") / "archive"
    with database() as db:
        db.execute(SCHEMA.format(capacity=10000))
        db.execute("INSERT INTO t SELECT generate_series(1, 3000)")
        insert_one_by_one(db, 3001, ROWS)
        subprocess.run(["pg_dump", "-Fc", "-f", path, db.info.dbname], check=True)
    return path


def restore(db, archive, *options):
    subprocess.run(["pg_restore", "-e", *options, "-d", db.info.dbname, archive], check=True)


def assert_works(db, rows):
    db.execute("INSERT INTO t VALUES (-1)")
    assert db.value("SELECT count(*) FROM t") == rows + 1
    assert db.value(ABSENT_ROWS) == 0 and not has(db, -777)


def test_a_parallel_restore(archive):
    with database(None) as db:
        restore(db, archive, "-j4")
        assert_works(db, ROWS)
        assert matches(db)


def test_a_schema_only_restore_takes_rows_and_asks_for_a_rebuild(archive):
    with database(None) as db:
        restore(db, archive, "--schema-only")
        db.execute("INSERT INTO t VALUES (1); UPDATE t SET id = 2")
        assert_in_doubt(db)
        assert db.value("SELECT bloom_table_rebuild('f')") == 1
        assert_works(db, 1)


@pytest.mark.parametrize(
    "steps",
    [["-t t0 -t t1", "-t f"], ["-t f", "-t t0 -t t1"], ["-j4"], ["-1"]],
    ids=["source first", "filter first", "parallel", "one transaction"],
)
def test_a_data_only_restore_needs_no_rebuild(archive, steps):
    with database(None) as db:
        restore(db, archive, "--schema-only")
        db.execute("INSERT INTO t VALUES (-5)")
        for options in steps:
            restore(db, archive, "--data-only", *options.split())
        assert_works(db, ROWS + 1)
        assert matches(db)


@pytest.mark.parametrize(
    ("capacity", "options", "is_in_doubt"),
    [(10000, [], False), (500, [], True), (10000, ["--disable-triggers"], True)],
)
def test_a_data_only_restore_into_tables_made_anew(archive, capacity, options, is_in_doubt):
    with database() as db:
        db.execute(SCHEMA.format(capacity=capacity))
        restore(db, archive, "--data-only", *options)
        db.execute("INSERT INTO t VALUES (-5)")
        if is_in_doubt:
            assert_in_doubt(db)
            db.execute("SELECT bloom_table_rebuild('f', 10000, 1e-6)")
        assert_works(db, ROWS + 1)
        assert matches(db)


def test_rows_may_arrive_before_the_filters_primary_key(attached):
    """As when a parallel restore makes a parent's trigger while a partition is still to be loaded."""
    attached.execute("ALTER TABLE f DROP CONSTRAINT f_pkey; INSERT INTO t SELECT generate_series(101, 900)")
    assert attached.error(ABSENT_ROWS).sqlstate == "42809"
    attached.execute("ALTER TABLE f ADD PRIMARY KEY (part, tag)")
    assert matches(attached)


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_odd_names_survive_a_dump_off_the_search_path(form):
    name, table = '"a b"."F; --"', '"a b"."T\'"'
    with database(None) as db, database(None) as restored:
        db.execute('CREATE SCHEMA "a b"; CREATE SCHEMA "Kit"; CREATE EXTENSION bitkit SCHEMA "Kit"')
        db.execute(f'SET search_path = pg_catalog; CREATE TABLE {table} (gone int, "Key, it" text)')
        db.execute(f"ALTER TABLE {table} DROP gone; INSERT INTO {table} VALUES ('old')")
        db.execute('SELECT "Kit".bloom_table_create(%s, 1000)', [name])
        db.execute("SELECT \"Kit\".bloom_table_attach(%s, %s, 'Key, it')", [name, table])
        dump = subprocess.run(["pg_dump", "-F", form, db.info.dbname], capture_output=True, check=True).stdout
        restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"] if form == "plain" else ["pg_restore", "-e"]
        subprocess.run([*restore, "-d", restored.info.dbname], input=dump, check=True)

        restored.execute(f"INSERT INTO {table} VALUES ('new')")
        probes = "SELECT \"Kit\".bloom_table_contains(%s, k) FROM unnest('{old,new,none}'::text[]) k"
        assert restored.rows(probes, [name]) == [(True,), (True,), (False,)]
        assert restored.value('SELECT "Kit".bloom_table_rebuild(%s)', [name]) == 2
        assert restored.value('SELECT capacity FROM "Kit".bloom_table_info(%s)', [name]) == 1000


@pytest.mark.parametrize("left_out", ["f", "t0"])
def test_a_dump_without_some_data(left_out):
    with database() as db, database(None) as restored:
        db.execute(SCHEMA.format(capacity=10000) + "; INSERT INTO t SELECT generate_series(1, 300)")
        copy_database(db, restored, dump_options=[f"--exclude-table-data={left_out}"])
        assert restored.value(ABSENT_ROWS) == 0 and has(restored, -777) == (left_out == "f")
