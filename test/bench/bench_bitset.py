"""bitset beside bit varying, on stored values of 100 million bits."""

from support import database
from timing import draw, prepare, race

BITS = 100_000_000
DAYS = 30


def load(db, bits):
    """Three half-full values in each type. The strings are stored uncompressed, their faster form."""
    db.execute("CREATE TABLE sets (a bitset, b bitset, c bitset); CREATE TABLE strings (a varbit, b varbit, c varbit)")
    db.execute(
        "ALTER TABLE strings ALTER a SET STORAGE external, ALTER b SET STORAGE external, ALTER c SET STORAGE external"
    )
    noise = f"(SELECT string_agg(sha512(int8send(n * 3 + %s)), '') FROM generate_series(1, {bits // 512 + 1}) n)"
    value = f"bitset_range(bitset_from_redis({noise}), 0, {bits}) | {bits - 1}"
    db.execute(f"INSERT INTO sets VALUES ({value}, {value}, {value})", [0, 1, 2])
    db.execute("INSERT INTO strings SELECT a::varbit, b::varbit, c::varbit FROM sets")

    day_bits = bits // 100
    db.execute(f"""
        CREATE TABLE days AS
        SELECT day, b, b::varbit AS string
        FROM generate_series(1, {4 * DAYS}) day,
             LATERAL (SELECT bitset_agg({draw(f"day * {day_bits}::bigint + n", day_bits)}) | {day_bits} AS b
                      FROM generate_series(1, {day_bits // 50}) n) active""")
    db.execute(f"CREATE TABLE events AS SELECT {draw('n', bits)} AS id FROM generate_series(1, {bits // 50}) n")
    db.execute("VACUUM ANALYZE")


def run(scale):
    bits = int(BITS * scale)
    with database() as db, db.another() as uncached:
        load(db, bits)
        prepare(db)
        prepare(uncached)
        db.execute(f"SET bitkit.cache_size = '{max(64, int(64 * scale))}MB'")
        uncached.execute("SET bitkit.cache_size = 0")

        def against_varbit(name, ours, theirs, target=None, uncached_target=None, source=""):
            ours, rival = f"SELECT {ours} FROM sets{source}", (db, f"SELECT {theirs} FROM strings{source}")
            race(name, (db, ours), rival, target=target)
            race(f"{name}, cache off", (uncached, ours), rival, target=uncached_target)

        against_varbit("and, then count", "bitset_cardinality(a & b)", "bit_count(a & b)", 5)
        against_varbit("three-way and, then count", "#(a & b & c)", "bit_count(a & b & c)")
        against_varbit("one lookup", f"bitset_get(a, {bits // 3})", f"get_bit(a, {bits // 3}) = 1", 100, 100)
        race(
            "one lookup, beside SELECT true",
            (db, f"SELECT bitset_get(a, {bits // 3}) FROM sets"),
            (db, "SELECT true"),
            runs=100,
            same_answer=False,
        )
        positions = f", generate_series({bits // 20}, {bits - 1}, {bits // 10}) pos"
        against_varbit("ten lookups", "bitset_get(a, pos)", "get_bit(a, pos) = 1", source=positions)
        against_varbit("count", "#a", "bit_count(a)")

        frame = f"OVER (ORDER BY day ROWS {DAYS - 1} PRECEDING)"
        race(
            f"rolling {DAYS}-day union",
            (db, f"SELECT #bitset_or_agg(b) {frame} FROM days"),
            (db, f"SELECT bit_count(bit_or(string) {frame}) FROM days"),
            runs=1,
        )
        race(
            "build, beside count(DISTINCT)",
            (db, "SELECT #bitset_agg(id) FROM events"),
            (db, "SELECT count(DISTINCT id) FROM events"),
            runs=1,
        )
        race(
            "build, beside a bare scan",
            (db, "SELECT #bitset_agg(id) FROM events"),
            (db, "SELECT count(id) FROM events"),
            runs=3,
            same_answer=False,
        )
