"""Dates, times, numbers, addresses and rows as keys, and the calls of 1.0 beside their forms."""

import ipaddress
import struct
from datetime import UTC, date, datetime, timedelta

import pytest
from support import hll_model as model


def days(*parts):
    return struct.pack("<q", (date(*parts) - date(2000, 1, 1)).days)


def microseconds(*parts):
    return struct.pack("<q", (datetime(*parts, tzinfo=UTC) - datetime(2000, 1, 1, tzinfo=UTC)) // timedelta(0, 0, 1))


def address(text, netmask):
    return ipaddress.ip_address(text).packed + bytes([netmask])


# Each literal, and the bytes that docs/reference/hashes.md gives it. Equal values have several spellings.
ENCODINGS = {
    "date": {
        "2026-03-01": days(2026, 3, 1),
        "1969-12-31": days(1969, 12, 31),
        "infinity": struct.pack("<q", 2**31 - 1),
        "-infinity": struct.pack("<q", -(2**31)),
    },
    "timestamp": {
        "2026-03-01 12:00:00.000001": microseconds(2026, 3, 1, 12, 0, 0, 1),
        "1900-01-01": microseconds(1900, 1, 1),
        "infinity": struct.pack("<q", 2**63 - 1),
    },
    "timestamptz": {
        "2026-03-01 12:00+00": microseconds(2026, 3, 1, 12),
        "2026-03-01 20:00+08": microseconds(2026, 3, 1, 12),
        "-infinity": struct.pack("<q", -(2**63)),
    },
    "numeric": {
        "1.5": b"1.5",
        "1.500": b"1.5",
        "-1.5": b"-1.5",
        "100.00": b"100",
        "1e2": b"100",
        "0.000": b"0",
        "-0": b"0",
        "1e-7": b"0.0000001",
        "NaN": b"NaN",
        "-inf": b"-Infinity",
    },
    "inet": {
        "10.0.0.1": address("10.0.0.1", 32),
        "10.0.0.1/32": address("10.0.0.1", 32),
        "10.0.0.1/8": address("10.0.0.1", 8),
        "::ffff:10.0.0.1": address("::ffff:10.0.0.1", 128),
    },
}


@pytest.mark.parametrize("key_type", ENCODINGS)
def test_keys_have_the_described_bytes(shared_db, key_type):
    literals = ENCODINGS[key_type]
    built = shared_db.row(
        f"""SELECT hll_send(hll_agg(k)), hll_send(hll_agg(k, 14)),
                   hll_send(hll_insert_many(hll_create(), array_agg(k))),
                   hll_send(hll_union_agg(hll_insert(hll_create(), k))), hll_send(hll_send(hll_agg(k))::hll),
                   approx_count_distinct(k) = count(DISTINCT k)
            FROM unnest(%s::text[]::{key_type}[]) k""",
        [[*literals, None]],
    )
    assert built == (model.native_sketch(literals.values(), key_type=key_type),) * 5 + (True,)


@pytest.mark.parametrize("key", ["g::smallint", "g", "hashtext(g::text)"])
def test_smaller_integers_build_what_bigint_does(shared_db, key):
    query = """SELECT hll_agg({0}), hll_agg({0}, 6), approx_count_distinct({0}),
                      hll_insert_many(hll_create(), array_agg({0})), hll_union_agg(hll_insert(hll_create(), {0}))
               FROM generate_series(-900, 900) g"""
    assert shared_db.row(query.format(key)) == shared_db.row(query.format(f"({key})::bigint"))


def test_key_types_do_not_mix(shared_db):
    error = shared_db.error("SELECT hll_agg(localtimestamp) || hll_agg(now())")
    assert error.sqlstate == "22000"
    assert "of timestamp keys" in error.message_primary
    assert "of timestamptz keys" in error.message_primary
    assert shared_db.error("SELECT hll_insert(hll_agg(1), 1.0)").sqlstate == "22000"


@pytest.mark.parametrize(
    "row",
    [
        "(g % 7, g % 5)",
        "(nullif(g % 3, 0), nullif(g % 4, 0))",
        "ROW(NULL::int, 'literal')",
        "(left('abc', g % 4), right('abc', g % 3))",
        "ROW(round((g % 9 - 4) / 2.0, 1 + g % 2))",
        "ROW((g % 30)::bigint << 32 | g % 29)",
        "(ARRAY[g % 3 - 1.0, NULL], ROW(g % 2, (g % 5)::float8 * (g % 3 - 1)))",
        "(g % 2 * interval '1 day' + g % 3 * interval '24 hours', rpad('a', 1 + g % 3)::bpchar)",
        "((g % 3)::information_schema.cardinal_number, g % 2 = 0, (g % 7)::bit(3), '10.0.0.0'::inet + g % 5)",
        "ROW(to_jsonb(round((g % 9 - 4) / 2.0, 1 + g % 2)))",
        "ROW(jsonb_build_object(chr(97 + g % 2), jsonb_build_array(g % 3 - 1, g % 5 = 0, nullif(g % 7, 0)::text)))",
        """ROW(('{1,[1],[[1]],"[[],1]","[1,[]]","\\"1\\"",true,false,"null",[],"{}"}'::jsonb[])[1 + g % 11])""",
        "ROW(numrange(nullif(round(g % 5 - 2.0, g % 2), 0), 2, ('{[],(),[)}'::text[])[1 + g % 3]))",
        "ROW(nummultirange(numrange(g % 5 - 2, 2), numrange(3, 3 + g % 3)), daterange(NULL, current_date + g % 2))",
    ],
)
def test_equal_rows_count_once(shared_db, row):
    comparable = row.replace("'literal'", "'literal'::text")
    approximate, exact = shared_db.row(
        f"SELECT approx_count_distinct({row}), count(DISTINCT {comparable}) FROM generate_series(1, 1000) g"
    )
    assert approximate == exact


def test_rows_of_a_table_in_parallel(db):
    db.execute("""
        CREATE TABLE t AS
            SELECT g % 40 AS a, g AS gone, repeat((g % 7)::text, 1000) AS b FROM generate_series(1, 5000) g;
        ALTER TABLE t DROP gone""")
    db.force_parallel()
    assert db.value("SELECT approx_count_distinct(t) FROM t") == 280
    assert db.error("SELECT hll_agg(t) FROM t").sqlstate == "42883"
    assert "type json" in db.error("SELECT approx_count_distinct((1, '{}'::json))").message_primary


@pytest.mark.parametrize("call", ["hll_agg({})", "hll_agg({}, 12)", "approx_count_distinct({})", "hll_insert(h, {})"])
def test_calls_of_1_0_keep_their_meaning(shared_db, call):
    same = {
        "'5'": "'5'::text",
        "NULL": "NULL::text",
        "'5'::varchar": "'5'::text",
        "'5'::char(3)": "'5'::text",
        "'5'::name": "'5'::text",
        "5": "5::bigint",
        "5::smallint": "5::bigint",
        "5::information_schema.cardinal_number": "5::bigint",
    }
    query = f"SELECT {call} FROM hll_create() h"
    for argument, typed in same.items():
        assert shared_db.value(query.format(argument)) == shared_db.value(query.format(typed))
    shared_db.execute("DEALLOCATE ALL; PREPARE untyped AS " + query.format("$1"))
    assert shared_db.value("SELECT parameter_types::text FROM pg_prepared_statements") == "{text}"


@pytest.mark.parametrize("scan", ["on", "off"])
def test_floats_and_booleans_are_counted(db, scan):
    db.execute(f"""
        CREATE TABLE t AS SELECT x, x > 5 AS b FROM generate_series(1, 9), LATERAL (
            SELECT generate_series(1, 900) / 7::float8
            UNION ALL SELECT unnest('{{0,-0,NaN,-NaN,Infinity,-Infinity,NULL}}'::float8[])) numbers (x);
        ANALYZE t; SET bitkit.enable_batch_scan = {scan}""")
    query = "SELECT approx_count_distinct(x), approx_count_distinct(x::real), approx_count_distinct(b) FROM t"
    assert ("Batch" in db.plan(query)) == (scan == "on")
    assert db.row(query) == db.row(query.replace("approx_count_distinct(", "count(DISTINCT ")) == (904, 904, 2)
