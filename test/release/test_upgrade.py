"""The two promises: a release's SQL keeps working, and what it stored still opens."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from support import database, every_type, samples
from support.releases import release

EXTENSIONS = Path(subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()) / "extension"
RELEASED_SCRIPTS = {"bitkit--1.0.sql": "01c09129d51064cd", "bitkit--1.0--1.1.sql": "56183d6cd275d0ae"}

SIGNATURES = """
    SELECT coalesce(proname, pg_describe_object(classid, objid, 0)),
           ARRAY(SELECT concat(n, ' ', t::regtype) FROM unnest(proargnames, coalesce(proallargtypes,
           proargtypes::oid[])) u(n, t)),
           coalesce(pronargs - pronargdefaults, 0), (prorettype::regtype, proretset, prokind)::text
    FROM pg_depend LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'bitkit')
      AND coalesce(obj_description(p.oid), '') !~ '^(Internal|(Aggregate|Planner) support|The trigger that)'"""


def astuple(signature):
    return signature[0], tuple(signature[1]), *signature[2:]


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
        assert "\n".join(sorted(catalog(updated) ^ catalog(fresh))) == ""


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


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_the_update_keeps_every_documented_call(version):
    """A function may gain arguments that have defaults, and columns at the end."""
    with database(f"bitkit VERSION '{version}'") as db:
        released = db.rows(SIGNATURES)
        db.execute("ALTER EXTENSION bitkit UPDATE")
        now = db.rows(SIGNATURES)
    lost = [
        (name, arguments)
        for name, arguments, required, result in set(map(astuple, released)) - set(map(astuple, now))
        if not any(
            (n, r) == (name, result) and a[: len(arguments)] == list(arguments) and q <= required for n, a, q, r in now
        )
    ]
    assert lost == []


def answers(db, calls):
    """What the stored rows give for each of 1.0's aggregates."""
    return {call: db.value(f"SELECT {samples.comparable(db, call)} FROM sample") for call in calls}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_what_the_released_library_stored_survives_each_step(version):
    with release(version) as cluster:
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION bitkit")
            every_type.create(db)
            calls = [call for call in samples.aggregate_calls(db) if "bitkit_rollup" not in call]
            stored, expected = every_type.contents(db), answers(db, calls)
            old_dump = subprocess.check_output(["pg_dump", "-h", db.info.host, "postgres"])

        def assert_whole(db):
            assert (every_type.contents(db), answers(db, calls)) == (stored, expected)

        def update(db):
            assert_whole(db)
            db.execute("ALTER EXTENSION bitkit UPDATE")
            assert_whole(db)
            with db.transaction(force_rollback=True):
                every_type.assert_usable(db)

        cluster.install_current()
        with cluster.connect() as db:
            update(db)
            new_dump = subprocess.check_output(["pg_dump", "-h", db.info.host, "postgres"])

    for dump, extension in [(old_dump, f"bitkit VERSION '{version}'"), (new_dump, None)]:
        with database(extension) as restored:
            command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", restored.info.dbname]
            subprocess.run(command, input=dump, check=True, stdout=subprocess.DEVNULL)
            update(restored)
