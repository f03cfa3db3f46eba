"""Calls that work in pg_roaringbitmap resolve the same way here, and give the same answers."""

import itertools
import random

import psycopg
import pytest
import xxhash
from support import database, has_extension
from support.roaring_model import both_widths, random_set

# Operands that leave the choice of operator to PostgreSQL, and what pg_roaringbitmap 1.2 makes of them.
RESOLUTIONS = [
    ("RB @> $1", "roaringbitmap"),
    ("RB | $1", "roaringbitmap"),
    ("RB - $1", "roaringbitmap"),
    ("$1 <@ RB", "roaringbitmap"),
    ("$1 | RB", "roaringbitmap"),
    ("RB >> $1", "bigint"),
    ("5 <@ $1", "roaringbitmap"),
    ("$1 @> 5", "roaringbitmap"),
    ("5::bigint <@ $1", "roaringbitmap64"),
    ("$1 @> 5::bigint", "roaringbitmap64"),
    ("rb_build_agg($1)", "integer"),
    ("rb64_build_agg($1)", "bigint"),
    ("rb_build($1)", "integer[]"),
    ("rb_add(RB, $1)", "integer"),
    ("rb_remove(RB, $1)", "integer"),
    ("rb_contains($1, 5::smallint)", "roaringbitmap"),
    ("rb_cardinality($1)", "roaringbitmap"),
]
OPERANDS = ["'{1,5}'::roaringbitmap", "'{1,5}'::roaringbitmap64", "5::smallint", "5", "5::bigint", "'5'", "'{5}'", "$1"]


def resolve(db, expression):
    """The parameter types and the result type, or the value where there is no parameter."""
    try:
        if "$1" not in expression:
            return db.row(f"SELECT ({expression})::text, pg_typeof({expression})::text")
        db.pgconn.exec_(b"DEALLOCATE ALL")
        if db.pgconn.prepare(b"q", f"SELECT {expression}".encode()).status != psycopg.pq.ExecStatus.COMMAND_OK:
            return None
        described = db.pgconn.describe_prepared(b"q")
        return db.row(
            "SELECT %s::oid::regtype::text, %s::oid::regtype::text", [described.param_type(0), described.ftype(0)]
        )
    except psycopg.Error:
        return None


@pytest.fixture(scope="module")
def peer():
    if not has_extension("roaringbitmap"):
        pytest.skip("pg_roaringbitmap is not installed")
    with database("roaringbitmap") as db:
        yield db


@pytest.mark.parametrize(("expression", "parameter"), RESOLUTIONS)
def test_untyped_parameters(shared_db, expression, parameter):
    assert resolve(shared_db, expression.replace("RB", "'{1}'::roaringbitmap"))[0] == parameter


def test_smallint_members_and_untyped_literals(shared_db):
    query = """SELECT b @> s, s <@ b, #(b | s), #(s | b), rb_cardinality(b - s), rb_add(b, s) = b, b @> '{5}',
                      #(b | '{6}'), w @> s, rb64_cardinality(w - s), (b | NULL::smallint) IS NULL
               FROM CAST('{1,5}' AS roaringbitmap) b, CAST('{5}' AS roaringbitmap64) w, CAST(5 AS smallint) s"""
    assert shared_db.row(query) == (True, True, 2, 2, 1, True, True, 3, True, 0, True)


@pytest.mark.peer
@pytest.mark.slow
def test_every_call_that_resolves_in_the_peer(shared_db, peer):
    functions = peer.rows("""SELECT DISTINCT proname, pronargs - pronargdefaults FROM pg_proc
                             WHERE proname ~ '^rb(64)?_' AND 'internal'::regtype <> ALL (proargtypes)""")
    calls = [
        f"{name}({', '.join([*arguments, '2', '9'][:count] if count < 3 else [*arguments, '9'])})"
        for name, count in functions
        for arguments in itertools.product(OPERANDS, repeat=min(count, 2))
        if arguments.count("$1") < 2 and "iterate" not in name
    ]
    symbols = ["&", "|", "#", "-", "<<", ">>", "@>", "<@", "&&", "=", "<>"]
    calls += [f"{left} {symbol} {right}" for left, symbol, right in itertools.product(OPERANDS, symbols, OPERANDS)]
    for db in (shared_db, peer):
        db.execute("SET roaringbitmap.output_format = 'array'")
    working = {call: outcome for call in calls if (outcome := resolve(peer, call))}
    assert len(working) > 700
    assert {call: resolve(shared_db, call) for call in working} == working


@pytest.mark.peer
@both_widths
def test_same_stored_bytes(shared_db, peer, width):
    rng = random.Random(3)
    query = width.sql("SELECT b::bytea, RB_runoptimize(b)::bytea FROM CAST(%s AS TYPE) b")
    for _ in range(12):
        literal = width.literal(random_set(rng, width))
        assert shared_db.row(query, [literal]) == peer.row(query, [literal])


def test_the_pinned_hash(shared_db):
    """XXH3 of each container's low halves, seeded with the hash so far plus the container's key."""
    first = xxhash.xxh3_64_intdigest(b"\x01\0\x02\0")
    expected = xxhash.xxh3_64_intdigest((70000 - 65536).to_bytes(2, "little"), seed=first + 1)
    assert shared_db.value("SELECT rb_hash('{1,2,70000}')") % 2**32 == expected % 2**32
    expected = xxhash.xxh3_64_intdigest(b"\xff\xff", seed=5 + 2**48 - 1)
    assert shared_db.value("SELECT rb64_hash_extended('{-1}', 5)") % 2**64 == expected
