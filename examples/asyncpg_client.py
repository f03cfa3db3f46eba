"""Moves bitmaps between pyroaring and bitkit with asyncpg.

Usage: python asyncpg_client.py [CONNECTION-URI], on a database that has bitkit.
"""

import asyncio
import sys

import asyncpg
from pyroaring import BitMap, BitMap64


async def register(connection: asyncpg.Connection) -> None:
    """Makes pyroaring's classes stand for the bitmap types. For a pool, pass this as `init`."""
    for name, bitmap in (("roaringbitmap", BitMap), ("roaringbitmap64", BitMap64)):
        await connection.set_type_codec(
            name, schema="public", encoder=bitmap.serialize, decoder=bitmap.deserialize, format="binary"
        )


async def main() -> None:
    db = await asyncpg.connect(*sys.argv[1:2])
    await register(db)
    await db.execute("CREATE TEMP TABLE audiences (tag text, users roaringbitmap)")
    await db.execute("INSERT INTO audiences VALUES ('bought', $1)", BitMap(range(0, 100, 2)))
    await db.execute("INSERT INTO audiences VALUES ('clicked', $1::bigint[]::roaringbitmap)", [3, 6, 12])
    print("both:", list(await db.fetchval("SELECT rb_and_agg(users) FROM audiences")))

    # The server would take a bare $1 for a bitmap, so an id needs the cast.
    print("has 3:", await db.fetchval("SELECT array_agg(tag) FROM audiences WHERE users @> $1::bigint", 3))
    print("64-bit:", list(await db.fetchval("SELECT rb64_add($1, 5)", BitMap64([2**40]))))
    await db.close()


if __name__ == "__main__":
    asyncio.run(main())
