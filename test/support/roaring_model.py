"""Seeded sets around the edges of Roaring's containers, and Python sets as the independent answer."""

from dataclasses import dataclass

import pyroaring
import pytest


@dataclass(frozen=True)
class Width:
    prefix: str
    type: str
    member: str
    bits: int

    def signed(self, member):
        return member - (1 << self.bits) if member >> (self.bits - 1) else member

    def listed(self, members):
        """As SQL lists a set of unsigned members."""
        return [self.signed(member) for member in sorted(members)]

    def literal(self, members):
        return "{" + ",".join(map(str, self.listed(members))) + "}"

    def bound(self, position):
        """A position as a range argument."""
        return position if self.bits == 32 else self.signed(position % (1 << 64))

    def sql(self, template):
        """Fills in RB_, TYPE and MEMBER."""
        return template.replace("RB_", f"{self.prefix}_").replace("TYPE", self.type).replace("MEMBER", self.member)

    @property
    def bases(self):
        """Starts of containers: neighbours, both sides of the sign bit, and the last."""
        bases = [0, 1 << 16, 2 << 16, 5 << 16, (1 << 31) - (1 << 16), 1 << 31, (1 << 32) - (1 << 16)]
        return bases if self.bits == 32 else [*bases, 1 << 32, (1 << 63) - (1 << 16), 1 << 63, (1 << 64) - (1 << 16)]


NARROW = Width("rb", "roaringbitmap", "integer", 32)
WIDE = Width("rb64", "roaringbitmap64", "bigint", 64)
both_widths = pytest.mark.parametrize("width", [NARROW, WIDE], ids=["32", "64"])


def random_container(rng, largest):
    kind = rng.choice(["edges", "few", "some", "runs", "threshold", "dense", "full"][: 7 if largest else 4])
    if kind == "edges":
        return rng.sample([0, 1, 63, 64, 65534, 65535], rng.randint(1, 4))
    if kind == "runs":
        starts = [0, 65536 - 70, *rng.sample(range(65000), 3)]
        return [low for start in rng.sample(starts, 3) for low in range(start, start + 70)]
    if kind == "full":
        return range(rng.choice([0, 0, 1]), 65536 - rng.choice([0, 0, 1]))
    sizes = {"few": [3, 20], "some": [255, 257, 700, 1025], "threshold": [4095, 4096, 4097], "dense": [9000]}
    return rng.sample(range(rng.choice([10000, 65536])), rng.choice(sizes[kind]))


def random_set(rng, width, largest=True):
    bases = rng.sample(width.bases, rng.choice([0, 1, 2, 3, 4, 5]))
    return {base + low for base in bases for low in random_container(rng, largest)}


def store(db, width, sets, table="sets"):
    """A table (id, b). Odd rows are in their smallest form, and even rows have no runs."""
    db.execute(width.sql(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (id int PRIMARY KEY, b TYPE)"))
    with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for number, members in enumerate(sets):
            copy.write_row((number, None if members is None else width.literal(members)))
    db.execute(width.sql(f"UPDATE {table} SET b = RB_runoptimize(b) WHERE id % 2 = 1"))


def members_of(width, flat):
    """Decodes stored bytes with CRoaring's own reader."""
    if flat is None:
        return None
    return set((pyroaring.BitMap if width.bits == 32 else pyroaring.BitMap64).deserialize(bytes(flat)))
