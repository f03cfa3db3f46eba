"""bitset against Python's integers, on values that span vector blocks and are stored in every way."""

import operator
import random
import re
import struct

import pytest
from pyroaring import BitMap, BitMap64

BLOCK = 65536  # bits
LENGTHS = [0, 700, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK + 77, 20 * BLOCK + 5]
OPERATIONS = {"&": operator.and_, "|": operator.or_, "#": operator.xor, "-": lambda a, b: a & ~b}


def encode(bits):
    """The documented format, for the set whose members are the ones of an integer."""
    return struct.pack("<BI", 1, bits.bit_count()) + bits.to_bytes((bits.bit_length() + 7) // 8, "little")


def runs_of(bits):
    return [found.span() for found in re.finditer("1+", f"{bits:b}"[::-1])]


def members_of(bits):
    return [member for run in runs_of(bits) for member in range(*run)]


def span(start, end):
    return (1 << end) - (1 << start) if start < end else 0


def streaky(rng, length):
    """Runs and gaps of every scale, so that searches cross several of their windows."""
    bits = 0
    for _ in range(12):
        start = rng.randrange(length + 1)
        bits ^= span(start, min(length, start + rng.randrange(1 << rng.randrange(1, 21))))
    return bits


@pytest.fixture(scope="module", params=["external", "extended"])
def stored(request, shared_db):
    """The table `sets`, and the integer that each of its ids stands for."""
    rng = random.Random(5)
    values = [rng.getrandbits(n) for n in LENGTHS[:-1]] + [streaky(rng, n) for n in LENGTHS] + [span(0, LENGTHS[-1])]
    values.append(values[-2] & rng.getrandbits(LENGTHS[-1]) & rng.getrandbits(LENGTHS[-1]) & ~span(0, 9 * BLOCK))
    shared_db.execute(f"CREATE TABLE sets (id int, b bitset); ALTER TABLE sets ALTER b SET STORAGE {request.param}")
    for row in enumerate(map(encode, values)):
        shared_db.execute("INSERT INTO sets VALUES (%s, %s::bitset)", row)
    yield values
    shared_db.execute("DROP TABLE sets")


@pytest.mark.parametrize("symbol", OPERATIONS)
def test_operations(shared_db, stored, symbol):
    for left, right, fresh, in_place, count in shared_db.cursor(binary=True).execute(f"""
            SELECT x.id, y.id, (x.b {symbol} y.b)::bytea, ((x.b | '{{}}') {symbol} y.b)::bytea, #(x.b {symbol} y.b)
            FROM sets x, sets y"""):
        expected = OPERATIONS[symbol](stored[left], stored[right])
        assert (fresh == encode(expected), in_place == fresh, count) == (True, True, expected.bit_count()), (
            left,
            right,
        )


def test_comparisons(shared_db, stored):
    members = list(map(members_of, stored))
    for left, right, *answers in shared_db.rows(
        "SELECT x.id, y.id, x.b @> y.b, x.b && y.b, x.b = y.b, x.b < y.b FROM sets x, sets y"
    ):
        a, b = stored[left], stored[right]
        assert answers == [a & b == b, a & b != 0, a == b, members[left] < members[right]], (left, right)


def test_listing(shared_db, stored):
    for row, bits in enumerate(stored):
        runs = runs_of(bits)
        assert shared_db.rows("SELECT r.* FROM sets, bitset_runs(b) r WHERE id = %s", [row]) == runs
        assert shared_db.row(
            """SELECT bitset_longest_run(b), bitset_min(b), bitset_max(b), bitset_build(members) = b,
                      members = ARRAY(SELECT bitset_iterate(b)), cardinality(members)
               FROM sets, bitset_to_array(b) members WHERE id = %s""",
            [row],
        ) == (
            max((end - start for start, end in runs), default=0),
            runs[0][0] if runs else None,
            bits.bit_length() - 1 if runs else None,
            True,
            True,
            bits.bit_count(),
        )


def test_searches(shared_db, stored):
    rng = random.Random(6)
    for row, bits in enumerate(stored):
        digits = f"{bits:b}"[::-1] + "0" * 200
        edges = [edge + step for run in runs_of(bits)[:12] for edge in run for step in (-1, 0) if edge + step >= 0]
        for pos in edges + [rng.randrange(len(digits)) for _ in range(10)]:
            assert shared_db.row(
                """SELECT bitset_get(b, pos), coalesce(bitset_next_set(b, pos), -1), bitset_next_clear(b, pos),
                          bitset_run_ending_at(b, pos)
                   FROM sets, (VALUES (%s)) p(pos) WHERE id = %s""",
                [pos, row],
            ) == (digits[pos] == "1", digits.find("1", pos), digits.find("0", pos), pos - digits.rfind("0", 0, pos + 1))


def test_ranges(shared_db, stored):
    rng = random.Random(7)
    for row, bits in enumerate(stored):
        for _ in range(6):
            start, end = sorted(rng.randrange(bits.bit_length() + BLOCK // 4) for _ in range(2))
            ones = span(start, end)
            *results, count = shared_db.row(
                """SELECT bitset_fill(b, s, e)::bytea, bitset_clear(b, s, e)::bytea, bitset_flip(b, s, e)::bytea,
                          bitset_range(b, s, e)::bytea, bitset_range_cardinality(b, s, e)
                   FROM sets, (VALUES (%s, %s)) r(s, e) WHERE id = %s""",
                [start, end, row],
            )
            assert results == [encode(each) for each in (bits | ones, bits & ~ones, bits ^ ones, bits & ones)]
            assert count == (bits & ones).bit_count()


@pytest.mark.parametrize(("kind", "peer"), [("roaringbitmap", BitMap), ("roaringbitmap64", BitMap64)])
def test_roaring_casts(shared_db, stored, kind, peer):
    for row, bits in enumerate(stored):
        bitmap = peer(members_of(bits))
        assert peer.deserialize(shared_db.value(f"SELECT b::{kind}::bytea FROM sets WHERE id = %s", [row])) == bitmap
        bitmap.run_optimize()
        assert shared_db.value(f"SELECT %s::bytea::{kind}::bitset::bytea", [bitmap.serialize()]) == encode(bits)


@pytest.mark.parametrize(
    ("literal", "kind", "state"),
    [
        ("{1,-1}", "roaringbitmap", "22003"),
        ("{1,-1}", "roaringbitmap64", "22003"),
        ("{1,4194303960}", "roaringbitmap64", "54000"),
    ],
)
def test_roaring_members_that_do_not_fit(shared_db, literal, kind, state):
    assert shared_db.error(f"SELECT '{literal}'::{kind}::bitset").sqlstate == state


def test_untyped_set_beside_a_number_stays_roaring(shared_db):
    assert (
        shared_db.row("SELECT -5 <@ '{-5}', (-5)::bigint <@ '{-5}', '{-5}' @> -5, '{-5}' @> -5::bigint") == (True,) * 4
    )


@pytest.mark.parametrize("form", ["text", "binary"])
def test_copy_round_trip(shared_db, stored, form):
    with shared_db.transaction(force_rollback=True), shared_db.cursor() as cursor:
        with cursor.copy(f"COPY sets TO STDOUT (FORMAT {form})") as copy:
            dump = b"".join(copy)
        cursor.execute("DELETE FROM sets")
        with cursor.copy(f"COPY sets FROM STDIN (FORMAT {form})") as copy:
            copy.write(dump)
        assert shared_db.rows("SELECT b::bytea FROM sets ORDER BY id") == [(encode(bits),) for bits in stored]


@pytest.mark.parametrize(
    "damaged", [b"", b"\x01\x00", b"\x02" + encode(5)[1:], encode(0x105)[:-1], encode(5) + b"\x01"]
)
def test_binary_input_is_validated(shared_db, damaged):
    parameter = shared_db.value("SELECT 'bitset'::regtype::oid")
    result = shared_db.pgconn.exec_params(b"SELECT $1", [damaged], [parameter], [1])
    assert result.error_field(ord("C")) == b"22P03"
    assert shared_db.error("SELECT %s::bytea::bitset", [damaged]).sqlstate == "22P03"


@pytest.mark.postgres(since=16)
def test_input_errors_are_soft(shared_db):
    states = {"{1}": None, "5": "22P02", "{1,": "22023", "{-1}": "22003", "{4194303960}": "54000", r"\x01": "22P02"}
    for literal, state in states.items():
        assert shared_db.value("SELECT sql_error_code FROM pg_input_error_info(%s, 'bitset')", [literal]) == state


@pytest.mark.parametrize(("method", "node"), [("btree", "Merge Join"), ("hash", "Hash Join")])
def test_operator_classes(db, method, node):
    db.execute("CREATE TABLE t AS SELECT n, bitset_build(ARRAY[n % 7, n % 11 + 60]) b FROM generate_series(1, 770) n")
    db.execute(f"CREATE INDEX ON t USING {method} (b); ANALYZE t; SET enable_seqscan = off; SET enable_nestloop = off")
    db.execute(f"SET enable_{'hashjoin' if method == 'btree' else 'mergejoin'} = off")
    lookup = "SELECT n FROM t WHERE b = '{1,61,900}'::bitset - 900"
    assert "Index" in db.plan(lookup)
    assert sorted(db.rows(lookup)) == [(n,) for n in range(1, 771, 77)]
    join = "SELECT count(*), count(DISTINCT b) FROM t x JOIN t y USING (b)"
    assert node in db.plan(join)
    assert db.row(join) == (7700, 77)


def test_hash_is_that_of_the_bits(shared_db):
    """Hash indexes and partitions store it, so it is pinned to the server's hash of the same bytes."""
    assert shared_db.row("""
        SELECT bitset_hash(b) = hashtext('abc' COLLATE "C"),
               bitset_hash_extended(b, 7) = hashtextextended('abc' COLLATE "C", 7)
        FROM (SELECT '\\x010a000000616263'::bitset AS b) abc""") == (True, True)


def test_counts_are_fused(shared_db, stored):
    plan = shared_db.plan(
        "SELECT #(x.b & y.b), #(x.b | y.b), bitset_cardinality(x.b # y.b), #(x.b - y.b) FROM sets x, sets y"
    )
    assert re.findall(r"bitset_(\w+)_cardinality", plan) == ["and", "or", "xor", "andnot"]
    assert shared_db.value("SELECT #(b | 3) FROM sets WHERE id = 0") == 1


def test_iterate_is_estimated(shared_db):
    assert "rows=37 " in shared_db.plan("SELECT * FROM bitset_iterate(bitset_fill('{}', 3, 40))", "COSTS")


def test_redis(shared_db, redis):
    rng = random.Random(8)
    for highest in (0, 7, 8, 63, 64, 1000, 200_000):
        members = sorted({highest, *(rng.randrange(highest + 1) for _ in range(min(highest, 200)))})
        redis("DEL", "theirs")
        for member in members:
            redis("SETBIT", "theirs", member, 1)
        string = shared_db.value("SELECT bitset_to_redis(bitset_build(%s))", [members])
        assert string == redis("GET", "theirs")

        redis("SET", "ours", string)
        assert redis("BITCOUNT", "ours") == len(members)
        assert redis("BITPOS", "ours", 1) == members[0]

        # Redis keeps the zero bytes that a cleared bit leaves.
        redis("SETBIT", "theirs", highest + 500, 0)
        assert shared_db.value("SELECT bitset_to_array(bitset_from_redis(%s))", [redis("GET", "theirs")]) == members
