"""The estimators against their formulas, and against the truth."""

import itertools
import math
import random
import statistics

import pytest
from support import hll_model as model

OVERLAP = """SELECT hll_andnot_cardinality(a, b), hll_andnot_cardinality(b, a), hll_and_cardinality(a, b),
                    hll_jaccard(a, b) FROM hll(%s) a, hll(%s) b"""


def rms(errors):
    return math.sqrt(statistics.fmean(error**2 for error in errors))


@pytest.mark.parametrize("log2m", [4, 5, 9, 14])
def test_native_counts_follow_the_improved_estimator(shared_db, log2m):
    generator = random.Random(log2m)
    for count in [2**log2m * share for share in (0.2, 1, 2.5, 100)] + [1e9, 1e12, 1e17, 2**64, 1e30]:
        registers = model.random_registers(generator, count, log2m)
        answers = shared_db.row(
            "SELECT #h, hll_estimate(h), #(h || h) FROM hll(%s) h", [model.native_registers(registers)]
        )
        assert answers == pytest.approx((model.improved_estimate(registers),) * 3, rel=1e-9)


@pytest.mark.parametrize("count", [100, 640, pytest.param(3000, marks=pytest.mark.slow)])
def test_error_and_coverage_on_real_keys(shared_db, count):
    """With 256 registers, so that 600 trials are quick. 640 is where version 1 is biased."""
    trials = shared_db.rows(
        """SELECT #h, hll_estimate(old), %(n)s BETWEEN usual.low AND usual.high, %(n)s BETWEEN half.low AND half.high
           FROM (SELECT hll_agg(g, 8) h, hll_add_agg(hll_hash_integer(g), 8) old
                 FROM generate_series(0, 600 * %(n)s::int - 1) g GROUP BY g / %(n)s) s,
                hll_bounds(h) usual, hll_bounds(h, 0.5) half""",
        {"n": count},
    )
    native, improved, usual, half = zip(*trials, strict=True)
    for estimates in native, improved:
        assert statistics.fmean(estimates) == pytest.approx(count, rel=0.012)
        assert rms(estimate / count - 1 for estimate in estimates) < 1.1 * 1.04 / 16
    assert 0.925 < statistics.fmean(usual) < 0.985
    assert 0.44 < statistics.fmean(half) < 0.64


def test_bounds_are_as_wide_as_the_standard_error_says(shared_db):
    sketch = model.native_registers(model.random_registers(random.Random(1), 3e9))
    for confidence in 0.5, 0.95, 0.999:
        low, high = shared_db.row("SELECT * FROM hll_bounds(%s::hll, %s)", [sketch, confidence])
        width = statistics.NormalDist().inv_cdf((1 + confidence) / 2)
        assert math.log(high / low) / 2 == pytest.approx(width * 1.04 / 128, rel=0.01)


@pytest.mark.slow
def test_the_overlap_is_the_maximum_of_the_likelihood(shared_db):
    generator = random.Random(2)
    for log2m, *sizes in itertools.product([4, 10], [0, 300, 1e5, 1e8], [0, 300, 1e5], [0, 40, 1e4, 1e7]):
        first, second = model.overlapping_registers(generator, *sizes, log2m)
        if not any(first) or not any(second):
            continue
        *found, jaccard = shared_db.row(OVERLAP, [model.native_registers(first), model.native_registers(second)])
        assert jaccard == pytest.approx(found[2] / sum(found), rel=1e-3, abs=1e-6)

        rivals = [sizes]
        for steps, share in itertools.product(itertools.product([-1, 0, 1], repeat=3), [1e-4, 0.01]):
            rivals.append([max(rate + step * share * sum(found), 0) for rate, step in zip(found, steps, strict=True)])
            rivals.append([rate * (1 + step * share * 10) for rate, step in zip(found, steps, strict=True)])
        best_rival = max(model.joint_log_likelihood(first, second, *rates) for rates in rivals)
        assert model.joint_log_likelihood(first, second, *found) > best_rival - 0.01, (log2m, sizes, found)


def test_the_overlap_beats_inclusion_exclusion(shared_db):
    generator = random.Random(3)
    query = "SELECT hll_and_cardinality(a, b), (#a) + (#b) - (#(a || b)) FROM hll(%s) a, hll(%s) b"
    trials = [
        shared_db.row(
            query, list(map(model.native_registers, model.overlapping_registers(generator, 1e6, 3e4, 3e4, 11)))
        )
        for _ in range(100)
    ]
    joint, subtracted = (rms(estimate / 3e4 - 1 for estimate in column) for column in zip(*trials, strict=True))
    assert joint < 0.9 * subtracted


def test_overlap_of_exact_sketches_is_exact(shared_db):
    generator = random.Random(4)
    for _ in range(40):
        a, b = (set(generator.sample(range(-80, 80), generator.randint(1, 160))) for _ in range(2))
        expected = (len(a - b), len(b - a), len(a & b), len(a & b) / len(a | b))
        assert shared_db.row(OVERLAP, [model.v1_sketch(a), model.v1_sketch(b)]) == expected
        assert shared_db.row(OVERLAP, [model.native_sketch(a, 11), model.native_sketch(b, 18)]) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [("hll_agg(g, 16)", "hll_agg(g)"), ("hll_add_agg(hll_hash_integer(g), 14)",) * 2, ("hll_redis_agg(g::text)",) * 2],
)
def test_overlap_on_real_keys(shared_db, first, second):
    query = f"""SELECT hll_send({first} FILTER (WHERE g BETWEEN %s AND %s)), hll_send({second} FILTER (WHERE g > 10000))
                FROM generate_series(1, 50000) g"""
    assert shared_db.row(OVERLAP, shared_db.row(query, [1, 30000])) == pytest.approx((1e4, 2e4, 2e4, 0.4), rel=0.04)

    # Here the first sketch is still exact, unless it has Redis's hash.
    assert shared_db.row(OVERLAP, shared_db.row(query, [9501, 10500]))[:3] == pytest.approx((500, 39500, 500), rel=0.15)


@pytest.mark.parametrize("per_register", [2, 2.5, 2.7, 3.5, 6])
def test_version_1_counts_are_unbiased(shared_db, per_register):
    """The mean of 150 trials has a standard error of 0.2%. The original estimator is 2.4% high at 2.5."""
    keys = int(2048 * per_register)
    mean = shared_db.value(
        f"""SELECT avg((SELECT #hll_add_agg(hll_hash_integer(g, seed)) FROM generate_series(1, {keys}) g))
            FROM generate_series(1, 150) seed"""
    )
    assert mean == pytest.approx(keys, 0.007)
