"""bitkit_accelerate() and bitkit_decelerate(): who may call them, what they cover, and what they survive."""

import pytest
from on_and_off import NODE, compare
from support import Cluster, copy_database, database, new_roles, wait_for

COUNT = "SELECT count(DISTINCT uid) FROM {}"


def create_tables(db):
    db.execute(
        """CREATE TABLE visits AS SELECT g % 700 uid, g % 3 site FROM generate_series(1, 3000) g;
           CREATE TABLE other AS TABLE visits;
           CREATE TABLE parts (LIKE visits) PARTITION BY LIST (site);
           CREATE TABLE part0 PARTITION OF parts FOR VALUES IN (0);
           INSERT INTO parts SELECT * FROM visits WHERE site = 0"""
    )


@pytest.fixture
def tables(db):
    create_tables(db)
    return db


def batched(db, *tables):
    """Those of the tables that a new session reads with the batch scan in its first query."""
    found = []
    for table in tables:
        with db.another() as fresh:
            found += [table] if NODE in fresh.plan(COUNT.format(table)) else []
    return found


def listed(db):
    return sorted(name for (name,) in db.rows("SELECT name::text FROM bitkit_accelerated"))


def marks(db):
    return db.value("SELECT count(*) FROM pg_statistic_ext")


def test_it_covers_one_table_and_can_be_repeated(tables):
    for _ in range(2):
        tables.execute("SELECT bitkit_accelerate('visits')")
        assert (batched(tables, "visits", "other"), listed(tables), marks(tables)) == (["visits"], ["visits"], 1)
    assert compare(tables, COUNT.format("visits")) == [(700,)]
    compare(tables, COUNT.format("other"), batched=False)
    for _ in range(2):
        tables.execute("SELECT bitkit_decelerate('visits')")
        assert (batched(tables, "visits"), listed(tables), marks(tables)) == ([], [], 0)


def test_cached_plans_of_other_sessions_follow(tables):
    with tables.another() as reader:
        reader.execute(f"PREPARE q AS {COUNT.format('visits')}")
        for call, expected in [("accelerate", True), ("decelerate", False)]:
            assert (NODE in reader.plan("EXECUTE q")) != expected
            tables.execute(f"SELECT bitkit_{call}('visits')")
            assert (NODE in reader.plan("EXECUTE q")) == expected


def test_it_takes_the_owner_and_no_other_right(tables):
    with new_roles(tables, 2) as (owner, reader):
        tables.execute(f"ALTER TABLE visits OWNER TO {owner}; GRANT ALL ON visits TO {reader}")
        tables.execute(f"REVOKE CREATE ON SCHEMA public FROM {owner}, PUBLIC")
        for call, expected in [("accelerate", ["visits"]), ("decelerate", [])]:
            tables.execute(f"SET ROLE {reader}")
            assert tables.error(f"SELECT bitkit_{call}('visits')").sqlstate == "42501"
            tables.execute(f"SET ROLE {owner}; SELECT bitkit_{call}('visits'); SET ROLE {reader}")
            assert listed(tables) == expected
            compare(tables, COUNT.format("visits"), batched=bool(expected))


def test_it_waits_for_no_writer_and_blocks_none(tables):
    with tables.another() as writer:
        writer.execute("SET lock_timeout = '5s'; BEGIN; INSERT INTO visits VALUES (1, 1)")
        tables.execute("SET lock_timeout = '5s'; BEGIN; SELECT bitkit_accelerate('visits')")
        writer.execute("COMMIT; INSERT INTO visits VALUES (2, 2)")
        tables.execute("ROLLBACK")
    assert batched(tables, "visits") == []


def test_what_is_not_a_table_is_refused(tables):
    tables.execute("CREATE VIEW seen AS TABLE visits; CREATE INDEX by_uid ON visits (uid)")
    for name, state in [("'seen'", "42809"), ("'by_uid'", "42809"), ("0", "42P01"), ("'pg_class'", "42501")]:
        assert tables.error(f"SELECT bitkit_accelerate({name})").sqlstate == state


def test_views_over_it_and_other_kinds_of_table(tables):
    tables.execute(
        """CREATE VIEW seen AS SELECT uid, site > 0 AS is_late FROM visits;
           CREATE MATERIALIZED VIEW copied AS TABLE visits; CREATE TEMP TABLE own AS TABLE visits;
           CREATE SCHEMA "Odd one"; CREATE TABLE "Odd one"."a""b" AS TABLE visits"""
    )
    for table in ["visits", "copied", "own", '"Odd one"."a""b"']:
        tables.execute("SELECT bitkit_accelerate(%s)", [table])
        tables.execute("REFRESH MATERIALIZED VIEW copied")
        assert compare(tables, COUNT.format(table)) == [(700,)]
    assert len(compare(tables, "SELECT NOT is_late, count(DISTINCT uid) FROM seen GROUP BY is_late")) == 2


def test_partitions_present_and_future(tables):
    tables.execute(
        """SELECT bitkit_accelerate('parts');
           CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1) PARTITION BY HASH (uid);
           CREATE TABLE leaf PARTITION OF part1 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
           CREATE TABLE part2 (LIKE visits); ALTER TABLE parts ATTACH PARTITION part2 FOR VALUES IN (2);
           INSERT INTO parts SELECT * FROM visits WHERE site > 0"""
    )
    family = ["parts", "part0", "part1", "leaf", "part2"]
    assert (batched(tables, *family), listed(tables)) == (family, ["parts"])
    assert tables.error("SELECT bitkit_decelerate('leaf')").sqlstate == "55000"
    tables.execute("ALTER TABLE parts DETACH PARTITION part1")
    assert batched(tables, *family) == ["parts", "part0", "part2"]
    tables.execute("SELECT bitkit_decelerate('parts')")
    assert (batched(tables, *family), marks(tables)) == ([], 0)


@pytest.mark.parametrize(
    "change",
    [
        "ANALYZE visits",
        "VACUUM FULL visits",
        "ALTER TABLE visits ALTER uid TYPE bigint",
        "ALTER TABLE visits DROP site",
        "ALTER TABLE visits RENAME TO moved; ALTER TABLE moved RENAME TO visits",
        "CREATE SCHEMA away; ALTER TABLE visits SET SCHEMA away; ALTER TABLE away.visits SET SCHEMA public;"
        " DROP SCHEMA away",
        "TRUNCATE visits; INSERT INTO visits TABLE other",
    ],
)
def test_it_survives_changes_to_the_table(tables, change):
    tables.execute("SELECT bitkit_accelerate('visits')")
    warnings = tables.warnings()
    tables.execute(change)
    assert (batched(tables, "visits"), listed(tables), warnings) == (["visits"], ["visits"], [])
    tables.execute("DROP TABLE visits")
    assert marks(tables) == 0


def test_a_former_owner_can_be_dropped(tables):
    with new_roles(tables, 1) as (owner,):
        tables.execute(f"ALTER TABLE visits OWNER TO {owner}; SELECT bitkit_accelerate('visits')")
        tables.execute("ALTER TABLE visits OWNER TO postgres")
    assert batched(tables, "visits") == ["visits"]


def test_it_survives_a_dump(tables):
    tables.execute("SELECT bitkit_accelerate('visits'), bitkit_accelerate('parts')")
    with database(extension=None) as copy:
        copy_database(tables, copy)
        assert batched(copy, "visits", "other", "parts", "part0") == ["visits", "parts", "part0"]
        assert listed(copy) == ["parts", "visits"]
        copy.execute("SELECT bitkit_decelerate('visits'), bitkit_decelerate('parts')")
        assert marks(copy) == 0


@pytest.mark.slow
def test_it_works_on_a_standby():
    with Cluster() as primary, primary.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        create_tables(db)
        standby = primary.standby()
        standby.start()
        try:
            db.execute("SELECT bitkit_accelerate('visits'); DELETE FROM visits WHERE uid < 100")
            with standby.connect() as reader:
                wait_for(lambda: listed(reader) == ["visits"])
                assert batched(reader, "visits", "other") == ["visits"]
                assert compare(reader, COUNT.format("visits")) == [(600,)]
        finally:
            standby.stop()


@pytest.mark.slow
def test_it_survives_pg_upgrade():
    """Between two servers of one version. test_pg_upgrade.py goes from one version to another."""
    with Cluster() as old:
        with old.connect() as db:
            db.execute("CREATE EXTENSION bitkit")
            create_tables(db)
            db.execute("SELECT bitkit_accelerate('visits'), bitkit_accelerate('parts')")
            programs = db.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        old.stop()
        new = Cluster()
        new.initialize()
        new.run("pg_upgrade", "-b", programs, "-d", old.folder / "data", "-D", "data", "-U", "postgres")
    new.start()
    try:
        with new.connect() as db:
            assert batched(db, "visits", "other", "parts", "part0") == ["visits", "parts", "part0"]
            assert listed(db) == ["parts", "visits"]
    finally:
        new.stop()
