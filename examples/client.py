"""Moves bitmaps between pyroaring and bitkit, in the text and the binary protocol.

Usage: python client.py [CONNECTION-STRING], on a database that has bitkit.
"""

import sys

import psycopg
from psycopg.adapt import Buffer, Dumper, Loader
from psycopg.pq import Format
from psycopg.types import TypeInfo
from pyroaring import BitMap, BitMap64


def register(connection: psycopg.Connection, type_name: str, bitmap: type[BitMap] | type[BitMap64]) -> None:
    """Makes a pyroaring class stand for a bitmap type, in parameters and in results."""
    info = TypeInfo.fetch(connection, type_name)
    if info is None:
        raise LookupError(f"type {type_name} is not on search_path: run CREATE EXTENSION bitkit")
    type_oid = info.oid

    class TextDumper(Dumper):
        oid = type_oid

        def dump(self, obj: BitMap | BitMap64) -> bytes:
            return b"\\x" + obj.serialize().hex().encode()

    class BinaryDumper(TextDumper):
        format = Format.BINARY

        def dump(self, obj: BitMap | BitMap64) -> bytes:
            return obj.serialize()

    class TextLoader(Loader):
        def load(self, data: Buffer) -> BitMap | BitMap64:
            return bitmap.deserialize(bytes.fromhex(bytes(data).decode().removeprefix("\\x")))

    class BinaryLoader(Loader):
        format = Format.BINARY

        def load(self, data: Buffer) -> BitMap | BitMap64:
            return bitmap.deserialize(bytes(data))

    for dumper in (TextDumper, BinaryDumper):
        connection.adapters.register_dumper(bitmap, dumper)
    for loader in (TextLoader, BinaryLoader):
        connection.adapters.register_loader(type_oid, loader)


def main() -> None:
    with psycopg.connect(*sys.argv[1:2]) as db:
        register(db, "roaringbitmap", BitMap)
        register(db, "roaringbitmap64", BitMap64)
        db.execute("SET roaringbitmap.output_format = bytea")
        db.execute("CREATE TEMP TABLE audiences (tag text, users roaringbitmap)")

        # %t sends text and %b sends binary.
        db.execute("INSERT INTO audiences VALUES ('bought', %t)", [BitMap(range(0, 1_000_000, 2))])
        db.execute("INSERT INTO audiences VALUES ('clicked', %b)", [BitMap(range(0, 1_000_000, 3))])
        for protocol, binary in (("text", False), ("binary", True)):
            for (both,) in db.execute("SELECT rb_and_agg(users) FROM audiences", binary=binary):
                print(f"{protocol}: {len(both)} users, from {both.min()} to {both.max()}")

        for (wide,) in db.execute("SELECT %b | 5::bigint", [BitMap64([2**40])], binary=True):
            print("64-bit:", list(wide))

        # Sketches and filters travel as they are: here as text, back into a later query.
        for (sketch,) in db.execute("SELECT hll_agg(id) FROM generate_series(1, 500) AS id"):
            for (count,) in db.execute("SELECT #hll_insert(%s::hll, 501)", [sketch]):
                print(f"hll: {count:.0f} keys")


if __name__ == "__main__":
    main()
