"""A backend's memory stays flat: over a million calls, 100,000 failed ones, and a long scan of large values."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

# A leak of one small allocation a call would be several times this.
SLACK = 256 * 1024

# The process's private memory counts too, in case a library allocates behind the server's back.
SETUP = r"""
SET jit = off; SET max_parallel_workers_per_gather = 0;
CREATE FUNCTION memory() RETURNS bigint[] LANGUAGE sql VOLATILE RETURN ARRAY[
    (SELECT sum(total_bytes) FROM pg_backend_memory_contexts),
    substring(pg_read_file('/proc/self/status', 0, 10000) FROM 'RssAnon:\s*(\d+)')::bigint * 1024];
SELECT memory();
CREATE TABLE stored AS
SELECT rb_build_agg(i * 40) AS narrow, rb64_build_agg(i * 40) AS wide, bitset_agg(i * 40) AS dense,
       bloom_agg(i) AS filter, hll_agg(i) AS sketch
FROM generate_series(1, 20000) AS i;
SELECT bloom_table_create('known', 1000); SELECT bloom_table_add('known', 1);
"""

CALLS = {
    "roaringbitmap": "narrow @> i AND rb_rank(narrow, i) >= 0 OR rb_and(narrow, rb_build(ARRAY[i]))::text <> ''",
    "roaringbitmap64": "rb64_is_empty((('{' || i || '}')::roaringbitmap64 << 1) - wide) IS NOT NULL",
    "bitset": "bitset_next_set(dense, i) > 0 OR bitset_flip(bitset_add('{}', i % 99), 1, 9)::text <> ''",
    "bloom": "filter @> i OR bloom_add(bloom_create(10), i) @> i",
    "hll": "#(hll_insert(hll_create(), i) || hll_create()) = #(hll_empty() || hll_hash_integer(i))",
    "filter table": "bloom_table_contains('known', i) IS NOT NULL",
}

# Most fail late, with stored values open or a result half built.
FAILURES = [
    "('{1,70000,' || i || ',x}')::roaringbitmap",
    "substr(rb64_build(ARRAY[i, -1])::bytea, 1, 40)::roaringbitmap64",
    "rb64_fill(wide, i, 1e18::bigint)",
    "rb_eval_agg('a and (b or', 'a', narrow)",
    "rb_atleast_agg(rb_build(ARRAY[i]), k)",
    "bitset_set(dense, -i)",
    "bloom_contains(filter, i::text)",
    "hll_union(sketch, hll_empty() || hll_hash_integer(i))",
    "hll_from_redis('HYLL' || int4send(i))",
    "bloom_table_add('known', i::text)",
]


@pytest.fixture(scope="module")
def db(shared_db):
    shared_db.execute(SETUP)
    return shared_db


def assert_flat(early, late, slack=SLACK):
    assert late[0] - early[0] < slack
    assert late[1] - early[1] < slack + 2**21


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_million_calls_in_one_statement(db, call):
    early, late = db.rows(
        f"""SELECT memory() FROM (SELECT *, generate_series(1, 1000000) AS i FROM stored) AS rows
            WHERE CASE WHEN {call} THEN i IN (10000, 1000000) END"""
    )
    assert_flat(*early, *late)


def repeat(db, body, times):
    """The memory after a tenth of the rounds and after the last, all in one transaction."""
    db.execute(
        f"""CREATE OR REPLACE FUNCTION rounds() RETURNS SETOF bigint[] LANGUAGE plpgsql AS $$
            BEGIN
                FOR i IN 1..{times} LOOP
                    {body}
                    IF i IN ({times // 10}, {times}) THEN RETURN NEXT memory(); END IF;
                END LOOP;
            END $$"""
    )
    return [memory for (memory,) in db.rows("SELECT rounds()")]


def test_many_statements(db):
    body = "".join(f"PERFORM {call} FROM stored;" for call in CALLS.values())
    assert_flat(*repeat(db, body, 20000))


def test_failed_calls(db):
    body = "".join(
        f"""BEGIN
                PERFORM {call} FROM stored, generate_series(1, 2) AS k;
                ASSERT false, $call${call}$call$;
            EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR program_limit_exceeded THEN
                ASSERT SQLSTATE <> '42883', SQLERRM;
            END;"""
        for call in FAILURES
    )
    assert_flat(*repeat(db, body, 100000 // len(FAILURES)))


@pytest.fixture(scope="module")
def many(db):
    """Each column but the sketches holds 40 to 50 MB."""
    db.execute(
        """CREATE UNLOGGED TABLE many AS
           SELECT i, narrow | i AS narrow, wide | i::bigint AS wide, bloom_add(bloom_create(40000), i) AS filter,
                  bitset_range(dense, 0, 400000) | i::bigint AS dense, sketch
           FROM stored, generate_series(1, 1000) AS i"""
    )
    return db


@pytest.mark.parametrize(
    "step",
    [
        "(#sketch) + (#filter) + rb_hash(narrow) + rb64_hash(wide) + bitset_hash(dense)",
        "(#(narrow # (narrow >> 1))) + length(wide::text) + bitset_longest_run(dense)",
        "(#rb_or_agg(narrow) OVER w) + (#bitset_xor_agg(dense) OVER w) + (#bloom_or_agg(filter) OVER w)",
    ],
    ids=["reading", "building", "moving frames"],
)
def test_a_long_scan_of_large_values(many, step):
    many.execute("SET bitkit.cache_size = '4MB'")
    for _ in range(2):
        early, late = many.rows(
            f"""SELECT memory() FROM (SELECT i, {step} AS n FROM many WINDOW w AS (ROWS 3 PRECEDING) OFFSET 0) AS scan
                WHERE CASE WHEN n IS NOT NULL THEN i IN (200, 1000) END"""
        )
        assert_flat(*early, *late, slack=2**22)


@pytest.mark.parametrize("column", ["narrow", "wide", "dense", "filter"])
def test_sorts_hashes_and_aggregates_keep_no_input_open(many, column):
    """All of a column would take 40 MB."""
    prefix = {"narrow": "rb", "wide": "rb64", "dense": "bitset", "filter": "bloom"}[column]
    many.execute("SET bitkit.cache_size = 0; SET bitkit.statement_cache_size = '2MB'")
    for inner in [
        f"SELECT {prefix}_or_agg({column}) IS NULL FROM many",
        f"SELECT {prefix}_and_agg({column}) IS NULL FROM many",
        f"SELECT DISTINCT {column} FROM many",
        *([] if column == "filter" else [f"SELECT i FROM many ORDER BY {column}"]),
    ]:
        before = many.value("SELECT memory()")
        assert_flat(before, many.value(f"SELECT memory() FROM ({inner} OFFSET 0) AS s LIMIT 1"), slack=2**23)


@pytest.mark.parametrize("command", ["DISCARD ALL", "SET bitkit.cache_size = 0"])
def test_the_cache_is_given_back_to_the_system(many, command):
    with many.another() as db:
        db.execute("SELECT #(narrow & narrow) FROM stored")
        before = db.value("SELECT memory()")
        for _ in range(2):
            db.execute("SELECT #(narrow & narrow) FROM many")
        assert db.value("SELECT memory()")[1] - before[1] > 30 * 2**20
        db.execute(command)
        assert db.value("SELECT entries FROM bitkit_cache_stats()") == 0
        assert_flat(before, db.value("SELECT memory()"), slack=2**20)
