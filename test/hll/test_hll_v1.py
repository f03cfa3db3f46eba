"""Version-1 sketches give the bytes and counts of the format's description, and of postgresql-hll."""

import itertools
import math
import random

import pytest
from support import database, has_extension
from support import hll_model as model

BUILD = "SELECT hll_send(hll_add_agg(h::hll_hashval, %s, %s, %s, %s)) FROM unnest(%s::bigint[]) h"


def random_parameters(generator, log2ms=range(13), regwidths=range(1, 8)):
    expthresh = generator.choice([-1, -1, 0, 1, 2, 16, 256])
    return generator.choice(log2ms), generator.choice(regwidths), expthresh, generator.randrange(2)


def random_hashes(generator, log2m):
    """Of every size around the changes of form, with repeats, small numbers and high ranks."""
    count = generator.choice([1, 2, 3, 17, int(2**log2m * 2 ** generator.uniform(-5, 2)) + 1])
    kinds = [lambda: generator.getrandbits(64)] * 30
    kinds += [lambda: generator.randrange(-3, 40), lambda: generator.getrandbits(log2m + 1) | 1 << 62]
    hashes = [model.signed(generator.choice(kinds)()) for _ in range(count)]
    return hashes + hashes[::3]


def same_number(a, b):
    return a == b or (math.isnan(a) and math.isnan(b))


@pytest.fixture(scope="module")
def peer():
    if not has_extension("hll"):
        pytest.skip("postgresql-hll is not installed")
    with database("hll") as session:
        yield session


def test_building_and_uniting_give_the_described_bytes(shared_db):
    generator = random.Random(1)
    for parameters in [random_parameters(generator) for _ in range(300)] + [(17, 7, -1, 1), (17, 7, 0, 1)]:
        left, right = (random_hashes(generator, min(parameters[0], 13)) for _ in range(2))
        a, b = model.v1_sketch(left, *parameters), model.v1_sketch(right, *parameters)
        both = model.v1_sketch(left + right, *parameters)
        assert shared_db.value(BUILD, [*parameters, left]) == a, parameters
        assert shared_db.row(
            "SELECT hll_send(a || b), hll_send(b || (a || a)), hll_send(a || h || b),"
            " (SELECT hll_send(hll_union_agg(s)) FROM unnest(ARRAY[a, NULL, b]) s)"
            " FROM (SELECT %s::hll a, %s::hll b, %s::bigint::hll_hashval h) s",
            [a, b, right[0]],
        ) == (both, both, both, both), parameters
        assert shared_db.value("SELECT hll_send(%s::bigint::hll_hashval || %s::hll)", [right[0], a]) == model.v1_sketch(
            [*left, right[0]], *parameters
        )


@pytest.mark.parametrize("regwidth", range(1, 8))
def test_counts_follow_the_formulas(shared_db, regwidth):
    generator = random.Random(regwidth)
    for log2m, keys_a_register in itertools.product([4, 5, 6, 7, 11], [0.02, 0.5, 2.4, 2.6, 50, 1e6, 1e10, 1e15]):
        drawn = model.random_registers(generator, keys_a_register * 2**log2m, log2m)
        registers = [min(rank, 2**regwidth - 1) for rank in drawn]
        original, improved = shared_db.row(
            "SELECT #h, hll_estimate(h) FROM hll(%s) h", [model.v1_registers(registers, regwidth)]
        )
        assert same_number(original, model.original_estimate(registers, regwidth))
        assert improved == pytest.approx(model.improved_estimate(registers, regwidth), rel=1e-9)


def test_ranks_that_no_hash_gives_are_kept(shared_db):
    registers = [0] * 2048
    registers[3], registers[700] = 127, 54
    stored = model.v1_registers(registers, 7)
    assert shared_db.row("SELECT hll_send(h || h), #h FROM hll(%s) h", [stored]) == (
        stored,
        model.original_estimate(registers, 7),
    )


def test_folding_equals_building_at_that_precision(shared_db):
    generator = random.Random(2)
    for _ in range(60):
        log2m, *rest = random_parameters(generator, range(4, 12))
        hashes = [model.signed(generator.getrandbits(64)) for _ in range(int(2 ** generator.uniform(0, 12)))]
        lower = generator.randint(4, log2m)
        folded = shared_db.value(
            "SELECT hll_send(hll_fold(%s::hll, %s))", [model.v1_sketch(hashes, log2m, *rest), lower]
        )
        assert folded == model.v1_sketch(hashes, lower, *rest)


def is_in_biased_range(printed):
    """Whether the peer counts this sketch too high, going by what hll_print shows of it."""
    heading, *lines = printed.splitlines()
    ranks = [int(rank) for line in lines for rank in line.split(":")[1].split()] if "COMPRESSED" in heading else []
    return bool(ranks) and 2.5 <= 0.7213 / (1 + 1.079 / len(ranks)) * len(ranks) / sum(2.0**-r for r in ranks) <= 5


@pytest.mark.debian
@pytest.mark.slow
def test_bytes_counts_and_print_equal_the_peers(shared_db, peer):
    """Its own faults are left out: wide registers, words under 8 bits, and printing under 32 registers."""
    generator = random.Random(3)
    inspect = (
        "SELECT hll_send(h), #h, hll_print(h)::text, hll_schema_version(h), hll_type(h), hll_log2m(h),"
        " hll_regwidth(h), hll_expthresh(h)::text, hll_sparseon(h) FROM (SELECT %s::bytea::hll || %s::bytea::hll h) s"
    )
    for _ in range(200):
        parameters = random_parameters(generator, range(7, 14), range(1, 6))
        limit = generator.choice([-1, -1, 0, 20, 100000])
        for session in shared_db, peer:
            session.execute("SELECT hll_set_max_sparse(%s)", [limit])
        sketches = []
        for _ in range(2):
            arguments = [*parameters, random_hashes(generator, parameters[0])]
            sketches.append(peer.value(BUILD, arguments))
            assert shared_db.value(BUILD, arguments) == sketches[-1], parameters
        ours, theirs = list(shared_db.row(inspect, sketches)), list(peer.row(inspect, sketches))
        if is_in_biased_range(theirs[2]):
            del ours[1], theirs[1]
        assert repr(ours) == repr(theirs), parameters
    for session in shared_db, peer:
        session.execute("SELECT hll_set_max_sparse(-1)")


@pytest.mark.parametrize(
    "call",
    [
        "hll_hash_boolean(g > 20, g)",
        "hll_hash_smallint((g * -700)::smallint, g)",
        "hll_hash_integer(g * -7000001, g * 50000000)",
        "hll_hash_integer(g, -1 - g)",
        "hll_hash_bigint(g * -7000000000000001)",
        "hll_hash_text(left(repeat(md5(g::text), 2), g) || repeat('é', g & 1), g)",
        "hll_hash_bytea(substr(sha512(int4send(g)), 1, g))",
        "hll_hash_text(repeat(md5(g::text), 500))",
        *(
            f"hll_hash_any({value}, g)"
            for value in [
                "g > 20",
                "g::smallint",
                "g",
                "-g::bigint",
                "g::float4 / 3",
                "g::float8 / 3",
                "round(g / 3.0, g)",
                "g::text::char(20)",
                "g::text::name",
                "md5(g::text)::uuid",
                "date '1999-12-10' + g",
                "g * interval '1 day 1 second'",
                "ARRAY[g, NULL]",
                "to_jsonb(g)",
                "('10.0.0.' || g)::inet",
                "left(md5(g::text), 12)::macaddr",
            ]
        ),
    ],
)
@pytest.mark.debian
def test_hashes_equal_the_peers(shared_db, peer, call):
    query = f"SELECT {call}::text FROM generate_series(0, 40) g"
    assert shared_db.rows(query) == peer.rows(query)


@pytest.mark.debian
def test_every_function_and_operator_of_the_peer_is_here(shared_db, peer):
    functions = """
        SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), prokind
        FROM pg_proc WHERE proname ~ '^hll' AND proname <> 'hll_recv'"""
    operators = """
        SELECT oprname, oprleft::regtype::text, oprright::regtype::text, oprcode::regproc::text, oprcanmerge
        FROM pg_operator WHERE oprright::regtype::text ~ '^hll'"""
    for query in functions, operators:
        assert set(peer.rows(query)) - set(shared_db.rows(query)) == set()


@pytest.mark.parametrize("text", [r"\x118b7", r"\x118bzz", r"\9"])
def test_bad_text_fails_as_it_does_for_bytea(shared_db, text):
    as_hll, as_bytea = (shared_db.error(f"SELECT %s::text::{name}", [text]) for name in ["hll", "bytea"])
    assert as_hll.sqlstate == as_bytea.sqlstate
