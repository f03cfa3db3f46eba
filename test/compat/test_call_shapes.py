"""Every call that PostgreSQL could resolve under 1.0 resolves under the current version, to the same types."""

from itertools import product

import pytest
from psycopg.pq import ExecStatus
from support import database

LITERAL, PARAMETER = "literal", "parameter"

# What a user may pass for a declared type, beside that type and the untyped two.
STAND_FOR = {
    "integer": ["smallint"],
    "bigint": ["smallint", "integer"],
    "double precision": ["smallint", "integer", "bigint", "numeric"],
    "text": ["varchar", "character", "name"],
    "regclass": ["text", "oid"],
    "bit varying": ["bit"],
    "integer[]": ["smallint[]"],
    "bigint[]": ["smallint[]", "integer[]"],
    "text[]": ["varchar[]"],
    "anyelement": ["smallint", "text", "date"],
}
CORE_OPERANDS = ["smallint", "integer", "bigint", "numeric", "text", "uuid", "bytea", "integer[]", "hll_hashval"]
OWN_OPERANDS = ["roaringbitmap", "roaringbitmap64", "bitset", "bloom", "counting_bloom", "hll"]

FUNCTIONS = """
    SELECT proname, proargtypes::regtype[]::text[], pronargdefaults FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace AND NOT 'internal'::regtype = ANY (proargtypes)"""
OPERATORS = "SELECT DISTINCT oprname, oprkind = 'l' FROM pg_operator WHERE oprnamespace = 'public'::regnamespace"


def spelled(shape):
    """An untyped NULL resolves as any quoted literal does, and is valid for every type."""
    numbers = iter(range(1, len(shape) + 1))
    return [
        "NULL" if kind == LITERAL else f"${next(numbers)}" if kind == PARAMETER else f"NULL::{kind}" for kind in shape
    ]


def shapes(declared):
    """Every combination for a short list. For a long one: each argument varied alone, and all of them untyped."""
    choices = [[type_name, LITERAL, PARAMETER, *STAND_FOR.get(type_name, [])] for type_name in declared]
    if len(declared) <= 3:
        return product(*choices)
    varied = [[*declared[:i], kind, *declared[i + 1 :]] for i, kinds in enumerate(choices) for kind in kinds]
    untyped = [[first, *[kind] * (len(declared) - 1)] for first in choices[0] for kind in (LITERAL, PARAMETER)]
    return varied + untyped


def calls(released, current):
    for name, declared, defaults in released.rows(FUNCTIONS):
        for count in range(len(declared) - defaults, len(declared) + 1):
            for shape in shapes(declared[:count]):
                yield f"{name}({', '.join(spelled(shape))})"

    # A new operator can also spoil a call of one of PostgreSQL's own.
    operands = [LITERAL, PARAMETER, *CORE_OPERANDS, *OWN_OPERANDS]
    for name, is_prefix in current.rows(OPERATORS):
        for shape in product(operands, repeat=1 if is_prefix else 2):
            yield f"{name} {spelled(shape)[0]}" if is_prefix else f" {name} ".join(spelled(shape))


def resolver(db):
    """Gives the types of a call's result and parameters, or None if it does not resolve."""
    names = dict(db.rows("SELECT oid, typname FROM pg_type"))
    db.execute("SET log_min_messages = fatal")

    def resolve(call):
        if db.pgconn.prepare(b"", f"SELECT {call}".encode()).status != ExecStatus.COMMAND_OK:
            return None
        described = db.pgconn.describe_prepared(b"")
        return names[described.ftype(0)], [names[described.param_type(i)] for i in range(described.nparams)]

    return resolve


@pytest.mark.slow
def test_no_call_changes(db):
    with database("bitkit VERSION '1.0'") as released:
        before, after = resolver(released), resolver(db)
        resolved = {call: types for call in set(calls(released, db)) if (types := before(call))}
        assert {"rb_build($1)", "rb_rank($1, NULL::smallint)", "hll_agg(NULL)", "NULL::bigint <@ $1"} <= set(resolved)
        # The overloads that point to dictionaries take an untyped id as text, and read the number in it.
        resolved |= {"rb_agg($1)": ("roaringbitmap", ["text"]), "rb64_agg($1)": ("roaringbitmap64", ["text"])}
        assert {call: (types, after(call)) for call, types in resolved.items() if after(call) != types} == {}
