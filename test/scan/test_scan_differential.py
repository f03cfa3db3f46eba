"""Drawn queries with bitkit's own aggregates and probes give the same rows with the batch scan as without."""

import pytest
from drawn_tables import PROBES, check_queries, draw_condition

KEYS = [
    *["page", "small", "big", "flag", "day", "mood", "token", "tag", "name", "level", "wide", "uid", "at"],
    *["at::date", "moment::date", "(moment AT TIME ZONE 'Europe/Berlin')::date", "uid % 10", "upper(tag)"],
    *["page > 50", "coalesce(small, 9)"],
]
BUILDERS = [
    *["rb_agg(uid)", "rb_build_agg(page)", "rb64_agg(big)", "rb64_build_agg(uid + 5000000000)", "bitset_agg(uid)"],
    *["hll_agg(uid)", "hll_agg(wide, 10)", "hll_agg(token)", "hll_redis_agg(lower(name))", "hll_agg(uid, NULL)"],
    *["approx_count_distinct(big)", "approx_count_distinct(tag)", "approx_count_distinct(day)"],
    *["hll_add_agg(hll_hash_integer(uid))", "hll_add_agg(hll_hash_text(wide, 7), 10, 4)"],
    *["hll_add_agg(hll_hash_bigint(big))", "hll_add_agg(hll_hash_any(token))", "hll_add_agg(hll_hash_boolean(flag))"],
    *["bloom_agg(uid)", "bloom_agg(name, 100)", "bloom_agg(token, (SELECT 50), 0.1)", "counting_bloom_agg(page, 20)"],
    *["bsi_sum_agg(uid, page)", "bsi_count_agg(page)", "bsi_min_agg(small, big)", "bsi64_max_agg(big, uid)"],
]
TOTALS = [
    *["count(*)", "count(uid)", "count(wide)", "count(price + 1)", "sum(small)", "sum(page)", "sum(big)"],
    *["min(page)", "max(page)", "min(big)", "max(small)", "max(day)", "min(at)", "sum(uid - page)"],
]


def draw_funnel(rng):
    steps = f"ARRAY[{', '.join(draw_condition(rng) for _ in range(rng.choice([1, 3, 3, 12, 32])))}]"
    call = rng.choice(["rb_funnel_agg(page, uid, {}, 9000)", "rb64_funnel_agg(big, at, {}, interval '1 day')"])
    return rng.choice([call, "rb_funnel_agg(small, moment, {})"]).format(steps)


def draw_query(rng):
    keys = rng.sample(KEYS, rng.choice([0, 0, 1, 1, 1, 2, 3]))
    builders = rng.sample(BUILDERS, rng.choice([0, 1, 1, 2]))
    if not keys and rng.random() < 0.4:
        builders.append(draw_funnel(rng))
    aggregates = builders + rng.sample(TOTALS, rng.randint(0 if builders else 1, 2))
    aggregates = [f"{a} FILTER (WHERE {draw_condition(rng)})" if rng.random() < 0.3 else a for a in aggregates]
    conditions = [draw_condition(rng) for _ in range(rng.choice([0, 1, 1, 2]))] + (
        [] if builders else [rng.choice(PROBES)]
    )
    return " ".join(
        [
            f"SELECT {', '.join(f'md5(({output})::text)' for output in keys + aggregates)} FROM t",
            f"WHERE {' AND '.join(conditions)}" if conditions else "",
            f"GROUP BY {', '.join(keys)}" if keys else "",
            "HAVING count(*) > 2" if rng.random() < 0.2 else "",
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_drawn_queries(db, seed):
    assert len(check_queries(db, seed, 60, draw_query)) < 6


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 8))
def test_more_drawn_queries(db, seed):
    assert len(check_queries(db, seed, 120, draw_query)) < 12
