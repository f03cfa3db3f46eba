"""The bytes that bitkit_advise predicts, against values really built from uniformly spread keys."""

import random

import pytest


def advised(db, structure, question, n, universe=None, error=0):
    query = "SELECT bytes, error FROM bitkit_advise(%s, %s, %s, %s) WHERE structure = %s"
    return db.row(query, [question, n, universe, error, structure])


def built(db, expression, n, universe):
    """The size of an aggregate over `n` distinct values of `id` below `universe`."""
    ids = random.Random(n).sample(range(universe), n)
    literal = "{" + ",".join(map(str, ids)) + "}"
    return db.value(f"SELECT pg_column_size({expression}) FROM unnest(%s::bigint[]) id", [literal])


@pytest.mark.parametrize(("n", "universe"), [(200, 366), (100, 10**7), (140_000, 150_000), (10_000, 10**8)])
def test_bitset(shared_db, n, universe):
    predicted, _ = advised(shared_db, "bitset", "membership", n, universe)
    assert predicted == pytest.approx(built(shared_db, "bitset_agg(id)", n, universe), rel=0.1)


@pytest.mark.parametrize(
    ("n", "universe"),
    [
        (1, 10),
        (100, 366),
        (366, 366),
        (300_000, 300_000),
        (100, 2**31),
        (30_000, 2**31),  # about one member a container
        (100_000, 10**8),
        (62_500, 10**6),  # where arrays give way to bitmaps
        (100_000, 200_000),
        (198_000, 200_000),  # runs
        (100, 4 * 10**9),
        (50_000, 10**12),
        (20_000, 10**14),  # about one member a bucket
        (10_000, 10**18),
    ],
)
def test_roaring(shared_db, n, universe):
    wide = universe > 2**31
    predicted, _ = advised(shared_db, "roaringbitmap64" if wide else "roaringbitmap", "membership", n, universe)
    aggregate = "rb64_build_agg(id)" if wide else "rb_build_agg(id::int)"
    assert predicted == pytest.approx(built(shared_db, aggregate, n, universe), rel=0.1)


@pytest.mark.parametrize(
    ("n", "universe"),
    [(1, 10), (100, 366), (70_000, 70_000), (30_000, 2**31), (50_000, 10**8), (50_000, 200_000), (10_000, 10**18)],
)
def test_bsi(shared_db, n, universe):
    name = "bsi64" if universe > 2**31 else "bsi"
    predicted, _ = advised(shared_db, name, "values", n, universe)
    size = built(shared_db, f"{name}_sum_agg(id, hashint8(id) & 1048575)", n, universe)
    assert predicted == pytest.approx(size, rel=0.1)


@pytest.mark.parametrize(("n", "error"), [(10, 0.01), (10_000, 0.01), (50_000, 0.0001), (50_000, 0.2)])
def test_bloom(shared_db, n, error):
    size = built(shared_db, f"bloom_agg(id::text, {n}, {error})", n, 10**12)
    assert advised(shared_db, "bloom", "membership", n, error=error) == (size, error)


@pytest.mark.parametrize("n", [10, 1000, 2000, 4000, 100_000])
@pytest.mark.parametrize(("error", "log2m"), [(0.3, 4), (0.05, 9), (0.01, 14), (0.0021, 18)])
def test_hll(shared_db, n, error, log2m):
    predicted, reached = advised(shared_db, "hll", "count", n, error=error)
    assert reached == pytest.approx(1.04 / 2 ** (log2m / 2))
    assert predicted == pytest.approx(built(shared_db, f"hll_agg(id::text, {log2m})", n, 10**12), rel=0.1)


@pytest.mark.parametrize("n", [1, 1000, 30_000])
@pytest.mark.parametrize(("question", "more_columns"), [("membership", ""), ("values", ", value bigint DEFAULT 1")])
@pytest.mark.parametrize(("key", "universe"), [("hashint8extended(n, 0)", 2.0**64), ("md5(n::text)", None)])
def test_table(shared_db, n, question, more_columns, key, universe):
    predicted, _ = advised(shared_db, "table", question, n, universe)
    with shared_db.transaction(force_rollback=True):
        # CREATE TABLE AS would reserve empty pages ahead, on PostgreSQL 16 and later.
        shared_db.execute(f"CREATE TABLE keys (key {'bigint' if universe else 'text'}{more_columns})")
        shared_db.execute(f"INSERT INTO keys SELECT {key} FROM generate_series(1, {n}) n")
        shared_db.execute("ALTER TABLE keys ADD PRIMARY KEY (key)")
        size = shared_db.value("SELECT pg_relation_size('keys') + pg_relation_size('keys_pkey')")
    assert predicted == pytest.approx(size, rel=0.1)
