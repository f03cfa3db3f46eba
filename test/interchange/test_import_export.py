"""rb_import and rb_export, against bytes from the real programs and writers made from the formats' layouts."""

import base64
import random
import struct
import zlib
from itertools import groupby
from pathlib import Path

import pytest
from pyroaring import BitMap, BitMap64

EXPORTED = ["portable", "clickhouse", "doris", "starrocks", "java64", "delta", "iceberg"]
RB = {32: "rb", 64: "rb64"}
TYPE = {32: "roaringbitmap", 64: "roaringbitmap64"}

SETS = {
    "empty": [],
    "one": [1],
    "few": [1, 2, 3, 9],
    "unsigned": [7, 3_000_000_000, 2**32 - 1],
    "largest list": [*range(0, 96, 3)],
    "smallest bitmap": [*range(0, 99, 3)],
    "runs": [*range(10, 200_000), *range(2**32 - 100, 2**32)],
    "wide": [5, 2**32, *range(2**40, 2**40 + 60, 2)],
    "spread": [*range(3, 40 * 2**32, 2**32), *range(2**45, 2**45 + 70_000)],
    "negative": [*range(5, 45), 2**63 - 1, 2**63, 2**64 - 1],
}

# Each line: the program, its format, its members' width, the name of the set it was given, and what it wrote.
GOLDEN = [
    (program, name, int(width), SETS[members], bytes.fromhex(written))
    for line in (Path(__file__).parent / "written_elsewhere.tsv").read_text().splitlines()
    for program, name, width, members, written in [line.split("\t")]
]


def portable(members, width):
    return (BitMap if width == 32 else BitMap64)(members).serialize()


def buckets(members):
    return [(high, [m % 2**32 for m in same]) for high, same in groupby(sorted(members), lambda m: m >> 32)]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def croaring_list(lows):
    return struct.pack(f"<BI{len(lows)}I", 1, len(lows), *lows)


def vector(members):
    return bytes.fromhex("d1d33964") + portable(members, 64)


def framed(data):
    return struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))


def doris_variants(members):
    """Every way to write the set, by its first byte."""
    count, parts = len(members), buckets(members)

    def wide(write):
        return varint(len(parts)) + b"".join(struct.pack("<I", high) + write(lows) for high, lows in parts)

    listed = struct.pack(f"<{count}Q", *reversed(members))
    yield 4, wide(lambda lows: portable(lows, 32))
    yield 10, struct.pack("<I", count) + listed
    yield 13, wide(lambda lows: croaring_list(lows) if len(lows) < 9 else b"\2" + portable(lows, 32))
    if count <= 32:
        yield 5, bytes([count]) + listed
    if count <= 1:
        yield 3 * count, listed
    if max(members, default=0) < 2**32:
        yield 2, portable(members, 32)
        yield 12, croaring_list(members)
        yield 12, b"\2" + portable(members, 32)
        if count == 1:
            yield 1, listed[:4]


def imports_as(db, data, name, width, members):
    query = f"SELECT {RB[width]}_import(%b, %s) = %b::bytea::{TYPE[width]}"
    return db.value(query, [data, name, portable(members, width)])


def exported(db, members, name, width):
    return db.value(f"SELECT {RB[width]}_export(%b::bytea::{TYPE[width]}, %s)", [portable(members, width), name])


def refusal(db, data, name, width=64):
    return db.error(f"SELECT {RB[width]}_import(%b, %s)", [data, name])


def test_reads_what_the_real_programs_wrote(shared_db):
    for program, name, width, members, written in GOLDEN:
        assert imports_as(shared_db, written, name, width, members), (program, members[:5])
        if name == "clickhouse":
            continue
        if max(members, default=0) < 2**32:
            assert imports_as(shared_db, written, name, 96 - width, members), (program, members[:5])
        else:
            error = refusal(shared_db, written, name, 32)
            assert (error.sqlstate, "rb64_import" in error.message_hint) == ("22003", True)


def test_writes_what_the_real_programs_wrote(shared_db):
    for program, name, width, members, written in GOLDEN:
        # ClickHouse keeps a small set in the order of arrival, which for "few" was 9, 1, 2, 3.
        if program == "RoaringBitmap 1.3.0" or (name == "clickhouse" and members != SETS["few"]):
            again = shared_db.value(f"SELECT {RB[width]}_export({RB[width]}_import(%b, %s), %s)", [written, name, name])
            assert again == written, (program, members[:5])


def test_doris_and_starrocks_in_every_variant(shared_db):
    seen = set()
    for members in [*SETS.values(), [2**40], [*range(0, 200 << 32, 1 << 32)]]:
        variants = [bytes([variant]) + rest for variant, rest in doris_variants(members)]
        for data in variants:
            seen.add(data[0])
            assert imports_as(shared_db, data, "doris", 64, members), data[:20]
            assert data[0] == 5 or imports_as(shared_db, data, "starrocks", 64, members), data[:20]
        oldest = min(variants, key=lambda data: (data[0] not in (0, 1, 3), data[0]))
        assert exported(shared_db, members, "doris", 64) == exported(shared_db, members, "starrocks", 64) == oldest
    assert seen == {0, 1, 2, 3, 4, 5, 10, 12, 13}
    assert "'doris'" in refusal(shared_db, b"\5\0", "starrocks").message_hint


def test_the_examples_in_the_makers_documents(shared_db):
    starrocks = base64.b64decode("AjowAAABAAAAAAACABAAAAABAAIAAwA=")
    assert imports_as(shared_db, starrocks, "starrocks", 32, [1, 2, 3])
    assert shared_db.value("SELECT rb_export('{1,2,3}', 'starrocks')") == starrocks

    z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    inline = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    words = [sum(z85.index(c) * 85 ** (4 - i) for i, c in enumerate(inline[at : at + 5])) for at in range(0, 50, 5)]
    for order in "><":
        data = struct.pack(f"{order}3I", *words[:3]) + struct.pack(">7I", *words[3:])
        assert imports_as(shared_db, data, "delta", 64, [3, 4, 7, 11, 18, 29])


def test_deletion_vectors(shared_db):
    for members in (members for name, members in SETS.items() if name != "negative"):
        blob = framed(vector(members))
        assert exported(shared_db, members, "delta", 64) == exported(shared_db, members, "iceberg", 64) == blob
        for data, name in [(blob, "iceberg"), (blob, "delta"), (b"\1" + blob, "delta"), (vector(members), "delta")]:
            assert imports_as(shared_db, data, name, 64, members)

    blob = framed(vector([1, 2, 3]))
    assert "substr(bytes, offset + 1" in refusal(shared_db, b"\1" + blob + blob, "delta").message_hint
    assert "content_offset" in refusal(shared_db, b"PFA1" + blob + b"PFA1", "iceberg").message_hint
    for name in ("delta", "iceberg"):
        assert refusal(shared_db, framed(vector([2**63])), name).sqlstate == "22P03"
        assert shared_db.error("SELECT rb64_export('{1,-1}', %s)", [name]).sqlstate == "22003"
        for bit in range(8 * len(blob)):
            damaged = (int.from_bytes(blob) ^ 1 << bit).to_bytes(len(blob))
            assert refusal(shared_db, damaged, name).sqlstate == "22P03"


def test_a_checksum_covers_a_vector_of_several_megabytes(shared_db):
    query = """SELECT rb_export(rb_build_agg(i * 8), 'iceberg') FROM generate_series(1, 1200000) AS i"""
    (blob,) = shared_db.execute(query, binary=True).fetchone()
    assert len(blob) > 2**20 and blob == framed(blob[4:-4])


@pytest.mark.parametrize("width", RB)
def test_random_sets_come_back(shared_db, width):
    rng = random.Random(width)
    for _ in range(12):
        starts = [rng.getrandbits(width - 1) for _ in range(rng.randrange(5))]
        members = [start + step * i for start in starts for step in (1, 3) for i in range(rng.choice([1, 9, 6000]))]
        for name in EXPORTED:
            assert imports_as(shared_db, exported(shared_db, members, name, width), name.upper(), width, members)


def test_a_result_exports_as_its_stored_copy_does(shared_db):
    query = """SELECT bool_and(rb_export(rb_or(a, '{4,5}'), f) = rb_export(rb_or(a, '{4,5}')::text::roaringbitmap, f))
               FROM rb_build(ARRAY(SELECT generate_series(1, 50))) AS a, unnest(%s::text[]) AS f"""
    assert shared_db.value(query, [EXPORTED])


def test_cut_or_padded_bytes_are_refused(shared_db):
    samples = [(name, width, data) for _, name, width, _, data in GOLDEN if len(data) < 90]
    samples += [("doris", 64, bytes([variant]) + rest) for variant, rest in doris_variants([1])]
    samples += [(name, 64, framed(vector([1, 2**40]))) for name in ("delta", "iceberg")]
    for name, width, data in samples:
        for size in {*range(min(len(data), 14)), len(data) - 1}:
            # The start of CRoaring's 64-bit form with one bucket is its empty 32-bit set.
            if (name, data[:size]) != ("croaring", croaring_list([])):
                assert refusal(shared_db, data[:size], name, width).sqlstate == "22P03", (name, data[:size])
        assert "line end" in refusal(shared_db, data + b"\n", name, width).message_hint


@pytest.mark.parametrize(
    "name, data, reason",
    [
        ("clickhouse", b"\2\0", "first byte is 2"),
        ("clickhouse", b"\0\x21" + bytes(33 * 8), "at most 32"),
        ("clickhouse", b"\1\x09" + bytes(8), "header says 9"),
        ("clickhouse", b"\1" + b"\xff" * 11, "too long"),
        ("doris", b"\6", "no known variant"),
        ("doris", b"\4" + b"\xff" * 8 + b"\x7f", "truncated"),
        ("doris", b"\x0a\xff\xff\xff\xff", "truncated"),
        ("doris", b"\4\2" + 2 * (bytes(4) + portable([1], 32)), "do not ascend"),
        ("doris", b"\2" + portable([1, 3], 32)[:-2] + b"\1\0", "container with key 0 is invalid"),
        ("java64", b"\2" + bytes(4), "first byte is 2"),
        ("java64", b"\1\0\0\0\2" + bytes(4) + portable([1], 32) + b"\xff" * 4 + portable([1], 32), "do not ascend"),
        ("croaring", b"\3" + bytes(4), "not 1 or 2"),
        ("iceberg", framed(vector([1]))[:-4] + bytes(4), "checksum"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(shared_db, name, data, reason):
    error = refusal(shared_db, data, name)
    assert (error.sqlstate, reason in error.message_detail) == ("22P03", True), error.message_detail


def test_format_names(shared_db):
    for call in ("rb_import('', 'oracle')", "rb64_export('{}', '')"):
        error = shared_db.error(f"SELECT {call}")
        assert error.sqlstate == "22023" and all(name in error.message_hint for name in [*EXPORTED, "croaring"])
    assert shared_db.error("SELECT rb_export('{}', 'CRoaring')").sqlstate == "22023"
    assert shared_db.value("SELECT rb_export('{1}', %s) = rb_export('{1}', 'doris')", [" Doris\t\r\n"])
    assert shared_db.error("SELECT rb_export('{1}', 'doris 2')").sqlstate == "22023"


@pytest.mark.parametrize("width", RB)
def test_a_cast_names_the_format_and_never_guesses(shared_db, width):
    samples = [(name, written_width, data) for _, name, written_width, _, data in GOLDEN if data != bytes(8)]
    samples += [("doris", 64, bytes([variant]) + rest) for variant, rest in doris_variants([1])]
    samples += [(name, 64, framed(vector([2**40]))) for name in ("delta", "iceberg")]
    samples += [("portable", 96 - width, portable(members, 96 - width)) for members in ([], [1], range(9000))]
    for name, written_width, data in samples:
        for value in ("%b::bytea", "%s::bytea::text"):
            hint = shared_db.error(f"SELECT {value}::{TYPE[width]}", [data]).message_hint
            assert f"_import(bytes, '{name}')" in hint and f"{RB[written_width]}_import" in hint, (data, hint)
    assert shared_db.error(f"SELECT 'not a bitmap'::bytea::{TYPE[width]}").message_hint is None


def test_a_64_bit_value_that_starts_like_a_32_bit_one_is_refused(shared_db):
    data = portable(range(0, 12346 << 32, 1 << 32), 64)
    assert data.startswith(portable([], 32))
    assert "roaringbitmap64" in shared_db.error("SELECT %b::bytea::roaringbitmap", [data]).message_hint


def test_the_wrong_importer_names_the_right_one(shared_db):
    wide = exported(shared_db, [1, 2], "clickhouse", 64)
    assert "rb64_import(bytes, 'clickhouse')" in refusal(shared_db, wide, "clickhouse", 32).message_hint
    assert "cast them to roaringbitmap64" in refusal(shared_db, portable([1], 64), "java64").message_hint


def test_undecoded_text_is_named(shared_db):
    for text, name in [(b"AQEAAAA=", "doris"), (b"000101000000", "clickhouse")]:
        assert "decode()" in refusal(shared_db, text, name).message_hint


def test_the_base64_recipe_gives_one_line(shared_db):
    exported = "rb_export(rb_build(ARRAY(SELECT generate_series(1, 999, 3))), 'doris')"
    text, data = shared_db.row(f"SELECT translate(encode({exported}, 'base64'), E'\\n', ''), {exported}")
    assert len(text) > 76 and base64.b64decode(text, validate=True) == data
