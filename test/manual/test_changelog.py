"""The upgrade steps in the changelog work as written."""

import subprocess

import pytest
from support import database
from support.releases import release

pytestmark = pytest.mark.slow

OLD = """
    CREATE EXTENSION bitkit; SELECT rb_dictionary_create('people', 'text');
    CREATE TABLE events (person text, day int);
    SELECT bitkit_rollup_create(name, $$
        SELECT day, rb_agg(rb_id('people', person)) AS users FROM events GROUP BY 1 $$, mode)
    FROM (VALUES ('live', 'subtract'), ('history', 'keep')) rollups(name, mode);
    SELECT bloom_table_create('known', 100, 1e-6); SELECT bloom_table_attach('known', 'events', 'person');
    INSERT INTO events VALUES ('ann', 1), ('bob', 1), ('cy', 2); DELETE FROM events WHERE person = 'bob'"""


def test_restoring_a_dump_that_has_older_rollups():
    with release("1.1") as cluster, cluster.connect() as old:
        old.execute(OLD)
        dump = subprocess.check_output(["pg_dump", old.address()])
    with database("bitkit VERSION '1.1'") as db:
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", db.info.dbname], input=dump, check=True)
        db.execute("ALTER EXTENSION bitkit UPDATE")
        db.execute("INSERT INTO events VALUES ('di', 2)")
        assert db.rows("SELECT problem FROM bitkit_rollups") == [(None,), (None,)]
        assert db.rows("SELECT day, #users FROM live ORDER BY 1") == [(1, 1), (2, 2)]
        assert db.rows("SELECT day, #users FROM history ORDER BY 1") == [(1, 2), (2, 2)]
        assert db.value("SELECT bloom_table_contains_many('known', '{ann,di,eve}'::text[])") == [True, True, False]
