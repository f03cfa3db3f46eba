"""Commands that bypass row triggers are followed, refused, or set the rollup aside."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from rollup_checks import (
    QUERY,
    assert_current,
    assert_set_aside,
    assert_unreadable,
    create,
    create_events,
    insert,
    problem,
    refresh,
)
from support import wait_for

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
    held = db.rows("SELECT DISTINCT relation::text FROM live_parts LEFT JOIN live_state ON label = leaf ORDER BY 1")
    assert held == [("public.late",), ("public.rest",), ("public.third",)]


def test_partitions_that_cannot_be_followed_are_refused(db):
    create_events(db, partitioned=True)
    create(db)
    db.execute("CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere")
    assert db.error("CREATE FOREIGN TABLE f PARTITION OF events DEFAULT SERVER far").sqlstate == "0A000"
    assert db.error("CREATE UNLOGGED TABLE u PARTITION OF events DEFAULT").sqlstate == "0A000"
    assert_current(db)


def test_history_and_attached_partitions(db):
    create_events(db, partitioned=True)
    create(db, on_delete="keep")
    db.execute(f"""{insert(50)}; CREATE TABLE third (LIKE events); {insert(50, 1, "third", (10, 15))};
                   ALTER TABLE events ATTACH PARTITION third DEFAULT""")
    assert_current(db)
    db.execute("ALTER TABLE events DETACH PARTITION third; ALTER TABLE events ATTACH PARTITION third DEFAULT")
    assert_current(db)
    db.execute("""ALTER TABLE events DETACH PARTITION third; DELETE FROM third WHERE cents = 1;
                  ALTER TABLE events ATTACH PARTITION third DEFAULT""")
    assert "other rows" in assert_unreadable(db)
    assert db.error("SELECT bitkit_rollup_rebuild('live')").sqlstate == "55000"
    db.execute(f"SELECT bitkit_rollup_rebuild('live', true); {insert(50, 2, days=(0, 15))}")
    assert_current(db)


ALWAYS = "ALTER TABLE {0} ENABLE ALWAYS TRIGGER bitkit_insert"
GAPS = [
    "ALTER TABLE {0} DISABLE TRIGGER ALL; {1}",
    "ALTER TABLE {0} DISABLE TRIGGER USER; {1}; ALTER TABLE {0} ENABLE TRIGGER USER",
    "ALTER TABLE {0} DISABLE TRIGGER bitkit_insert; {1}; " + ALWAYS,
    "ALTER TABLE {0} ENABLE TRIGGER bitkit_insert; SET LOCAL session_replication_role = replica; {1};" + ALWAYS,
    "DROP TRIGGER bitkit_insert ON {0}; {1}; {2}; " + ALWAYS,
    "DROP TRIGGER bitkit_guard ON live_parts",
    "DROP TRIGGER bitkit_link ON live_parts",
    "ALTER TABLE {0} SET UNLOGGED",
    "ALTER TABLE {0} SET LOGGED; DELETE FROM live_parts WHERE rows = 1",
    "UPDATE live_parts SET rows = 7; DELETE FROM live_state",
    "TRUNCATE live_parts, live_state",
    "ALTER TABLE live_parts DROP checksum",
    "ALTER TABLE live_parts ADD note text NOT NULL DEFAULT ''; ALTER TABLE live_state DROP detail",
    "DROP INDEX live_parts_index",
    "DELETE FROM live_parts; CREATE UNIQUE INDEX ON live_parts (leaf)",
]
NO_EVENTS = "ALTER EVENT TRIGGER bitkit_after_command DISABLE; ALTER EVENT TRIGGER bitkit_after_drop DISABLE"


@pytest.mark.parametrize("has_events", [True, False])
@pytest.mark.parametrize("table", ["events", "early"])
def test_the_table_answers_after_a_gap_until_a_refresh(db, table, has_events):
    create_events(db, partitioned=table != "events")
    create(db)
    db.execute("SELECT" if has_events else NO_EVENTS)
    trigger = db.value(
        "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname ~ 'insert'", [table]
    )
    with db.another() as reader:
        for gap in GAPS:
            db.execute(gap.format(table, insert(20), trigger))
            db.execute(f"{insert(20, 1)}; DELETE FROM events WHERE cents = 1")
            assert assert_set_aside(reader), gap
            assert db.error("SELECT bitkit_rollup_resume('live')").sqlstate == "55000"
            if "UNLOGGED" not in gap:
                refresh(db)
                assert_current(reader)


def test_the_command_that_sets_a_rollup_aside_warns(db):
    create_events(db)
    create(db)
    warnings = db.warnings()
    for command in [
        "ALTER TABLE events DISABLE TRIGGER ALL",
        "DROP TRIGGER bitkit_delete ON events",
        "DROP INDEX live_parts_index",
    ]:
        db.execute(command)
        assert warnings.pop() == 'rollup "live" is set aside'
        refresh(db)
    assert warnings == []


def test_reads_check_for_themselves_when_event_triggers_are_off(db):
    create_events(db, partitioned=True)
    db.execute(insert(100))
    create(db)
    db.execute(f"{NO_EVENTS}; DROP TABLE early")
    assert_current(db)
    db.execute(f"CREATE TABLE rest PARTITION OF events DEFAULT; {insert(50, 1)}")
    assert "missing" in assert_set_aside(db)
    refresh(db)
    db.execute("""ALTER TABLE events DETACH PARTITION late; DELETE FROM late WHERE cents = 1; DELETE FROM rest;
                  ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (5) TO (10)""")
    assert_set_aside(db)


@pytest.mark.parametrize("on_delete", ["subtract", "keep"])
@pytest.mark.parametrize(
    "rewrite",
    [
        "VACUUM FULL",
        "CREATE INDEX o ON events (id); CLUSTER events USING o",
        "ALTER TABLE events ADD x float8 DEFAULT random()",
    ],
)
def test_a_rewrite_that_changes_no_row_costs_no_refresh(db, rewrite, on_delete):
    create_events(db)
    create(db, on_delete=on_delete)
    db.execute(insert(100))
    stamp = "SELECT min(stamp) FROM live_state WHERE kind = 'leaf'"
    before = db.value(stamp)
    for command in rewrite.replace("VACUUM FULL", "VACUUM FULL events, live_parts, live_keys").split(";"):
        db.execute(command)
    db.execute(insert(9, 1))
    assert_current(db)
    wait_for(lambda: problem(db) is None and db.value(stamp) != before)


def test_rows_that_change_beneath_the_triggers(db):
    """Another extension may swap a table's storage, as this does."""
    create_events(db)
    create(db)
    db.execute(f"{insert(50)}; CREATE TABLE other (LIKE events); {insert(50, 1, 'other')}")
    db.execute("""UPDATE pg_class a SET relfilenode = b.relfilenode FROM pg_class b
                  WHERE (a.relname, b.relname) IN (('events', 'other'), ('other', 'events'))""")
    assert "other rows" in assert_set_aside(db)
    refresh(db)
    assert_current(db)


def test_inheritance_children(db):
    create_events(db)
    create(db)
    db.execute(f"CREATE TABLE child () INHERITS (events); {insert(9, 1, 'child')}")
    assert "inherits" in assert_set_aside(db)
    db.execute("DROP TABLE child")
    refresh(db)
    assert_current(db)


INNER = "CREATE OR REPLACE FUNCTION inner_part(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1 / {}"
CALLERS = {
    "inner_part(day)": "",
    "@- day": "CREATE OPERATOR @- (RIGHTARG = int, FUNCTION = inner_part)",
    "by_tree(day)": "CREATE FUNCTION by_tree(int) RETURNS int IMMUTABLE RETURN inner_part($1)",
    "by_text(day)": """CREATE FUNCTION by_text(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                       AS 'BEGIN RETURN Inner_Part($1); END'""",
}


@pytest.mark.parametrize("has_events", [True, False])
@pytest.mark.parametrize("call", CALLERS)
def test_replaced_functions(db, call, has_events):
    query = f"SELECT {call}, count(*) FROM events GROUP BY 1"
    create_events(db)
    db.execute(f"{INNER.format(2)}; {CALLERS[call]}; {insert(30)}; {'' if has_events else NO_EVENTS}")
    create(db, query)
    db.execute(INNER.format(2))
    assert_current(db, query)
    for change in [
        INNER.format(3),
        "ALTER FUNCTION inner_part STRICT",
        "ALTER FUNCTION inner_part SET timezone = 'UTC'",
    ]:
        db.execute(change)
        assert "function" in assert_set_aside(db, query)
        refresh(db)
        db.execute(insert(30, 2))
        assert_current(db, query)


def test_a_function_that_is_replaced_during_creation(db):
    query = "SELECT inner_part(day), count(*) FROM events GROUP BY 1"
    create_events(db)
    db.execute(f"{INNER.format(2)}; {insert(30)}")
    with db.another() as other, ThreadPoolExecutor() as pool:
        pid_of_other = other.info.backend_pid
        with db.transaction():
            create(db, query)
            replacing = pool.submit(other.execute, INNER.format(3))
            # Newer minor releases make it wait for the creation.
            wait_for(lambda: replacing.done() or db.value("SELECT pg_blocking_pids(%s)", [pid_of_other]))
        replacing.result()
    assert_set_aside(db, query)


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
        assert_set_aside(db, query)
        refresh(db)
        db.execute("ALTER TABLE late ALTER week SET EXPRESSION AS (day / 2)")
        db.execute(insert(30, 2))
        assert_current(db, query, source=None)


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
