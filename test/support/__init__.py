"""Connections and extra servers for the tests and benchmarks that test/scratch runs."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg

TOP = Path(__file__).resolve().parents[2]


class Session(psycopg.Connection):
    def rows(self, query, params=None):
        return self.execute(query, params).fetchall()

    def row(self, query, params=None):
        (row,) = self.rows(query, params)
        return row

    def value(self, query, params=None):
        (value,) = self.row(query, params)
        return value

    def plan(self, query, options="VERBOSE, COSTS OFF"):
        return "\n".join(line for (line,) in self.rows(f"EXPLAIN ({options}) {query}"))

    def error(self, query, params=None):
        """The diagnostics of a query that must fail."""
        try:
            self.execute(query, params)
        except psycopg.Error as error:
            assert error.sqlstate, f"the connection was lost: {error}"
            return error.diag
        raise AssertionError(f"no error from {query}")

    def force_parallel(self):
        self.execute(
            "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
            "SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 2"
        )

    def wait_until_dead_rows_can_go(self):
        """A transaction of another test, even in another database, can keep deleted rows from being removed."""
        now = self.value("SELECT pg_current_xact_id()")
        wait_for(lambda: self.value("SELECT pg_snapshot_xmin(pg_current_snapshot()) > %s", [now]))
        older = """SELECT count(*) FROM pg_stat_activity
                   WHERE datname = current_database() AND age(backend_xmin) >= age(%s::xid8::xid)"""
        wait_for(lambda: self.value(older, [now]) == 0)

    def warnings(self):
        """A list to which the session's warnings are added from now on."""
        found = []
        self.add_notice_handler(lambda n: n.severity == "WARNING" and found.append(n.message_primary))
        return found

    def wait_until_blocked(self, other):
        wait_for(lambda: self.value("SELECT pg_blocking_pids(%s) <> '{}'", [other.info.backend_pid]))

    def address(self):
        return f"host={self.info.host} port={self.info.port} dbname={self.info.dbname} user={self.info.user}"

    def another(self):
        """A second session in the same database."""
        return connect(self.info.dbname, host=self.info.host, port=self.info.port)


def connect(dbname="bitkit", **options):
    return Session.connect(dbname=dbname, autocommit=True, prepare_threshold=None, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited two minutes"
        time.sleep(0.01)


@cache
def major_version():
    with connect("postgres") as db:
        return db.info.server_version // 10000


@cache
def has_icu():
    """The ICU collation "unicode" proves nothing: since PostgreSQL 16 every build lists it."""
    with connect("postgres") as db:
        return db.value("SELECT count(*) > 0 FROM pg_collation WHERE collname = 'und-x-icu'")


def has_extension(name):
    with connect() as db:
        return db.value("SELECT count(*) > 0 FROM pg_available_extensions WHERE name = %s", [name])


@contextmanager
def database(extension="bitkit", options="", **server):
    """A session in a new database, which is dropped afterwards."""
    name = f"test_{uuid.uuid4().hex}"
    with connect("postgres", **server) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
        try:
            with connect(name, **server) as db:
                if extension:
                    db.execute(f"CREATE EXTENSION {extension}")
                yield db
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def new_roles(db, count):
    names = [f"role_{uuid.uuid4().hex}" for _ in range(count)]
    for name in names:
        db.execute(f"CREATE ROLE {name}; GRANT CREATE ON SCHEMA public TO {name}")
    try:
        yield names
    finally:
        db.execute(f"RESET ROLE; DROP OWNED BY {', '.join(names)} CASCADE; DROP ROLE {', '.join(names)}")


def copy_database(source, target, *restore_options, dump_options=()):
    dump = private_folder() / "dump"
    subprocess.run(["pg_dump", "-Fc", "--no-sync", *dump_options, "-f", dump, source.address()], check=True)
    subprocess.run(["pg_restore", "--exit-on-error", *restore_options, "-d", target.address(), dump], check=True)


def private_folder():
    """A folder that test/scratch removes, with any PostgreSQL still running in it."""
    return Path(tempfile.mkdtemp(dir=os.environ["BITKIT_SCRATCH"]))


class Cluster:
    """A further server on its own socket, for tests that crash, replicate or upgrade one."""

    def __init__(self, settings="", bindir=""):
        self.folder = private_folder()
        self.settings = settings
        self.bindir = Path(bindir)

    def run(self, program, *arguments):
        command = [TOP / "test/unprivileged", self.folder, self.bindir / program, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def initialize(self):
        self.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        with open(self.folder / "data/postgresql.conf", "a") as conf:
            conf.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\nfsync = off\n")
            conf.write(f"lock_timeout = 3min\n{self.settings}\n")
        self.run("pg_ctl", "start", "-D", "data", "-l", "log")

    def stop(self, mode="fast"):
        """Mode "immediate" skips the checkpoint, so that the next start is a crash recovery."""
        self.run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def restart(self):
        self.stop()
        self.start()

    def connect(self, dbname="postgres"):
        return connect(dbname, host=str(self.folder))

    def database(self, extension="bitkit", options=""):
        return database(extension, options, host=str(self.folder))

    def standby(self, settings=""):
        """A streaming standby of this server, not yet started."""
        standby = Cluster(settings)
        standby.run("pg_basebackup", "-D", "data", "-h", self.folder, "-U", "postgres", "-RN", "-c", "fast")
        return standby

    def __enter__(self):
        self.initialize()
        self.start()
        return self

    def __exit__(self, failure, *details):
        if failure:
            print((self.folder / "log").read_text(errors="replace")[-5000:])
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)
