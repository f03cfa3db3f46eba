"""Eight pgbench clients change stored sets and check them against a plain table: across a crash, and on a standby."""

import re
import subprocess

import pytest
from support import Cluster, private_folder, wait_for

pytestmark = pytest.mark.slow

CLIENTS = 8

# Members below 500 come and go. The others make each value large enough to be stored apart, and so cached.
SCHEMA = """
CREATE EXTENSION bitkit;
CREATE TABLE members (tag integer, id integer, PRIMARY KEY (tag, id));
CREATE TABLE tags AS
SELECT tag, 0 AS changes, rb_build_agg(id) AS narrow, rb64_build_agg(id) AS wide, bitset_agg(id) AS dense,
       counting_bloom_agg(id, 5000) AS filter, hll_agg(id) AS sketch
FROM generate_series(1, 4) AS tag, generate_series(500, 500 + 2999 * 20, 20) AS id GROUP BY tag;
ALTER TABLE tags ADD PRIMARY KEY (tag);
CREATE TABLE history (change bigserial PRIMARY KEY, tag integer, id integer);
SELECT bloom_table_create('known', 20000, 1e-6); SELECT bloom_table_attach('known', 'history', 'change');

CREATE FUNCTION toggle(t integer, i integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM tags WHERE tag = t FOR UPDATE;
    DELETE FROM members WHERE (tag, id) = (t, i);
    IF FOUND THEN
        UPDATE tags SET changes = changes + 1, narrow = narrow - i, wide = wide - i::bigint, dense = dense - i::bigint,
                        filter = bloom_remove(filter, i) WHERE tag = t;
    ELSE
        INSERT INTO members VALUES (t, i);
        UPDATE tags SET changes = changes + 1, narrow = narrow | i, wide = wide | i::bigint, dense = dense | i::bigint,
                        filter = bloom_add(filter, i), sketch = hll_insert(sketch, i) WHERE tag = t;
    END IF;
    INSERT INTO history (tag, id) VALUES (t, i);
END $$;

CREATE FUNCTION verify(t integer) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids integer[] := ARRAY(SELECT id FROM members WHERE tag = t ORDER BY id);
BEGIN
    ASSERT (SELECT rb_to_array(rb_range(narrow, 0, 500)) = ids AND #narrow = 3000 + cardinality(ids)
                   AND rb64_to_array(rb64_range(wide, 0, 500)) = ids::bigint[]
                   AND bitset_to_array(bitset_range(dense, 0, 500)) = ids::bigint[]
                   AND NOT EXISTS (SELECT FROM unnest(ids) AS id WHERE NOT filter @> id)
                   AND #hll_insert_many(sketch, ids::bigint[]) = #sketch
            FROM tags WHERE tag = t), 'a stale or wrong set';
    ASSERT NOT EXISTS (SELECT FROM (SELECT change FROM history ORDER BY change DESC LIMIT 20) AS latest
                       WHERE NOT bloom_table_contains('known', change)), 'a visible row is absent from the filter';
END $$;
"""

READ = "\\set tag random(1, 4)\nSELECT verify(:tag);\nSELECT verify(:tag);\n"
# The change comes last, so that pgbench counts each one that was acknowledged.
WRITE = f"""{READ}\\set id random(0, 499)
BEGIN;
SELECT toggle(:tag, 499 - :id);
SELECT verify(:tag);
ROLLBACK;
SELECT toggle(:tag, :id);
"""
CHANGES = "SELECT sum(changes) FROM tags"


def pgbench(cluster, script, transactions):
    path = private_folder() / "script.sql"
    path.write_text(script)
    command = ["pgbench", "-n", "-M", "prepared", "--random-seed=1", "-c", str(CLIENTS), "-t", str(transactions)]
    command += ["-f", path, "-h", cluster.folder, "postgres"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finished(clients, crashed=False):
    """How many transactions the server acknowledged."""
    output = clients.communicate()[0]
    assert "ERROR" not in output and (clients.returncode != 0) == crashed, output
    return int(re.search(r"actually processed: (\d+)", output)[1])


def assert_exact(db):
    for _ in range(3):
        db.execute("SELECT verify(tag) FROM generate_series(1, 4) AS tag")
    assert db.value("SELECT hits FROM bitkit_cache_stats()") > 0
    assert db.value(CHANGES) == db.value("SELECT count(*) FROM history")
    assert db.rows("TABLE members ORDER BY 1, 2") == db.rows(
        "SELECT tag, id FROM history GROUP BY 1, 2 HAVING count(*) % 2 = 1 ORDER BY 1, 2"
    )
    assert db.value("SELECT bloom_table_export('known') = bloom_agg(change, 20000, 1e-6) FROM history")


# The shared cache is so small that the clients keep evicting each other's copies.
@pytest.fixture(
    params=["", "shared_preload_libraries = bitkit\nbitkit.shared_cache_size = 256"], ids=["private", "shared"]
)
def primary(request):
    with Cluster(f"autovacuum_naptime = 1s\n{request.param}") as cluster:
        with cluster.connect() as db:
            db.execute(SCHEMA)
        yield cluster


def test_a_crash_loses_nothing(primary):
    with primary.connect() as db:
        clients = pgbench(primary, WRITE, 10**6)
        wait_for(lambda: db.value(CHANGES) > 400 or clients.poll() is not None)
    primary.stop("immediate")
    acknowledged = finished(clients, crashed=True)
    primary.start()
    with primary.connect() as db:
        recovered = db.value(CHANGES)
        assert 400 - CLIENTS < acknowledged <= recovered <= acknowledged + CLIENTS
        assert_exact(db)
        assert finished(pgbench(primary, WRITE, 30)) == db.value(CHANGES) - recovered == 30 * CLIENTS
        assert_exact(db)


def test_a_hot_standby_reads_nothing_stale(primary):
    standby = primary.standby("hot_standby_feedback = on\nmax_standby_streaming_delay = -1")
    standby.start()
    with standby.connect() as reader, primary.connect() as db:
        # The second round follows a rewrite, which moves every value and keeps its id.
        for total in (40 * CLIENTS, 80 * CLIENTS):
            writers = pgbench(primary, WRITE, 40)
            assert finished(pgbench(standby, READ, 60)) == 60 * CLIENTS
            finished(writers)
            wait_for(lambda total=total: reader.value(CHANGES) == total)
            assert_exact(reader)
            db.execute("VACUUM FULL tags")
    standby.stop()
