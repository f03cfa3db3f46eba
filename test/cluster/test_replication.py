"""Every type through logical replication."""

import pytest
from support import Cluster, every_type, wait_for

pytestmark = pytest.mark.slow

CHANGES = """
INSERT INTO large SELECT 3, 0, a_roaringbitmap | 3, a_roaringbitmap64 | 3, a_bitset | 3, bloom_add(a_bloom, -3),
                         bloom_remove(a_counting_bloom, 3), hll_insert(an_hll, -3), a_version_1_hll
FROM large WHERE id = 1;
UPDATE large SET visits = 1 WHERE id = 1;
UPDATE large SET a_roaringbitmap = a_roaringbitmap - 3 WHERE id = 3;
UPDATE sample SET a_bitset = a_bitset | 900 WHERE id % 7 = 0;
DELETE FROM sample WHERE id % 11 = 0;
DELETE FROM large WHERE id = 2;
"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster("wal_level = logical\nwal_retrieve_retry_interval = 10ms\nbytea_output = escape") as cluster:
        yield cluster


# With a full identity, the subscriber finds each row by comparing all its values.
@pytest.mark.parametrize(("binary", "identity"), [("false", "full"), ("true", "default")])
def test_first_copy_and_later_changes(cluster, binary, identity):
    name = f"identity_{identity}"
    with cluster.connect() as admin:
        admin.execute(f"CREATE DATABASE {name}")
        admin.execute(f"CREATE DATABASE {name}_copy")
    with cluster.connect(name) as publisher, cluster.connect(f"{name}_copy") as subscriber:
        for db in publisher, subscriber:
            db.execute("CREATE EXTENSION bitkit")
            every_type.create(db, other_objects=False)
            for table in every_type.TABLES:
                db.execute(f"ALTER TABLE {table} DROP CONSTRAINT {table}_pkey" if identity == "full" else "")
                db.execute(f"ALTER TABLE {table} REPLICA IDENTITY {identity}")
        subscriber.execute("TRUNCATE sample, large")
        publisher.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        publisher.execute(f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')")
        subscriber.execute(
            f"CREATE SUBSCRIPTION s CONNECTION 'host={cluster.folder} user=postgres dbname={name}' "
            f"PUBLICATION everything WITH (create_slot = false, slot_name = {name}, binary = {binary})"
        )
        wait_for(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
        before = every_type.contents(publisher)
        assert every_type.contents(subscriber) == before

        publisher.execute(CHANGES)
        wait_for(lambda: subscriber.value("SELECT count(*) = 0 FROM large WHERE id = 2"))
        assert every_type.contents(subscriber) == every_type.contents(publisher) != before
