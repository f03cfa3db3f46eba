"""Input past a limit in docs/limits.md is refused, by a server that has little memory."""

import pytest
from support import Cluster

pytestmark = pytest.mark.unsanitized

MAX_POSITION = 4_194_303_959
EVERYTHING = "rb_fill('{}', 0, 4294967296)"

REFUSED = [
    ("rb64_fill('{}', 0, 9223372036854775807)", "54000"),
    ("rb64_fill('{}', 0, 2460000000000)", "54000"),
    ("rb64_flip('{1}', 0, -1)", "54000"),
    ("rb64_sample(rb64_fill('{}', 0, 10000000000), 5000000000)", "54000"),
    (f"rb_to_array({EVERYTHING})", "54000"),
    ("rb_to_array(rb_fill('{}', 0, 134217728))", "54000"),
    ("rb64_to_array(rb64_fill('{}', 0, 134217725))", "54000"),
    (f"{EVERYTHING}::text", "54000"),
    ("'{2147483648}'::roaringbitmap", "22003"),
    ("'{9223372036854775808}'::roaringbitmap64", "22003"),
    (r"'\x3a300000ffffff7f'::bytea::roaringbitmap", "22P03"),
    (r"'\xffffffff000000003a300000'::bytea::roaringbitmap64", "22P03"),
    ("rb_eval_tags(repeat('(', 101) || 'a' || repeat(')', 101))", "54000"),
    ("rb_eval_tags(repeat('a', 1048577))", "54000"),
    (f"'{{{MAX_POSITION + 1}}}'::bitset", "54000"),
    (f"'{{{MAX_POSITION},{MAX_POSITION + 1}}}'::bitset", "54000"),
    (f"bitset_build('{{{MAX_POSITION},{MAX_POSITION + 1}}}')", "54000"),
    (f"bitset_set('{{}}', {MAX_POSITION + 1})", "54000"),
    (f"bitset_agg({MAX_POSITION + 1})", "54000"),
    (f"bitset_fill('{{}}', 0, {MAX_POSITION + 2})", "54000"),
    (f"bitset_flip('{{}}', 0, {MAX_POSITION + 2})", "54000"),
    (f"'{{{MAX_POSITION},{MAX_POSITION + 1}}}'::roaringbitmap64::bitset", "54000"),
    ("bitset_to_array(bitset_fill('{}', 0, 134217725))", "54000"),
    ("bloom_create(436e6)", "54000"),
    ("bloom_create(170e6, 0.00001)", "54000"),
    ("bloom_create('infinity')", "54000"),
    ("counting_bloom_create(109e6)", "54000"),
    ("bloom_agg(1, 436e6)", "54000"),
    ("counting_bloom_agg(1, 109e6)", "54000"),
    ("bloom_parameters(1.1e15)", "54000"),
    ("bloom_table_create('too_large', 1.83e12)", "54000"),
    ("bloom_table_export('wide')", "54000"),
    ("hll_create(19)", "22023"),
    ("hll_agg(1, 3)", "22023"),
    ("hll_empty(18)", "22023"),
    ("hll_empty(11, 8)", "22023"),
    ("hll_empty(11, 5, 16384)", "22023"),
]

# Each container of the result is a few runs, which must not pass through 8 kB of bits to get there.
RUNS = "rb64_fill('{}', 0, 50000 * 65536::bigint)"
HOLES = "(SELECT rb64_build_agg(i * 1600) FROM generate_series(0::bigint, 2047999) AS i)"
SMALL_RESULTS = [
    f"{RUNS} - {HOLES}",
    f"{RUNS} # {HOLES}",
    f"rb64_flip({HOLES}, 0, 50000 * 65536::bigint)",
    f"(SELECT rb64_xor_agg(b) FROM (VALUES ({RUNS}), ({HOLES})) AS inputs (b))",
    f"rb64_flip({RUNS} & {HOLES}, 0, 50000 * 65536::bigint) >> 1",
]


class CappedCluster(Cluster):
    """A server whose processes may each have this many bytes of private memory."""

    def __init__(self, cap, settings=""):
        super().__init__(settings)
        self.cap = cap

    def run(self, program, *arguments):
        super().run("prlimit", f"--data={self.cap}", program, *arguments)


@pytest.fixture(scope="module")
def capped():
    with (
        CappedCluster(200 * 2**20, "jit = off\nroaringbitmap.output_format = array") as cluster,
        cluster.connect() as db,
    ):
        db.execute("CREATE EXTENSION bitkit; SELECT bloom_table_create('wide', 436e6)")
        yield db


@pytest.mark.parametrize(("call", "sqlstate"), REFUSED)
def test_refused_before_allocating(capped, call, sqlstate):
    assert capped.error(f"SELECT {call}").sqlstate == sqlstate


def test_gin_refuses_a_large_bitmap(capped):
    capped.execute("CREATE TEMP TABLE t (b roaringbitmap); CREATE INDEX ON t USING gin (b)")
    assert capped.error(f"INSERT INTO t VALUES ({EVERYTHING})").sqlstate == "54000"


@pytest.mark.parametrize("call", SMALL_RESULTS)
def test_memory_follows_the_size_of_the_result(capped, call):
    assert capped.value(f"SELECT #(({call})::bytea::roaringbitmap64)") == 50000 * 65536 - 2048000


@pytest.mark.parametrize(
    "call",
    [
        "rb64_fill('{}', 0, 2000000000000)",
        f"bitset_set('{{}}', {MAX_POSITION})",
        "bloom_create(435e6)",
        "counting_bloom_create(108e6)",
        "rb_to_array(rb_fill('{}', 0, 134217727))",
    ],
)
def test_a_legal_value_that_does_not_fit_in_memory_is_an_error(capped, call):
    assert capped.error(f"SELECT pg_column_size({call})").sqlstate == "53200"
    assert capped.value("SELECT #rb_fill('{}', 0, 10)") == 10


@pytest.mark.slow
def test_aggregates_of_more_containers_than_one_table_holds(db):
    """Two overlapping sets of 700,000 scattered members."""
    db.execute(
        """CREATE TABLE t AS SELECT first, rb64_build_agg(hashint8extended(i, 0)) AS b
           FROM (VALUES (0), (100000)) AS starts (first), generate_series(first + 1, first + 700000) AS i GROUP BY 1"""
    )
    either, both, one, twice = db.row(
        "SELECT #rb64_or_agg(b), #rb64_and_agg(b), #rb64_xor_agg(b), rb64_atleast_agg(b, 2) = rb64_and_agg(b) FROM t"
    )
    assert (either, both, one, twice) == (800000, 600000, 200000, True)
    assert db.value("SELECT sum(m) FROM t, rb64_iterate(b) AS m WHERE first = 0") == db.value(
        "SELECT sum(hashint8extended(i, 0)) FROM generate_series(1, 700000) AS i"
    )


@pytest.mark.large
def test_an_endless_aggregate_stops_at_the_size_limit():
    with CappedCluster(5 * 2**30) as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        ids = "SELECT hashint8extended(generate_series(1, 1e12::bigint), 0)"
        assert db.error(f"SELECT rb64_build_agg(id) FROM ({ids}) AS ids (id)").sqlstate == "54000"
