"""Many connections that read the same tags, with the shared cache and with a private cache each."""

import os
import re
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from support import Cluster, private_folder
from timing import draw, prepare, race, report

CONNECTIONS = 50
TAGS = 48  # of 1.25 MB each, which just fit in a private cache

SETTINGS = "shared_buffers = 128MB\nautovacuum = off\n"
PAIR = "SELECT rb_cardinality(x.b & y.b) FROM tags x, tags y WHERE x.id = {} AND y.id = {}"


def fill(cluster, users):
    with cluster.connect() as db:
        db.execute(f"""
            CREATE EXTENSION bitkit;
            CREATE TABLE tags (id int PRIMARY KEY, b roaringbitmap);
            WITH fifth (b) AS (SELECT rb_agg(u) FROM (SELECT generate_series(0, {users} - 1) u) s
                               WHERE {draw("u", 5)} = 0)
            INSERT INTO tags SELECT id, b >> id FROM generate_series(1, {TAGS}) id, fifth""")
        db.execute("VACUUM ANALYZE")


def proportional_mb(pid):
    return int(re.search(r"^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[1]) / 1024


def memory_of_connections(cluster):
    with ExitStack() as stack:
        sessions = [stack.enter_context(cluster.connect()) for _ in range(CONNECTIONS)]
        for db in sessions * 3:
            for tag in range(1, TAGS, 2):
                db.execute(PAIR.format(tag, tag + 1))
        return sum(proportional_mb(db.info.backend_pid) for db in sessions)


def first_query_ms(cluster):
    times = []
    for _ in range(100):
        with cluster.connect() as db:
            start = time.perf_counter()
            db.execute(PAIR.format(1, 2))
            times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def queries_a_second(cluster, clients):
    script = private_folder() / "pair.sql"
    script.write_text(f"\\set x random(1, {TAGS})\n\\set y random(1, {TAGS})\n{PAIR.format(':x', ':y')};\n")
    command = ["pgbench", "-n", "-M", "prepared", "-T", "5", "-c", str(clients), "-j", str(clients), "-f", script]
    output = subprocess.check_output([*command, "-h", cluster.folder, "postgres"], text=True)
    return float(re.search(r"tps = ([\d.]+)", output)[1])


def run(scale):
    with Cluster(SETTINGS + "shared_preload_libraries = bitkit") as shared, Cluster(SETTINGS) as private:
        for cluster in shared, private:
            fill(cluster, int(10**7 * scale))

        ours, rival = memory_of_connections(shared), memory_of_connections(private)
        report(f"{CONNECTIONS} connections", f"shared {ours:8.0f} MB   private {rival:8.0f} MB", "300 MB", ours < 300)

        ours, rival = first_query_ms(shared), first_query_ms(private)
        figures = f"shared {ours:8.2f} ms   private {rival:8.2f} ms   {rival / ours:5.2f}x"
        report("a new connection's first query", figures, "3x", rival / ours >= 3)

        with shared.connect() as ours, private.connect() as rival:
            for db in ours, rival:
                prepare(db)
            query = PAIR.format(1, 2)
            race(
                "a warm query, beside a private cache",
                (ours, query),
                (rival, query),
                runs=200,
                target=round(1 / 1.2, 2),
            )

        cores = os.cpu_count()
        for name, cluster in [("shared", shared), ("private", private)]:
            one, many = queries_a_second(cluster, 1), queries_a_second(cluster, cores)
            report(
                f"queries a second, {name}", f"1 client {one:8.0f}   {cores} clients {many:8.0f}   {many / one:5.2f}x"
            )
