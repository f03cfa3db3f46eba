"""rb_venn against plain SQL, and rb_split against its documented hash."""

import bisect
import itertools
import random

import pytest
import xxhash
from support import database
from support.roaring_model import both_widths, members_of, random_set, store


def assert_venn(db, width, function="RB_venn"):
    """Compares rows and their order with a GROUP BY over the members of the table `sets`."""
    ours = f"""SELECT sources, ARRAY(SELECT m FROM RB_iterate(members) m ORDER BY m)
               FROM {function}(ARRAY(SELECT b FROM sets ORDER BY id))"""
    plain = """SELECT sources, array_agg(m ORDER BY m)
               FROM (SELECT m, array_agg(id + 1 ORDER BY id) sources FROM sets, RB_iterate(b) m GROUP BY m) s
               GROUP BY sources ORDER BY sources"""
    assert db.rows(width.sql(ours)) == db.rows(width.sql(plain))


@both_widths
@pytest.mark.parametrize("count", [1, 3, 12, 70, 256])
def test_venn_of_random_sets(db, width, count):
    rng = random.Random(count)
    sets = [random_set(rng, width, largest=count < 12) if i % 5 != 1 else None for i in range(count)]
    store(db, width, [members and set(sorted(members)[: 30000 // count]) for members in sets])
    assert_venn(db, width, "RB_group_elements_by_source" if count == 3 else "RB_venn")


@pytest.mark.parametrize("count", [3, 9])
@both_widths
def test_venn_of_dense_sets(db, width, count):
    """With 3 inputs set algebra finds the regions. With 9 it starts to, and gives up."""
    db.execute(
        width.sql(f"""CREATE TABLE sets AS SELECT id, RB_agg(m) b
                      FROM generate_series(0, {count - 1}) id, generate_series(-500, 14000) m
                      WHERE hashint4(m * 16 + id) & 1 = 0 GROUP BY id""")
    )
    assert_venn(db, width)


def test_venn_of_256_long_ranges(shared_db):
    """Each of 256 nested ranges adds one region of a million members."""
    assert shared_db.rows("""
        SELECT cardinality(sources), #members FROM rb_venn(
            ARRAY(SELECT rb_fill('{}', 0, n * 1000000) FROM generate_series(1, 256) n))""") == [
        (n, 1000000) for n in range(256, 0, -1)
    ]


def test_venn_edges(shared_db):
    for nothing in ("NULL", "'{}'", "ARRAY[NULL, '{}']::roaringbitmap[]"):
        assert shared_db.rows(f"SELECT * FROM rb_venn({nothing})") == []
    assert shared_db.rows("SELECT (rb_venn(ARRAY[NULL, rb_build('{1}')])).sources") == [([2],)]
    assert shared_db.error("SELECT rb_venn(array_fill(rb_build('{1}'), '{257}'))").sqlstate == "54000"


def arm_of(number, weights, salt):
    """As docs/reference/hashes.md gives it."""
    seed = xxhash.xxh3_64_intdigest(salt.encode())
    point = (xxhash.xxh3_64_intdigest(number.to_bytes(8, "little", signed=True), seed) >> 11) / 2**53
    sums = list(itertools.accumulate(weights))
    return bisect.bisect_right([part / sums[-1] for part in sums], point)


@both_widths
@pytest.mark.parametrize("weights", [[1.0], [1.0, 3.0], [0.0, 0.1, 0.0, 0.2, 0.7, 0.0], [5e-324] * 37])
def test_split_follows_the_documented_hash(db, width, weights):
    rng = random.Random(len(weights))
    members = set().union(*(random_set(rng, width, largest=False) for _ in range(4)))
    store(db, width, [members])
    expected = [set() for _ in weights]
    for member in members:
        expected[arm_of(width.signed(member), weights, "春 2026")].add(member)
    arms = db.rows(width.sql("SELECT unnest(RB_split(b, %s, '春 2026'))::bytea FROM sets"), [weights])
    assert [members_of(width, arm) for (arm,) in arms] == expected


@both_widths
def test_split_golden_values(shared_db, width):
    query = "SELECT RB_to_array(unnest(RB_split('{0,1,2,3,4,5,6,7,8,9,2147483647,-2147483648,-1}', '{1,1,2}', %s)))"
    arms = [sorted(arm) for (arm,) in shared_db.rows(width.sql(query), ["spring"])]
    assert arms == [[-1, 0, 8, 9, 2147483647], [3], [-2147483648, 1, 2, 4, 5, 6, 7]]


def test_split_hashes_the_salt_as_utf8():
    with database(options="ENCODING 'LATIN1' TEMPLATE template0") as db:
        first = db.value("SELECT rb_to_array((rb_split(rb_fill('{}', 0, 99), '{1,1}', 'été'))[1])")
    assert first == [number for number in range(99) if arm_of(number, [1, 1], "été") == 0]


def test_splits_are_stable_and_independent(shared_db):
    widened, both = shared_db.row("""
        SELECT (rb_split(b, '{2,8}', 'a'))[1] @> (rb_split(b, '{1,9}', 'a'))[1],
               #((rb_split(b, '{1,1}', 'a'))[1] & (rb_split(b, '{1,1}', 'b'))[1])
        FROM rb_fill('{}', 0, 200000) b""")
    assert widened
    assert abs(both - 50000) < 800  # four standard deviations


@pytest.mark.parametrize(
    "weights", [None, "{}", "{1,NULL}", "{1,-1,5}", "{0,0}", "{1,NaN}", "{1,Infinity}", "{1e308,1e308}", "{{1},{1}}"]
)
def test_bad_weights(shared_db, weights):
    assert shared_db.error("SELECT rb_split('{}', %s, '')", [weights]).sqlstate == "22023"


def test_split_edges(shared_db):
    assert shared_db.row("SELECT rb_split(NULL, '{1}', ''), rb_split('{1}', '{1}', NULL)") == (None, None)
    assert shared_db.error("SELECT rb_split(rb_fill('{}', 0, 4294967296), '{1,1}', '')").sqlstate == "54000"
