"""Arithmetic, dates and column offsets at their edges, where a batch form could differ from the server."""

import itertools

import pytest
from on_and_off import compare

BITS = {"smallint": 16, "int": 32, "bigint": 64}
PROBE = "uid <@ '{1}'::roaringbitmap"


def edges(type_name):
    half = 2 ** (BITS[type_name] - 1)
    return [-half, -1, 0, 2, half - 1]


@pytest.mark.parametrize(("left", "right"), list(itertools.combinations_with_replacement(BITS, 2)))
def test_arithmetic_overflows_as_the_server_s_does(db, left, right):
    pairs = list(itertools.product(edges(left), edges(right)))
    expressions = ["a + b", "b - a", "a - b", "a * b", "a / b", "b / a", "b % a", f"b::{left}", "(a < b)::int"]
    db.execute(
        f"""CREATE TABLE t (uid int, a {left}, b {right}); INSERT INTO t SELECT 1, column1::{left}, column2::{right}
            FROM (VALUES {", ".join(f"('{a}', '{b}')" for a, b in pairs)}) v;
            CREATE FUNCTION answer(query text, batched text) RETURNS text LANGUAGE plpgsql AS $$
            DECLARE found text;
            BEGIN
                PERFORM set_config('bitkit.enable_batch_scan', batched, true);
                EXECUTE query INTO found;
                RETURN found;
            EXCEPTION WHEN data_exception THEN RETURN SQLERRM;
            END $$"""
    )
    queries = [
        f"SELECT min({expression}) FILTER (WHERE a = '{a}' AND b = '{b}') FROM t WHERE {PROBE}"
        for expression in expressions
        for a, b in pairs
    ]
    compare(db, queries[0])
    answers = db.rows("SELECT q, answer(q, 'on'), answer(q, 'off') FROM unnest(%s::text[]) q", [queries])
    assert [query for query, on, off in answers if on != off] == []
    assert {"division by zero", f"{right.replace('int', 'integer') if right == 'int' else right} out of range"} <= {
        on for _, on, _ in answers
    }


def test_a_sum_of_bigints_outgrows_them(db):
    db.execute("CREATE TABLE t AS SELECT 1 uid, 9223372036854775807 - g big FROM generate_series(0, 999) g")
    total = sum(2**63 - 1 - g for g in range(1000))
    assert compare(db, f"SELECT sum(big), sum(-big) FROM t WHERE {PROBE}") == [(total, -total)]


@pytest.mark.parametrize(
    "zone", ["UTC", "America/Sao_Paulo", "Pacific/Apia", "Australia/Lord_Howe", "MSK", "EST5EDT,J100/2,J100/20"]
)
def test_dates_in_a_time_zone(db, zone):
    db.execute(
        """CREATE TABLE t AS SELECT (row_number() OVER ())::int uid, at FROM (
               SELECT generate_series(timestamptz '2011-01-01Z', '2012-01-09Z', '47 min') at
               UNION ALL SELECT generate_series(timestamptz '4000-01-01Z BC', '20000-01-01Z', '9999 days 5 hours')
               UNION ALL SELECT timestamptz '2000-01-01Z' + g * interval '1 microsecond' FROM generate_series(-1, 1) g
               UNION ALL VALUES (timestamptz 'infinity'), ('-infinity'), ('294276-12-30Z'), (NULL)) s"""
    )
    if zone != "MSK":
        db.execute(f"SET TimeZone = '{zone}'")
    for key in ["at::date", f"(at AT TIME ZONE '{zone}')::date", f"at AT TIME ZONE '{zone}'"]:
        assert len(compare(db, f"SELECT ({key})::text, rb_agg(uid) FROM t GROUP BY {key}")) > 1000


def test_columns_past_the_first_byte_of_the_null_bitmap(db):
    columns = ", ".join(f"nullif(g + {i}, g / 40 * 40 + {2 * i})::{list(BITS)[i % 3]} c{i}" for i in range(20))
    db.execute(f"CREATE TABLE t AS SELECT {columns} FROM generate_series(1, 2000) g")
    compare(db, f"SELECT {', '.join(f'rb_agg(c{i}), count(c{i})' for i in range(20))} FROM t")


@pytest.mark.parametrize("first", ["smallint", "int"])
def test_strings_behind_strings_of_every_form(db, first):
    """Short ones have no padding. Longer ones do, and may be compressed or stored elsewhere."""
    db.execute(
        f"CREATE TABLE t (uid {first}, a text, b text, c text, d text); ALTER TABLE t ALTER b SET STORAGE external"
    )
    lengths = "(ARRAY[0, 1, 2, 3, 5, 8, 126, 127, 5000, NULL])"
    strings = ", ".join(f"repeat('{letter}', {lengths}[1 + g / {10**i} % 10])" for i, letter in enumerate("abcd"))
    db.execute(f"INSERT INTO t SELECT g, {strings} FROM generate_series(0, 9999) g")
    db.execute("ALTER TABLE t ADD e text DEFAULT 'old'; UPDATE t SET e = 'new' WHERE uid % 7 = 0")
    for column in "bcde":
        assert len(compare(db, f"SELECT {column}, rb_agg(uid) FROM t GROUP BY 1")) > 1


def test_of_equal_numerics_min_and_max_show_the_last(db):
    db.execute("""
        CREATE TABLE spellings AS SELECT g / 4 AS trial, round(1, (ARRAY[0, 2, 9, 12])[1 + (hashint4(g) & 3)]) AS one
        FROM generate_series(0, 3999) g;
        SELECT bitkit_accelerate('spellings'); ANALYZE spellings""")
    compare(db, "SELECT trial, min(one)::text, max(one)::text, sum(one)::text FROM spellings GROUP BY 1")
