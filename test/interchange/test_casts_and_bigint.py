"""The array casts, and the functions that take members as bigint or unsigned."""

import random
from itertools import product

import pytest
from pyroaring import BitMap
from support import database

TYPES = ["roaringbitmap", "roaringbitmap64"]
ELEMENTS = ["smallint", "integer", "bigint"]
NEW_CASTS = [
    ("hll", "bytea"),
    *[(f"{element}[]", bitmap) for bitmap, element in product(TYPES, ELEMENTS)],
    *[(bitmap, f"{element}[]") for bitmap, element in product(TYPES, ELEMENTS)],
]


def test_array_casts_keep_values(shared_db):
    for bitmap, element in product(TYPES, ELEMENTS):
        same, back = shared_db.row(
            f"SELECT b = '{{2,7,-1}}', b::{element}[] FROM CAST('{{{{7,-1}},{{2,7}}}}'::{element}[] AS {bitmap}) AS b"
        )
        assert (same, back) == (True, [2, 7, -1])
        assert shared_db.value(f"SELECT '{{}}'::{element}[]::{bitmap}::{element}[]") == []
        assert shared_db.error(f"SELECT '{{1,NULL}}'::{element}[]::{bitmap}").sqlstate == "22004"
    for cast in [
        "ARRAY[2147483648]::roaringbitmap",
        "ARRAY[-2147483649]::roaringbitmap",
        "'{2147483648}'::roaringbitmap64::int[]",
        "'{32768}'::roaringbitmap::smallint[]",
    ]:
        assert shared_db.error(f"SELECT {cast}").sqlstate == "22003"


def test_the_update_names_a_cast_of_the_users_and_goes_on_without_it():
    every_cast = "SELECT castsource::regtype::text, casttarget::regtype::text, castcontext::text FROM pg_cast"
    with database(None) as db:
        db.execute("CREATE SCHEMA kit; CREATE EXTENSION bitkit VERSION '1.0' SCHEMA kit; SET search_path = kit")
        released = set(db.rows(every_cast))
        for source, target in NEW_CASTS:
            db.execute(f"SET search_path = kit; CREATE CAST ({source} AS {target}) WITH INOUT; RESET search_path")
            error = db.error("ALTER EXTENSION bitkit UPDATE")
            assert error.sqlstate == "42710" and source in error.message_hint and target in error.message_hint
            db.execute(error.message_hint[error.message_hint.index("DROP CAST") :])
        db.execute("ALTER EXTENSION bitkit UPDATE; SET search_path = kit")

        # A cast between types that 1.0 had can clash, so the check must know every such cast.
        added = {cast for cast in set(db.rows(every_cast)) - released if "bsi" not in cast[0] + cast[1]}
        assert added == {(source, target, "e") for source, target in NEW_CASTS}


def test_bigint_forms_agree_with_the_integer_ones(shared_db):
    members = [0, 5, 70000, 2**31 - 1, -(2**31), -1]
    query = """SELECT bool_and(rb_rank_bigint(b, m) = rb_rank(b, m::int)
                               AND rb_index_bigint(b, m) = rb_index(b, m::int)),
                      bool_and(rb_build_bigint(%(members)s)::bytea = b::bytea)
               FROM rb_build(%(members)s::int[]) AS b, unnest(%(members)s::bigint[] || '{4,-2}') AS m"""
    assert shared_db.row(query, {"members": members}) == (True, True)
    assert shared_db.value("SELECT rb_index_bigint('{5}', 4294967301)") == -1
    assert shared_db.value("SELECT rb_to_array(rb_build_bigint('{{NULL,3},{1,NULL}}'))") == [1, 3]
    assert shared_db.value("SELECT rb_is_empty(rb_build_bigint('{NULL}') | rb_build_bigint('{}'))")
    for call in ("rb_rank_bigint('{5}', 4294967301)", "rb_build_bigint('{2147483648}')"):
        assert shared_db.error(f"SELECT {call}").sqlstate == "22003"


def test_unsigned_members_are_those_of_a_roaring_library(shared_db):
    rng = random.Random(1)
    members = sorted({0, 2**31 - 1, 2**31, 2**32 - 1, *(rng.getrandbits(32) for _ in range(200))})
    probes = [*members, *(member + step for member in members for step in (1, 2**32, -(2**32)))]
    listed, iterated, built, found = shared_db.row(
        """SELECT rb_to_array_unsigned(b), ARRAY(SELECT rb_iterate_unsigned(b)), rb_build_unsigned(%s) = b,
                  ARRAY(SELECT rb_contains_unsigned(b, p) FROM unnest(%s::bigint[]) AS p)
           FROM roaringbitmap(%b::bytea) AS b""",
        [members, probes, BitMap(members).serialize()],
    )
    assert (listed, iterated, built, found) == (members, members, True, [probe in members for probe in probes])
    assert shared_db.rows("SELECT rb_iterate_unsigned(NULL)") == []
    for member in (-1, 2**32):
        assert shared_db.error(f"SELECT rb_build_unsigned('{{{member}}}')").sqlstate == "22003"


@pytest.mark.parametrize("narrow, wide", [("integer", "bigint"), ("integer[]", "bigint[]")])
def test_every_32_bit_function_of_a_member_has_a_bigint_form(shared_db, narrow, wide):
    functions = shared_db.rows(
        """SELECT proname, array_to_string(proargtypes::regtype[], ',') FROM pg_proc
           WHERE proname ~ '^(rb|bsi)_' AND NOT 'internal'::regtype = ANY (proargtypes) AND proname !~ '_trans$'"""
    )
    renamed = {"rb_build_agg": "rb_agg"}
    takers = [(name, arguments.split(",")) for name, arguments in functions if narrow in arguments.split(",")]
    assert takers
    for name, arguments in takers:
        widened = ",".join(wide if argument == narrow else argument for argument in arguments)
        assert {(name, widened), (renamed.get(name, f"{name}_bigint"), widened)} & set(functions), name
