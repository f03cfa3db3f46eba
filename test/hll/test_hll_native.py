"""Native sketches have the bytes that docs/reference/hll-format.md describes, however they were built."""

import random
import uuid

import psycopg
import pytest
from support import database
from support import hll_model as model

MAKE_KEY = {
    "bigint": lambda generator: model.signed(generator.getrandbits(64)),
    "text": lambda generator: "用户é" * generator.randrange(40) + str(generator.random()),
    "uuid": lambda generator: uuid.UUID(int=generator.getrandbits(128)),
    "bytea": lambda generator: generator.randbytes(generator.randrange(30)),
}


@pytest.mark.parametrize("key_type", MAKE_KEY)
def test_every_way_to_build_gives_the_described_bytes(shared_db, key_type):
    generator = random.Random(key_type)
    for log2m, count in [(4, 1), (4, 2), (4, 60), (8, 24), (8, 25), (8, 90), (14, 1536), (14, 1537), (14, 6000)]:
        keys = [MAKE_KEY[key_type](generator) for _ in range(count)]
        given = [*keys, None, *keys[::2]]
        generator.shuffle(given)
        built = shared_db.row(
            f"""SELECT (SELECT hll_send(hll_agg(key, p)) FROM unnest(keys) key GROUP BY p),
                       hll_send(hll_insert_many(hll_create(p), keys)),
                       hll_send(hll_insert(hll_insert_many(hll_create(p), keys[2:]), keys[1])),
                       hll_send(hll_insert(hll_send(hll_insert_many(hll_create(p), array_remove(keys, k)))::hll, k)),
                       (SELECT hll_send(hll_union_agg(hll_insert(hll_create(p), key))) FROM unnest(keys) key)
                FROM (SELECT %s::{key_type}[] keys, %s::{key_type} k, %s::int p) s""",
            [given, keys[0], log2m],
        )
        assert built == (model.native_sketch(keys, log2m, key_type),) * 5, (log2m, count)


def test_a_union_equals_the_sketch_built_at_the_lower_precision(shared_db):
    generator = random.Random(1)

    def draw(log2m):
        count = generator.choice([0, 1, int(2 ** (min(log2m, 12) + generator.uniform(-5, 2)))])
        # Few bits make zero hashes and top ranks, which keys would take for ever to reach.
        return [model.signed(generator.getrandbits(generator.choice([2, log2m, 64, 64, 64]))) for _ in range(count)]

    for _ in range(200):
        precisions = generator.randint(4, 13), generator.randint(4, generator.choice([13, 13, 13, 18]))
        left, right = map(draw, precisions)
        lowest = generator.randint(4, min(precisions))
        both = model.native_of_hashes(left + right, min(precisions))
        assert shared_db.row(
            "SELECT hll_send(a || b), hll_send(b || a), hll_send((a || a) || (b || b)), hll_send(hll_fold(b || a, %s))"
            " FROM hll(%s) a, hll(%s) b",
            [lowest, *map(model.native_of_hashes, (left, right), precisions)],
        ) == (both, both, both, model.native_of_hashes(left + right, lowest)), precisions


def test_folding_the_largest_sketch_to_every_precision(shared_db):
    assert shared_db.rows(
        """WITH wide AS MATERIALIZED (SELECT hll_agg(g, 18) h FROM generate_series(1, 100000) g)
           SELECT p, hll_fold(h, p) = (SELECT hll_agg(g, p) FROM generate_series(1, 100000) g)
           FROM wide, generate_series(4, 18) p"""
    ) == [(log2m, True) for log2m in range(4, 19)]


def test_text_is_hashed_as_utf8_in_any_encoding():
    with database(options="ENCODING 'LATIN1' TEMPLATE template0") as db:
        native, redis = db.row("SELECT hll_send(hll_agg(k)), hll_send(hll_redis_agg(k)) FROM chr(233) k")
    assert native == model.native_sketch(["é"], key_type="text")
    with database() as db:
        assert redis == db.value("SELECT hll_send(hll_redis_agg('é'))")


def test_real_users_are_counted_exactly(db, real_data):
    db.execute("CREATE TABLE events (uid bigint, item bigint, category bigint, behaviour text, at bigint)")
    with db.cursor().copy("COPY events FROM STDIN (FORMAT csv)") as copy:
        copy.write((real_data / "taobao-sample.csv").read_bytes())
    db.execute("CREATE TABLE uv AS SELECT behaviour, hll_agg(uid) h FROM events GROUP BY 1")
    assert dict(db.rows("SELECT behaviour, #h FROM uv")) == {"pv": 112, "cart": 81, "buy": 74, "fav": 36}
    assert db.value("SELECT #hll_union_agg(h) FROM uv") == 114
    overlap = "SELECT hll_and_cardinality(a.h, b.h) FROM uv a, uv b WHERE a.behaviour = 'buy' AND b.behaviour = 'fav'"
    assert db.value(overlap) == 21
    estimate, truth = db.row("SELECT approx_count_distinct(item), count(DISTINCT item) FROM events")
    assert estimate == pytest.approx(truth, rel=0.025)


def load_by_cast(db, value):
    db.execute("INSERT INTO loaded VALUES (%s::bytea::hll)", [value])


def load_as_text(db, value):
    db.execute("INSERT INTO loaded VALUES (%s::text::hll)", ["\\x" + value.hex()])


def load_by_binary_copy(db, value):
    with db.cursor().copy("COPY loaded FROM STDIN (FORMAT binary)") as copy:
        copy.write_row([value])


def verdict(load, db, value):
    try:
        load(db, value)
    except psycopg.DataError as error:
        return error.sqlstate
    return "accepted"


def test_damaged_values_get_one_verdict_on_every_way_in_and_work_if_accepted(db):
    generator = random.Random(2)
    db.execute("CREATE TABLE loaded (h hll)")
    originals = [model.native_sketch(range(count), 6) for count in (0, 3, 9, 200)]
    originals += [model.v1_sketch(map(model.key_hash, range(count)), 6) for count in (0, 3, 9, 200)]
    accepted = []
    for _ in range(600):
        value = bytearray(generator.choice(originals))
        value[generator.randrange(generator.choice([3, len(value)]))] ^= 1 << generator.randrange(8)
        value = bytes(generator.choice([value] * 5 + [value[:-1], value + b"\0"]))
        (outcome,) = {verdict(load, db, value) for load in (load_by_cast, load_as_text, load_by_binary_copy)}
        assert outcome in ("accepted", "22000", "22023")
        accepted += [(value,)] * 3 * (outcome == "accepted")
    assert 300 < len(accepted) < 1500
    assert db.rows("SELECT hll_send(h) FROM loaded") == accepted
    assert db.value(
        """SELECT bool_and(hll_send(h || h)::hll = h || h AND hll_print(h || h)::text = hll_print(h)::text
                           AND (hll_schema_version(h) = 1 OR h || h = h)
                           AND hll_estimate(h) BETWEEN low AND high AND hll_andnot_cardinality(h, h) IN (0, 'NaN'))
           FROM loaded, hll_bounds(h)"""
    )


@pytest.mark.parametrize("load", [load_by_cast, load_as_text, load_by_binary_copy])
def test_the_type_modifier_is_checked_on_every_way_in(db, load):
    db.execute("CREATE TABLE loaded (h hll(14, 6))")
    values = model.v1_sketch([1], 14, 6), model.v1_sketch([1], 14, 5), model.native_sketch([1])
    assert [verdict(load, db, value) for value in values] == ["accepted", "22000", "22000"]


@pytest.mark.postgres(since=16)
def test_input_errors_are_soft(shared_db):
    cases = {
        (r"\x118b7f", "hll(11)"): None,
        (r"\x118b7f", "hll(12)"): "22000",
        (r"\xf10e0100", "hll(14)"): "22000",
        (r"\x118b7", "hll"): "22023",
        (r"\9", "hll"): "22P02",
        (r"\x119440", "hll"): "22023",
        (r"\xf30e0101000000", "hll"): "22000",
        ("x", "hll_hashval"): "22P02",
    }
    assert {
        case: shared_db.value("SELECT sql_error_code FROM pg_input_error_info(%s, %s)", case) for case in cases
    } == cases
