"""The two promises: 1.0's SQL keeps working, and what 1.0 stored still opens."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from support import TOP, database, every_type, samples
from support.releases import release_1_0

EXTENSIONS = Path(subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()) / "extension"
RELEASED_SCRIPTS = {"bitkit--1.0.sql": "01c09129d51064cd", "bitkit--1.0--1.1.sql": "56183d6cd275d0ae"}

SIGNATURES = """
    SELECT pg_describe_object(classid, objid, 0),
           (SELECT (prorettype::regtype, proretset, prokind, proargnames, pronargdefaults)::text
            FROM pg_proc WHERE (tableoid, oid) = (classid, objid))
    FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'bitkit')"""


def catalog(db):
    """Every definition. Only a dump for pg_upgrade spells out an extension's members."""
    command = ["pg_dump", "--binary-upgrade", "--schema-only", "-h", db.info.host, db.info.dbname]
    dump = subprocess.check_output(command, text=True)
    dump = re.sub(r"^(--|\\(un)?restrict|SELECT pg_catalog.binary_upgrade_set_next).*\n", "", dump, flags=re.MULTILINE)
    return {statement.strip() for statement in dump.split(";\n")}


@pytest.mark.parametrize(("script", "digest"), RELEASED_SCRIPTS.items())
def test_released_scripts_are_frozen(script, digest):
    assert hashlib.sha256((EXTENSIONS / script).read_bytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize(("release", "schema"), [("1.0", "public"), ("1.1", '"Odd Place"')])
def test_an_updated_catalog_equals_a_fresh_one(release, schema):
    with database(None) as updated, database(None) as fresh:
        for db, version in [(updated, f"VERSION '{release}'"), (fresh, "")]:
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE EXTENSION bitkit SCHEMA {schema} {version}")
        updated.execute("ALTER EXTENSION bitkit UPDATE")
        assert sorted(catalog(updated) ^ catalog(fresh)) == []


@pytest.mark.parametrize(
    ("change", "trace"),
    [
        ("ALTER FUNCTION bitkit_cache_stats COST 7", "COST 7"),
        ("COMMENT ON FUNCTION bitkit_cache_stats IS 'stale'", "'stale'"),
        ("ALTER OPERATOR && (roaringbitmap, roaringbitmap) SET (RESTRICT = areasel)", "areasel"),
        ("ALTER TYPE hll SET (STORAGE = main)", "STORAGE = main"),
    ],
)
def test_the_comparison_sees_a_difference(db, change, trace):
    before = catalog(db)
    db.execute(change)
    assert trace in "\n".join(catalog(db) - before)


def test_the_update_keeps_every_object_and_signature():
    with database("bitkit VERSION '1.0'") as db:
        released = set(db.rows(SIGNATURES))
        db.execute("ALTER EXTENSION bitkit UPDATE")
        assert released - set(db.rows(SIGNATURES)) == set()


def answers(db, calls):
    """What the stored rows give for each of 1.0's aggregates."""
    return {call: db.value(f"SELECT {samples.comparable(db, call)} FROM sample") for call in calls}


@pytest.mark.slow
def test_what_the_released_library_stored_survives_each_step():
    with release_1_0() as cluster:
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION bitkit")
            every_type.create(db)
            calls = samples.aggregate_calls(db)
            stored, expected = every_type.contents(db), answers(db, calls)

        def assert_whole(db):
            assert (every_type.contents(db), answers(db, calls)) == (stored, expected)
            with db.transaction(force_rollback=True):
                every_type.assert_usable(db)

        cluster.install_current()
        with cluster.connect() as db:
            assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'bitkit'") == "1.0"
            assert_whole(db)
            dumps = [subprocess.check_output(["pg_dump", "-h", db.info.host, "postgres"])]
            db.execute("ALTER EXTENSION bitkit UPDATE")
            assert_whole(db)
            dumps.append(subprocess.check_output(["pg_dump", "-h", db.info.host, "postgres"]))

    for dump in dumps:
        with database(None) as restored:
            command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", restored.info.dbname]
            subprocess.run(command, input=dump, check=True, stdout=subprocess.DEVNULL)
            assert_whole(restored)
