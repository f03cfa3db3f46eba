"""Each set type's SQL for the same few operations, and plain SQL over arrays as the independent answer."""

from dataclasses import dataclass, field, replace

# Every key that a drawn query can use. hashtext() gives negative integers, with the Datum's upper half unset.
UNIVERSE = """
CREATE TABLE universe AS
SELECT generate_series(0, 99) AS key UNION SELECT hashtext('word ' || n) FROM generate_series(0, 9) AS n
"""

ARRAYS = """
CREATE FUNCTION as_set(integer[]) RETURNS integer[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN ARRAY(SELECT DISTINCT m FROM unnest($1) AS m ORDER BY 1); END';
CREATE FUNCTION set_union(integer[], integer[]) RETURNS integer[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN public.as_set($1 || $2); END';
CREATE FUNCTION set_minus(integer[], integer[]) RETURNS integer[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN ARRAY(SELECT unnest($1) EXCEPT SELECT unnest($2) ORDER BY 1); END';
CREATE FUNCTION set_and(integer[], integer[]) RETURNS integer[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN ARRAY(SELECT unnest($1) INTERSECT SELECT unnest($2) ORDER BY 1); END';
CREATE FUNCTION set_xor(integer[], integer[]) RETURNS integer[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN public.as_set(public.set_minus($1, $2) || public.set_minus($2, $1)); END';
CREATE AGGREGATE set_union_agg(integer[]) (SFUNC = set_union, STYPE = integer[]);
CREATE FUNCTION pairs(integer[]) RETURNS text IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql AS $$
    BEGIN RETURN '{' || array_to_string(ARRAY(SELECT DISTINCT m || ':' || m % 7 - 3 FROM unnest($1) AS m), ',') || '}';
    END $$
"""


@dataclass(frozen=True)
class Dialect:
    """Templates, in which {0} and {1} are the operands."""

    name: str
    type: str
    build: str  # from an integer array
    members: str  # of the value `v`, as a query with one column
    agg: str  # from keys
    union_agg: str
    union_function: str
    with_key: dict = field(default_factory=dict)
    with_set: dict = field(default_factory=dict)
    contains: str | None = None
    count: str | None = None
    takes_negatives: bool = True
    contains_as_function: str | None = None  # the planner takes another route for a call than for an operator
    large: bool = False  # whether sets of thousands can be read back


PLAIN = Dialect(
    "plain",
    "integer[]",
    "as_set({0})",
    "SELECT unnest(v)",
    "as_set(array_agg({0}))",
    "set_union_agg({0})",
    "set_union",
    {"add": "set_union({0}, ARRAY[{1}])", "remove": "set_minus({0}, ARRAY[{1}])"},
    {
        "or": "set_union({0}, {1})",
        "and": "set_and({0}, {1})",
        "xor": "set_xor({0}, {1})",
        "minus": "set_minus({0}, {1})",
    },
    "({0} @> ARRAY[{1}])",
    "cardinality({0})",
)


def exact(type_name, prefix, member, **options):
    return Dialect(
        type_name,
        type_name,
        f"{prefix}_build(({{0}})::{member}[])",
        f"SELECT {prefix}_iterate(v)",
        "rb_build_agg({0})" if prefix == "rb" else f"{prefix}_agg({{0}})",
        f"{prefix}_or_agg({{0}})",
        f"{prefix}_or",
        {"add": "({0} | {1})", "remove": "({0} - {1})"},
        {"or": "({0} | {1})", "and": "({0} & {1})", "xor": "({0} # {1})", "minus": "({0} - {1})"},
        "({1} <@ {0})",
        f"{prefix}_cardinality({{0}})",
        contains_as_function=f"{prefix}_contains({{0}}, {{1}})",
        large=True,
        **options,
    )


def sliced(type_name):
    """An id's value is a function of the id, so a wrong value shows as a missing member."""
    return Dialect(
        type_name,
        type_name,
        f"pairs({{0}})::{type_name}",
        f"SELECT id FROM {type_name}_iterate(v) WHERE value = id % 7 - 3",
        f"{type_name}_max_agg({{0}}, {{0}} % 7 - 3)",
        f"{type_name}_min_agg({{0}})",
        f"{type_name}_merge",
        {"add": f"{type_name}_merge({{0}}, pairs(ARRAY[{{1}}])::{type_name})"},
        {
            "or": f"{type_name}_merge({{0}}, {{1}})",
            "and": f"({{0}} & {type_name}_ids({{1}}))",
            "minus": f"({{0}} - {type_name}_ids({{1}}))",
        },
        f"({type_name}_get({{0}}, {{1}}) IS NOT NULL)",
        f"{type_name}_cardinality({{0}})",
        large=True,
    )


# So few keys are exact in a sketch, and meet no false positive in a filter of this size.
HLL = Dialect(
    "hll",
    "hll",
    "hll_insert_many(hll_create(), ({0})::bigint[])",
    "SELECT key FROM public.universe WHERE hll_cardinality(hll_insert(v, key)) = hll_cardinality(v)",
    "hll_agg({0})",
    "hll_union_agg({0})",
    "hll_union",
    {"add": "hll_insert({0}, {1})"},
    {"or": "({0} || {1})"},
    count="hll_cardinality({0})::bigint",
)
HLL_VERSION_1 = replace(
    HLL,
    name="hll_version_1",
    build="version_1_sketch({0})",
    members="SELECT key FROM public.universe WHERE hll_cardinality(v || hll_hash_integer(key)) = hll_cardinality(v)",
    agg="hll_add_agg(hll_hash_integer({0}))",
    with_key={"add": "({0} || hll_hash_integer({1}))"},
)
VERSION_1_SKETCH = """
CREATE FUNCTION version_1_sketch(integer[]) RETURNS hll IMMUTABLE STRICT PARALLEL SAFE
    RETURN coalesce((SELECT hll_add_agg(hll_hash_integer(m)) FROM unnest($1) AS m), hll_empty())
"""
BLOOM = Dialect(
    "bloom",
    "bloom",
    "bloom_add_many(bloom_create(1000, 1e-5), ({0})::bigint[])",
    "SELECT key FROM public.universe WHERE v @> key",
    "bloom_agg({0}, 1000, 1e-5)",
    "bloom_or_agg({0})",
    "bloom_or",
    {"add": "bloom_add({0}, {1})"},
    {"or": "({0} | {1})", "and": "({0} & {1})"},
    "({0} @> {1})",
)
COUNTING_BLOOM = replace(
    BLOOM,
    name="counting_bloom",
    type="counting_bloom",
    build="bloom_add_many(counting_bloom_create(1000, 1e-5), ({0})::bigint[])",
    agg="counting_bloom_agg({0}, 1000, 1e-5)",
    union_agg=None,
    union_function=None,
    with_set={},
)

RELEASED = [
    exact("roaringbitmap", "rb", "integer"),
    exact("roaringbitmap64", "rb64", "bigint"),
    exact("bitset", "bitset", "bigint", takes_negatives=False),
    HLL,
    HLL_VERSION_1,
    BLOOM,
    COUNTING_BLOOM,
]
EVERY = [*RELEASED, sliced("bsi"), sliced("bsi64")]
