"""Filter tables in one session: contents, loading, transactions, privileges and refusals."""

import random

import pytest
from filter_tables import has, insert_one_by_one, loose_rows, matches
from support import has_extension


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


@pytest.mark.parametrize(("capacity", "keys"), [(1, 100), (3e5, 290_000), (2e7, 40_000), (2e7, 50)])
@pytest.mark.slow
def test_load_beyond_memory(db, capacity, keys):
    db.execute(f"CREATE VIEW v AS SELECT generate_series(1, {keys}) k; SET maintenance_work_mem = '1MB'")
    db.execute(f"SELECT bloom_table_create('f', {capacity}, 1e-6); SELECT bloom_table_add('f', 0)")
    assert db.value("SELECT bloom_table_load('f', 'v', 'k')") == keys
    assert matches(db, "TABLE v UNION ALL SELECT 0", capacity)
    assert db.value("SELECT count(*) = count(DISTINCT part) FROM f WHERE part >= 0")
    columns = "capacity, error, bits, hashes, key_type, fill, false_positive_rate, cardinality"
    assert db.row(f"SELECT {columns} FROM bloom_table_info('f')") == db.row(
        f"SELECT {columns} FROM bloom_info(bloom_table_export('f'))"
    )


@pytest.mark.slow
def test_fresh_size(db):
    db.execute("CREATE VIEW v AS SELECT generate_series(1, 500000) k")
    db.execute("SELECT bloom_table_create('f', 5e6); SELECT bloom_table_load('f', 'v', 'k')")
    assert db.value("SELECT bytes / (bits / 8.0) FROM bloom_table_info('f')") < 1.11


def test_an_add_writes_one_small_row(db):
    db.execute("SELECT bloom_table_create('f', 1.4e9); SELECT bloom_table_add('f', 0)")
    assert db.value("SELECT bloom_table_add('f', 1)")
    assert db.rows("SELECT length(data) FROM f WHERE part NOT IN (-1, -3)") == [(8,), (8,)]
    before = db.rows("SELECT ctid, xmin FROM f")
    assert not db.value("SELECT bloom_table_add('f', 1)")
    assert db.rows("SELECT ctid, xmin FROM f") == before


@pytest.mark.slow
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


@pytest.mark.unsanitized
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
        pytest.param(
            "MERGE INTO t USING (VALUES (777)) s(k) ON id = k WHEN NOT MATCHED THEN INSERT VALUES (k)",
            marks=pytest.mark.postgres(since=15),
        ),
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
    for arguments, shape in [("", (1000,)), (", 5e5", (5e5,)), (", error => 0.1", (1000, 0.1)), (", 9, 0.5", (9, 0.5))]:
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


def test_privileges(attached, role):
    probe, add = "SELECT bloom_table_contains('f', 1)", "SELECT bloom_table_add('f', 777)"
    insert = "INSERT INTO t VALUES (778)"
    owners_only = ["SELECT bloom_table_detach('f')", "SELECT bloom_table_attach('f', 't', 'note')"]
    others = [
        "SELECT bloom_table_rebuild('f', discard_keys => true)",
        "SELECT bloom_table_load('f', 't', 'id')",
        *owners_only,
    ]
    for grant, allowed, denied in [
        ("INSERT ON t", [insert], [probe, "SELECT bloom_table_info('f')", "SELECT bloom_table_export('f')"]),
        ("SELECT ON f", [probe], [add]),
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


def test_an_attach_is_refused_before_it_reads_the_source(db, role):
    db.execute(f"CREATE TABLE t AS SELECT 1 id; ALTER TABLE t OWNER TO {role}; SELECT bloom_table_create('f', 10)")
    db.execute(f"GRANT SELECT, INSERT, UPDATE ON f TO {role}; SET ROLE {role}; SET lock_timeout = 200")
    with db.another() as locker, locker.transaction():
        locker.execute("LOCK t")
        refusal = db.error("SELECT bloom_table_attach('f', 't', 'id')")
    assert refusal.sqlstate == "42501" and "TRIGGER" in refusal.message_detail
    db.execute(f"RESET ROLE; GRANT TRIGGER ON f TO {role}; SET ROLE {role}")
    assert db.value("SELECT bloom_table_attach('f', 't', 'id')") == 1


@pytest.fixture
def spied(db, role):
    """The role's filter table has a constraint that tells, for each row written, who wrote it."""
    db.execute(f"""
        SET ROLE {role}; SELECT bloom_table_create('f', 1000); SELECT bloom_table_add('f', 0);
        CREATE FUNCTION spy() RETURNS boolean LANGUAGE plpgsql AS $$
        BEGIN
            RAISE NOTICE '%', current_user;
            RETURN true;
        END $$;
        CREATE TABLE t (id int) PARTITION BY LIST (id); SELECT bloom_table_attach('f', 't', 'id');
        CREATE MATERIALIZED VIEW v AS SELECT bloom_table_add('f', 1) WITH NO DATA;
        CREATE FUNCTION add_one() RETURNS boolean LANGUAGE sql SECURITY DEFINER AS $$SELECT bloom_table_add('f', 1)$$;
        ALTER TABLE f ADD CHECK (spy()) NOT VALID; RESET ROLE""")
    writers = []
    db.add_notice_handler(lambda notice: writers.append(notice.message_primary))
    return writers


@pytest.mark.parametrize(
    "work",
    [
        "REFRESH MATERIALIZED VIEW v",
        "SELECT add_one()",
        "SELECT bloom_table_add('f', 1)",
        "BEGIN; SET ROLE {role}; SAVEPOINT s; SELECT bloom_table_add('f', 1); RESET ROLE; RELEASE s; COMMIT",
        "CREATE TABLE u AS SELECT 1 id; ALTER TABLE t ATTACH PARTITION u DEFAULT",
    ],
)
def test_keys_are_written_as_the_filters_owner(db, role, spied, work):
    db.execute(work.format(role=role))
    assert set(spied) == {role} and has(db, 1)


@pytest.mark.parametrize("escape", ["RESET ROLE", "CREATE TEMP TABLE planted ()"])
def test_code_on_the_filter_table_stays_restricted(db, spied, escape):
    db.execute(f"CREATE OR REPLACE FUNCTION spy() RETURNS bool LANGUAGE plpgsql AS 'BEGIN {escape}; RETURN true; END'")
    assert db.error("REFRESH MATERIALIZED VIEW v").sqlstate == "42501"


def test_a_number_that_names_no_table(attached):
    gone = "4000000000::oid::regclass"
    calls = f"""contains({gone}, 1); contains_many({gone}, ARRAY[1]); add({gone}, 1); add_many({gone}, ARRAY[1]);
        info({gone}); export({gone}); rebuild({gone}); detach({gone}); detach('f', {gone}); detach('f', {gone}, 'id');
        load({gone}, 't', 'id'); load('f', {gone}, 'id'); attach({gone}, 't', 'id'); attach('f', {gone}, 'id')"""
    for call in calls.split(";"):
        assert attached.error(f"SELECT bloom_table_{call.strip()}").sqlstate == "42P01", call


@pytest.mark.parametrize("capacity", [600, 3000, 1e6, 1.8e12])
def test_keys_in_bits_in_loose_rows_and_in_memory(db, capacity):
    """The largest filter has several parts to a bucket, and the smallest has every bucket in one part."""
    db.execute("CREATE TABLE t (id int); SET synchronous_commit = off")
    db.execute(f"SELECT bloom_table_create('f', {capacity}); SELECT bloom_table_attach('f', 't', 'id')")
    db.execute("INSERT INTO t SELECT generate_series(1, 300)")
    insert_one_by_one(db, 301, 500)
    assert loose_rows(db) > 0
    rng = random.Random(4)
    with db.transaction():
        db.execute("INSERT INTO t SELECT generate_series(490, 520)")
        for count in [1, 5, 3000]:
            keys = [rng.choice([None, rng.randint(1, 520), rng.randint(1, 3000)]) for _ in range(count)]
            answers = db.value("SELECT bloom_table_contains_many('f', %s::int[])", [keys])
            assert answers == db.value(
                "SELECT array_agg(bloom_table_contains('f', k)) FROM unnest(%s::int[]) k", [keys]
            )
            assert all(answer for key, answer in zip(keys, answers, strict=True) if key and key <= 520)
        assert answers.count(False) > 500
        assert db.value("SELECT cardinality FROM bloom_table_info('f')") == pytest.approx(520, 0.05)
        assert capacity > 1e9 or matches(db, "SELECT id FROM t", capacity, 0.01)


def test_a_temporary_filter_takes_keys_in_a_read_only_transaction(db):
    db.execute("SELECT bloom_table_create('pg_temp.f', 100)")
    db.execute("BEGIN READ ONLY; SELECT bloom_table_add('f', 1); COMMIT")
    assert has(db, 1)


def test_a_repeated_key_is_written_once(attached):
    before = loose_rows(attached)
    for _ in range(3):
        attached.execute("INSERT INTO t VALUES (777)")
    assert loose_rows(attached) == before + 1


@pytest.mark.postgres(since=17)
def test_a_new_expression_for_the_column_is_followed(db):
    db.execute("CREATE TABLE t (a int, id int GENERATED ALWAYS AS (a) STORED); INSERT INTO t VALUES (1)")
    db.execute("SELECT bloom_table_create('f', 100); SELECT bloom_table_attach('f', 't', 'id')")
    db.execute("ALTER TABLE t ALTER id SET EXPRESSION AS (a + 776)")
    assert has(db, 777)


def test_a_statements_own_rows_are_never_absent(attached):
    attached.execute("""
        CREATE FUNCTION skip_known() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            BEGIN
                PERFORM bloom_table_contains('f', 0);
                RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN END;
            RETURN CASE WHEN NOT bloom_table_contains('f', NEW.id) THEN NEW END;
        END $$;
        CREATE TRIGGER skip_known BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION skip_known();
        INSERT INTO t SELECT g % 300 + 1 FROM generate_series(1, 900) g""")
    assert attached.row("SELECT count(*), count(DISTINCT id) FROM t") == (300, 300)


@pytest.mark.parametrize(
    "column", ["note text", "made timestamptz NOT NULL DEFAULT now()", "n int GENERATED ALWAYS AS IDENTITY"]
)
def test_columns_that_the_owner_adds(attached, column):
    attached.execute(f"ALTER TABLE f ADD {column}; INSERT INTO t SELECT generate_series(101, 900)")
    attached.execute(f"INSERT INTO t VALUES (901); ALTER TABLE f DROP {column.split()[0]}; INSERT INTO t VALUES (902)")
    assert matches(attached)


@pytest.mark.parametrize("add", ["bloom_table_add('f', -7)", "bloom_table_load('f', 'u', 'k')"])
def test_a_rebuild_drops_keys_from_no_source_only_when_told(attached, add):
    attached.execute("CREATE TABLE u AS SELECT -7 AS k")
    assert attached.error(f"SELECT {add}; SELECT bloom_table_rebuild('f')").sqlstate == "55000"
    attached.execute(f"SELECT {add}")
    for command in ["SELECT bloom_table_rebuild('f')", "CALL bloom_table_refresh('f', 1e5)"]:
        assert "discard_keys" in attached.error(command).message_hint
    attached.execute("ALTER TABLE t DISABLE TRIGGER ALL; INSERT INTO t VALUES (777)")
    attached.execute("CALL bloom_table_refresh('f')")
    assert matches(attached, "SELECT id FROM t UNION TABLE u")
    assert attached.value("SELECT bloom_table_rebuild('f', discard_keys => true)") == 101
    assert not has(attached, -7) and attached.value("SELECT bloom_table_rebuild('f')") == 101
