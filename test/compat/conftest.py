"""A private copy of PostgreSQL, whose extension files the tests may change."""

import os
import shutil
import subprocess

import pytest
from support import TOP, Cluster, private_folder


class Server(Cluster):
    def __init__(self):
        self.root = private_folder()
        self.root.chmod(0o755)
        self.pg_config = os.environ["BITKIT_PG_CONFIG"]
        environment = os.environ | {"PG_CONFIG": self.pg_config}
        programs = subprocess.check_output([TOP / "test/stage", self.root], env=environment, text=True).strip()
        super().__init__(bindir=programs)
        sharedir = subprocess.check_output([self.pg_config, "--sharedir"], text=True).strip()
        self.extensions = self.root / sharedir.lstrip("/") / "extension"

    def make(self, *arguments, root=None):
        command = ["make", "-s", "-C", TOP, f"PG_CONFIG={self.pg_config}", f"DESTDIR={root or self.root}", *arguments]
        return subprocess.run(command, env=os.environ | {"MAKEFLAGS": ""}, capture_output=True, text=True)

    def install_stand_ins(self):
        done = self.make("install-compat", "REPLACE_PEERS=1")
        assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def running_server():
    with Server() as cluster:
        with cluster.connect() as db:
            db.execute("CREATE DATABASE bitkit")
        with cluster.connect("bitkit") as db:
            db.execute("CREATE EXTENSION bitkit")
        for file in (TOP / "test/compat/dependent").iterdir():
            shutil.copyfile(file, cluster.extensions / file.name)
            (cluster.extensions / file.name).chmod(0o644)
        yield cluster
    shutil.rmtree(cluster.root)


@pytest.fixture
def server(running_server, monkeypatch):
    """Points connections and programs at the copy. It starts without stand-ins."""
    monkeypatch.setenv("PGHOST", str(running_server.folder))
    monkeypatch.setenv("PATH", f"{running_server.bindir}:{os.environ['PATH']}")
    yield running_server
    assert running_server.make("uninstall-compat").returncode == 0
