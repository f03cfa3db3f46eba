"""bitkit_describe, against what each type's own functions say."""

import pytest


def described(db, value):
    """The line and the size. The line must be the same for a result and for its stored copy."""
    db.execute(f"DROP TABLE IF EXISTS kept; CREATE TABLE kept AS SELECT {value} AS v")
    send = db.value("SELECT typsend::text FROM pg_type, kept WHERE oid = pg_typeof(v)")
    line, size = db.row(f"SELECT bitkit_describe(v), length({send}(v)) FROM kept")
    assert db.value(f"SELECT bitkit_describe({value})") == line
    return line, size


@pytest.mark.parametrize("type_name", ["roaringbitmap", "roaringbitmap64", "bitset"])
@pytest.mark.parametrize(
    "members, summary, shown",
    [
        ([], "0 members", "{}"),
        ([7], "1 member", "{7}"),
        ([0, 2, 4, 6, 70000], "5 members from 0 to 70000", "{0,2,4,6,70000}"),
        (range(1, 900_000, 9), "100000 members from 1 to 899992", "{1,10,19,28,37,...}"),
    ],
)
def test_sets(shared_db, type_name, members, summary, shown):
    listed = f"generate_series({members.start}, {members.stop - 1}, 9)" if len(members) > 9 else None
    array = f"ARRAY(SELECT {listed})" if listed else f"ARRAY{members}::int[]"
    line, size = described(shared_db, f"{array}::roaringbitmap::{type_name} | '{{}}'::{type_name}")
    assert line.replace("1 byte:", "1 bytes:") == f"{type_name}: {summary}, {size} bytes: {shown}"


def test_members_are_signed_and_in_unsigned_order(shared_db):
    for type_name in ("roaringbitmap", "roaringbitmap64"):
        line, size = described(shared_db, f"'{{-1,3,-5}}'::{type_name}")
        assert line == f"{type_name}: 3 members from 3 to -1, {size} bytes: {{3,-5,-1}}"


@pytest.mark.parametrize("type_name", ["bsi", "bsi64"])
@pytest.mark.parametrize(
    "members, summary, shown",
    [
        ("{}", "0 ids", "{}"),
        ("{7:-3}", "1 id", "{7:-3}"),
        ("{-1:9,1:0,2:-8,3:5,4:1,700:2}", "6 ids from 1 to -1, values from -8 to 9", "{1:0,2:-8,3:5,4:1,700:2,...}"),
    ],
)
def test_bit_sliced_indexes(shared_db, type_name, members, summary, shown):
    line, size = described(shared_db, f"'{members}'::{type_name}")
    assert line == f"{type_name}: {summary}, {size} bytes: {shown}"


@pytest.mark.parametrize("type_name", ["bloom", "counting_bloom"])
def test_filters(shared_db, type_name):
    value = f"(SELECT {type_name}_agg(i::text, 1000, 0.01) FROM generate_series(1, 500) AS i)"
    line, size = described(shared_db, value)
    count, hashes, fill = shared_db.row(f"SELECT cardinality, hashes, fill FROM bloom_info({value})")
    shape = f"capacity 1000 at error 0.01, {hashes} hashes, {fill:.1%} full"
    assert line == f"{type_name}: about {count} text keys, {shape}, {size} bytes"


def test_an_imported_filter(shared_db):
    """One Parquet block of 256 bits that holds the INT64 1, which sets 8 of them."""
    header = "15401c1c00001c1c00001c1c000000"
    block = "0000000800000002000000020000020000000004000000084000000000010000"
    line, size = described(shared_db, f"bloom_import(decode('{header}{block}', 'hex'), 'parquet', 'bigint')")
    assert line == f"bloom: about 1 integer key, 256 bits from parquet, 8 hashes, 3.1% full, {size} bytes"


@pytest.mark.parametrize(
    "value, expected",
    [
        ("hll_create(12)", "about 0 keys, log2m 12, XXH3 hash"),
        ("hll_insert(hll_create(), 'a'::text)", "about 1 text key, log2m 14, XXH3 hash"),
        ("hll_empty(10, 4) || hll_hash_integer(1) || hll_hash_integer(2)", "about 2 keys, version 1 (10,4,-1,1)"),
        (r"'\x108b7f'::hll", "undefined, version 1 (11,5,-1,1)"),
    ],
)
def test_sketches(shared_db, value, expected):
    line, size = described(shared_db, value)
    assert line == f"hll: {expected}, {size} bytes"


def test_every_type_that_users_store_has_a_line(shared_db):
    assert shared_db.value("SELECT bitkit_describe((-5)::hll_hashval)") == "hll_hashval: -5"
    lacking = shared_db.rows(
        """SELECT typname FROM pg_type t
           WHERE typnamespace = 'public'::regnamespace AND typtype = 'b' AND typcategory <> 'A'
             AND NOT EXISTS (SELECT FROM pg_proc WHERE proname = 'bitkit_describe' AND proargtypes[0] = t.oid)"""
    )
    assert [name for (name,) in lacking if not name.endswith(("_state", "_partial", "_relation"))] == []
