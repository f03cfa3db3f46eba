"""1.1 accepted a rollup on an empty hypertable, and then missed its dropped chunks."""

from hypertable import ARRIVALS, SETTINGS, STORED, Hypertable
from support.releases import release

QUERY = (ARRIVALS + " FROM {table} GROUP BY 1").format(table="{}", **STORED)


def assert_same(db, rollup, table):
    assert db.rows(f"TABLE {rollup} ORDER BY 1") == db.rows(QUERY.format(table) + " ORDER BY 1")


def test_rollups_of_1_1_are_right_after_the_update():
    with release("1.1", SETTINGS) as cluster:
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION timescaledb; CREATE EXTENSION bitkit")
            events = Hypertable(db)
            events.partition()
            db.execute("SELECT bitkit_rollup_create('ever', %s, 'keep')", [QUERY.format("events")])
            db.execute("SELECT bitkit_rollup_create('live', %s)", [QUERY.format("events")])
            db.execute("SELECT bloom_table_create('seen', 1e5, 1e-4)")
            db.execute("SELECT bloom_table_attach('seen', 'events', 'serial')")
            events.insert(0, 8)
            events.compress(3)
            events.drop(1)
        cluster.install_current()
        with cluster.connect() as db:
            events.db = db
            db.execute("ALTER EXTENSION bitkit UPDATE")
            assert set(events.problems()) == {"ever"}, "1.1 could miss writes straight to a chunk"
            db.execute("SELECT bitkit_rollup_resume('ever')")
            for writes in range(2):
                assert events.problems() == {}
                assert_same(db, "live", "present")
                assert_same(db, "ever", "inserted")
                events.check_keys()
                assert events.is_filter_live()
                events.insert(7, 10 + writes)
                events.drop(2)
