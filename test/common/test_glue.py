"""What all types share: member lists, output that keeps out of the cache, sorting, and large window results."""

import random

import pytest
from support import hll_model as model

SET_TYPES = ["roaringbitmap", "roaringbitmap64", "bitset"]


@pytest.mark.parametrize("name", SET_TYPES)
def test_elements_may_be_quoted(shared_db, name):
    assert shared_db.value(f"SELECT %s::{name} = '{{1,2,3}}'", ['{"1", " 2 " ,3}'])
    for literal in ['{"1}', '{1"}', '{""}', '{"1,2"}', '{"1""2"}', "{NULL}", '{"NULL"}', "{{1}}", '{"{1}"}', '{"']:
        assert shared_db.error(f"SELECT %s::{name}", [literal]).sqlstate in ("22P02", "22023"), literal


@pytest.mark.parametrize("value", ["bitset_agg(g * 9)", "hll_agg(g)", "bloom_agg(g, 20000)", "rb_agg(g * 9)"])
def test_output_keeps_out_of_the_cache(shared_db, value):
    shared_db.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT {value} v FROM generate_series(1, 20000) g")
    with shared_db.another() as reader:
        for binary in False, False, True, True:
            assert len(reader.execute("SELECT v FROM t", binary=binary).fetchone()[0]) > 10000
        assert reader.value("SELECT entries FROM bitkit_cache_stats()") == 0


def test_sorting_skewed_numbers(shared_db):
    """An exact sketch stores its hashes in order, and any number can be a hash."""
    generator = random.Random(1)
    for count in 2, 24, 25, 512, 513, 8000:
        for draw in (
            lambda: generator.getrandbits(64),
            lambda: generator.getrandbits(generator.randint(1, 64)),
            lambda: generator.randrange(-300, 300),
            lambda: generator.getrandbits(3) << 61 | generator.getrandbits(3) << 30 | generator.getrandbits(9),
        ):
            numbers = [model.signed(draw()) for _ in range(count)]
            assert shared_db.value(
                "SELECT hll_send(hll_add_many(hll_empty(11, 5, 8192), %b::bigint[]::hll_hashval[]))", [numbers]
            ) == model.v1_explicit(set(numbers), 11, 5, 8192)


@pytest.mark.slow
@pytest.mark.parametrize("frame", ["ROWS 1 PRECEDING", "ROWS UNBOUNDED PRECEDING"])
def test_very_large_window_results(shared_db, frame):
    assert shared_db.rows(
        f"""SELECT bitset_to_array(bitset_or_agg(bitset_build(ARRAY[g, 300000000])) OVER (ORDER BY g {frame}))
            FROM generate_series(1, 2) g"""
    ) == [([1, 300000000],), ([1, 2, 300000000],)]
