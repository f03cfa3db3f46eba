"""rb64_import and rb64_export in each format, beside moving the same members as an array."""

from support import database
from timing import prepare, report, time_query

FORMATS = ["portable", "clickhouse", "doris", "java64", "iceberg"]
MEMBERS = {"dense ids": "3 * g::bigint", "random 63-bit ids": "hashint8extended(g, 1) & 9223372036854775807"}


def fastest(db, expression):
    times, _ = time_query(db, f"SELECT pg_column_size({expression}) FROM sample", runs=5)
    return min(times)


def run(scale):
    with database() as db:
        prepare(db)
        for kind, member in MEMBERS.items():
            count = round((2_000_000 if kind == "dense ids" else 200_000) * scale)
            columns = ", ".join(f"rb64_export(b, '{name}') AS {name}" for name in FORMATS)
            db.execute(f"CREATE TABLE built AS SELECT rb64_agg({member}) AS b FROM generate_series(1, {count}) g")
            db.execute(f"CREATE TABLE sample AS SELECT b, b::bigint[] AS members, {columns} FROM built")
            ways = {"array": ("members::roaringbitmap64", "b::bigint[]")}
            ways |= {name: (f"rb64_import({name}, '{name}')", f"rb64_export(b, '{name}')") for name in FORMATS}
            for name, (reading, writing) in ways.items():
                assert db.value(f"SELECT {reading} = b FROM sample"), name
                figures = f"in {fastest(db, reading):9.3f} ms   out {fastest(db, writing):9.3f} ms"
                report(f"{count:,} {kind}, {name}", figures)
            db.execute("DROP TABLE built, sample")
