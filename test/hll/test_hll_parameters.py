"""Converting version-1 sketches between parameters, adding arrays of hashes, and the session's defaults."""

import random
import re

import pytest
from support import hll_model as model


def draw_hashes(generator):
    return [model.signed(generator.getrandbits(64)) for _ in range(int(2 ** generator.uniform(-1, 10)))]


def test_a_converted_sketch_is_the_one_built_with_those_parameters(shared_db):
    generator = random.Random(1)
    for _ in range(150):
        hashes = draw_hashes(generator)
        log2m, regwidth = generator.randint(4, 11), generator.randint(2, 7)
        old = log2m, regwidth, generator.choice([-1, 0, 16, 1024]), generator.randint(0, 1)
        new = generator.randint(4, log2m), generator.randint(1, regwidth), generator.choice([-1, 0, 16, 1024]), 1
        stored = model.v1_sketch(hashes, *old)
        expected = model.v1_sketch(hashes, *new)
        if stored[0] & 15 > model.EXPLICIT:
            expected = model.v1_registers(model.registers_of(hashes, *new[:2], native=False), *new[1:])
        converted = shared_db.value("SELECT hll_send(hll_fold(hll(%s), %s, %s, %s, %s))", [stored, *new])
        assert converted == expected, (old, new)


@pytest.mark.parametrize("other", ["11, 5, 0, 1", "11, 5, -1, 0", "10, 6, 64, 0"])
def test_the_hint_tells_how_to_unite(shared_db, other):
    sketches = f"""(SELECT hll_add_agg(hll_hash_integer(g)) FILTER (WHERE g < 600) a,
                           hll_add_agg(hll_hash_integer(g), {other}) FILTER (WHERE g > 400) b
                    FROM generate_series(1, 1000) g) s"""
    error = shared_db.error(f"SELECT a || b FROM {sketches}")
    assert error.sqlstate == "22000"
    parameters = re.search(r"hll_fold\(sketch, (.*)\)", error.message_hint)[1]
    assert shared_db.value(
        f"SELECT hll_fold(a, {parameters}) || hll_fold(b, {parameters}) FROM {sketches}"
    ) == shared_db.value(f"SELECT hll_add_agg(hll_hash_integer(g), {parameters}) FROM generate_series(1, 1000) g")


def test_what_cannot_be_converted(shared_db):
    for call, state in {
        "hll_fold(hll_empty(), 12, 5, -1, 1)": "22023",
        "hll_fold(hll_empty(), 11, 6, -1, 1)": "22023",
        "hll_fold(hll_empty(), 11, 5, 3, 1)": "22023",
        "hll_fold(hll_create(), 11, 5, -1, 1)": "22000",
        "hll_add_many(hll_create(), '{1}')": "22000",
    }.items():
        assert shared_db.error(f"SELECT {call}").sqlstate == state, call


def test_adding_an_array_of_hashes(shared_db):
    generator = random.Random(2)
    for _ in range(20):
        first, second = draw_hashes(generator), draw_hashes(generator)
        assert shared_db.value(
            "SELECT hll_send(hll_add_many(hll(%s), %s::bigint[]::hll_hashval[]))",
            [model.v1_sketch(first), [None, *second]],
        ) == model.v1_sketch(first + second)
    assert shared_db.row("SELECT hll_add_many(hll_empty(), NULL), hll_add_many(NULL, '{1}')") == (r"\x118b7f", None)


def test_a_prepared_plan_follows_the_defaults(db):
    db.execute("PREPARE log2m AS SELECT hll_log2m(hll_empty())")
    assert db.value("EXECUTE log2m") == 11
    db.execute("BEGIN; SELECT hll_set_defaults(13, 5, -1, 1)")
    assert db.value("EXECUTE log2m") == 13
    db.execute("ROLLBACK")
    assert db.value("EXECUTE log2m") == 11
