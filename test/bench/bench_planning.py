"""What the loaded library costs queries that do not use it, in instructions. It needs valgrind.

The server runs in single-user mode, which leaves out the work of a connection, so the share is a little too high.
"""

import re
import shutil
import subprocess

from support import TOP, Cluster
from timing import report

STATEMENTS = 500
QUERIES = {
    "pgbench -S": ("SELECT abalance FROM pgbench_accounts WHERE aid = {}", 2),
    "a small GROUP BY": ("SELECT bid, count(*) FROM pgbench_tellers WHERE tid < {} GROUP BY 1", None),
}


def instructions(cluster, statements):
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    command = [TOP / "test/unprivileged", cluster.folder, *valgrind, "postgres", "--single", "-D", "data", "postgres"]
    done = subprocess.run(command, input="\n".join(statements) + "\n", capture_output=True, text=True, check=True)
    assert "ERROR" not in done.stderr, done.stderr
    return int(re.search(r"I\s+refs:\s*([\d,]+)", done.stderr)[1].replace(",", ""))


def per_statement(cluster, first, query):
    """The difference between a long run and a short one leaves out starting up and filling the caches."""
    short, long = (
        instructions(cluster, [first, *(query.format(1 + i * 97) for i in range(count))])
        for count in [20, 20 + STATEMENTS]
    )
    return (long - short) / STATEMENTS


def run(scale):
    if not shutil.which("valgrind"):
        raise RuntimeError("valgrind is not installed")
    with Cluster() as cluster:
        cluster.run("pgbench", "-iq", "-h", cluster.folder, "-U", "postgres", "postgres")
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION bitkit; SELECT bitkit_accelerate('pgbench_history')")
        cluster.stop()
        for name, (query, target) in QUERIES.items():
            plain, loaded = (per_statement(cluster, first, query) for first in ["SELECT 1", "LOAD 'bitkit'"])
            extra = 100 * (loaded / plain - 1)
            figures = f"{loaded:,.0f} instructions against {plain:,.0f}, {extra:+.2f}%"
            report(name, figures, target and f"{target}%", target is None or extra <= target)
