"""A database that updates from any released version ends with the catalog of a fresh one."""

import re
import subprocess
from pathlib import Path

import pytest
from support import TOP, database

RELEASED = sorted((TOP / "test/fixtures").glob("bitkit--*.sql"))
EXTENSIONS = Path(subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()) / "extension"


def catalog(db):
    """Every definition. Only a dump for pg_upgrade spells out an extension's members."""
    dump = subprocess.check_output(["pg_dump", "--binary-upgrade", "--schema-only", db.info.dbname], text=True)
    dump = re.sub(r"^(--|\\(un)?restrict|SELECT pg_catalog.binary_upgrade_set_next).*\n", "", dump, flags=re.MULTILINE)
    return {statement.strip() for statement in dump.split(";\n")}


def differences_after_update(script, version):
    """Installs a script under a name of its own, since this version's name may be taken, and updates from there."""
    files = {EXTENSIONS / "bitkit--released.sql": script, EXTENSIONS / f"bitkit--released--{version}.sql": ""}
    try:
        for path, text in files.items():
            path.write_text(text)
            path.chmod(0o644)
        with database(None) as updated, database() as fresh:
            updated.execute("CREATE EXTENSION bitkit VERSION 'released'; ALTER EXTENSION bitkit UPDATE")
            return sorted(catalog(updated) ^ catalog(fresh))
    finally:
        for path in files:
            path.unlink()


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)
def test_an_updated_catalog_equals_a_fresh_one(path):
    differences = differences_after_update(path.read_text(), path.stem.removeprefix("bitkit--"))
    assert differences == [], "released SQL changes only through sql/update/: see CONTRIBUTING.md"


@pytest.mark.parametrize(
    ("change", "trace"),
    [
        ("ALTER FUNCTION bitkit_cache_stats COST 7", "COST 7"),
        ("COMMENT ON FUNCTION bitkit_cache_stats IS 'stale'", "'stale'"),
        ("DROP AGGREGATE rb_or_agg(roaringbitmap)", "rb_or_agg"),
        ("ALTER OPERATOR && (roaringbitmap, roaringbitmap) SET (RESTRICT = areasel)", "areasel"),
        ("ALTER TYPE hll SET (STORAGE = main)", "STORAGE = main"),
    ],
)
def test_the_comparison_sees_what_an_update_script_forgot(db, change, trace):
    version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'bitkit'")
    script = (EXTENSIONS / f"bitkit--{version}.sql").read_text()
    assert trace in "\n".join(differences_after_update(f"{script}\n{change};", version))
