"""The batch forms of sketches and bitsets give what their functions give row by row."""

import pytest

KEYS = ["small", "id", "wide", "word", "uid", "bytes", "day", "at", "at_utc", "amount", "address"]
CALLS = [
    *(f"hll_agg({key})" for key in KEYS),
    "hll_agg(id, 6)",
    "approx_count_distinct((small, word))",
    "hll_redis_agg(word)",
    "hll_add_agg(hll_hash_boolean(id > 0))",
    "hll_add_agg(hll_hash_smallint(small, 7), 11, 5, 8192)",
    "hll_add_agg(hll_hash_integer(id))",
    "hll_add_agg(hll_hash_bigint(wide, 2147483647), 14, 5, 0)",
    "hll_add_agg(hll_hash_text(word, 1))",
    "hll_add_agg(hll_hash_bytea(bytes))",
    "bitset_agg(id & 2000000)",
    "count(*) FILTER (WHERE abs(small) <@ bitset_fill('{0}', 90, 700))",
    "count(*) FILTER (WHERE '{}'::bitset @> abs(small))",
]


@pytest.fixture(scope="module")
def events(shared_db):
    """Groups of every size from 1 row to 4,096."""
    shared_db.execute("""
        CREATE TABLE events AS
        SELECT floor(log(2, g))::int AS page, (id % 3000)::smallint AS small, id, id * 4000000007 AS wide,
               repeat('é', g % 20) || id AS word, md5(id::text)::uuid AS uid, int4send(id) AS bytes,
               date '2000-01-01' + id % 9000 AS day, timestamp '2000-01-01' + id * interval '1s' AS at,
               to_timestamp(id) AS at_utc, id / 8.0 AS amount, inet '128.0.0.0' + id AS address
        FROM generate_series(1, 8191) g, nullif(hashint4(g % 5000), hashint4(7)) id ORDER BY hashint8(g);
        ANALYZE events""")
    return shared_db


@pytest.mark.parametrize("grouping", ["", "GROUP BY page ORDER BY page"])
@pytest.mark.parametrize("call", CALLS)
def test_batches_equal_rows(events, call, grouping):
    query = f"SELECT ({call})::text FROM events {grouping}"
    events.execute("SET bitkit.enable_batch_scan = off")
    expected = events.rows(query)
    events.execute("SET bitkit.enable_batch_scan = on")
    assert "Bitkit Batch" in events.plan(query)
    assert events.rows(query) == expected


@pytest.mark.parametrize(
    ("call", "state"),
    [
        ("bitset_agg(CASE WHEN page = 3 THEN -1 ELSE page END)", "22003"),
        ("bitset_agg(CASE WHEN page = 3 THEN 4194303960 ELSE page END)", "54000"),
        ("count(*) FILTER (WHERE CASE WHEN page = 3 THEN -1 ELSE page END <@ '{1}'::bitset)", "22003"),
    ],
)
def test_one_bad_position_in_a_batch(events, call, state):
    assert events.error(f"SELECT {call} FROM events").sqlstate == state
