"""Runs the client examples."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import TOP, Cluster

CLIENTS = Path(os.environ["BITKIT_DEPS"]) / "clients"  # filled by test/clients/deps
BOTH = range(0, 1_000_000, 6)
INTERSECTIONS = [f"{protocol}: {len(BOTH)} users, from 0 to {BOTH[-1]}" for protocol in ("text", "binary")]


def output_of(db, *command):
    db.execute(f"ALTER DATABASE {db.info.dbname} SET roaringbitmap.output_format = 'array'")
    env = os.environ | {"PGDATABASE": db.info.dbname}
    return subprocess.check_output(command, env=env, text=True).splitlines()


def test_python(db):
    expected = [*INTERSECTIONS, f"64-bit: [5, {2**40}]", "hll: 501 keys"]
    assert output_of(db, sys.executable, TOP / "examples/client.py") == expected


def test_node(db, tmp_path):
    for name in ("client.js", "package.json"):
        shutil.copy(TOP / "examples/node" / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(Path(os.environ["BITKIT_DEPS"]) / "node-libraries/node_modules")
    assert output_of(db, "node", tmp_path / "client.js") == [*INTERSECTIONS, "has 7: invited"]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["asyncpg", "sqlalchemy", "django"])
def test_python_libraries(db, library):
    arguments = [db.info.dbname] if library == "django" else []
    output = output_of(db, CLIENTS / "python/bin/python", TOP / f"examples/{library}_client.py", *arguments)
    wide = [f"64-bit: [5, {2**40}]"] if library == "asyncpg" else []
    assert output == ["both: [6, 12]", "has 3: ['clicked']", *wide]


@pytest.mark.slow
def test_java():
    """JDBC cannot use a Unix socket, so this test has a server on a loopback port, with a password."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    password = secrets.token_hex()
    java = shutil.which("java", path=f"{CLIENTS / 'jdk/bin'}:{os.environ['PATH']}")
    with Cluster() as cluster:
        with cluster.connect() as db:
            db.execute(f"CREATE EXTENSION bitkit; ALTER ROLE postgres PASSWORD '{password}'")
        (cluster.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        cluster.stop()
        cluster.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port}")
        url = f"jdbc:postgresql://127.0.0.1:{port}/postgres?user=postgres&password={password}"
        command = [java, "-cp", CLIENTS / "jars/*", TOP / "examples/java/Client.java", url]
        assert subprocess.check_output(command, text=True).splitlines() == [
            "32-bit: {1,3,3000000000}",
            "has 10: true",
            "rank of 10: 4",
            "has 3000000000: true",
            f"64-bit: {{5,{2**40}}}",
            f"portable: {{5,{2**40}}}",
            "portable, misread: {}",
        ]
