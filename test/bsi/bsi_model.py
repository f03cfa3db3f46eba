"""docs/reference/bsi-format.md written out in Python, and seeded maps that reach every form in it."""

import struct
from dataclasses import dataclass
from itertools import groupby

EMPTY, FULL, ARRAY, BITS, RUNS = range(5)
LEAST, GREATEST = -(2**63), 2**63 - 1


@dataclass(frozen=True)
class Width:
    bits: int
    bsi: str
    rb: str
    bitmap: str

    def member(self, id):
        return id % 2**self.bits

    def ordered(self, ids):
        return sorted(ids, key=self.member)


NARROW = Width(32, "bsi", "rb", "roaringbitmap")
WIDE = Width(64, "bsi64", "rb64", "roaringbitmap64")


def runs_of(numbers):
    groups = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], len(run) - 1) for run in groups]


def shorts(numbers):
    return struct.pack(f"<{len(numbers)}H", *numbers)


def run_list(runs):
    return shorts([len(runs), *(number for run in runs for number in run)])


def bit_string(ones, length):
    string = bytearray((length + 7) // 8)
    for position in ones:
        string[position // 8] |= 1 << position % 8
    return bytes(string)


def encode_ids(lows):
    runs = runs_of(lows)
    if 2 + 4 * len(runs) < min(2 * len(lows), 8192):
        return RUNS, run_list(runs)
    return (ARRAY, shorts(lows)) if len(lows) <= 4096 else (BITS, bit_string(lows, 65536))


def encode_slice(ones, length):
    if len(ones) in (0, length):
        return (FULL if ones else EMPTY), b""
    array, runs, bits = shorts([len(ones), *ones]), run_list(runs_of(ones)), bit_string(ones, length)
    if 2 * min(len(array), len(runs)) > len(bits):
        return BITS, bits
    return (ARRAY, array) if len(array) <= len(runs) else (RUNS, runs)


def encode_block(lows, values):
    depth = 1 + max((value if value >= 0 else ~value).bit_length() for value in values)
    parts = [encode_ids(lows)]
    for bit in reversed(range(depth)):
        parts.append(encode_slice([at for at, value in enumerate(values) if value >> bit & 1], len(values)))
    forms = sum(form << 4 * at for at, (form, _) in enumerate(parts)).to_bytes((depth + 2) // 2, "little")
    return bytes([depth]) + forms + b"".join(body for _, body in parts)


def encode(values, width):
    blocks, directory, depth = bytearray(), bytearray(), 0
    for key, group in groupby(width.ordered(values), lambda id: width.member(id) >> 16):
        ids = list(group)
        block = encode_block([id & 0xFFFF for id in ids], [values[id] for id in ids])
        directory += struct.pack("<QI", key << 16 | len(ids) - 1, 16 + len(blocks))
        blocks += block
        depth = max(depth, block[0])
    return struct.pack("<BBBBIQ", 1, width.bits, depth, 0, len(directory) // 12, len(values)) + blocks + directory


def literal(values):
    return "{" + ",".join(f"{id}:{value}" for id, value in values.items()) + "}"


def draw_lows(random, most):
    """The low halves of one block's ids: few, at a boundary of the code, many, or in runs."""
    count = random.choice([n for n in (1, 2, 24, 25, 56, 57, 64, 300, 512, 513, 1500, 4096, 4097, 9000) if n <= most])
    shape = random.randrange(4)
    if shape == 0:
        start = random.choice([0, 65536 - count, random.randrange(65536 - count)])
        return range(start, start + count)
    if shape == 1:
        return [low for start in random.sample(range(0, 65536, 16), count // 8 + 1) for low in range(start, start + 8)]
    return random.sample(range(65536 if shape == 2 else 2 * count), count)


def draw_values(random, count, limit):
    """Values up to `limit` in size: tied, small, sorted, with outliers, or at the extremes."""
    kinds = [
        lambda at: 0,
        lambda at: -1,
        lambda at: random.randint(-3, 3),
        lambda at: random.randrange(100000),
        lambda at: at // 100 - 5,
        lambda at: random.randint(-limit, limit) if random.random() < 0.01 else random.randrange(4),
        lambda at: random.choice([-limit - 1, -limit, -1, 0, 1, limit - 1, limit]),
        lambda at: random.randint(-limit - 1, limit) >> random.randrange(64),
    ]
    return map(random.choice(kinds), range(count))


def draw_map(random, width, limit=GREATEST, most=9000):
    """A few blocks, at keys that maps drawn with other seeds share."""
    keys = [0, 1, 7, 2**15 - 1, -(2**15), -1] + ([2**16, 2**47 - 1, -(2**47)] if width is WIDE else [])
    values = {}
    for key in random.sample(keys, random.randint(2, 5)):
        lows = sorted(draw_lows(random, most))
        values.update(zip(((key << 16) + low for low in lows), draw_values(random, len(lows), limit), strict=True))
    return values


def draw_audience(random, values, width):
    """For each block, none, few, some or all of its ids, and others that it lacks."""
    audience = {5 << 16}
    for key, group in groupby(width.ordered(values), lambda id: id >> 16):
        share = random.choice([0, 0.01, 0.5, 0.99, 1])
        audience.update(id for id in group if random.random() < share)
        if share and random.random() < 0.6:
            audience.update((key << 16) + low for low in draw_lows(random, 9000))
    return audience
