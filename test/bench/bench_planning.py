"""What the loaded library costs queries that do not use it, in a backend's instructions. It needs valgrind."""

import re
import subprocess

import psycopg
from support import TOP, Cluster, wait_for
from timing import report

STATEMENTS = 500
QUERIES = {
    "the statement of pgbench -S": ("SELECT abalance FROM pgbench_accounts WHERE aid = {};", 2),
    "a small GROUP BY": ("SELECT bid, count(*) FROM pgbench_tellers WHERE tid < {} GROUP BY 1;", None),
}
VALGRIND = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", "--log-file=%p.log"]


def accepts_connections(cluster):
    try:
        cluster.connect().close()
    except psycopg.OperationalError:
        return False
    return True


def instructions(cluster, statements):
    """Of a backend that runs these, as valgrind logs them when it exits."""

    def logged():
        return re.search(r"I\s+refs:\s*([\d,]+)\n", log.read_text())

    with cluster.connect() as db:
        log = cluster.folder / f"{db.info.backend_pid}.log"
        for statement in statements:
            db.execute(statement)
    wait_for(logged)
    return int(logged()[1].replace(",", ""))


def per_statement(cluster, first, query):
    """The difference between a long session and a short one leaves out starting up and filling the caches."""
    short, long = (
        instructions(cluster, [first, *(query.format(1 + i * 97) for i in range(count))])
        for count in [20, 20 + STATEMENTS]
    )
    return (long - short) / STATEMENTS


def measure(cluster):
    wait_for(lambda: accepts_connections(cluster))
    instructions(cluster, [])  # the first backend also writes the catalog's cache file
    for name, (query, target) in QUERIES.items():
        plain, loaded = (per_statement(cluster, first, query) for first in ["SELECT 1", "LOAD 'bitkit'"])
        extra = 100 * (loaded / plain - 1)
        figures = f"{loaded:,.0f} instructions against {plain:,.0f}, {extra:+.2f}%"
        report(name, figures, target and f"{target}%", target is None or extra <= target)


def run(scale):
    with Cluster("autovacuum = off\nlog_min_messages = panic") as cluster:
        cluster.run("pgbench", "-iq", "-h", cluster.folder, "-U", "postgres", "postgres")
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION bitkit; SELECT bitkit_accelerate('pgbench_history')")
        cluster.stop()
        with subprocess.Popen(
            [TOP / "test/unprivileged", cluster.folder, *VALGRIND, "postgres", "-D", "data"]
        ) as server:
            try:
                measure(cluster)
            finally:
                server.terminate()
