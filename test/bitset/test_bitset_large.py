"""A stored bitset of four billion positions, and the size limit."""

import pytest

pytestmark = pytest.mark.slow

END = 4_000_000_000
LAST_POSITION = 4_194_303_959


@pytest.fixture(scope="module")
def huge(shared_db):
    shared_db.execute(f"CREATE UNLOGGED TABLE huge AS SELECT bitset_fill('{{5}}', 100, {END}) - {END - 50} AS b")
    return shared_db


def test_size(huge):
    assert huge.value("SELECT pg_column_size(b) FROM huge") == END // 8 + 5


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("bitset_get(b, 3000000000)", True),
        (f"b @> {END - 50}", False),
        ("#b", END - 100),
        ("bitset_min(b)", 5),
        ("bitset_max(b)", END - 1),
        ("bitset_next_set(b, 6)", 100),
        (f"bitset_next_clear(b, {END - 100_000})", END - 50),
        (f"bitset_run_ending_at(b, {END - 1})", 49),
        ("bitset_range_cardinality(b, 3000000001, 3000001000)", 999),
        ("bitset_to_array(b & '{5,6,100}')", [5, 100]),
        ("#(b | '{5,6}')", END - 99),
        ("b @> '{5,101}' AND b && '{5}' AND b <> '{5}'", True),
        ("ARRAY(SELECT bitset_iterate(b) LIMIT 2)", [5, 100]),
        ("pg_column_size(b | 5)", END // 8 + 5),
    ],
)
def test_reads_only_slices(huge, expression, answer):
    query = f"SELECT {expression} FROM huge"
    assert huge.value(query) == answer
    plan = huge.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 40


def test_counts_past_32_bits_signed(huge):
    assert huge.row("SELECT bitset_longest_run(b), bitset_and_cardinality(b, b) FROM huge") == (END - 150, END - 100)


def test_what_cannot_hold_it(huge):
    error = huge.error("SELECT bitset_to_array(b) FROM huge")
    assert (error.sqlstate, str(END - 100) in error.message_detail) == ("54000", True)
    assert huge.error("SELECT b::varbit FROM huge").sqlstate == "22003"
    assert huge.error("SELECT b::roaringbitmap FROM huge").sqlstate == "22003"


def test_casts_at_the_edge_of_integer(huge):
    assert huge.value(f"SELECT rb_to_array('{{{2**31 - 1}}}'::bitset::roaringbitmap)") == [2**31 - 1]
    assert huge.value(f"SELECT rb64_to_array('{{7,{2**31}}}'::roaringbitmap64::bitset::roaringbitmap64)") == [7, 2**31]
    assert huge.error(f"SELECT bitset_add('{{}}', {2**31})::roaringbitmap").sqlstate == "22003"


def test_last_position(huge):
    assert huge.row(
        f"SELECT bitset_max(b), pg_column_size(b) FROM (SELECT bitset_agg({LAST_POSITION}) AS b) built"
    ) == (LAST_POSITION, 500 * 2**20 + 4)
    assert huge.error(f"SELECT bitset_agg({LAST_POSITION + 1})").sqlstate == "54000"
