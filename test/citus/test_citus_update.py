"""1.1 accepted a rollup on a distributed table, and left it empty."""

from shard_checks import assert_live, assert_same, create_events, on_both, rows, uses_rollups
from support.citus import Citus
from support.releases import release

QUERY = "SELECT tenant, day, rb_agg(id) AS users, count(*) AS events FROM events GROUP BY 1, 2"


def test_a_rollup_of_1_1_is_right_after_the_update():
    with release("1.1") as installation, Citus(bindir=installation.bindir) as citus:
        create_events(citus.db)
        citus.db.execute("SELECT bitkit_rollup_create('live', %s)", [QUERY])
        citus.db.execute("SELECT bitkit_rollup_create('kept', %s, 'keep')", [QUERY])
        on_both(citus.db, f"INSERT INTO events {rows(100, 1)}")
        installation.install_current()
        citus.restart()
        db = citus.db
        on_both(db, f"INSERT INTO events {rows(100, 2)}")
        db.execute("ALTER EXTENSION bitkit UPDATE")
        assert_same(db, "TABLE live", QUERY)
        assert db.error("TABLE kept").sqlstate == "55000"
        db.execute("SELECT bitkit_rollup_drop('kept', discard_history => true)")
        db.execute("CALL bitkit_rollup_refresh('live')")
        on_both(db, "DELETE FROM events WHERE cents = 1")
        assert_live(db, QUERY)
        assert uses_rollups(db, "SELECT day, rb_agg(id) FROM events WHERE tenant = 2 GROUP BY 1")
