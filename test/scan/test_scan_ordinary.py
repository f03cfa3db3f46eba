"""Drawn ordinary queries on an accelerated table give the same rows with the batch scan as without."""

import os

import pytest
from drawn_tables import check_queries, draw_condition

# Each key, and the type that decides how it can be wrapped.
KEYS = {
    **dict.fromkeys(["page", "small", "big", "uid", "level", "uid % 10", "-page", "coalesce(small, 9)"], "number"),
    **dict.fromkeys(["flag", "page > 50", "uid IS NULL", "small = 1 OR flag", "at >= '2000-01-01'"], "boolean"),
    **dict.fromkeys(["tag", "name", "wide", "code", "upper(tag)", "name || code"], "text"),
    **dict.fromkeys(["mood", "token", "blob", "day", "at", "moment", "CASE WHEN flag THEN mood END"], "other"),
    **dict.fromkeys(["at::date", "moment::date", "date_trunc('week', moment)", "extract(dow FROM at)"], "other"),
    "to_char(date_trunc('day', moment AT TIME ZONE 'Europe/Paris'), 'YYYY-MM-DD HH24:00:00')": "text",
    "concat(extract(dow FROM moment), ':', to_char(moment, 'HH24'))": "text",
    "date_trunc('week', at + interval '1 day') - interval '1 day'": "other",
    "floor(extract(epoch FROM moment) / 7200) * 7200": "number",
}
ANY_WRAPPER = ["{}", "{}", "({})::text", "({}) IS NULL", "ARRAY[{}]::text", "CASE WHEN ({0}) IS NOT NULL THEN {0} END"]
WRAPPERS = {
    "number": ["({}) / 3", "({})::numeric", "({}) > 2", "NOT (({}) > 2)", "coalesce({}, 0)", "nullif({}, 1)"],
    "boolean": ["NOT ({})", "({}) = false", "({})::int", "({}) IS NOT TRUE", "({}) AND true", "NOT ({}) OR false"],
    "text": ["length({})", "({})::varchar", "({})::varchar(2)", "({}) || 'x'", "({}) COLLATE \"C\" < 'n3'"],
    "other": [],
}
COUNTED = [
    *["uid", "page", "small", "big", "level", "flag", "token", "tag", "name", "wide", "code", "padded", "blob"],
    *["day", "at", "moment", "mood", "-uid", "uid * 100000::bigint", "big / 7 + small", "lower(name)", "moment::date"],
    *["uid - 2000000000", "tag || name", "md5(name)::uuid", "nullif(small, 0)", "coalesce(token, md5('')::uuid)"],
]
TOTALS = [
    *["count(*)", "count(uid)", "count(wide)", "bool_or(flag)", "bool_and(page < 170)", "every(flag)"],
    *(f"{f}({x})" for f in ["sum", "avg", "min", "max"] for x in ["small", "page", "big", "level", "uid - page"]),
    *(f"{f}({x})" for f in ["sum", "avg", "min", "max"] for x in ["price", "amount", "rounded", "amount * small"]),
    *(f"{f}({x})" for f in ["min", "max"] for x in ["day", "at", "moment"]),
]
SOURCES = [
    *["t"] * 6,
    "(SELECT * FROM t WHERE uid % 3 > 0) t",
    "(SELECT * FROM t OFFSET 0) t",
    "(SELECT * FROM t WHERE flag UNION ALL SELECT * FROM t WHERE small > 0) t",
    "t JOIN (VALUES (1), (2), (2)) v (n) ON n = small",
    "(VALUES (1), (99)) v (n) LEFT JOIN t ON n = small",
]


def draw_aggregate(rng, is_distinct):
    if not is_distinct:
        call = rng.choice(TOTALS)
    elif rng.random() < 0.2:
        call = f"count(DISTINCT CASE WHEN {draw_condition(rng)} THEN {rng.choice(COUNTED)} END)"
    else:
        call = f"count(DISTINCT {rng.choice(COUNTED)})"
    return f"{call} FILTER (WHERE {draw_condition(rng)})" if rng.random() < 0.2 else call


def wrap(rng, key, spelt=None):
    return rng.choice(ANY_WRAPPER + WRAPPERS[KEYS[key]]).format(spelt or key)


def draw_rows(rng, extra=()):
    """FROM and WHERE. One in twelve has no rows."""
    conditions = [draw_condition(rng) for _ in range(rng.choice([0, 0, 1, 2]))] + list(extra)
    conditions += ["uid < -5"] if rng.randrange(12) == 0 else []
    return f"FROM {rng.choice(SOURCES)}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")


def draw_grouping(rng, extra=()):
    """A query whose columns are c0, c1 and so on."""
    keys = rng.sample(list(KEYS), rng.choice([0, 1, 1, 1, 2, 3]))
    aggregates = [draw_aggregate(rng, True) for _ in range(rng.choice([0, 1, 1, 2, 3] if keys else [1, 2]))]
    aggregates += [draw_aggregate(rng, False) for _ in range(rng.choice([0, 1, 3]))]
    outputs = [wrap(rng, key) for key in keys if rng.random() < 0.9] + aggregates or ["1"]
    having = ["count(DISTINCT small) > 1", "count(*) < 9"]
    having += [f"(({wrap(rng, key)}) IS NOT NULL {rng.choice(['AND', 'OR'])} count(*) > 2)" for key in keys]
    return " ".join(
        [
            f"SELECT {', '.join(f'({output})::text c{i}' for i, output in enumerate(outputs))}",
            draw_rows(rng, extra),
            f"GROUP BY {', '.join(keys)}" if keys else "",
            f"HAVING {rng.choice(having)}" if rng.random() < 0.3 else "",
        ]
    )


def draw_distinct(rng):
    return f"SELECT DISTINCT {', '.join(rng.sample(list(KEYS), rng.choice([1, 2, 3])))} {draw_rows(rng)}"


def draw_ordered(rng):
    """The array keeps the order for the comparison."""
    key, count = rng.choice(list(KEYS)), draw_aggregate(rng, True)
    order = f"{rng.choice([count, wrap(rng, key)])} {rng.choice(['', 'DESC', 'NULLS FIRST'])}, {key}"
    limit = rng.choice(["", "LIMIT 7", "OFFSET 2"])
    return f"SELECT ARRAY(SELECT ({key}, {count})::text {draw_rows(rng)} GROUP BY {key} ORDER BY {order} {limit})"


def draw_renamed(rng):
    """A subquery that the planner flattens, as it does a view, so that the keys are its expressions."""
    inner, outer = rng.sample(list(KEYS), 2)
    return (
        f"SELECT ({wrap(rng, inner, 'k')})::text, ({wrap(rng, outer, 'l')})::text, {draw_aggregate(rng, True)}"
        f" FROM (VALUES (1), (99)) v (n) {rng.choice(['', 'LEFT'])} JOIN (SELECT *, {inner} k, {outer} l FROM t) t"
        " ON n > small AND n < 9 GROUP BY k, l"
    )


def draw_two_levels(rng):
    visitor = rng.choice(["uid", "token", "name", "big, small"])
    inner = f"SELECT count(*) n, min(at) a, max(at) b, count(DISTINCT page) p {draw_rows(rng)} GROUP BY {visitor}"
    return rng.choice(
        [
            f"SELECT sum(n * n), max(b - a), avg(p) FROM ({inner}) s",
            f"SELECT n, count(*), count(DISTINCT a) FROM ({inner}) s GROUP BY n",
            f"WITH s AS MATERIALIZED ({inner}) SELECT count(DISTINCT b), sum(p) FROM s",
        ]
    )


def draw_rescanned(rng):
    inner = draw_grouping(rng, rng.choice([["page > g * 30"], ["g <> 2"], []]))
    return rng.choice(
        [
            f"SELECT g, s.* FROM generate_series(1, 3) g, LATERAL ({inner}) s",
            f"SELECT g, (SELECT max(c0 || g) FROM ({inner}) s) FROM generate_series(1, 3) g",
        ]
    )


def draw_query(rng):
    def draw_counted(rng):
        return f"WITH s AS ({draw_distinct(rng)}) SELECT count(*) FROM s"

    others = [draw_distinct, draw_counted, draw_ordered, draw_renamed, draw_two_levels, draw_rescanned]
    return rng.choice([draw_grouping] * 5 + others)(rng)


def check(db, seed, count):
    unbatched = check_queries(db, seed, count, draw_query, is_accelerated=True)
    assert len(unbatched) < count / 10, "\n".join(unbatched)


@pytest.mark.parametrize("seed", range(2))
def test_drawn_queries(db, seed):
    check(db, seed, 100)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 8))
def test_more_drawn_queries(db, seed):
    check(db, seed + 100 * int(os.environ.get("BITKIT_SEED", 0)), 250)
