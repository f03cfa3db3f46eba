"""What the tests of filter tables share. The filter is called f, and its source t."""

from support import wait_for

ABSENT_ROWS = "SELECT count(*) FROM t WHERE NOT bloom_table_contains('f', id)"


def has(db, key):
    return db.value("SELECT bloom_table_contains('f', %s)", [key])


def matches(db, rows="SELECT id FROM t", capacity=10000, error=1e-6):
    """Whether the filter table has exactly the bytes of a filter built from these rows."""
    query = f"SELECT bloom_table_export('f')::bytea = bloom_agg(k, {capacity}, {error})::bytea FROM ({rows}) s(k)"
    return db.value(query)


def insert_one_by_one(db, first, last):
    db.execute(f"DO 'BEGIN FOR i IN {first}..{last} LOOP INSERT INTO t (id) VALUES (i); COMMIT; END LOOP; END'")


def loose_rows(db):
    return db.value("SELECT count(*) FROM f WHERE part < -3")


def wait_until(db, condition):
    wait_for(lambda: db.value(condition))


def problem(db):
    return db.value("SELECT problem FROM bloom_table_info('f')")


def assert_in_doubt(db):
    """Returns why."""
    assert db.value("SELECT bloom_table_contains_many('f', ARRAY[-777, -778])") == [True, True] and has(db, -779)
    for call in ["export('f')", "add('f', -777)", "add_many('f', ARRAY[-777])"]:
        assert db.error(f"SELECT bloom_table_{call}").sqlstate == "55000"
    assert "bloom_table_rebuild" in problem(db)
    return problem(db)


def false_positive_rate(db, probes=100_000):
    found = f"SELECT unnest(bloom_table_contains_many('f', array_agg(-g))) FROM generate_series(1, {probes}) g"
    return db.value(f"SELECT avg(found::int)::float8 FROM ({found}) s(found)")
