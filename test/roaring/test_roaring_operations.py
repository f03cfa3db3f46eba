"""Every scalar operation against Python sets, in both widths, with and without the cache."""

import bisect
import math
import operator
import random

import pytest
from support import database
from support.roaring_model import NARROW, WIDE, members_of, random_set, store

OPERATIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "andnot": operator.sub}


@pytest.fixture(
    scope="module",
    params=[
        (NARROW, "64MB"),
        *(pytest.param(more, marks=pytest.mark.slow) for more in [(NARROW, "0"), (WIDE, "64MB"), (WIDE, "0")]),
    ],
    ids=lambda param: f"{param[0].bits}-cache-{param[1]}",
)
def world(request):
    width, cache_size = request.param
    rng = random.Random(f"{width.bits} {cache_size}")
    sets = [random_set(rng, width, largest=number < 4) for number in range(12)]
    sets += [set(), sets[0], sets[1], set(sorted(sets[2])[:-1]), set(sorted(sets[3])[::3])]
    with database() as db:
        db.execute(f"SET bitkit.cache_size = '{cache_size}'")
        store(db, width, sets)
        yield db, width, sets, rng


def positions(rng, width, members):
    edges = [base + low for base in width.bases for low in (0, 1, 65535)]
    near = [member + step for member in rng.sample(sorted(members), min(4, len(members))) for step in (0, 1)]
    return [position for position in rng.sample(edges, 6) + near if position < 1 << width.bits]


@pytest.mark.parametrize("name", OPERATIONS)
def test_algebra(world, name):
    db, width, sets, _ = world
    query = f"SELECT x.id, y.id, RB_{name}(x.b, y.b)::bytea, RB_{name}_cardinality(x.b, y.b) FROM sets x, sets y"
    for i, j, flat, count in db.rows(width.sql(query + " WHERE (x.id + y.id) % 6 = 0")):
        expected = OPERATIONS[name](sets[i], sets[j])
        assert (members_of(width, flat), count) == (expected, len(expected))


def test_results_as_operands(world):
    db, width, sets, _ = world
    query = """SELECT x.id, y.id, z.id, (((x.b & y.b) # z.b) - (y.b - x.b))::bytea, (x.b & y.b) <@ x.b,
                      ((x.b | y.b) - y.b) = RB_runoptimize(x.b - y.b)::bytea::TYPE,
                      RB_hash(x.b & y.b) = RB_hash((y.b & x.b)::bytea::TYPE)
               FROM sets x, sets y, sets z WHERE (x.id * 7 + y.id * 3 + z.id) % 61 = 0"""
    for i, j, k, flat, *identities in db.rows(width.sql(query)):
        assert members_of(width, flat) == ((sets[i] & sets[j]) ^ sets[k]) - (sets[j] - sets[i])
        assert all(identities)


def test_predicates_and_order(world):
    db, width, sets, _ = world
    lists = [sorted(members) for members in sets]
    query = """SELECT x.id, y.id, x.b @> y.b, x.b <@ y.b, x.b && y.b, x.b = y.b, x.b <> y.b, x.b < y.b, x.b >= y.b,
                      RB_hash(x.b) = RB_hash(y.b), RB_jaccard_dist(x.b, y.b) FROM sets x, sets y"""
    for i, j, *answers, jaccard in db.rows(width.sql(query)):
        a, b = sets[i], sets[j]
        less = lists[i] < lists[j]
        assert answers == [a >= b, a <= b, not a.isdisjoint(b), a == b, a != b, less, not less, a == b]
        assert jaccard == len(a & b) / len(a | b) if a or b else math.isnan(jaccard)


# The second form makes the operand an expanded value.
@pytest.mark.parametrize("b", ["b", "(b | b)"])
def test_members_and_positions(world, b):
    db, width, sets, rng = world
    for number, members in enumerate(sets):
        ordered = sorted(members)
        listed = width.listed(members)
        query = f"SELECT #{b}, RB_is_empty({b}), RB_min({b}), RB_max({b}), RB_to_array({b}) FROM sets WHERE id = %s"
        ends = (listed[0], listed[-1]) if listed else (None, None)
        assert db.row(width.sql(query), [number]) == (len(members), not members, *ends, listed)
        query = f"SELECT ARRAY(SELECT RB_iterate({b})) = RB_to_array(b) FROM sets WHERE id = %s"
        assert db.value(width.sql(query), [number])
        for member in positions(rng, width, members):
            query = f"""SELECT {b} @> m, m <@ {b}, RB_rank({b}, m), RB_index({b}, m), #({b} | m), #(m | {b}),
                               RB_cardinality({b} - m), ({b} | m) @> m, ({b} - m) @> m
                        FROM sets, CAST(%s AS MEMBER) m WHERE id = %s"""
            present, rank = member in members, bisect.bisect(ordered, member)
            grown = len(members) + (not present)
            expected = (present, present, rank, rank - 1 if present else -1, grown, grown, grown - 1, True, False)
            assert db.row(width.sql(query), [width.signed(member), number]) == expected


def test_ranges(world):
    db, width, sets, rng = world
    for number, members in enumerate(sets):
        for start in rng.sample(positions(rng, width, members), 2):
            end = min(start + rng.choice([1, 2, 70, 65536, 140000]), 1 << width.bits)
            span = set(range(start, end))
            query = """SELECT RB_fill(b, s, e)::bytea, RB_clear(b, s, e)::bytea, RB_flip(b, s, e)::bytea,
                              RB_range(b, s, e)::bytea, RB_range_cardinality(b, s, e)
                       FROM sets, CAST(%s AS bigint) s, CAST(%s AS bigint) e WHERE id = %s"""
            *flats, count = db.row(width.sql(query), [width.bound(start), width.bound(end), number])
            expected = [members | span, members - span, members ^ span, members & span]
            assert ([members_of(width, flat) for flat in flats], count) == (expected, len(expected[3]))


def test_pages_of_long_ranges(world):
    db, width, sets, rng = world
    for number, members in enumerate(sets):
        for _ in range(4):
            start, end = rng.sample([0, *positions(rng, width, members)], 2)
            end = rng.choice([end or 1, 1 << width.bits])
            limit, offset, reverse = rng.choice([1, 5, 5000, 2**63 - 1]), rng.choice([0, 3, 4500]), rng.random() < 0.5
            inside = sorted((member for member in members if start <= member < end), reverse=reverse)
            query = """SELECT RB_select(b, %s, %s, %s, s, e)::bytea, RB_range_cardinality(b, s, e), #RB_clear(b, s, e)
                       FROM sets, CAST(%s AS bigint) s, CAST(%s AS bigint) e WHERE id = %s"""
            arguments = [limit, offset, reverse, width.bound(start), width.bound(end), number]
            page, *counts = db.row(width.sql(query), arguments)
            assert members_of(width, page) == set(inside[offset:][:limit])
            assert counts == [len(inside), len(members) - len(inside)]


def test_shifts(world):
    db, width, sets, rng = world
    distances = [0, 1, 63, 64, 65535, 65536, 70001, 2**31, 2**32 - 1, 2**32, 2**63 - 1]
    for number, members in enumerate(sets):
        for distance in rng.sample([*distances, *(-d for d in distances), -(2**63)], 3):
            query = "SELECT (b >> d)::bytea, (b << d)::bytea FROM sets, CAST(%s AS bigint) d WHERE id = %s"
            for flat, step in zip(db.row(query, [distance, number]), [distance, -distance], strict=True):
                assert members_of(width, flat) == {m + step for m in members if 0 <= m + step < 1 << width.bits}


def test_runs(world):
    db, width, sets, rng = world
    for number, members in enumerate(sets):
        starts = sorted(member for member in members if member - 1 not in members)
        ends = sorted(member + 1 for member in members if member + 1 not in members)
        runs = list(zip(starts, ends, strict=True))
        found = db.rows(width.sql("SELECT r.* FROM sets, RB_runs(b) r WHERE id = %s"), [number])
        assert found == [(width.bound(start), width.bound(end)) for start, end in runs]
        longest = db.value(width.sql("SELECT RB_longest_run(b) FROM sets WHERE id = %s"), [number])
        assert longest == max((end - start for start, end in runs), default=0)
        for member in positions(rng, width, members):
            query = width.sql("SELECT RB_run_ending_at(b, %s) FROM sets WHERE id = %s")
            expected = member - starts[bisect.bisect(starts, member) - 1] + 1 if member in members else 0
            assert db.value(query, [width.signed(member), number]) == expected


def test_samples(world):
    db, width, sets, _ = world
    query = """SELECT id, n, RB_sample(b, n, 7)::bytea, RB_sample(RB_runoptimize(b), n, 7)::bytea, #RB_sample(b, n)
               FROM sets, unnest(ARRAY[0, 1, 50, #b / 2, #b / 2 + 1, #b + 1]) n""".replace("#b", "(#b)")
    for number, size, flat, again, count in db.rows(width.sql(query)):
        sample = members_of(width, flat)
        assert sample <= sets[number] and sample == members_of(width, again)
        assert len(sample) == count == min(size, len(sets[number]))


@pytest.mark.parametrize("size", [30, 170])
def test_samples_are_uniform(db, size):
    """Chi-squared over 200 members in containers of very different sizes; 199 degrees of freedom."""
    query = """SELECT count(*) FROM generate_series(1, 2000) seed,
               rb_iterate(rb_sample(rb_fill('{70000,-1}', 131000, 131198), %s, seed)) m GROUP BY m"""
    counts = [count for (count,) in db.rows(query, [size])]
    share = size / 200
    assert len(counts) == 200
    assert 140 < sum((count - 2000 * share) ** 2 / (2000 * share * (1 - share)) for count in counts) < 270


def test_casts_between_widths(db):
    rng = random.Random(5)
    sets = [random_set(rng, NARROW) for _ in range(8)]
    store(db, NARROW, sets)
    query = """SELECT id, rb64_to_array(b::roaringbitmap64), rb64_to_array(rb64_from_unsigned(b)),
                      b::roaringbitmap64::roaringbitmap = b FROM sets"""
    for number, signed, unsigned, returns in db.rows(query):
        assert (signed, unsigned, returns) == (NARROW.listed(sets[number]), sorted(sets[number]), True)
