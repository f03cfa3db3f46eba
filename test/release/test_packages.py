"""Installs the last commit in each way that users get it, deletes the build tree, and runs the demo."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import TOP, Cluster, private_folder

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (TOP / ".git").exists(), reason="packages are made from a git checkout"),
]

PG_CONFIG = os.environ["BITKIT_PG_CONFIG"]
META = json.loads((TOP / "META.json").read_text())


def run(*command, cwd=TOP, check=True):
    # A user's shell has none of the test run's settings. Optimizing would only slow the test.
    hidden = ("BITKIT_DEPS", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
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


def assert_the_demo_runs(bindir):
    """The installed demo, started from a folder that has nothing of the checkout."""
    sharedir = run(Path(bindir) / "pg_config", "--sharedir")
    events = private_folder() / "events.csv"
    events.write_text(
        "".join(f"{n},0,1,buy,9\n" * (n % 2 == 0) + f"{n},0,2,pv,9\n" * (n % 3 == 0) for n in range(6000))
    )
    with Cluster(bindir=bindir) as cluster:
        settings = [f"PGHOST={cluster.folder}", "PGDATABASE=postgres", f"EVENTS={events}"]
        output = run("env", *settings, f"{sharedir}/bitkit/demo/run", cwd=events.parent)
        with cluster.connect() as db:
            assert db.value("SELECT count(*) FROM pg_database") == 3
    assert re.findall(r"rollup +([\d,]+) ", output) == ["1,000", "1,001"]


def test_clone_installs_and_uninstalls(clone, server):
    root, bindir = server
    assert installed_files(root) == []
    make(clone, "deps", "install", f"DESTDIR={root}")
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    make(clone, "uninstall", f"DESTDIR={root}")
    assert installed_files(root) == []
    make(clone, "install", f"DESTDIR={root}")
    shutil.rmtree(clone)
    assert_the_demo_runs(bindir)


def test_archive_installs_with_plain_make(tmp_path, server):
    root, bindir = server
    release = f"bitkit-{META['version']}"
    run("scripts/dist", tmp_path)
    with zipfile.ZipFile(tmp_path / f"{release}.zip") as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {release}
    run("unzip", "-q", f"{release}.zip", cwd=tmp_path)
    tree = tmp_path / release
    lend_dependencies(tree)
    make(tree)
    make(tree, "install", f"DESTDIR={root}")
    shutil.rmtree(tree)
    assert_the_demo_runs(bindir)


@pytest.mark.debian
def test_debian_package_installs(clone, server, tmp_path):
    root, bindir = server
    make(clone, "deb")
    (built,) = clone.glob("*.deb")
    package = shutil.move(built, tmp_path)
    shutil.rmtree(clone)

    major = Path(PG_CONFIG).parts[4]
    assert run("dpkg-deb", "--field", package, "Package") == f"postgresql-{major}-bitkit"
    assert re.match(rf"postgresql-{major}, libc6 \(>= ", run("dpkg-deb", "--field", package, "Depends"))
    assert f"Inst postgresql-{major}-bitkit" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, root)
    assert_the_demo_runs(bindir)


def test_plain_make_names_what_is_missing(clone):
    outdated = clone / ".deps/libs"
    shutil.rmtree(outdated, ignore_errors=True)
    (outdated / "lib").mkdir(parents=True)
    (outdated / "lib/libroaring.so").touch()
    (outdated / "include").mkdir()
    (outdated / "include/xxhash.h").write_text("#define XXH_VERSION_NUMBER 700\n")
    assert "`make deps` gets them" in make(clone, check=False)
    assert "set PG_CONFIG" in make(clone, "PG_CONFIG=/no/such/pg_config", check=False)
    assert "must lead to PostgreSQL 14 to 18" in make(clone, "deps", "PG_CONFIG=/no/such/pg_config", check=False)


def test_metadata_has_what_pgxn_requires():
    assert {"name", "version", "abstract", "maintainer", "license", "provides", "meta-spec"} <= META.keys()
    assert re.fullmatch(r"\d+\.\d+\.\d+", META["version"])
    provided = META["provides"]["bitkit"]
    assert provided["version"] == META["version"]
    sql_version = META["version"].rpartition(".")[0]
    assert f"default_version = '{sql_version}'" in (TOP / provided["file"]).read_text()
