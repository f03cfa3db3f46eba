"""Reads the dump that 1.0 wrote. Each value has beside it the query of its keys and the call that built it."""

import subprocess

import pytest
from support import TOP, database

SETS = {"roaringbitmap": "rb", "roaringbitmap64": "rb64", "bitset": "bitset"}
FILTERS = ["bloom", "counting_bloom"]
DUMP = TOP / "test/fixtures/values-1.0.sql"


@pytest.fixture(scope="module")
def db():
    with database(None) as db:
        command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", db.info.dbname, "-f", DUMP]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        yield db


def stored(db, type_name):
    """Each encoding's name, and a WITH clause that has its `keys`, its `old` value and a `new` one."""
    rows = db.rows(f"SELECT encoding, quote_literal(encoding), keys, built_by FROM stored_{type_name}")
    assert rows
    for encoding, quoted, keys, built_by in rows:
        yield (
            encoding,
            f"""WITH keys (key) AS ({keys}), new (new) AS (SELECT {built_by} FROM keys),
                     old (old) AS (SELECT value FROM stored_{type_name} WHERE encoding = {quoted})""",
        )


def test_the_dump_has_every_type_of_its_release(db):
    with database("bitkit VERSION '1.0'") as released:
        types = released.rows(
            """SELECT typname FROM pg_type t
               JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
               WHERE typtype = 'b' AND typelem = 0 AND typname NOT LIKE '%state'"""
        )
    assert [name for (name,) in types if db.value(f"SELECT to_regclass('stored_{name}')") is None] == []


@pytest.mark.parametrize("type_name", [*SETS, *FILTERS, "hll"])
def test_bytes_stay_as_dumped_in_both_protocols(db, type_name):
    copied = DUMP.read_text().split(f"COPY public.stored_{type_name} ")[1].split("\n\\.\n")[0]
    dumped = [bytes.fromhex(line.rpartition("\\\\x")[2]) for line in copied.splitlines()[1:]]
    query = f"SELECT value FROM stored_{type_name}"
    assert [value for (value,) in db.execute(query, binary=True)] == dumped
    assert [bytes.fromhex(value[2:]) for (value,) in db.execute(query)] == dumped


@pytest.mark.parametrize(("type_name", "prefix"), SETS.items())
def test_sets_hold_their_members(db, type_name, prefix):
    for encoding, values in stored(db, type_name):
        members, keys, count, equal = db.row(
            f"""{values} SELECT ARRAY(SELECT m::bigint FROM {prefix}_iterate(old) AS m ORDER BY 1),
                                ARRAY(SELECT key FROM keys ORDER BY 1), #old, old = new FROM old, new"""
        )
        assert (members, count, equal) == (keys, len(keys), True), encoding


@pytest.mark.parametrize("type_name", FILTERS)
def test_filters_hold_their_keys_and_combine_with_new_ones(db, type_name):
    for encoding, values in stored(db, type_name):
        assert db.value(f"{values} SELECT count(*) FROM old, keys WHERE NOT old @> key") == 0, encoding
        assert db.value(f"{values} SELECT (old::bloom | new::bloom) = old::bloom AND old = new FROM old, new"), encoding
        estimate, count = db.row(f"{values} SELECT #old, (SELECT count(DISTINCT key) FROM keys) FROM old")
        assert estimate == pytest.approx(count, rel=0.1), encoding


def test_sketches_count_their_keys_once_when_united_with_new_ones(db):
    for encoding, values in stored(db, "hll"):
        alone, united, count = db.row(f"{values} SELECT #old, #(old || new), (SELECT count(*) FROM keys) FROM old, new")
        assert united == alone == pytest.approx(count, rel=0 if "explicit" in encoding else 0.07), encoding
    encodings = db.rows("SELECT DISTINCT hll_schema_version(value), hll_type(value) FROM stored_hll ORDER BY 1, 2")
    assert encodings == [(version, kind) for version in (1, 15) for kind in (1, 2, 3, 4)]
    assert db.row("SELECT hll_type(value), #value FROM stored_undefined_hll") == (0, None)
    assert db.value("SELECT value = hll_hash_bigint(42) FROM stored_hll_hashval")


def test_a_filter_table_holds_its_keys_and_still_follows_its_column(db):
    db.execute("INSERT INTO users VALUES ('newcomer')")
    assert db.row("SELECT count(*), bool_and(bloom_table_contains('seen', name)) FROM users") == (106, True)
    strangers = (
        "SELECT count(*) FROM generate_series(1, 1000) AS i WHERE bloom_table_contains('seen', 'stranger ' || i)"
    )
    assert db.value(strangers) == 0
