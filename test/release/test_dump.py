"""Every type through pg_dump and COPY."""

import os
import subprocess

import pytest
from support import database, every_type, private_folder
from support.long_calls import LIMIT


@pytest.fixture(scope="module")
def source(shared_db):
    every_type.create(shared_db)
    return shared_db


def dump_and_restore(source, target, form, settings=""):
    path = private_folder() / "dump"
    command = ["pg_dump", "-F", form, "-Z", "0", "-f", path, source.info.dbname]
    subprocess.run(command, check=True, env=os.environ | {"PGOPTIONS": settings})
    restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f"] if form == "plain" else ["pg_restore", "--exit-on-error"]
    subprocess.run([*restore, path, "-d", target.info.dbname], check=True, stdout=subprocess.DEVNULL)
    path.unlink()


@pytest.mark.parametrize("form", ["plain", "custom"])
@pytest.mark.parametrize("settings", ["", "-c bytea_output=escape"])
def test_dump_and_restore(source, form, settings):
    with database(None) as target:
        dump_and_restore(source, target, form, settings)
        assert every_type.contents(target) == every_type.contents(source)
        every_type.assert_usable(target)


def test_a_dump_of_member_lists_keeps_the_members(source):
    with database(None) as target:
        dump_and_restore(source, target, "plain", "-c roaringbitmap.output_format=array")
        members = "SELECT rb_to_array(a_roaringbitmap), rb64_to_array(a_roaringbitmap64) FROM large ORDER BY id"
        assert target.rows(members) == source.rows(members)
        every_type.assert_usable(target)


@pytest.mark.parametrize("form", ["binary", "csv"])
def test_copy(source, db, form):
    every_type.create(db, other_objects=False)
    for table in every_type.TABLES:
        db.execute(f"TRUNCATE {table}")
        with (
            source.cursor().copy(f"COPY {table} TO STDOUT (FORMAT {form})") as rows,
            db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT {form})") as copy,
        ):
            for block in rows:
                copy.write(block)
    assert every_type.contents(db) == every_type.contents(source)


LARGEST = {
    "roaringbitmap": "(SELECT b | (b >> 2147483648) FROM (SELECT bitset_from_redis(convert_to("
    f"repeat('U', {LIMIT // 16400 * 8192}), 'UTF8'))::roaringbitmap AS b OFFSET 0) AS half)",
    "roaringbitmap64": f"bitset_from_redis(convert_to(repeat('U', {LIMIT // 8200 * 8192}), 'UTF8'))::roaringbitmap64",
    "bitset": f"bitset_fill('{{}}', 5, {(LIMIT - 5) * 8})",
    "bloom": "bloom_add(bloom_create(CAPACITY), 7)",
    "counting_bloom": "bloom_add(counting_bloom_create(CAPACITY / 4), 7)",
}


@pytest.mark.large
@pytest.mark.parametrize("type_name", LARGEST)
def test_at_the_size_limit(db, type_name):
    capacity = db.value(f"SELECT floor(1e9 * {LIMIT - 5000} / bytes) FROM bloom_parameters(1e9)")
    db.execute(f"CREATE UNLOGGED TABLE t AS SELECT {LARGEST[type_name].replace('CAPACITY', str(capacity))} AS v")
    digest = "SELECT pg_column_size(v), hashtextextended(v::text, 0) FROM t"
    expected = db.row(digest)
    assert LIMIT - 20000 < expected[0] <= LIMIT
    for form in ["plain", "custom"]:
        with database(None) as target:
            dump_and_restore(db, target, form, "-c bytea_output=escape")
            assert target.row(digest) == expected
    db.execute("COPY t TO PROGRAM 'cat >../largest' (FORMAT binary); TRUNCATE t")
    db.execute("COPY t FROM PROGRAM 'cat ../largest && rm ../largest' (FORMAT binary)")
    assert db.row(digest) == expected
