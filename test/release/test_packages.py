"""Installs the last commit in each way that users get it, deletes the build tree, and runs the README's example."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from manual.test_docs import script_and_claims
from support import TOP, Cluster, private_folder

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (TOP / ".git").exists(), reason="packages are made from a git checkout"),
]

PG_CONFIG = os.environ["BITKIT_PG_CONFIG"]
META = json.loads((TOP / "META.json").read_text())


def run(*command, cwd=TOP, check=True):
    # A user's shell has none of the test run's settings. Optimizing would only slow the test.
    hidden = ("BITKIT_DEPS", "PG_CONFIG", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
    env = {name: value for name, value in os.environ.items() if name not in hidden} | {"COPT": "-O0 -g0"}
    done = subprocess.run(command, cwd=cwd, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert (done.returncode == 0) == check, done.stdout
    return done.stdout.strip()


def make(tree, *arguments, check=True):
    return run("make", "-s", f"-j{os.cpu_count()}", f"PG_CONFIG={PG_CONFIG}", *arguments, cwd=tree, check=check)


def lend_dependencies(tree):
    """Stands in for the downloads of `make deps`, with a CRoaring that is deleted along with the tree."""
    fetched = Path(os.environ["BITKIT_DEPS"])
    (tree / ".deps").mkdir()
    if (fetched / "libs").exists():
        shutil.copytree(fetched / "libs", tree / ".deps/libs", symlinks=True)
    if (fetched / "compiler").exists():
        (tree / ".deps/compiler").symlink_to(fetched / "compiler")


def installed_files(root):
    return sorted(path for path in root.rglob("*") if "bitkit" in str(path.relative_to(root)))


@pytest.fixture
def clone(tmp_path):
    tree = tmp_path / "my projects/bitkit"
    run("git", "clone", "--quiet", TOP.as_uri(), tree)
    lend_dependencies(tree)
    return tree


@pytest.fixture
def server():
    """The root and the bin folder of a PostgreSQL without bitkit."""
    root = private_folder()
    yield root, run("test/copy-server", PG_CONFIG, root)
    shutil.rmtree(root)


def assert_it_runs(bindir):
    """The README's example and the installed demo, started from a folder that has nothing of the checkout."""
    sharedir = run(Path(bindir) / "pg_config", "--sharedir")
    script, claims = script_and_claims(TOP / "README.md")
    folder = private_folder()
    (folder / "readme.sql").write_text(script)
    (folder / "events.csv").write_text("".join(f"{n % 1234},0,1,pv,1511539200\n" for n in range(6000)))
    with Cluster(bindir=bindir) as cluster:
        settings = [f"PGHOST={cluster.folder}", "PGDATABASE=postgres", "EVENTS=events.csv"]
        demo = run("env", *settings, f"{sharedir}/bitkit/demo/run", cwd=folder)
        psql = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", "SET client_min_messages = warning"]
        readme = run("env", *settings, *psql, "-f", "readme.sql", cwd=folder)
        with cluster.connect() as db:
            assert db.value("SELECT count(*) FROM pg_database") == 3
    assert re.search(r"\b1,?234\b", demo)
    printed = [", ".join(output.splitlines()) for output in re.findall(r"<<<\n(.*?)>>>", readme, re.DOTALL)]
    assert claims and printed == [claimed for _, claimed in claims]


def test_clone_installs_and_uninstalls(clone, server):
    root, bindir = server
    assert installed_files(root) == []
    make(clone, "deps", "install", f"DESTDIR={root}")
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    make(clone, "uninstall", f"DESTDIR={root}")
    assert installed_files(root) == []
    make(clone, "install", f"DESTDIR={root}")
    shutil.rmtree(clone)
    assert_it_runs(bindir)


@pytest.fixture
def unpacked(tmp_path):
    release = f"bitkit-{META['version']}"
    run("scripts/dist", tmp_path)
    run("unzip", "-q", f"{release}.zip", cwd=tmp_path)
    return tmp_path / release


def test_the_archive_holds_what_a_clone_does(unpacked, clone):
    assert run("diff", "--recursive", "--exclude=.git", "--exclude=.deps", unpacked, clone) == ""


@pytest.mark.debian
def test_a_debian_package_from_the_archive_installs(unpacked, server, tmp_path):
    root, bindir = server
    lend_dependencies(unpacked)
    make(unpacked, "deb")
    (built,) = unpacked.glob("*.deb")
    package = shutil.move(built, tmp_path)
    shutil.rmtree(unpacked)

    major, minor = re.search(r"(\d+)\.(\d+)", run(PG_CONFIG, "--version")).groups()
    assert run("dpkg-deb", "--field", package, "Package") == f"postgresql-{major}-bitkit"
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert depends.startswith(f"postgresql-{major} (>= {major}.{minor}), libc6 (>= ")
    assert f"Inst postgresql-{major}-bitkit" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, root)
    assert_it_runs(bindir)


def test_plain_make_names_what_is_missing(clone):
    outdated = clone / ".deps/libs"
    shutil.rmtree(outdated, ignore_errors=True)
    (outdated / "include").mkdir(parents=True)
    (outdated / "include/xxhash.h").write_text("#define XXH_VERSION_NUMBER 700\n")
    message = make(clone, check=False)
    assert "run `make deps`" in message and "run `make CROARING=folder`" in message
    assert "must name an unpacked source release" in make(clone, "CROARING=docs", check=False)
    assert "set PG_CONFIG" in make(clone, "PG_CONFIG=/no/such/pg_config", check=False)
    assert "must lead to PostgreSQL 14 to 18" in make(clone, "deps", "PG_CONFIG=/no/such/pg_config", check=False)


@pytest.mark.parametrize("version", ["13.21", "19beta1", "19.0"])
def test_other_versions_of_postgresql_are_refused(clone, tmp_path, version):
    config = tmp_path / "pg_config"
    config.write_text(f'#!/bin/sh\n[ "$1" = --version ] || exec {PG_CONFIG} "$@"\necho PostgreSQL {version}\n')
    config.chmod(0o755)
    message = make(clone, f"PG_CONFIG={config}", check=False)
    assert f"supports PostgreSQL 14 to 18, and {config} leads to PostgreSQL {version}" in message


@pytest.mark.parametrize(
    ("major", "minor", "refusal"), [(2, 1, "older than 3.0"), (3, 0, None), (5, 1, None), (5, 2, "newer than 5.1")]
)
def test_the_range_of_croaring(clone, tmp_path, major, minor, refusal):
    """The folder has only what the check reads."""
    folder = tmp_path / "Ann's CRoaring (1)"
    for part in ("src", "include/roaring"):
        (folder / part).mkdir(parents=True)
    (folder / "src/roaring.c").touch()
    (folder / "include/roaring/roaring_version.h").write_text(
        f"enum {{ ROARING_VERSION_MAJOR = {major}, ROARING_VERSION_MINOR = {minor}, ROARING_VERSION_REVISION = 9 }};"
    )
    first = make(clone, "check-prerequisites", f"CROARING={folder}", check=refusal is None)
    assert refusal is None or refusal in first
    # The checkout remembers the folder.
    make(clone, "check-prerequisites", "CROARING=", "ALLOW_UNTESTED_CROARING=1", check=major >= 3)


def test_metadata_has_what_pgxn_requires():
    assert {"name", "version", "abstract", "maintainer", "license", "provides", "meta-spec"} <= META.keys()
    assert re.fullmatch(r"\d+\.\d+\.\d+", META["version"])
    provided = META["provides"]["bitkit"]
    assert provided["version"] == META["version"]
    sql_version = META["version"].rpartition(".")[0]
    assert f"default_version = '{sql_version}'" in (TOP / provided["file"]).read_text()
