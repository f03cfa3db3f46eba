"""Bias, error and coverage of hll from 1 to 10^9 keys, beside postgresql-hll. Draws docs/accuracy.svg."""

import math
import random
import statistics
from contextlib import ExitStack

from accuracy_chart import draw_chart
from support import TOP, database, has_extension
from support import hll_model as model
from timing import prepare, report

TRIALS = 400

# Up to here every key is hashed. Beyond, the registers are drawn from their distribution.
HASHED = [1, 10, 100, 1000, 1280, 1536, 2000, 5000, 10000, 20000, 30000, 38000, 41000, 45000, 55000, 70000, 100000]
DRAWN = [10**6, 10**7, 10**8, 10**9]

# Only a, only b, both.
OVERLAPS = [(1e6, 1e6, 1e6), (1e6, 1e6, 2e5), (1e6, 1e6, 2e4), (1e7, 1e5, 1e5), (1e7, 1e4, 1e4)]

NATIVE = "SELECT hll_send(hll_agg(key)) FROM {}"
VERSION_1 = "SELECT hll_send(hll_add_agg(hll_hash_bigint(key), 14, 5)) FROM {}"


def hashed_sketches(db, aggregate, trials):
    """For each count in HASHED, a sketch a trial. A trial's keys are consecutive numbers of its own."""
    keys = "(SELECT generate_series(t * 10000000000 + %s + 1, t * 10000000000 + %s) AS key) keys"
    query = f"""SELECT hll_send(coalesce(earlier::hll || added, added))
                FROM unnest(%s::bytea[]) WITH ORDINALITY AS trials (earlier, t),
                     LATERAL (SELECT hll_send::hll AS added FROM ({aggregate.format(keys)}) built) s ORDER BY t"""
    sketches = [None] * trials
    for done, count in zip([0, *HASHED], HASHED, strict=False):
        sketches = [sketch for (sketch,) in db.rows(query, [sketches, done, count])]
        yield count, sketches


def sketches_by_count(ours, peer, trials):
    """Triples of a count, native sketches and version-1 sketches."""
    hashed = zip(hashed_sketches(ours, NATIVE, trials), hashed_sketches(peer, VERSION_1, trials), strict=True)
    for (count, native), (_, old) in hashed:
        yield count, native, old
    generator = random.Random(1)
    for count in DRAWN:
        drawn = [model.random_registers(generator, count) for _ in range(trials)]
        narrow = ([min(rank, 31) for rank in registers] for registers in drawn)
        yield count, list(map(model.native_registers, drawn)), list(map(model.v1_registers, narrow))


def each(db, expression, sketches):
    return [
        value for (value,) in db.rows(f"SELECT {expression} FROM (SELECT unnest(%s::bytea[])::hll h) s", [sketches])
    ]


def bias_and_rms(estimates, truth):
    """In percent."""
    errors = [100 * (estimate / truth - 1) for estimate in estimates]
    return statistics.fmean(errors), math.sqrt(statistics.fmean(error**2 for error in errors))


def measure_counts(ours, peer, trials):
    curves = {"native": [], "version 1, hll_cardinality": [], "version 1, hll_estimate": []}
    coverage = []
    print(f"{'keys':>13}" + "".join(f"{name:>28}" for name in curves) + "   95% bounds hold")
    for count, native, old in sketches_by_count(ours, peer, trials):
        estimates = each(ours, "#h", native), each(peer, "#h", old), each(ours, "hll_estimate(h)", old)
        for curve, values in zip(curves.values(), estimates, strict=True):
            curve.append((count, *bias_and_rms(values, count)))
        held = statistics.fmean(each(ours, f"(SELECT {count} BETWEEN low AND high FROM hll_bounds(h))", native))
        coverage += [held] * (count > 1536)
        figures = "".join(f"    bias {curve[-1][1]:+5.2f}%  RMS {curve[-1][2]:4.2f}%" for curve in curves.values())
        print(f"{count:13,}{figures}{held:18.1%}", flush=True)

    # The slack is four standard errors of each measurement.
    slack = 4 / math.sqrt(trials)
    bias, rms = (max(abs(point[column]) for point in curves["native"]) for column in (1, 2))
    report("native bias, at worst", f"{bias:.2f}%", "0%", bias < 0.81 * slack)
    report("native RMS error, at worst", f"{rms:.2f}%", "0.81%", rms < 0.81 * (1 + slack / math.sqrt(2)))
    held = statistics.fmean(coverage)
    report("95% bounds hold, where not exact", f"{held:.1%}", "95%", abs(held - 0.95) < 0.22 * slack)
    return curves


def measure_overlaps(db, trials):
    generator = random.Random(2)
    query = "SELECT hll_and_cardinality(a, b), (#a) + (#b) - (#(a || b)) FROM hll(%s) a, hll(%s) b"
    for only_a, only_b, both in OVERLAPS:
        answers = []
        for _ in range(trials):
            pair = model.overlapping_registers(generator, only_a, only_b, both)
            answers.append(db.row(query, list(map(model.native_registers, pair))))
        joint, subtracted = (bias_and_rms(column, both)[1] for column in zip(*answers, strict=True))
        name = f"{both:,.0f} of {only_a + both:,.0f} and {only_b + both:,.0f}"
        report(name, f"overlap RMS {joint:5.1f}%   by inclusion-exclusion {subtracted:5.1f}%")


def measure_one_long_run(db, count):
    """Checks the drawn registers against a sketch that has hashed every key."""
    keys = f"(SELECT generate_series(1, {count}::bigint) AS key) keys"
    estimate, low, high = db.row(
        f"SELECT #h, low, high FROM (SELECT hll_agg(key) h FROM {keys}) s, hll_bounds(h, 0.999)"
    )
    report(f"one sketch of {count:,} keys", f"error {estimate / count - 1:+.2%}", "99.9% bounds", low <= count <= high)


def run(scale):
    scale = min(scale, 1)
    trials = max(int(TRIALS * scale), 10)
    with ExitStack() as stack:
        ours = peer = stack.enter_context(database())
        if has_extension("hll"):
            peer = stack.enter_context(database("hll"))
        else:
            print("postgresql-hll is not installed, so bitkit's version 1 stands in for it")
        prepare(ours)
        prepare(peer)
        curves = measure_counts(ours, peer, trials)
        measure_overlaps(ours, trials // 2)
        measure_one_long_run(ours, int(1e9 * scale))
    if scale == 1:
        (TOP / "docs/accuracy.svg").write_text(draw_chart(curves))
