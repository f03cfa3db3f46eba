"""The stored format, against a second implementation written from docs/reference/bloom-format.md."""

import hashlib
import math
import random
import runpy
import struct
import uuid

import psycopg
import pytest
from support import TOP, database
from xxhash import xxh3_64_intdigest

EXAMPLE = runpy.run_path(str(TOP / "examples/bloom_probe.py"))
KEY_TYPES = ["bigint", "text", "uuid", "bytea"]
HEADER = struct.Struct("<BBBBIQqd")


def random_keys(key_type, count, seed=1):
    rng = random.Random(seed)
    make = {
        "bigint": lambda: rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
        "text": lambda: "".join(rng.choices("ab 'é漢😀", k=rng.choice([0, 3, 9, 40, 300]))),
        "uuid": lambda: uuid.UUID(int=rng.getrandbits(128)),
        "bytea": lambda: rng.randbytes(rng.choice([0, 3, 9, 40, 300])),
    }[key_type]
    return [make() for _ in range(count)]


def splitmix64(state):
    while True:
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            word = (word ^ word >> shift) * factor % 2**64
        yield word


def build(width, key_type, keys, hashes, blocks, capacity, error):
    cells = [0] * (blocks * 4096)
    for key in keys:
        hashed = xxh3_64_intdigest(EXAMPLE["encode"](key))
        positions = (word >> shift & 4095 for word in splitmix64(hashed) for shift in range(0, 60, 12))
        for _ in range(hashes):
            cell = (hashed * blocks >> 64) * 4096 + next(positions)
            cells[cell] = min(cells[cell] + 1, 2**width - 1)
    each = 8 // width
    body = bytes(sum(cells[at + i] << i * width for i in range(each)) for at in range(0, len(cells), each))
    return HEADER.pack(1, width, 1, KEY_TYPES.index(key_type) + 1, hashes, blocks, capacity, error) + body


@pytest.mark.parametrize("key_type", KEY_TYPES)
@pytest.mark.parametrize(("kind", "width"), [("bloom", 1), ("counting_bloom", 4)])
@pytest.mark.parametrize(("error", "hashes", "blocks"), [(0.1, 3, 3), (0.001, 10, 8), (0.00001, 16, 13)])
def test_bytes_follow_the_format(shared_db, key_type, kind, width, error, hashes, blocks):
    keys = random_keys(key_type, 1500)
    query = f"SELECT {kind}_agg(k, 2000, {error})::bytea FROM unnest(%s::{key_type}[]) k"
    assert shared_db.value(query, [keys]) == build(width, key_type, keys, hashes, blocks, 2000, error)


def test_golden_value(shared_db):
    value = shared_db.value("SELECT bloom_agg(g, 1000)::bytea FROM generate_series(1, 1000) g")
    assert value == build(1, "bigint", range(1, 1001), 7, 3, 1000, 0.01)
    assert value[:32].hex() == "01010101070000000300000000000000e8030000000000007b14ae47e17a843f"
    assert hashlib.md5(value).hexdigest() == "10f44d8ba5836542111227170b10d6bd"


def model_rate(steps, hashes):
    load, total = 4096 * 16384 / steps, 0
    for keys in range(1, int(2 * load) + 200):
        clear = (1 - 1 / 4096) ** (keys * hashes)
        fill = 1 - clear
        variance = max(0, clear * (fill - clear * keys * hashes / 4096) / 4096)
        chance = math.exp(keys * math.log(load) - load - math.lgamma(keys + 1))
        total += chance * fill**hashes * (1 + math.comb(hashes, 2) * variance / fill**2)
    return total


GOLDEN_DENSITIES = [
    (0.5, 23638, 1),
    (0.1, 78836, 3),
    (0.05, 102497, 4),
    (0.01, 157857, 7),
    (0.001, 237998, 10),
    (0.0001, 320049, 13),
    (1e-05, 404518, 16),
    (1e-06, 491977, 19),
    (1e-09, 778358, 28),
]


@pytest.mark.parametrize(("error", "steps", "hashes"), GOLDEN_DENSITIES)
def test_golden_shapes(shared_db, error, steps, hashes):
    assert model_rate(steps, hashes) <= error
    assert all(model_rate(steps - 1, other) > error for other in range(max(1, hashes - 3), hashes + 4))
    assert shared_db.value("SELECT (bloom_info(bloom_create(1, %s))).hashes", [error]) == hashes
    for capacity in [1, 425, 426, 10_000, 1_400_000_000, 10**15]:
        blocks = -(-capacity * steps // 2**26)
        assert shared_db.value("SELECT bytes FROM bloom_parameters(%s, %s)", [capacity, error]) == 32 + 512 * blocks


@pytest.mark.parametrize("key_type", KEY_TYPES)
def test_example_probe_agrees_with_sql(db, key_type):
    keys = random_keys(key_type, 4000)
    db.execute("SELECT bloom_table_create('seen', 2000, 0.005)")
    db.execute(f"SELECT bloom_table_add_many('seen', %s::{key_type}[])", [keys[:2000]])
    seen = EXAMPLE["Bloom"](db.value("SELECT bloom_table_export('seen')::bytea"))
    answers = db.rows(f"SELECT bloom_table_contains('seen', k) FROM unnest(%s::{key_type}[]) k", [keys])
    assert [(key in seen,) for key in keys] == answers
    assert all(key in seen for key in keys[:2000]) and (False,) in answers
    with pytest.raises(TypeError):
        seen.__contains__("5" if key_type == "bigint" else 5)


def test_text_is_hashed_as_utf8_in_any_database():
    with database(options="ENCODING 'LATIN1' TEMPLATE template0") as db:
        value = db.value("SELECT bloom_add(bloom_create(10), 'caf' || chr(233))::bytea")
    assert value == build(1, "text", ["café"], 7, 1, 10, 0.01)


def test_damaged_headers_are_refused_or_usable(shared_db):
    rng = random.Random(2)
    outcomes = set()
    for kind, width in [("bloom", 1), ("counting_bloom", 4)]:
        good = build(width, "bigint", [1, 2], 7, 1, 10, 0.01)
        for at in range(HEADER.size):
            for byte in [0, 1, 4, 64, 65, 255, rng.randrange(256)]:
                value = good[:at] + bytes([byte]) + good[at + 1 :]
                query = f"SELECT bloom_info(f), bloom_add(f, 1) @> 1 FROM CAST(%s::bytea AS {kind}) f"
                try:
                    outcomes.add(shared_db.row(query, [value])[1])
                except psycopg.Error as error:
                    outcomes.add(error.sqlstate)
    assert outcomes == {True, "22P03", "22000"}


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_copy_round_trip(db, form):
    db.execute(
        "CREATE TABLE a AS SELECT bloom_agg(g, 1e5) f, counting_bloom_agg(g, 1e4) c, "
        r"'\x010102030405060708'::bloom_agg_state s FROM generate_series(1, 5000) g;"
        "CREATE TABLE b (LIKE a); SET bytea_output = escape"
    )
    with db.cursor().copy(f"COPY a TO STDOUT (FORMAT {form})") as copy:
        data = b"".join(copy)
    with db.cursor().copy(f"COPY b FROM STDIN (FORMAT {form})") as copy:
        copy.write(data)
    assert db.value("SELECT a::text = b::text FROM a, b")


@pytest.mark.postgres(since=16)
def test_soft_errors(shared_db):
    for kind in ["bloom", "counting_bloom", "bloom_agg_state"]:
        for text in ["", "junk", r"\x0", r"\x01", r"\x" + "01" * 40]:
            assert shared_db.value("SELECT pg_input_is_valid(%s, %s)", [text, kind]) is False
    assert shared_db.value("SELECT pg_input_is_valid(bloom_create(5)::text, 'bloom')")
