"""Bitmap number n holds 60,000 multiples of 17 from n on. All have one size, so only their members tell them apart."""

# Room for 16 of them.
SHARED_CACHE = "shared_preload_libraries = bitkit\nbitkit.shared_cache_size = '2MB'"


def create_tags(db, first=1, count=8):
    db.execute(f"""
        CREATE FUNCTION numbered(n int) RETURNS roaringbitmap IMMUTABLE PARALLEL SAFE
            RETURN (SELECT rb_build_agg(n + 17 * i) FROM generate_series(0, 59999) i);
        CREATE TABLE tags (id int PRIMARY KEY, b roaringbitmap);
        INSERT INTO tags SELECT id, zero >> id + {first - 1} FROM numbered(0) zero, generate_series(1, {count}) id""")
    return db


def number_in(db, row=1, table="tags"):
    """Which bitmap a row holds, asked often enough to be cached, by whole reads and by slices."""
    query = f"SELECT rb_min(b | b), rb_max(b) - 17 * 59999 FROM {table} WHERE id = {row}"
    (number,) = {number for _ in range(3) for number in db.row(query)}
    return number


def stats(db, function="bitkit_cache_stats"):
    return db.value(f"SELECT to_json(stats) FROM {function}() AS stats")


def fetches(db, query):
    before = stats(db)["misses"]
    db.rows(query)
    return stats(db)["misses"] - before


def overwrite_first_with_second(db):
    """After OID wraparound, a new value can get a cached one's id. Rewriting its TOAST rows stands in for that."""
    toast = db.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = 'tags'::regclass")
    (first,), (second,) = db.rows(f"SELECT DISTINCT chunk_id FROM {toast} ORDER BY 1 LIMIT 2")
    with db.another() as other:
        other.execute(f"UPDATE pg_class SET relkind = 'r' WHERE oid = '{toast}'::regclass")
        other.execute("SET allow_system_table_mods = on")
        other.execute(f"""UPDATE {toast} old SET chunk_data = new.chunk_data FROM {toast} new
                          WHERE old.chunk_id = {first} AND new.chunk_id = {second} AND new.chunk_seq = old.chunk_seq""")
        other.execute(f"UPDATE pg_class SET relkind = 't' WHERE oid = '{toast}'::regclass")
        other.wait_until_dead_rows_can_go()
