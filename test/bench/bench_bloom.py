"""bloom values: building and probing beside a bare scan, stored probes by size, and error rates."""

from support import database
from timing import draw, prepare, race, report

KEY_KINDS = {"sequential integers": "{}", "similar strings": "'user-' || ({}) || '@example.com'"}


def against_scan(db, rows):
    db.execute(f"CREATE TABLE events AS SELECT {draw('g', 5 * rows)} uid FROM generate_series(1, {rows}) g")
    db.execute(f"CREATE TABLE filter AS SELECT bloom_agg(uid, {rows}) f FROM events")
    db.execute("VACUUM ANALYZE")
    scan = (db, "SELECT count(uid) FROM events")
    for name, aggregate, target in [
        ("bloom_agg(key, capacity)", f"bloom_agg(uid, {rows})", 1.5),
        ("bloom_agg(key)", "bloom_agg(uid)", None),
        ("counting_bloom_agg", f"counting_bloom_agg(uid, {rows})", None),
    ]:
        race(f"{name} / scan", (db, f"SELECT {aggregate} IS NULL FROM events"), scan, 5, target, same_answer=False)
    probe = (db, "SELECT count(*) FROM events WHERE (SELECT f FROM filter) @> uid + 1")
    race("probe / scan", probe, (db, "SELECT count(*) FROM events WHERE (uid + 1) % 5 = 0"), 5, 0.8, same_answer=False)


def stored_probe(db):
    for table, capacity in [("small", 830_000), ("large", 100_000_000)]:
        db.execute(f"CREATE TABLE {table} AS SELECT bloom_agg(g, {capacity}) f FROM generate_series(1, 100000) g")
    db.execute("SET bitkit.cache_size = 0")
    large, small = ((db, f"SELECT f @> 77777 FROM {table}") for table in ["large", "small"])
    race("one probe of 120 MB / of 1 MB", large, small, runs=500, target=0.5)
    db.execute("RESET bitkit.cache_size")


def error_rates(db, keys, false_positives):
    """Probes until about that many false positives are due."""
    for error in [1e-2, 1e-3, 1e-4, 1e-5]:
        probes = round(false_positives / error) if error < 1e-4 else round(false_positives * 1e4)
        for kind, key in KEY_KINDS.items():
            db.execute(
                f"CREATE TABLE full_filter AS SELECT bloom_agg({key.format('g')}, {keys}, {error}) f "
                f"FROM generate_series(1, {keys}) g"
            )
            size = db.value("SELECT (bloom_info(f)).bits FROM full_filter") / keys
            hits = db.value(
                f"SELECT count(*) FROM (SELECT generate_series({keys + 1}, {keys + probes}) g) s "
                f"WHERE (SELECT f FROM full_filter) @> ({key.format('g')})"
            )
            db.execute("DROP TABLE full_filter")
            ratio = hits / probes / error
            figures = f"{ratio:.3f}x the target over {probes:,} probes, {size:.2f} bits a key"
            report(f"{error:.3%} on {kind}", figures, "1.1x", ratio <= 1.1)


def run(scale):
    with database() as db:
        prepare(db)
        against_scan(db, round(2_000_000 * scale))
        stored_probe(db)
        # Fewer false positives than this could not tell 1.1x from chance.
        error_rates(db, round(1_000_000 * scale), false_positives=1000)
