"""The stored format, and every way in."""

import struct
from random import Random

import pytest
from bsi_model import GREATEST, LEAST, NARROW, WIDE, draw_map, encode, literal

# These bytes are stored in users' tables, and can never change.
GOLDEN = [
    (NARROW, {}, "01200000 00000000 0000000000000000"),
    (
        NARROW,
        {1: 10, 2: -3},
        "01200500 01000000 0200000000000000 05323133 01000200 02 02 01 02 0100000000000000 10000000",
    ),
    (
        WIDE,
        {-1: 0, 2**32: 1},
        "01400200 02000000 0200000000000000 020201 0000 0102 ffff 0000000001000000 10000000 0000ffffffffffff 15000000",
    ),
    (
        NARROW,
        {id: 4 * (id == 7) + 2 * (100 <= id < 150) + 1 for id in range(200)},
        "01200400 01000000 c800000000000000 04044201 0100 0000c700 0100 0700 0100 64003100 c700000000000000 10000000",
    ),
]


@pytest.mark.parametrize(("width", "values", "spelled"), GOLDEN)
def test_golden_values(shared_db, width, values, spelled):
    stored = bytes.fromhex(spelled)
    assert encode(values, width) == stored
    assert shared_db.value(f"SELECT %s::{width.bsi}::text", [literal(values)]) == "\\x" + stored.hex()
    assert dict(shared_db.rows(f"SELECT * FROM {width.bsi}_iterate(%s::bytea::{width.bsi})", [stored])) == values


def test_golden_hash(shared_db):
    """Hash indexes and hash partitions store it. It is XXH3_64bits of the bytes."""
    query = "SELECT bsi_hash(b), bsi_hash_extended(b, 0), bsi_hash_extended(b, 1) FROM CAST(%s AS bsi) b"
    assert shared_db.row(query, ["{1:10, 2:-3}"]) == (-1780213130, -6796487994797450634, 628630765351168205)


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_order_is_by_size_and_then_by_bytes(db, width):
    """B-tree indexes store it."""
    random = Random(1)
    maps = [{id: random.randint(-2, 2) for id in random.sample(range(3), random.randint(0, 3))} for _ in range(200)]
    wanted = sorted((encode(values, width) for values in maps), key=lambda stored: (len(stored), stored))
    db.execute(f"CREATE TABLE t AS SELECT unnest(%s::text[])::{width.bsi} AS b", [[literal(each) for each in maps]])
    assert db.rows("SELECT b::bytea FROM t ORDER BY t.b") == [(stored,) for stored in wanted]
    assert db.value("SELECT count(DISTINCT b) FROM t") == len(set(wanted))
    for operator in ("~<~", "~<=~", "=", "<>", "~>=~", "~>~"):
        plain = f"(length(x.b::bytea), x.b::bytea) {operator.strip('~')} (length(y.b::bytea), y.b::bytea)"
        assert db.value(f"SELECT bool_and(((x.b, x.b) {operator} (y.b, y.b)) = ({plain})) FROM t x, t y")
    assert db.error("SELECT b < b FROM t").sqlstate == "42883"


@pytest.mark.parametrize("seed", range(6))
def test_every_way_in_and_out(shared_db, seed):
    width = [NARROW, WIDE][seed % 2]
    values = draw_map(Random(seed), width, most=4097)
    stored = encode(values, width)
    with shared_db.transaction(force_rollback=True):
        shared_db.execute(f"SET LOCAL bytea_output = escape; CREATE TABLE t (b {width.bsi})")
        for text in [literal(values), "\\x" + stored.hex(), f" \\x{stored.hex().upper()}\r\n"]:
            shared_db.execute("INSERT INTO t VALUES (%s)", [text])
        with shared_db.cursor().copy("COPY t FROM STDIN (FORMAT binary)") as copy:
            copy.write_row([stored])
        rows = shared_db.rows(f"SELECT b::text, b::bytea, {width.bsi}_send(b), count(*) FROM t GROUP BY b")
    assert rows == [("\\x" + stored.hex(), stored, stored, 4)]


def test_partial_sums_are_stored_in_the_same_format(shared_db):
    stored = encode({1: 3 * GREATEST, 2: -(2**127), 70000: 5}, NARROW)
    assert shared_db.value("SELECT %s::bytea::bsi_partial::text::bsi_partial::bytea", [stored]) == stored
    assert shared_db.error("SELECT %s::bytea::bsi", [stored]).sqlstate == "22P03"
    refusal = shared_db.error("SELECT bsi_agg_final(%s::bytea::bsi_partial)", [stored])
    assert (refusal.sqlstate, refusal.message_detail) == ("22003", "The value of id 1 does not fit bigint.")


def test_damaged_bytes_are_refused_or_are_another_map(shared_db):
    """No second encoding of a map gets in: equality by bytes depends on that."""
    values = {-1: -3, 5: 1, 9: 70} | {65536 + id: 4 * (id == 7) + 2 * (100 <= id < 150) + id % 2 for id in range(203)}
    good = encode(values, NARROW)
    damaged = [good[:length] for length in range(len(good))] + [good + b"\0"]
    damaged += [
        good[:at] + bytes([good[at] ^ 1 << bit]) + good[at + 1 :] for at in range(len(good)) for bit in range(8)
    ]
    shared_db.execute("""
        CREATE FUNCTION listed(input bytea) RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN
            RETURN (SELECT jsonb_object_agg(id, value) FROM bsi_iterate(input::bsi));
        EXCEPTION WHEN invalid_binary_representation THEN RETURN NULL; END $$""")
    accepted = shared_db.rows(
        "SELECT * FROM unnest(%s::bytea[]) input, listed(input) WHERE listed IS NOT NULL", [damaged]
    )
    assert 100 < len(accepted) < len(damaged) / 2
    for stored, listed in accepted:
        assert encode({int(id): value for id, value in listed.items()}, NARROW) == stored


@pytest.mark.parametrize(
    ("block", "count", "reason"),
    [
        ("02 0200 0500", 1, "more slices than"),
        ("01 32 0500 00", 1, "not in the form"),
        ("01 04 0100 0500 0000", 1, "not in the form"),
        ("01 02 0500 0500", 2, "out of order"),
        ("01 04 0200 0000 0400 0500 0400", 10, "runs that touch"),
        ("01 04 0100 ffff 0900", 10, "past the end"),
        ("01 24 0100 0000 c700 0100 c800", 200, "past the end"),
        ("01 24 0100 0000 c700 0000", 200, "not in the form"),
        ("01 32 0500 0900 05", 2, "past the end"),
        ("01 02 0500 00", 1, "after its last slice"),
    ],
)
def test_blocks_that_no_writer_makes(shared_db, block, count, reason):
    block = bytes.fromhex(block)
    stored = struct.pack("<BBBBIQ", 1, 32, block[0], 0, 1, count) + block + struct.pack("<QI", count - 1, 16)
    refusal = shared_db.error("SELECT %s::bsi", ["\\x" + stored.hex()])
    assert refusal.sqlstate == "22P02"
    assert reason in refusal.message_detail


@pytest.mark.postgres(since=16)
def test_soft_errors(shared_db):
    texts = ["{1:2", "{1:2,1:3}", "{3000000000:1}", f"{{1:{GREATEST + 1}}}", "\\x01", "\\xzz", " \\x01", "", "{1:2}"]
    query = "SELECT array_agg(pg_input_is_valid(t, 'bsi')) FROM unnest(%s::text[]) t"
    assert shared_db.value(query, [texts]) == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("value", "bits_an_id"),
    [("mod(hashint4(id), 8)", 4), ("-1", 0), (f"CASE id WHEN 777 THEN '{LEAST}'::bigint ELSE id & 1 END", 1)],
)
def test_values_cost_only_their_bits(shared_db, value, bits_an_id):
    size = shared_db.value(f"SELECT length(bsi_sum_agg(id, {value})::bytea) FROM generate_series(1, 80000) id")
    assert size < 10000 * bits_an_id + 200
