"""A filter table past its capacity."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from filter_tables import ABSENT_ROWS, false_positive_rate, insert_one_by_one, matches

STORED = "SELECT sum(length(data)) FROM f"


def attach(db, capacity, error=0.01):
    db.execute(f"CREATE TABLE t (id bigint); SELECT bloom_table_create('f', {capacity}, {error})")
    db.execute("SELECT bloom_table_attach('f', 't', 'id'); SET synchronous_commit = off")


def assert_holds(db, keys, error=0.01):
    assert db.value("SELECT true = ALL (bloom_table_contains_many('f', array_agg(id))) FROM t")
    stated, counted = db.row("SELECT false_positive_rate, cardinality FROM bloom_table_info('f')")
    assert stated < 1.25 * error
    assert false_positive_rate(db, min(int(2000 / error), 200_000)) == pytest.approx(stated, rel=0.12, abs=2e-4)
    assert counted == pytest.approx(keys, rel=0.08)


@pytest.mark.parametrize("error", [0.01, *(pytest.param(e, marks=pytest.mark.slow) for e in (0.2, 1e-4, 1e-12))])
def test_the_error_rate_holds_at_every_size(db, error):
    attach(db, 2000, error)
    keys = 0
    for size in [1000, 2000, 2300, 3000, 8000, 20_000, 60_000, 200_000]:
        for first in range(keys, size, 4000):
            db.execute(f"INSERT INTO t SELECT generate_series({first + 1}, {min(first + 4000, size)})")
        assert_holds(db, keys := size, error)
    if error <= 0.01:
        assert db.value(STORED) < 2 * db.value(f"SELECT bytes FROM bloom_parameters({keys}, {error})")


@pytest.mark.parametrize(
    "fill",
    [
        "SELECT bloom_table_attach('f', 't', 'id')",
        "SELECT bloom_table_load('f', 't', 'id')",
        "SELECT bloom_table_add_many('f', array_agg(id)) FROM t",
        "SELECT count(bloom_table_add('f', id)) FROM t",
    ],
)
def test_every_way_in(db, fill):
    db.execute("CREATE TABLE t AS SELECT g % 60000 + 1 AS id FROM generate_series(1, 70000) g")
    db.execute("SELECT bloom_table_create('f', 1000); SET maintenance_work_mem = '1MB'")
    with db.transaction(force_rollback=True):
        db.execute(fill)
    assert false_positive_rate(db, 1000) == 0
    db.execute(fill)
    assert_holds(db, 60_000)


def test_single_keys(db):
    attach(db, 100)
    insert_one_by_one(db, 1, 4000)
    assert_holds(db, 4000)


def test_at_its_capacity_it_is_one_filter_and_past_it_needs_a_rebuild(db):
    attach(db, 100_000)
    for first in range(0, 100_000, 20_000):
        db.execute(f"INSERT INTO t SELECT generate_series({first + 1}, {first + 20_000})")
    assert matches(db, capacity=100_000, error=0.01)
    assert db.value(STORED) < 1.05 * db.value("SELECT bytes FROM bloom_parameters(1e5, 0.01)")
    db.execute("INSERT INTO t SELECT generate_series(1, 200000)")
    assert "bloom_table_rebuild" in db.error("SELECT bloom_table_export('f')").message_hint
    assert db.value("SELECT bloom_table_rebuild('f')") == 300_000
    capacity = db.value("SELECT capacity FROM bloom_table_info('f')")
    assert 200_000 < capacity < 260_000 and matches(db, capacity=capacity, error=0.01)


@pytest.mark.parametrize("transactions", [25, pytest.param(250, marks=pytest.mark.slow)])
def test_writers_that_meet_while_it_grows(db, transactions):
    attach(db, 500)

    def write(writer):
        rng = random.Random(writer)
        with db.another() as session:
            session.execute("SET lock_timeout = '1s'; SET maintenance_work_mem = '1MB'")
            for turn in range(transactions):
                first = (writer * 1000 + turn) * 10**5
                count = rng.choices([1, 30, 700, 30_000], [10, 10, 10, 0.3])[0]
                session.execute(f"BEGIN ISOLATION LEVEL {rng.choice(['READ COMMITTED', 'REPEATABLE READ'])}")
                session.execute(f"INSERT INTO t SELECT generate_series({first + 1}, {first + count})")
                assert session.value(f"{ABSENT_ROWS} AND id % 500 = 1") == 0
                session.execute("ROLLBACK" if rng.random() < 0.2 else "COMMIT")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(4)))
    assert_holds(db, db.value("SELECT count(*) FROM t"))


def test_junk_in_the_rows_of_later_levels(db):
    attach(db, 100)
    db.execute("INSERT INTO t SELECT generate_series(1, 9000); SELECT bloom_table_detach('f')")
    db.execute("ALTER TABLE f DISABLE TRIGGER bitkit_tampering; SELECT setseed(0.5)")
    for _ in range(30):
        db.execute("""UPDATE f SET data = set_byte(data, (3 + random() * 200)::int % (length(data) - 3) + 3,
                      (random() * 255)::int)
                      WHERE part > 0""")
        db.execute("SELECT bloom_table_add_many('f', array_agg((random() * 1e9)::int)) FROM generate_series(1, 300)")
    assert db.value("SELECT cardinality FROM bloom_table_info('f')") > 9000
