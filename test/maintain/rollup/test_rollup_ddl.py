"""Commands that bypass row triggers are followed, refused, or make reads fail."""

import pytest
from rollup_checks import QUERY, assert_current, assert_needs_rebuild, create, create_events, insert

RELATIONS = "SELECT array_agg(relname::text ORDER BY relname) FROM pg_class WHERE relname ~ '^(live|events)'"


def test_partitions_come_and_go(db):
    create_events(db, partitioned=True)
    db.execute(insert(200))
    create(db)
    for command in [
        f"CREATE TABLE third PARTITION OF events FOR VALUES FROM (10) TO (15); {insert(50, 1, 'third', (10, 15))}",
        "TRUNCATE third",
        f"{insert(50, 2, 'late', (5, 10))}; TRUNCATE early",
        f"""CREATE SCHEMA other CREATE TABLE third (LIKE public.events) PARTITION BY HASH (id);
            CREATE TABLE other.a PARTITION OF other.third FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE other.b PARTITION OF other.third FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            {insert(80, 3, "other.third", (15, 20))};
            ALTER TABLE events ATTACH PARTITION other.third FOR VALUES FROM (15) TO (20)""",
        insert(200, 4, days=(0, 20)),
        "ALTER TABLE other.third DETACH PARTITION other.a",
        "ALTER TABLE events DETACH PARTITION late CONCURRENTLY",
        f"DELETE FROM late WHERE cents = 1; {insert(9, 5, 'late', (5, 10))}",
        "ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (5) TO (10)",
        "VACUUM FULL events",
        "DROP TABLE early",
        "DROP SCHEMA other CASCADE",
        "SET session_replication_role = replica; CREATE TABLE rest PARTITION OF events DEFAULT; " + insert(90, 6),
    ]:
        db.execute(command)
        assert_current(db)
    held = db.rows("SELECT DISTINCT partition::text FROM live_parts ORDER BY 1")
    assert held == [("late",), ("rest",), ("third",)]


def test_partitions_that_cannot_be_followed_are_refused(db):
    create_events(db, partitioned=True)
    create(db)
    db.execute("CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere")
    assert db.error("CREATE FOREIGN TABLE f PARTITION OF events DEFAULT SERVER far").sqlstate == "0A000"
    assert db.error("CREATE UNLOGGED TABLE u PARTITION OF events DEFAULT").sqlstate == "0A000"
    db.execute("CREATE TABLE bad (LIKE events); INSERT INTO bad VALUES (5000000000, 'a', 20)")
    assert '"live"' in db.error("ALTER TABLE events ATTACH PARTITION bad DEFAULT").message_primary
    assert_current(db)


def test_history_and_attached_partitions(db):
    create_events(db, partitioned=True)
    create(db, on_delete="keep")
    db.execute(f"""{insert(50)}; CREATE TABLE third (LIKE events); {insert(50, 1, "third", (10, 15))};
                   ALTER TABLE events ATTACH PARTITION third DEFAULT""")
    assert_current(db)
    db.execute("ALTER TABLE events DETACH PARTITION third; ALTER TABLE events ATTACH PARTITION third DEFAULT")
    assert "attached again" in assert_needs_rebuild(db)
    assert db.error("SELECT bitkit_rollup_rebuild('live')").sqlstate == "55000"
    db.execute(f"SELECT bitkit_rollup_resume('live'); {insert(50, 2, days=(0, 15))}")
    assert_current(db)


ALWAYS = "ALTER TABLE {0} ENABLE ALWAYS TRIGGER bitkit_rollup_insert_live"
GAPS = [
    "ALTER TABLE {0} DISABLE TRIGGER ALL; {1}",
    "ALTER TABLE {0} DISABLE TRIGGER USER; {1}; ALTER TABLE {0} ENABLE TRIGGER USER",
    "ALTER TABLE {0} DISABLE TRIGGER bitkit_rollup_insert_live; {1}; " + ALWAYS,
    "ALTER TABLE {0} ENABLE TRIGGER bitkit_rollup_insert_live; SET LOCAL session_replication_role = replica; {1};"
    + ALWAYS,
    "DROP TRIGGER bitkit_rollup_insert_live ON {0}; {1}; {2}; " + ALWAYS,
    "DROP TRIGGER bitkit_rollup_guard ON live_parts",
    "ALTER TABLE {0} SET UNLOGGED; ALTER TABLE {0} SET LOGGED",
    "DELETE FROM live_parts WHERE rows = 1",
    "TRUNCATE live_parts, live_marks",
]


@pytest.mark.parametrize("table", ["events", "early"])
def test_gaps_fail_reads_until_a_rebuild(db, table):
    create_events(db, partitioned=table != "events")
    create(db)
    trigger = db.value(
        "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname ~ 'insert'", [table]
    )
    with db.another() as reader:
        for gap in GAPS:
            assert_current(reader)
            db.execute(gap.format(table, insert(20), trigger))
            db.execute(f"{insert(20, 1)}; DELETE FROM events WHERE cents = 1")
            assert_needs_rebuild(reader)
            assert db.value("SELECT problem FROM bitkit_rollups")
            assert db.error("SELECT bitkit_rollup_resume('live')").sqlstate == "55000"
            db.execute("SELECT bitkit_rollup_rebuild('live')")
        assert_current(reader)


def test_reads_check_for_themselves_when_event_triggers_are_off(db):
    create_events(db, partitioned=True)
    db.execute(insert(100))
    create(db)
    db.execute("ALTER EVENT TRIGGER bitkit_after_command DISABLE; ALTER EVENT TRIGGER bitkit_after_drop DISABLE")
    db.execute("DROP TABLE early")
    assert_current(db)
    db.execute(f"CREATE TABLE rest PARTITION OF events DEFAULT; {insert(50, 1)}")
    assert "missing" in assert_needs_rebuild(db)
    db.execute("SELECT bitkit_rollup_rebuild('live')")
    assert_current(db)


def test_inheritance_children_and_replaced_functions(db):
    query = "SELECT bucket(day), count(*) FROM events GROUP BY 1"
    function = "CREATE OR REPLACE FUNCTION bucket(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1 / {}"
    create_events(db)
    db.execute(f"{function.format(2)}; {insert(30)}")
    create(db, query)
    db.execute("CREATE TABLE child () INHERITS (events)")
    assert "inherits" in assert_needs_rebuild(db)
    db.execute(f"DROP TABLE child; {insert(30, 1)}")
    assert_current(db, query)
    db.execute(function.format(3))
    assert "bucket" in assert_needs_rebuild(db)
    db.execute(f"SELECT bitkit_rollup_rebuild('live'); {insert(30, 2)}")
    assert_current(db, query)


@pytest.mark.parametrize("kind", ["STORED", pytest.param("VIRTUAL", marks=pytest.mark.postgres(since=18))])
def test_generated_columns(db, kind):
    query = "SELECT week, count(*) FROM events GROUP BY 1"
    create_events(db, partitioned=True)
    db.execute(f"ALTER TABLE events ADD week int GENERATED ALWAYS AS (day / 7) {kind}; {insert(30)}")
    create(db, query)
    db.execute(f"{insert(30, 1)}; UPDATE events SET day = 9 - day WHERE cents > 0; DELETE FROM events WHERE cents = 0")
    assert_current(db, query)
    if db.info.server_version >= 170000:
        db.execute("ALTER TABLE events ALTER week SET EXPRESSION AS (day / 3)")
        assert "generated" in assert_needs_rebuild(db)


def test_renames_and_changes_to_columns(db):
    create_events(db, partitioned=True)
    create(db)
    db.execute(insert(50))
    for refused in ("DROP cents", "ALTER cents TYPE int"):
        assert db.error(f"ALTER TABLE events {refused}").sqlstate in {"2BP01", "0A000"}
    db.execute("""
        CREATE SCHEMA "odd place"; ALTER EXTENSION bitkit SET SCHEMA "odd place"; ALTER TABLE events DROP note;
        ALTER TABLE events ADD extra float8 DEFAULT random(); ALTER TABLE events RENAME cents TO "Money";
        ALTER TABLE events RENAME TO happenings; ALTER VIEW live RENAME TO "Live";
        ALTER TABLE live_parts SET SCHEMA "odd place"; CREATE TABLE rest PARTITION OF happenings DEFAULT;
        INSERT INTO happenings SELECT id, tag, day + 5, "Money" FROM happenings;
        SET search_path = public, "odd place" """)
    assert_current(db, QUERY.replace("FROM events", 'FROM (SELECT *, "Money" AS cents FROM happenings) e'), '"Live"')


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("SELECT bitkit_rollup_drop('live')", ["events"]),
        ("DROP VIEW live CASCADE", ["events"]),
        ("ALTER TABLE events DROP cents CASCADE", ["events"]),
        ("DROP TABLE events CASCADE", None),
    ],
)
def test_dropping_leaves_nothing(db, command, left):
    create_events(db, partitioned=True)
    create(db)
    db.execute(insert(10))
    assert db.error("DROP TABLE events").sqlstate == db.error("DROP TABLE live_parts").sqlstate == "2BP01"
    db.execute("CREATE VIEW on_top AS TABLE live")
    assert db.error("SELECT bitkit_rollup_drop('live')").sqlstate == "2BP01"
    db.execute(f"DROP VIEW on_top; {command}")
    assert db.value(RELATIONS) == left
    assert db.row("SELECT (SELECT count(*) FROM pg_trigger), (SELECT count(*) FROM bitkit_rollups)") == (0, 0)
