import os
import random
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support import Cluster, connect, database, has_icu, major_version, private_folder


def sample(tests):
    """BITKIT_SAMPLE=3 keeps a third of each file, and the BITKIT_SEEDs 1 to 3 choose thirds that make up the whole.

    No file is left out, nor any test of what only some versions of PostgreSQL do.
    """
    one_in, seed = int(os.environ.get("BITKIT_SAMPLE", 1)), int(os.environ.get("BITKIT_SEED", 1))
    kept = set()
    for path in {test.path for test in tests}:
        shuffled = [test for test in tests if test.path == path]
        random.Random(path.name).shuffle(shuffled)
        kept.update(shuffled[seed % one_in % len(shuffled) :: one_in])
    return [test for test in tests if test in kept or test.get_closest_marker("postgres")]


def applies(test):
    """Whether a test is meant for this run. The others are left out, so that a skip always means something missing."""
    major = major_version()
    holds = {
        "postgres": lambda since=major, before=major + 1: since <= major < before,
        "large": lambda: "BITKIT_LARGE" in os.environ,
        "debian": lambda: os.environ["BITKIT_PG_CONFIG"].startswith("/usr/lib/postgresql/"),
        "icu": has_icu,
        "unsanitized": lambda: "BITKIT_SANITIZED" not in os.environ,
    }
    return all(holds[mark.name](**mark.kwargs) for mark in test.iter_markers() if mark.name in holds)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    kept = sample(list(filter(applies, items)))
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With BITKIT_NO_SKIPS, as in CI, a test may be skipped only for a hand-built program or the real data sets."""
    report = yield
    excused = item.get_closest_marker("peer") or ("real_data" in item.fixturenames and "BITKIT_DATA" not in os.environ)
    if report.skipped and "BITKIT_NO_SKIPS" in os.environ and not excused:
        report.outcome = "failed"
        report.longrepr = f"this run allows no skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped and "BITKIT_NO_SKIPS" in os.environ:
        report.outcome = "failed"
        report.longrepr = f"this run allows no skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def own_server():
    """Gives each further worker a server. On a shared one, a test's snapshot would keep another's dead rows alive."""
    if os.environ.get("PYTEST_XDIST_WORKER", "gw0") == "gw0":
        yield
        return
    with connect() as first:
        copied = first.rows("SELECT name, setting FROM pg_settings WHERE name IN ('shared_buffers', 'jit')")
    first_log = Path(os.environ["PGHOST"]) / "log"
    further = Path(os.environ.get("BITKIT_CONFIG", os.devnull)).read_text()
    with Cluster("".join(f"{name} = {setting}\n" for name, setting in copied) + further) as cluster:
        os.environ["PGHOST"] = str(cluster.folder)
        cluster.run("psql", "-Xq", "-d", "postgres", "-c", "CREATE DATABASE bitkit")
        cluster.run("psql", "-Xq", "-c", "CREATE EXTENSION bitkit")
        yield
        with first_log.open("ab") as log:  # where test/run looks for crashes
            log.write((cluster.folder / "log").read_bytes())


@pytest.fixture(scope="session")
def template(own_server):
    """A database that has bitkit. Copying it takes a sixth of the time of CREATE EXTENSION."""
    with database() as session:
        name = session.info.dbname
        session.close()
        yield name


@pytest.fixture
def db(template):
    """A session in a new database that has bitkit, with the module loaded."""
    with database(None, f"TEMPLATE {template}") as session:
        session.execute("LOAD 'bitkit'")
        yield session


@pytest.fixture(scope="module")
def shared_db():
    """The same, shared by the tests of one file."""
    with database() as session:
        yield session


@pytest.fixture(scope="session")
def real_data():
    if "BITKIT_DATA" not in os.environ:
        pytest.skip("BITKIT_DATA does not name the folder of real data sets")
    return Path(os.environ["BITKIT_DATA"])


@pytest.fixture(scope="session")
def redis():
    """Sends one command to a private redis-server, and returns an int, bytes or None."""
    folder = private_folder()
    path = folder / "socket"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server, socket.socket(socket.AF_UNIX) as client:
        try:
            deadline = time.monotonic() + 30
            while client.connect_ex(str(path)) != 0:
                assert time.monotonic() < deadline, "redis-server did not start"
                time.sleep(0.02)
            replies = client.makefile("rb")

            def send(*words):
                encoded = [word if isinstance(word, bytes) else str(word).encode() for word in words]
                client.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in encoded))
                kind, line = replies.read(1), replies.readline().rstrip()
                assert kind != b"-", line
                if kind == b"$":
                    return None if line == b"-1" else replies.read(int(line) + 2)[:-2]
                return int(line) if kind == b":" else line

            yield send
        finally:
            server.terminate()
