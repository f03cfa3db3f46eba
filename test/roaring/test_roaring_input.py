"""Damaged input through text, binary COPY and the bytea cast: an error with a reason, or a sound value."""

import random
import struct

import psycopg
import pytest
from support.roaring_model import both_widths, members_of


def sample(db, width):
    """Four containers, so that there is an offset table: runs, an array, a bitset and runs again."""
    query = """SELECT RB_fill(RB_fill(RB_build_agg(131072 + i * 3) | 65537 | 65540, 5, 50), 200000, 200100)::bytea
               FROM generate_series(0, 4200) i"""
    return db.value(width.sql(query))


def through_text(db, width, flat):
    return db.value(width.sql("SELECT %s::text::TYPE::bytea"), ["\\x" + flat.hex()])


def through_cast(db, width, flat):
    return db.value(width.sql("SELECT %s::bytea::TYPE::bytea"), [flat])


def through_binary_copy(db, width, flat):
    db.execute(width.sql("CREATE TEMP TABLE IF NOT EXISTS loaded_TYPE (b TYPE)"))
    with db.cursor().copy(width.sql("COPY loaded_TYPE FROM STDIN (FORMAT binary)")) as copy:
        copy.write(b"PGCOPY\n\xff\r\n\0" + struct.pack(">iihi", 0, 0, 1, len(flat)) + flat + b"\xff\xff")
    return db.value(width.sql("DELETE FROM loaded_TYPE RETURNING b::bytea"))


WAYS_IN = pytest.mark.parametrize(
    ("load", "truncated"), [(through_text, "22P02"), (through_cast, "22P03"), (through_binary_copy, "22P03")]
)


@both_widths
@WAYS_IN
def test_truncation(shared_db, width, load, truncated):
    flat = sample(shared_db, width)
    assert load(shared_db, width, flat) == load(shared_db, width, flat + bytes(3)) == flat
    for length in [*range(80), *range(len(flat) - 12, len(flat))]:
        with pytest.raises(psycopg.DataError) as error:
            load(shared_db, width, flat[:length])
        assert error.value.sqlstate == truncated
        assert "truncated" in error.value.diag.message_detail


@both_widths
@WAYS_IN
def test_corruption(shared_db, width, load, truncated):
    rng = random.Random(width.bits)
    flat = sample(shared_db, width)
    outcomes = set()
    for _ in range(120):
        damaged = bytearray(flat)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.choice([rng.randrange(70), -rng.randint(1, 10)])] ^= 1 << rng.randrange(8)
        try:
            stored = load(shared_db, width, bytes(damaged))
        except psycopg.DataError as error:
            assert error.sqlstate in ("22P02", truncated) and error.diag.message_detail
            outcomes.add("refused")
            continue
        members = members_of(width, stored)
        listed = width.listed(members) or [None]
        query = "SELECT #b, RB_min(b), RB_max(b), b @> RB_max(b) IS NOT FALSE FROM CAST(%s::bytea AS TYPE) b"
        assert shared_db.row(width.sql(query), [stored]) == (len(members), listed[0], listed[-1], True)
        outcomes.add("accepted")
    assert outcomes == {"refused", "accepted"}


@both_widths
@pytest.mark.parametrize("text", ["\\x3a3", "\\x3a3z", "\\x3 a"])
def test_bad_hex_fails_as_it_does_for_bytea(shared_db, width, text):
    as_bitmap, as_bytea = (shared_db.error(f"SELECT %s::text::{name}", [text]) for name in [width.type, "bytea"])
    assert as_bitmap.sqlstate == as_bytea.sqlstate == "22023"


@both_widths
@WAYS_IN
def test_joined_bitmaps_are_refused(shared_db, width, load, truncated):
    flat = sample(shared_db, width)
    narrow, wide, empty = shared_db.row(
        "SELECT rb_build('{7,8}')::bytea, rb64_build('{7,8}')::bytea, rb_build('{}')::bytea"
    )
    for rest in (flat, narrow, wide, empty, narrow + wide, narrow + b"junk", bytes(8) + wide, narrow[:-1], b"\n"):
        with pytest.raises(psycopg.DataError) as error:
            load(shared_db, width, flat + rest)
        assert error.value.sqlstate == truncated
        assert f"ends at byte {len(flat)}" in error.value.diag.message_detail
    for padding in (bytes(1), bytes(8), bytes(100)):
        assert load(shared_db, width, flat + padding) == flat


def test_a_cached_plan_follows_the_output_format(db):
    db.execute("PREPARE printed AS SELECT '{1}'::roaringbitmap::text")
    assert db.value("EXECUTE printed").startswith("\\x3a30")
    db.execute("SET roaringbitmap.output_format = 'array'")
    assert db.value("EXECUTE printed") == "{1}"


@pytest.mark.postgres(since=16)
@both_widths
def test_soft_errors(shared_db, width):
    texts = ["{1, 2}", "{1,}", "{1 2}", "{99999999999999999999}", "\\x3a30", "\\xzz", ""]
    verdicts = shared_db.rows("SELECT pg_input_is_valid(t, %s) FROM unnest(%s::text[]) t", [width.type, texts])
    assert verdicts == [(True,)] + [(False,)] * 6
