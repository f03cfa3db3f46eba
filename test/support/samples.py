"""A table with a column of every type, and a call on it of every aggregate that the catalog lists."""

# Rows differ, yet share members, so that no union, intersection or parity is trivial.
ROWS_1_0 = """
SELECT id, id % 4 AS day, (ARRAY['a', 'b', 'c'])[id % 3 + 1] AS tag,
       id * 37 % 70001 AS an_integer, (id * 37 % 70001)::bigint AS a_bigint, 'key ' || id % 2500 AS a_text,
       (id % 999)::smallint AS a_smallint, id % 700 / 8.0 AS a_numeric, '10.0.0.0'::inet + id % 300 AS an_inet,
       date '2026-03-01' + id % 40 AS a_date, timestamp '2026-03-01' + id * interval '1 min' AS a_timestamp,
       to_timestamp(id * 60) AS a_timestamptz,
       md5(id::text)::uuid AS a_uuid, int4send(id) AS a_bytea, hll_hash_integer(id) AS a_hashval,
       rb_build(members) AS a_roaringbitmap, rb64_build(members || (id % 9)::bigint * 4294967296) AS a_roaringbitmap64,
       bitset_build(members) AS a_bitset, hll_insert_many(hll_create(), members::bigint[]) AS an_hll,
       hll_empty() || hll_hash_integer(id) AS a_version_1_hll,
       bloom_add_many(bloom_create(300), ARRAY[7, id % 200]::bigint[]) AS a_bloom
FROM generate_series(1, 3000) AS id, LATERAL (SELECT ARRAY[7, id % 50, id * 3 % 7001]) AS chosen (members)
"""

ROWS = ROWS_1_0.replace(
    "AS a_bloom\n",
    """AS a_bloom,
       format('{7:%s, %s:-3}', id, id % 50 + 8)::bsi AS a_bsi,
       format('{7:%s, %s:-3}', id, (id % 9)::bigint << 32)::bsi64 AS a_bsi64
""",
)

# Types that hold an aggregate's unfinished work, and that users do not store.
INTERNAL_TYPES = "_(state|part|partial)$|bitkit_relation"

COLUMN = {
    "boolean": "day = 2",
    "double precision": "a_numeric::float8",
    "inet": "an_inet",
    "record": "(day, an_integer % 100)",
    "timestamp with time zone": "a_timestamptz",
    "timestamp without time zone": "a_timestamp",
    "integer": "an_integer",
    "hll": "an_hll",
    "hll_hashval": "a_hashval",
}

# What follows the first argument.
PARAMETERS = {
    "bloom_agg": ["5000", "0.001"],
    "counting_bloom_agg": ["5000", "0.001"],
    "hll_agg": ["12"],
    "hll_add_agg": ["12", "6", "64", "0"],
    "rb_atleast_agg": ["60"],
    "rb64_atleast_agg": ["60"],
}


def aggregate_calls(db):
    signatures = db.rows(
        """SELECT proname, ARRAY(SELECT type::regtype::text FROM unnest(proargtypes) AS type)
           FROM pg_proc p
           JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
           JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'
           WHERE prokind = 'a' AND obj_description(p.oid) NOT LIKE 'Internal:%' ORDER BY 1, 2"""
    )
    optional = "?" * (db.value("SELECT extversion FROM pg_extension WHERE extname = 'bitkit'") not in ("1.0", "1.1"))
    calls = ["hll_union_agg(a_version_1_hll)"]
    for name, types in signatures:
        columns = [COLUMN.get(type_name, f"a_{type_name}") for type_name in types]
        if name.endswith("_eval_agg"):
            arguments = [f"'(a{optional} or b{optional}) and not c{optional}'", "tag", columns[2], "true"][: len(types)]
        elif name.endswith("_funnel_agg"):
            within = {"bigint": "9000", "interval": "interval '9 hours'"}
            arguments = ["id % 97", columns[1], "ARRAY[tag = 'a', day = 2]", *map(within.get, types[3:])]
        elif name.startswith("bsi"):
            arguments = [columns[0], "id - 1000"][: len(types)]
        else:
            arguments = [columns[0], *(PARAMETERS[name][place] for place in range(len(types) - 1))]
        calls.append(f"{name}({', '.join(arguments)})")
    return calls


def comparable(db, call, table="sample"):
    """The call as text that depends on its members alone: one bitmap can be written in several ways."""
    type_name = db.value(f"SELECT pg_typeof((SELECT {call} FROM {table} LIMIT 0))::text")
    prefix = {"roaringbitmap": "rb", "roaringbitmap64": "rb64"}.get(type_name)
    return f"{prefix}_to_array({call})::text" if prefix else f"({call})::text"
