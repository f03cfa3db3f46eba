"""The rows of a filter table, read by the rules of docs/reference/bloom-format.md alone, and pinned."""

import hashlib
import runpy
import struct
from collections import defaultdict
from itertools import count

import pytest
from support import TOP
from xxhash import xxh3_64_intdigest

EXAMPLE = runpy.run_path(str(TOP / "examples/bloom_probe.py"))
PART_BYTES = 1536


def stored_rows(db):
    parts = defaultdict(list)
    for part, data in db.rows("SELECT part, data FROM f ORDER BY 1, 2"):
        parts[part].append(bytes(data))
    return parts


def levels(blocks, error):
    """The first part, the number of parts and the bits of a fingerprint, for each level from 1."""
    first = (blocks - 1) // 3 + 1
    for number in count(1):
        parts = 2 * blocks * 8 ** (number - 1)
        spare = min(number - 1 + next(d for d in count() if 0.04 * error * 2**d >= 1), 56)
        log_of_most = max(bits for bits in range(11) if 2**bits * (spare + 2) <= 15600)
        yield first, parts, min(spare + log_of_most, 56)
        first += parts


def fingerprints(row, width):
    (n,) = struct.unpack_from("<H", row, 1)
    high_bits = min(max(n - 1, 0).bit_length(), width)
    low_bits, unary_bits = width - high_bits, n + 2**high_bits
    assert len(row) == 3 + (unary_bits + n * low_bits + 7) // 8 + 7
    code = int.from_bytes(row[3:], "little")
    highs = [at - i for i, at in enumerate(at for at in range(unary_bits) if code >> at & 1)]
    found = [high << low_bits | code >> (unary_bits + i * low_bits) & (2**low_bits - 1) for i, high in enumerate(highs)]
    assert found == sorted(set(found)) and len(found) == n
    return set(found)


class FilterTable:
    def __init__(self, parts):
        self.parts, self.decoded = parts, {}
        (self.header,) = parts[-1]
        self.blocks, _, self.error = struct.unpack_from("<QQd", self.header, 8)

    def in_bits(self, key, part, row):
        cells = (bytes(part * PART_BYTES) + row).ljust(512 * self.blocks, b"\0")[: 512 * self.blocks]
        return key in EXAMPLE["Bloom"](b"\1" + self.header[1:] + cells)

    def in_fingerprints(self, value, row, width):
        if (row, width) not in self.decoded:
            self.decoded[row, width] = fingerprints(row, width)
        return value in self.decoded[row, width]

    def place_of(self, key):
        """The kind of row that says that the key may be present, or None."""
        hashed = xxh3_64_intdigest(EXAMPLE["encode"](key))
        if struct.pack("<Q", hashed) in self.parts[-(2**31) + (hashed >> 34)]:
            return "loose"
        part = (hashed * self.blocks >> 64) // 3
        for row in self.parts[part]:
            if len(row) == PART_BYTES and self.in_bits(key, part, row):
                return "bits"
            if 1 < len(row) < PART_BYTES and (hashed,) in struct.iter_unpack("<Q", row):
                return "list"
        is_marked = b"\1" in self.parts[part]
        for number, (first, parts, width) in enumerate(levels(self.blocks, self.error), 1):
            if not is_marked:
                break
            rows = self.parts[first + (hashed * parts >> 64)]
            if any(self.in_fingerprints(hashed * parts % 2**64 >> (64 - width), row, width) for row in rows):
                return f"level {number}"
            is_marked = any(row[0] for row in rows)
        return None


@pytest.mark.parametrize(
    ("error", "keys", "places", "digest"),
    [
        (0.01, 1000, {"bits"}, "07cb1f4852ee78f9"),
        (0.01, 1400, {"bits", "list"}, "77743bf439d5acae"),
        (0.01, 12_000, {"bits", "level 1", "level 2"}, "5bf03ce9010b502f"),
        (1e-12, 30_000, {"bits", "level 1", "level 2"}, "a267ab870b63c9fd"),
    ],
)
def test_the_rows_are_as_documented(db, error, keys, places, digest):
    db.execute("SELECT bloom_table_create('f', 1000, %s)", [error])
    db.execute("SELECT bloom_table_add_many('f', array_agg(g)) FROM generate_series(1, %s) g", [keys])
    db.execute("SELECT bloom_table_add('f', 0)")
    parts = stored_rows(db)
    contents = repr([(part, rows) for part, rows in parts.items() if part not in {-2, -3}])
    table, probed = FilterTable(parts), range(-3000, min(keys, 3000))
    found = [table.place_of(key) for key in probed]
    assert set(found[3000:]) == places | {"loose"}
    answers = db.value("SELECT bloom_table_contains_many('f', %s::bigint[])", [list(probed)])
    assert answers == [place is not None for place in found]
    assert hashlib.sha256(contents.encode()).hexdigest()[:16] == digest


def test_the_header_and_the_records(db):
    def records(part):
        return [(*struct.unpack_from("<BIqQ", row), row[21:].decode()) for row in stored_rows(db)[part]]

    db.execute("CREATE TABLE t (id int); SELECT bloom_table_create('f', 1000)")
    db.execute("SELECT bloom_table_attach('f', 't', 'id'), bloom_table_add('f', 1)")
    header = "02010101 07000000 0300000000000000 e803000000000000 7b14ae47e17a843f"
    assert stored_rows(db)[-1] == [bytes.fromhex(header)]
    assert [kind for kind, *_ in records(-3)] == [4, 6, 7, 8] and records(-2) == []
    assert records(-3)[0][1] == db.value("SELECT 't'::regclass::oid")
    db.execute("DELETE FROM f WHERE part < -3")
    ((kind, *_, sentence),) = records(-2)
    assert kind in {0, 1} and sentence in db.value("SELECT problem FROM bloom_table_info('f')")
