"""Expanded values give the same answers wherever PostgreSQL flattens them.

From version 17, a sort does so in memory that cannot be freed piece by piece.
"""

import pytest
from support.samples import ROWS, aggregate_calls

RESULTS = [
    "a_roaringbitmap | 5",
    "a_roaringbitmap64 # (a_roaringbitmap64 >> 1)",
    "a_bitset | 5",
    "a_bitset & a_bitset",
    "an_hll || an_hll",
    "hll_insert(an_hll, id)",
    "a_version_1_hll || a_hashval",
    "bloom_add(a_bloom, id)",
    "a_bloom | a_bloom",
    "a_bsi + a_bsi",
    "a_bsi64 & a_roaringbitmap64",
    "bloom_add(counting_bloom_create(50), id)",
]


@pytest.fixture(scope="module")
def rows(shared_db):
    shared_db.execute(f"CREATE TABLE t AS {ROWS}; ANALYZE t")
    return shared_db


@pytest.mark.parametrize("result", RESULTS)
def test_results_through_a_sort(rows, result):
    plain = rows.rows(f"SELECT id, ({result})::text FROM t WHERE id <= 200")
    query = f"SELECT id, r FROM (SELECT id, {result} AS r FROM t WHERE id <= 200 OFFSET 0) s ORDER BY id + 0"
    assert rows.rows(f"SELECT id, r::text FROM ({query}) sorted") == sorted(plain)


def test_partial_states_through_a_sort(rows):
    queries = [f"SELECT day, ({call})::text FROM t GROUP BY day ORDER BY day" for call in aggregate_calls(rows)]
    serial = [rows.rows(query) for query in queries]
    with rows.another() as parallel:
        parallel.force_parallel()
        parallel.execute("SET bitkit.enable_batch_scan = off")
        plans = [parallel.plan(query) for query in queries]
        assert any(0 < plan.find("Sort") < plan.find("Partial HashAggregate") for plan in plans)
        assert [parallel.rows(query) for query in queries] == serial
