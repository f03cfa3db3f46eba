"""Sketches in plain Python, written from docs/reference/hll-format.md, as the tests' independent answer."""

import math
import struct
import uuid
from collections import Counter

import xxhash

EMPTY, EXPLICIT, SPARSE, FULL = 1, 2, 3, 4
XXH3, REDIS = 1, 2
KEY_TYPES = {
    name: number
    for number, name in enumerate(
        ["bigint", "text", "uuid", "bytea", "date", "timestamp", "timestamptz", "numeric", "inet"], start=1
    )
}


def signed(number):
    return (number + 2**63) % 2**64 - 2**63


def key_hash(key):
    if isinstance(key, int):
        key = struct.pack("<q", key)
    elif isinstance(key, uuid.UUID):
        key = key.bytes
    return signed(xxhash.xxh3_64_intdigest(key.encode() if isinstance(key, str) else key))


def registers_of(hashes, log2m, regwidth=6, native=True):
    registers = [0] * 2**log2m
    for number in hashes:
        rest, index = divmod(number % 2**64, 2**log2m)
        rank = (rest & -rest).bit_length() or (65 - log2m if native else 0)
        registers[index] = max(registers[index], min(rank, 2**regwidth - 1))
    return registers


def pack(words, width, order):
    """Words without gaps: "big" fills each byte from its top bit, "little" from its bottom."""
    bits = "".join(map(f"{{:0{width}b}}".format, words if order == "big" else reversed(words)))
    size = -(-len(bits) // 8)
    return int((bits.ljust(size * 8, "0") if order == "big" else bits) or "0", 2).to_bytes(size, order)


def sparse_words(registers, regwidth):
    return [index << regwidth | rank for index, rank in enumerate(registers) if rank]


def v1_header(kind, log2m=11, regwidth=5, expthresh=-1, sparseon=1):
    code = 63 if expthresh == -1 else expthresh.bit_length()
    return bytes([0x10 | kind, (regwidth - 1) << 5 | log2m, sparseon << 6 | code])


def v1_explicit(hashes, *parameters):
    return v1_header(EXPLICIT, *parameters) + b"".join(struct.pack(">q", number) for number in sorted(hashes))


def v1_registers(registers, regwidth=5, expthresh=-1, sparseon=1):
    log2m = len(registers).bit_length() - 1
    words = sparse_words(registers, regwidth)
    if sparseon and len(words) * (log2m + regwidth) < len(registers) * regwidth:
        return v1_header(SPARSE, log2m, regwidth, expthresh, sparseon) + pack(words, log2m + regwidth, "big")
    return v1_header(FULL, log2m, regwidth, expthresh, sparseon) + pack(registers, regwidth, "big")


def v1_sketch(hashes, log2m=11, regwidth=5, expthresh=-1, sparseon=1):
    hashes = set(hashes)
    if not hashes:
        return v1_header(EMPTY, log2m, regwidth, expthresh, sparseon)
    if len(hashes) <= (math.ceil(2**log2m * regwidth / 8) // 8 if expthresh == -1 else expthresh):
        return v1_explicit(hashes, log2m, regwidth, expthresh, sparseon)
    return v1_registers(registers_of(hashes, log2m, regwidth, native=False), regwidth, expthresh, sparseon)


def native_registers(registers, key_type="bigint", hash_id=XXH3):
    shape = [len(registers).bit_length() - 1, hash_id, KEY_TYPES[key_type]]
    if 4 * (len(registers) - registers.count(0)) < len(registers):
        return bytes([0xF0 | SPARSE, *shape]) + pack(sparse_words(registers, 6), 24, "little")
    return bytes([0xF0 | FULL, *shape]) + pack(registers, 6, "little")


def native_of_hashes(hashes, log2m=14, key_type="bigint"):
    hashes = sorted(set(hashes))
    if not hashes:
        return bytes([0xF0 | EMPTY, log2m, XXH3, 0])
    if len(hashes) <= 2**log2m * 3 // 32:
        return bytes([0xF0 | EXPLICIT, log2m, XXH3, KEY_TYPES[key_type]]) + struct.pack(f"<{len(hashes)}q", *hashes)
    return native_registers(registers_of(hashes, log2m), key_type)


def native_sketch(keys, log2m=14, key_type="bigint"):
    return native_of_hashes(map(key_hash, keys), log2m, key_type)


def original_estimate(registers, regwidth):
    m, zeros, total = len(registers), registers.count(0), 0.0
    for rank in registers:
        total += 2.0**-rank
    raw = {16: 0.673, 32: 0.697, 64: 0.709}.get(m, 0.7213 / (1 + 1.079 / m)) * m * m / total
    space = m * 2.0 ** (2**regwidth - 2)
    if zeros and raw < 2.5 * m:
        return m * math.log(m / zeros)
    if 2.5 * m <= raw <= 5 * m:
        return improved_estimate(registers, regwidth)
    if raw <= space / 30:
        return raw
    return -space * math.log(1 - raw / space) if raw < space else math.nan


def improved_estimate(registers, regwidth=6):
    m = len(registers)
    q = min(65 - m.bit_length(), 2**regwidth - 2)
    seen = Counter(min(rank, q + 1) for rank in registers)
    if seen[0] == m or seen[q + 1] == m:
        return 0 if seen[0] else math.inf
    zero, below = seen[0] / m, 1 - seen[q + 1] / m
    sigma = zero + sum(zero**2**j * 2 ** (j - 1) for j in range(1, 60))
    tau = (1 - below - sum((1 - below**2**-j) ** 2 * 2**-j for j in range(1, 60))) / 3
    total = m * sigma + sum(seen[k] * 2**-k for k in range(1, q + 1)) + m * tau * 2**-q
    return m * m / (2 * math.log(2) * total)


def joint_log_likelihood(first, second, only_a, only_b, both):
    m = len(first)
    q = 65 - m.bit_length()

    def none(rate, k):
        return math.exp(-rate * 2 ** -min(k, q) / m)

    def chance(rate, k):
        return (none(rate, k) if k <= q else 1) * (1 - none(rate, k) if k else 1)

    def pair_chance(i, j):
        if i != j:
            return chance(only_a + both * (i < j), i) * chance(only_b + both * (j < i), j)
        every = none(only_a + only_b + both, i)
        return (every if i <= q else 1) * (1 - none(only_a + both, i) - none(only_b + both, i) + every if i else 1)

    chances = [(count, pair_chance(*pair)) for pair, count in Counter(zip(first, second, strict=True)).items()]
    return sum(count * math.log(p) if p > 0 else -math.inf for count, p in chances)


def random_registers(generator, count, log2m=14):
    """Registers drawn as `count` keys leave them, for counts too large to hash one by one."""
    at_most = [math.exp(-count / 2 ** (log2m + rank)) for rank in range(65 - log2m)] + [1]
    return generator.choices(range(len(at_most)), cum_weights=at_most, k=2**log2m)


def overlapping_registers(generator, only_a, only_b, both, log2m=14):
    shared = random_registers(generator, both, log2m)
    return [list(map(max, shared, random_registers(generator, own, log2m))) for own in (only_a, only_b)]
