"""The batch scan under snapshots, privileges, rescans and cancels, and what it reports to the statistics."""

import time
import uuid

import psycopg
import pytest
from on_and_off import NODE, compare

COUNT = "SELECT #rb_agg(uid), count(*) FROM t"


@pytest.fixture
def t(db):
    db.execute(
        """CREATE TABLE t (uid int, page int) WITH (autovacuum_enabled = off);
           INSERT INTO t SELECT g, g % 10 FROM generate_series(1, 5000) g"""
    )
    db.execute("VACUUM ANALYZE t")
    return db


@pytest.fixture
def role(t):
    name = f"reader_{uuid.uuid4().hex}"
    t.execute(f"CREATE ROLE {name}")
    yield name
    t.execute(f"RESET ROLE; DROP OWNED BY {name}; DROP ROLE {name}")


def test_an_old_snapshot_and_the_transaction_s_own_rows(t):
    with t.another() as writer:
        t.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t LIMIT 1")
        writer.execute("DELETE FROM t WHERE uid > 1000; INSERT INTO t VALUES (-1, 0)")
        writer.execute("VACUUM t")
        assert compare(t, COUNT) == [(5000, 5000)]
        t.execute("DELETE FROM t WHERE uid <= 10; SAVEPOINT s; DELETE FROM t WHERE uid <= 900; ROLLBACK TO s")
        assert compare(t, COUNT) == [(4990, 4990)]
        t.execute("COMMIT")
        assert compare(t, COUNT) == [(991, 991)]


@pytest.mark.parametrize("write_first", [False, True])
def test_serializable_sees_write_skew(t, write_first):
    with t.another() as other:
        steps = [(t, COUNT), (other, COUNT), (t, "INSERT INTO t VALUES (1)"), (other, "INSERT INTO t VALUES (2)")]
        for db in t, other:
            db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            assert NODE in db.plan(COUNT)
        with pytest.raises(psycopg.errors.SerializationFailure):
            for db, statement in [*(steps[::-1] if write_first else steps), (t, "COMMIT"), (other, "COMMIT")]:
                db.execute(statement)


def test_row_security_comes_before_other_filters(t, role):
    t.execute(
        f"""GRANT SELECT (uid) ON t TO {role};
            ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            CREATE POLICY low ON t USING (page = 3 AND length(uid::text) < 3);
            SET ROLE {role}"""
    )
    assert compare(t, "SELECT #rb_agg(uid) FROM t WHERE 1000 / (uid - 103) < 0") == [(10,)]
    assert t.error("SELECT rb_agg(page) FROM t").sqlstate == "42501"


@pytest.mark.parametrize(
    "function",
    [
        "rb_agg(bigint)",
        "count()",
        "int4pl(int, int)",
        "int4lt(int, int)",
        "int4eq(int, int)",
        "hll_hash_integer(int, int)",
    ],
)
def test_functions_need_the_right_to_execute(t, role, function):
    query = "SELECT rb_agg(uid + 1), count(*), hll_add_agg(hll_hash_integer(uid)) FROM t WHERE uid < 0 GROUP BY page"
    t.execute(f"GRANT SELECT ON t TO {role}; SET ROLE {role}; SET enable_sort = off")
    assert compare(t, query) == []
    t.execute(f"RESET ROLE; REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC; SET ROLE {role}")
    assert t.error(query).sqlstate == "42501"


@pytest.mark.parametrize(
    "subquery",
    [
        "SELECT #rb_agg(uid) FROM t WHERE page < g",
        "SELECT #rb_agg(uid / g) FROM t",
        "SELECT #rb_agg(uid) FILTER (WHERE page IN (g, g + 7)) FROM t",
        "SELECT #rb_agg(uid) FILTER (WHERE page IN (SELECT generate_series(1, g))) FROM t",
        "SELECT #rb_agg(uid) FROM t WHERE g > 2",
        "SELECT sum(n * n) FROM (SELECT #rb_agg(uid) n FROM t GROUP BY page / g) s",
        "SELECT #rb_agg(uid) FROM t GROUP BY uid / 1000 HAVING min(uid) > g * 1000 ORDER BY min(uid) LIMIT 1",
        "SELECT count(*) FROM t WHERE uid <@ rb_fill('{}', 0, g * 100)",
        "SELECT count(*) FROM t WHERE uid <@ (SELECT rb_agg(uid) FROM t WHERE page < g)",
        "SELECT length(hll_agg(uid, g + 4)::text) FROM t",
    ],
)
def test_a_rescan_sees_new_parameters(t, subquery):
    rows = compare(t, f"SELECT ({subquery}) FROM generate_series(1, 4) g")
    assert len(set(rows)) > 1


def test_workers_start_again_in_a_rescan(t):
    t.force_parallel()
    t.execute("SET enable_material = off")
    query = (
        "SELECT * FROM (SELECT #rb_agg(uid), count(*) FROM t GROUP BY page) s RIGHT JOIN (VALUES (1), (2)) v ON true"
    )
    assert "Partial" in t.plan(query)
    assert len(compare(t, query)) == 20


def test_a_generic_plan_follows_its_parameters_and_the_table(t):
    t.execute(
        """SET plan_cache_mode = force_generic_plan;
           PREPARE q(int[], roaringbitmap) AS SELECT count(*) FROM t WHERE page = ANY ($1) AND uid <@ $2"""
    )
    assert NODE in t.plan("EXECUTE q('{}', '{}')")
    assert [t.value(f"EXECUTE q({a})") for a in ["'{1}', '{1,2,11}'", "'{2,3}', '{2}'", "NULL, '{2}'"]] == [2, 1, 0]
    t.execute("ALTER TABLE t DROP page, ADD page int DEFAULT 2")
    assert t.value("EXECUTE q('{2}', '{1,2,11}')") == 3


def test_cursors_move_both_ways(t):
    t.execute("BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT page, rb_agg(uid) FROM t GROUP BY page")
    first = t.rows("FETCH 3 FROM c")
    assert t.rows("FETCH BACKWARD 2 FROM c") == first[1::-1]
    t.execute("COMMIT")
    assert len(t.rows("FETCH ALL FROM c")) == 9


def test_an_update_rechecks_a_row_against_the_aggregate(t):
    t.execute("CREATE TABLE totals AS SELECT 1 page, 0::bigint n")
    update = "UPDATE totals SET n = n + (SELECT #rb_agg(uid) FROM t WHERE page <= totals.page) RETURNING n"
    assert NODE in t.plan(update)
    with t.another() as other:
        other.execute("BEGIN; UPDATE totals SET page = 4")
        t.pgconn.send_query(update.encode())
        while not other.value("SELECT count(*) FROM pg_locks WHERE pid = %s AND NOT granted", [t.info.backend_pid]):
            time.sleep(0.01)
        other.execute("COMMIT")
    assert t.pgconn.get_result().get_value(0, 0) == b"2500"
    assert t.pgconn.get_result() is None


def test_the_statistics_count_every_tuple(t):
    counters = "SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 't'"
    t.execute("DELETE FROM t WHERE uid % 5 = 0")
    t.execute("BEGIN")
    scans, tuples = t.row(counters)
    query = "SELECT (SELECT #rb_agg(uid) FROM t WHERE page = g) FROM generate_series(1, 3) g"
    assert NODE in t.plan(query)
    t.execute(query)
    assert t.row(counters) == (scans + 3, tuples + 3 * 4000)


@pytest.mark.parametrize("argument", ["uid", "length(repeat('x', 20000000 + uid))"])
def test_a_cancel_stops_the_scan(t, argument):
    t.execute("SET jit = off")
    endless = (
        f"SELECT sum((SELECT #rb_agg({argument}) FROM t WHERE page <> g)) FROM (SELECT generate_series(1, 1e9) g) s"
    )
    assert NODE in t.plan(endless)
    assert t.error(f"SET LOCAL statement_timeout = 50; {endless}").sqlstate == "57014"
    assert compare(t, COUNT) == [(5000, 5000)]
