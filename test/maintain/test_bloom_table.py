"""Filter tables in one session: contents, loading, transactions, privileges, refusals and dumps."""

import random
import subprocess
import uuid

import pytest
from support import database, has_extension


@pytest.fixture
def attached(db):
    db.execute("CREATE TABLE t (id int, note text); INSERT INTO t SELECT generate_series(1, 100)")
    db.execute("SELECT bloom_table_create('f', 10000, 1e-6); SELECT bloom_table_attach('f', 't', 'id')")
    return db


@pytest.fixture
def role(db):
    name = f"role_{uuid.uuid4().hex}"
    db.execute(f"CREATE ROLE {name}")
    yield name
    db.execute(f"RESET ROLE; DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


def has(db, key):
    return db.value("SELECT bloom_table_contains('f', %s)", [key])


def matches(db, rows, capacity=10000, error=1e-6):
    """Whether the filter table has exactly the bytes of a filter built from these rows."""
    query = f"SELECT bloom_table_export('f')::bytea = bloom_agg(k, {capacity}, {error})::bytea FROM ({rows}) s(k)"
    return db.value(query)


@pytest.mark.parametrize(
    ("column_type", "key"),
    [
        ("smallint", "g - 2000"),
        ("integer", "-g"),
        ("bigint", "g * 1e10"),
        ("text", "repeat('é' || g, CASE g WHEN 7 THEN 99999 ELSE 1 END)"),
        ("varchar(9)", "g"),
        ("code", "g"),
        ("uuid", "md5(g::text)::uuid"),
        ("bytea", "int4send(g)"),
    ],
)
def test_every_way_in_gives_the_bytes_of_a_value(db, column_type, key):
    db.execute(f"CREATE DOMAIN code AS text; CREATE TABLE t (k {column_type}); INSERT INTO t VALUES (NULL)")
    db.execute(f"INSERT INTO t SELECT {key} FROM generate_series(1, 3000) g")
    array = "array_agg(k::text)" if column_type == "code" else "array_agg(k)"
    for fill in [
        "SELECT bloom_table_add('f', k) FROM t",
        f"SELECT bloom_table_add_many('f', {array}) FROM t",
        "SELECT bloom_table_load('f', 't', 'k')",
        "SELECT bloom_table_attach('f', 't', 'k')",
        "CREATE TABLE u (LIKE t); SELECT bloom_table_attach('f', 'u', 'k'); INSERT INTO u TABLE t",
    ]:
        db.execute("SELECT bloom_table_create('f', 10000, 1e-6)")
        with db.transaction():
            db.execute(fill)
            assert matches(db, "TABLE t")
        assert matches(db, "TABLE t")
        assert db.value("SELECT count(*) FROM t WHERE bloom_table_contains('f', k)") == 3000
        db.execute("DROP TABLE f")


@pytest.mark.parametrize(("capacity", "keys"), [(1, 500), (3e5, 300_000), (2e7, 40_000), (2e7, 50)])
def test_load_beyond_memory(db, capacity, keys):
    db.execute(f"CREATE VIEW v AS SELECT generate_series(1, {keys}) k; SET maintenance_work_mem = '1MB'")
    db.execute(f"SELECT bloom_table_create('f', {capacity}, 1e-6); SELECT bloom_table_add('f', 0)")
    assert db.value("SELECT bloom_table_load('f', 'v', 'k')") == keys
    assert matches(db, "TABLE v UNION ALL SELECT 0", capacity)
    assert db.value("SELECT count(*) = count(DISTINCT part) FROM f")
    columns = "capacity, error, bits, hashes, key_type, fill, false_positive_rate, cardinality"
    assert db.row(f"SELECT {columns} FROM bloom_table_info('f')") == db.row(
        f"SELECT {columns} FROM bloom_info(bloom_table_export('f'))"
    )


def test_fresh_size(db):
    db.execute("CREATE VIEW v AS SELECT generate_series(1, 500000) k")
    db.execute("SELECT bloom_table_create('f', 5e6); SELECT bloom_table_load('f', 'v', 'k')")
    assert db.value("SELECT bytes / (bits / 8.0) FROM bloom_table_info('f')") < 1.11


def test_an_add_writes_one_small_row(db):
    db.execute("SELECT bloom_table_create('f', 1.4e9); SELECT bloom_table_add('f', 0)")
    assert db.value("SELECT bloom_table_add('f', 1)")
    assert db.rows("SELECT length(data) FROM f WHERE part >= 0") == [(8,), (8,)]
    before = db.rows("SELECT ctid, xmin FROM f")
    assert not db.value("SELECT bloom_table_add('f', 1)")
    assert db.rows("SELECT ctid, xmin FROM f") == before


def test_many_adds_in_one_transaction_stay_new_once_and_leave_little(db):
    db.execute("SELECT bloom_table_create('f', 1e5, 1e-9); SET maintenance_work_mem = '1MB'")
    stream = "generate_series(1, 110000) g"
    assert db.value(f"SELECT count(*) FROM {stream} WHERE bloom_table_add('f', mod(g, 70000))") == 70000
    assert matches(db, "SELECT generate_series(0, 69999)", 1e5, 1e-9)
    assert db.value("SELECT bytes < 5 * bits / 8 FROM bloom_table_info('f')")


def test_savepoints_against_a_model(db):
    rng = random.Random(3)
    db.execute("SELECT bloom_table_create('f', 10000, 1e-6); SELECT bloom_table_add('f', 0)")
    levels = [{0}]
    with db.transaction():
        for _ in range(600):
            step, key = rng.random(), rng.randrange(400)
            if step < 0.2:
                db.execute("SAVEPOINT s")
                levels.append(set(levels[-1]))
            elif step < 0.3 and len(levels) > 1:
                db.execute("RELEASE s")
                levels[-2:] = levels[-1:]
            elif step < 0.4 and len(levels) > 1:
                db.execute("ROLLBACK TO s")
                levels[-1] = set(levels[-2])
            else:
                assert db.value("SELECT bloom_table_add('f', %s)", [key]) == (key not in levels[-1])
                levels[-1].add(key)
    assert matches(db, f"SELECT unnest(ARRAY{sorted(levels[-1])})")


def test_subtransactions_leave_no_memory_behind(attached):
    with attached.transaction():
        attached.execute(
            "DO 'BEGIN FOR i IN 1..3000 LOOP "
            "BEGIN INSERT INTO t VALUES (-i); EXCEPTION WHEN OTHERS THEN RAISE; END; END LOOP; END'"
        )
        assert attached.value("SELECT sum(total_bytes) FROM pg_backend_memory_contexts") < 8e6
    assert matches(attached, "SELECT id FROM t")


def test_rolling_back_an_early_write_keeps_the_keys_before_it(attached):
    with attached.transaction():
        attached.execute("SET LOCAL maintenance_work_mem = '1MB'; INSERT INTO t VALUES (-1)")
        with attached.transaction(force_rollback=True):
            attached.execute("INSERT INTO t SELECT generate_series(-1, 40000)")
    assert matches(attached, "SELECT id FROM t")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET id = 777 WHERE id = 1",
        "INSERT INTO t VALUES (NULL); UPDATE t SET id = 777 WHERE id IS NULL",
        "MERGE INTO t USING (VALUES (777)) s(k) ON id = k WHEN NOT MATCHED THEN INSERT VALUES (k)",
        "COPY t (id) FROM PROGRAM 'echo 777'",
        "SET session_replication_role = replica; INSERT INTO t VALUES (777)",
        "CREATE UNIQUE INDEX ON t (id); INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 777",
        "ALTER TABLE t RENAME id TO renamed; ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (777)",
        "ALTER TABLE f RENAME TO g; INSERT INTO t VALUES (777); ALTER TABLE g RENAME TO f",
        "CREATE TABLE p (LIKE t) PARTITION BY LIST (id); ALTER TABLE p ATTACH PARTITION t DEFAULT;"
        "INSERT INTO p VALUES (777)",
        "CREATE FUNCTION swap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id = 777; RETURN NEW; END';"
        "CREATE TRIGGER swap BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION swap(); UPDATE t SET note = 'x'",
        "CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN INSERT INTO t VALUES (777); RETURN NEW; END';"
        "CREATE CONSTRAINT TRIGGER late AFTER DELETE ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late();"
        "DELETE FROM t WHERE id = 1",
        "DO 'BEGIN INSERT INTO t VALUES (777); COMMIT; INSERT INTO t VALUES (778); ROLLBACK; END'",
        "BEGIN; INSERT INTO t VALUES (777); SELECT bloom_table_rebuild('f', 99999); COMMIT",
    ],
)
def test_no_row_escapes(attached, change):
    if change.startswith("MERGE") and attached.info.server_version < 150000:
        pytest.skip("MERGE came with PostgreSQL 15")
    assert not has(attached, 777)
    attached.execute(change)
    assert has(attached, 777) and not has(attached, 778)


def test_a_parallel_query_sees_its_own_transaction(attached):
    attached.force_parallel()
    with attached.transaction():
        attached.execute("INSERT INTO t SELECT generate_series(101, 9000)")
        assert attached.value("SELECT count(*) FROM t WHERE bloom_table_contains('f', id)") == 9000


def test_rebuild_forgets_and_resizes(attached):
    attached.execute("CREATE TABLE u AS SELECT 500::bigint k; SELECT bloom_table_attach('f', 'u', 'k')")
    attached.execute("DELETE FROM t WHERE id > 50")
    rows = "SELECT id FROM t UNION TABLE u"
    for arguments, shape in [("", ()), (", 5e5", (5e5, 1e-6)), (", error => 0.1", (5e5, 0.1)), (", 9, 0.5", (9, 0.5))]:
        assert attached.value(f"SELECT bloom_table_rebuild('f'{arguments})") == 51
        assert matches(attached, rows, *shape)


@pytest.mark.parametrize("undo", ["'f'", "'f', 't'", "'f', 't', 'id'"])
def test_detach(attached, undo):
    attached.execute(f"SELECT bloom_table_detach({undo}); INSERT INTO t VALUES (777)")
    assert has(attached, 1) and not has(attached, 777)
    assert attached.error(f"SELECT bloom_table_detach({undo})").sqlstate == "55000"
    assert attached.error("SELECT bloom_table_rebuild('f')").sqlstate == "55000"


def test_drop_takes_the_trigger_along(attached):
    attached.execute("BEGIN; INSERT INTO t VALUES (777); DROP TABLE f; INSERT INTO t VALUES (778); COMMIT")
    assert attached.value("SELECT count(*) FROM pg_trigger") == 0


@pytest.mark.parametrize(
    ("escape", "sqlstate", "repair"),
    [
        ("ALTER TABLE t DISABLE TRIGGER ALL", "55000", "SELECT bloom_table_rebuild('f')"),
        ("ALTER TABLE t DISABLE TRIGGER ALL, ENABLE TRIGGER ALL", "55000", "SELECT bloom_table_rebuild('f')"),
        ("CREATE TABLE child () INHERITS (t)", "42809", "DROP TABLE child"),
        ("TRUNCATE f", "XX001", "SELECT bloom_table_rebuild('f', 10000, 1e-6)"),
        ("UPDATE f SET data = 'junk' WHERE part >= 0", "XX001", "SELECT bloom_table_rebuild('f')"),
        ("UPDATE f SET data = 'junk'", "XX001", "SELECT bloom_table_rebuild('f', 10000, 1e-6)"),
        ("ALTER TABLE f RENAME TO g; CREATE TABLE f (a int)", "42809", "DROP TABLE f; ALTER TABLE g RENAME TO f"),
    ],
)
def test_a_broken_promise_is_an_error_not_an_answer(attached, escape, sqlstate, repair):
    assert has(attached, 1)
    with attached.another() as other:
        other.execute(escape)
    for call in ["contains('f', 1)", "export('f')", "add('f', 1)"]:
        assert attached.error(f"SELECT bloom_table_{call}").sqlstate == sqlstate
    attached.execute(repair)
    attached.execute("INSERT INTO t VALUES (777)")
    assert has(attached, 1) and has(attached, 777)


def test_columns_whose_equal_values_differ_are_refused(db):
    db.execute("SELECT bloom_table_create('f', 10)")
    types = ["numeric", "char(3)", "timestamptz", "int[]"]
    if has_extension("citext"):
        db.execute("CREATE EXTENSION citext; CREATE DOMAIN email AS citext")
        types += ["citext", "email"]
    if db.value("SELECT count(*) > 0 FROM pg_collation WHERE collprovider = 'i'"):
        db.execute("CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
        types += ["text COLLATE caseless"]
    for column_type in types:
        for function in ["attach", "load"]:
            query = f"CREATE TABLE t (k {column_type}); SELECT bloom_table_{function}('f', 't', 'k')"
            assert db.error(query).sqlstate == "42804", column_type
    if db.info.server_version >= 180000:
        db.execute("CREATE TABLE t (a int, k int GENERATED ALWAYS AS (a) VIRTUAL)")
        assert db.error("SELECT bloom_table_attach('f', 't', 'k')").sqlstate == "42804"


def test_only_the_callers_privileges_apply(attached, role):
    probe, add = "SELECT bloom_table_contains('f', 1)", "SELECT bloom_table_add('f', 777)"
    insert = "INSERT INTO t VALUES (778)"
    owners_only = ["SELECT bloom_table_detach('f')", "SELECT bloom_table_attach('f', 't', 'note')"]
    others = ["SELECT bloom_table_rebuild('f')", "SELECT bloom_table_load('f', 't', 'id')", *owners_only]
    for grant, allowed, denied in [
        ("INSERT ON t", [], [probe, "SELECT bloom_table_info('f')", "SELECT bloom_table_export('f')", insert]),
        ("SELECT ON f", [probe], [add, insert]),
        ("INSERT, UPDATE ON f", [add, insert], others),
        ("ALL ON f, t", others[:2], owners_only),
    ]:
        attached.execute(f"RESET ROLE; GRANT {grant} TO {role}; SET ROLE {role}")
        for query in allowed:
            attached.execute(query)
        for query in denied:
            assert attached.error(query).sqlstate == "42501", query
    assert has(attached, 778)


def test_row_security_is_refused(attached, role):
    attached.execute(f"ALTER TABLE t OWNER TO {role}; ALTER TABLE f OWNER TO {role}; SET ROLE {role}")
    attached.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert attached.value("SELECT bloom_table_rebuild('f')") == 100
    attached.execute("ALTER TABLE t FORCE ROW LEVEL SECURITY")
    for call in ["rebuild('f')", "load('f', 't', 'id')", "detach('f'), bloom_table_attach('f', 't', 'id')"]:
        assert attached.error(f"SELECT bloom_table_{call}").sqlstate == "42501"
    attached.execute("ALTER TABLE f ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert attached.error("SELECT bloom_table_contains('f', 1)").sqlstate == "0A000"


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_odd_names_survive_a_dump_off_the_search_path(form):
    name, table = '"a b"."F; --"', '"a b"."T\'"'
    with database(None) as db, database(None) as restored:
        db.execute('CREATE SCHEMA "a b"; CREATE SCHEMA "Kit"; CREATE EXTENSION bitkit SCHEMA "Kit"')
        db.execute(f'SET search_path = pg_catalog; CREATE TABLE {table} (gone int, "Key, it" text)')
        db.execute(f"ALTER TABLE {table} DROP gone; INSERT INTO {table} VALUES ('old')")
        db.execute('SELECT "Kit".bloom_table_create(%s, 1000)', [name])
        db.execute("SELECT \"Kit\".bloom_table_attach(%s, %s, 'Key, it')", [name, table])
        dump = subprocess.run(["pg_dump", "-F", form, db.info.dbname], capture_output=True, check=True).stdout
        restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"] if form == "plain" else ["pg_restore", "-e"]
        subprocess.run([*restore, "-d", restored.info.dbname], input=dump, check=True)

        restored.execute(f"INSERT INTO {table} VALUES ('new')")
        probes = "SELECT \"Kit\".bloom_table_contains(%s, k) FROM unnest('{old,new,none}'::text[]) k"
        assert restored.rows(probes, [name]) == [(True,), (True,), (False,)]
        assert restored.value('SELECT "Kit".bloom_table_rebuild(%s)', [name]) == 2
        assert restored.value('SELECT capacity FROM "Kit".bloom_table_info(%s)', [name]) == 1000
