"""Sketches travel to and from a real Redis server."""

import random

import pytest
from support import hll_model as model

BUILD = "SELECT hll_send(hll_redis_agg(k)) FROM unnest(%s::text[] || NULL::text) k"
STALE_HEADER = b"HYLL\0\0\0\0\0\0\0\0\0\0\0\x80"


def redis_sketch(redis, name, keys):
    redis("DEL", name)
    redis("PFADD", name, *keys)
    return redis("GET", name)


@pytest.mark.parametrize("count", [0, 1, 2, 100, 1000, 1700, 4000, 10000, 41000, 100000])
def test_both_directions_agree_with_pfcount(shared_db, redis, count):
    keys = ["访客"[: n % 3] + "x" * (n % 23) + str(n) for n in range(count)]
    string = redis_sketch(redis, "counted", keys)
    expected = redis("PFCOUNT", "counted")
    built = shared_db.value(BUILD, [keys])

    # PFCOUNT has by now cached its answer in the string.
    for read in string, redis("GET", "counted"):
        assert shared_db.row("SELECT hll_send(h), round(#h) FROM hll_from_redis(%s) h", [read]) == (built, expected)

    written = shared_db.value("SELECT hll_to_redis(%s::hll)", [built])
    assert written[:5] == string[:5] and len(written) <= len(string)
    redis("SET", "written", written)
    assert redis("PFCOUNT", "written") == expected
    assert redis("PFADD", "written", *keys[:500]) == 0
    assert shared_db.value("SELECT hll_send(hll_from_redis(%s))", [redis("GET", "written")]) == built


def test_a_day_from_redis_merges_with_one_from_sql(shared_db, redis):
    monday, tuesday = [str(n) for n in range(30000)], [str(n) for n in range(20000, 45000)]
    string = redis_sketch(redis, "monday", monday)
    redis_sketch(redis, "tuesday", tuesday)
    expected = redis("PFCOUNT", "monday", "tuesday")
    assert shared_db.row(
        "SELECT round(#(h || %s::hll)), round(#hll_insert_many(h, %s::text[])) FROM hll_from_redis(%s) h",
        [shared_db.value(BUILD, [tuesday]), tuesday, string],
    ) == (expected, expected)


@pytest.mark.parametrize("count", [300, 1e9, 1e15])
def test_high_ranks(shared_db, redis, count):
    """A rank above 32 has no sparse form, however few registers are filled."""
    registers = model.random_registers(random.Random(1), count)
    registers[5], registers[-1] = 33, 51
    sketch = model.native_registers(registers, "text", model.REDIS)
    string, estimate = shared_db.row("SELECT hll_to_redis(h), #h FROM hll(%s) h", [sketch])
    assert string == STALE_HEADER + model.pack(registers, 6, "little")
    redis("SET", "high", string)
    assert redis("PFCOUNT", "high") == pytest.approx(round(estimate), rel=1e-14)
    assert shared_db.value("SELECT hll_send(hll_from_redis(%s))", [string]) == sketch
