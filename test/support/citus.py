"""A Citus coordinator and its workers, on loopback."""

import secrets
import socket
from contextlib import ExitStack

from support import Cluster, connect

SETTINGS = """
shared_preload_libraries = citus
listen_addresses = '127.0.0.1'
shared_buffers = 128MB
wal_level = logical
citus.enable_statistics_collection = off
citus.background_task_queue_interval = 200ms
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Citus(ExitStack):
    """`db` and `workers` are sessions on the nodes. `bindir` has other programs than those on PATH."""

    def __init__(self, worker_count=2, bindir=""):
        super().__init__()
        self.bindir, self.nodes = bindir, []
        self.password = secrets.token_hex()
        self.workers = []
        try:
            self.db = self.start_node()
            self.db.execute("SELECT citus_set_coordinator_host('127.0.0.1', %s::int)", [self.db.info.port])
            for _ in range(worker_count):
                self.add_worker()
            self.db.execute("CREATE EXTENSION bitkit")
        except BaseException:
            self.close()
            raise

    def start_node(self):
        port = free_port()
        node = Cluster(f"{SETTINGS}port = {port}", self.bindir)
        node.port = port
        self.nodes.append(node)
        self.push(node)
        node.initialize()
        # Other accounts on this machine can reach the port.
        (node.folder / "data/pg_hba.conf").write_text("local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        node.start()
        db = self.enter_context(connect("postgres", host=str(node.folder), port=port))
        db.execute(f"ALTER ROLE postgres PASSWORD '{self.password}'")
        db.execute("CREATE EXTENSION citus")
        self.let_connect(db, "postgres")
        # Newer servers want the plugin with which Citus splits a shard to be listed.
        if db.rows("SELECT FROM pg_settings WHERE name = 'output_plugin_libraries'"):
            db.execute("ALTER SYSTEM SET output_plugin_libraries = pgoutput, citus")
            db.execute("SELECT pg_reload_conf()")
        return db

    def restart(self):
        for node in self.nodes:
            node.restart()
        self.db, *self.workers = (
            self.enter_context(connect("postgres", host=str(node.folder), port=node.port)) for node in self.nodes
        )

    def let_connect(self, node, role):
        node.execute("INSERT INTO pg_dist_authinfo VALUES (0, %s, %s)", [role, f"password={self.password}"])

    def add_worker(self):
        self.workers.append(self.start_node())
        self.db.execute("SELECT citus_add_node('127.0.0.1', %s::int)", [self.workers[-1].info.port])
        return self.workers[-1]

    def add_role(self):
        role = f"role_{secrets.token_hex(4)}"
        self.db.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{self.password}'")
        for node in [self.db, *self.workers]:
            self.let_connect(node, role)
        return role
