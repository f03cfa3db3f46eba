"""A rollup equals its query after every kind of write, in one session."""

import pytest
from rollup_checks import QUERY, assert_current, assert_set_aside, create, create_events, insert, refresh

WRITES = [
    insert(300, 1),
    insert(1, 2),
    "UPDATE events SET cents = cents + 1 WHERE id % 3 = 0",
    "UPDATE events SET day = (day + 4) % 10, tag = 't0' WHERE id % 4 = 0",
    "UPDATE events SET note = 'unread'",
    "DELETE FROM events WHERE id % 5 = 0 OR price IN ('NaN', 'Infinity')",
    "DELETE FROM events WHERE tag = 't1'",
    "WITH gone AS (DELETE FROM events WHERE day = 2 RETURNING *) INSERT INTO events SELECT * FROM gone LIMIT 9",
    "INSERT INTO events (id, tag, day) SELECT events, tag, period FROM live",
    "SELECT bitkit_rollup_compact('live')",
    "DELETE FROM events",
    insert(50, 3),
    "TRUNCATE events",
    insert(50, 4),
]


@pytest.mark.parametrize("partitioned", [False, True])
def test_every_write(db, partitioned):
    create_events(db, partitioned)
    db.execute(insert(200))
    create(db)
    for write in WRITES:
        with db.transaction(force_rollback=True):
            db.execute(write)
            assert_current(db)
        assert_current(db)
        db.execute(write)
        assert_current(db)
    with db.cursor().copy("COPY events (id, tag, day) FROM STDIN") as copy:
        copy.write("".join(f"{i}\tcopied\t{i % 10}\n" for i in range(3000)))
    assert_current(db)
    describe = "SELECT attname, atttypid, attcollation FROM pg_attribute WHERE attrelid = %s::regclass ORDER BY attnum"
    db.execute(f"CREATE VIEW plain AS {QUERY}")
    assert db.rows(describe, ["live"]) == db.rows(describe, ["plain"])


def test_upserts_cascades_and_other_triggers(db):
    query = "SELECT plan, rb_agg(id) AS users, count(*) FROM accounts GROUP BY 1"
    db.execute("""
        CREATE TABLE teams (team int PRIMARY KEY);
        INSERT INTO teams VALUES (0), (1), (2);
        CREATE TABLE accounts (id int PRIMARY KEY, plan text, team int REFERENCES teams ON DELETE CASCADE);
        CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_WHEN = 'BEFORE' THEN
                NEW.plan := upper(NEW.plan);
                BEGIN
                    INSERT INTO accounts VALUES (-NEW.id, 'undone');
                    RAISE division_by_zero;
                EXCEPTION WHEN division_by_zero THEN END;
            ELSE
                DELETE FROM accounts WHERE id = NEW.id AND id % 7 = 0;
            END IF;
            RETURN CASE WHEN NEW.id % 11 > 0 THEN NEW END;
        END $$;
        CREATE TRIGGER a BEFORE INSERT ON accounts FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION meddle();
        CREATE TRIGGER b AFTER INSERT ON accounts FOR EACH ROW EXECUTE FUNCTION meddle()""")
    create(db, query)
    for write in [
        "INSERT INTO accounts SELECT g, 'free', g % 3 FROM generate_series(1, 60) g",
        "INSERT INTO accounts SELECT g, 'pro', 0 FROM generate_series(40, 80) g ON CONFLICT DO NOTHING",
        "INSERT INTO accounts SELECT g, 'pro' FROM generate_series(1, 90, 2) g"
        " ON CONFLICT (id) DO UPDATE SET plan = excluded.plan",
        "DELETE FROM teams WHERE team > 0",
        "TRUNCATE teams CASCADE",
    ]:
        db.execute(write)
        assert_current(db, query)


@pytest.mark.postgres(since=15)
def test_merge(db):
    create_events(db, partitioned=True)
    db.execute(insert(200))
    create(db)
    db.execute("""
        MERGE INTO events USING (SELECT g * 5003 AS id FROM generate_series(20, 60) g) s ON events.id = s.id
        WHEN MATCHED AND day < 3 THEN DELETE WHEN MATCHED THEN UPDATE SET day = 9 - day
        WHEN NOT MATCHED THEN INSERT (id, tag, day) VALUES (s.id, 'new', 1)""")
    assert_current(db)


def test_savepoints_and_failed_statements(db):
    create_events(db)
    create(db)
    db.execute(f"BEGIN; {insert(40)}; SAVEPOINT a; {insert(40, 1)}; SAVEPOINT b; DELETE FROM events; RELEASE b")
    assert_current(db)
    db.execute("ROLLBACK TO a; SAVEPOINT c")
    assert db.error("INSERT INTO events (id, day) SELECT g, 1 / (9 - g) FROM generate_series(1, 9) g")
    db.execute("ROLLBACK TO c; TRUNCATE events; ROLLBACK TO c; COMMIT")
    assert_current(db)
    assert db.value("SELECT count(*) FROM events") == 40


def test_a_statement_larger_than_one_batch(db):
    query = "SELECT tag, rb_agg(id) AS users, sum(length(note)) FROM events GROUP BY 1"
    create_events(db, partitioned=True)
    create(db, query)
    db.execute("INSERT INTO events SELECT g, g % 3, g % 10, 1, 1, repeat('x', 300000) FROM generate_series(1, 50) g")
    db.execute("UPDATE events SET note = note || 'y'")
    assert_current(db, query)


def test_it_compacts_by_itself(lone_db):
    db = lone_db
    create_events(db)
    create(db)
    db.execute("""DO $$ BEGIN FOR i IN 1..1500 LOOP
        INSERT INTO events VALUES (i, 'one', 0, i, 1);
        IF i % 4 = 0 THEN DELETE FROM events WHERE id = i - 2; END IF;
        COMMIT;
    END LOOP; END $$""")
    assert_current(db)
    backlog = db.value("SELECT backlog FROM bitkit_rollups")
    assert backlog < 300
    assert db.value("SELECT bitkit_rollup_compact('live')") == backlog
    assert db.row("SELECT name::text, source::text, on_delete, size > 0, backlog, problem FROM bitkit_rollups") == (
        ("live", "events", "subtract", True, 0, None)
    )
    db.execute("DELETE FROM events")
    assert db.value("SELECT count(*) FROM live_parts") == 0


def test_a_fill_in_slices(db):
    create_events(db, partitioned=True)
    db.execute(f"{insert(15000)}; SET maintenance_work_mem = '1MB'")
    create(db)
    assert_current(db)
    assert db.value("SELECT backlog FROM bitkit_rollups") == 0


@pytest.mark.parametrize(
    ("query", "bad_row", "sqlstate"),
    [
        (QUERY, "(5000000000, 'a', 1)", "22003"),
        ("SELECT 10 / day, count(*) FROM events GROUP BY 1", "(1, 'a', 0)", "22012"),
        ("SELECT tag, count(*) FROM events GROUP BY 1", "(1, long(), 1)", None),
        ("SELECT count(DISTINCT tag) FROM events", "(1, long(), 1)", None),
    ],
)
def test_a_row_that_cannot_be_counted(db, query, bad_row, sqlstate):
    create_events(db)
    db.execute(
        "CREATE FUNCTION long() RETURNS text RETURN (SELECT string_agg(md5(g::text), '')"
        " FROM generate_series(1, 200) g)"
    )
    create(db, query)
    create(db, query, "keep", "history")
    write = f"INSERT INTO events VALUES (2, 'b', 2), {bad_row}"
    assert '"history"' in db.error(write).message_primary
    assert_current(db, query)
    db.execute("SELECT bitkit_rollup_drop('history', discard_history => true)")

    warnings = db.warnings()
    db.execute(f"{write}; {write}")
    assert warnings == ['rollup "live" is set aside']
    if sqlstate:
        assert db.error("TABLE live").sqlstate == db.error("CALL bitkit_rollup_refresh('live')").sqlstate == sqlstate
    db.execute("DELETE FROM events WHERE id <> 2")
    assert "could not be counted" in assert_set_aside(db, query)
    refresh(db)
    assert_current(db, query)


def test_the_view_is_right_in_the_middle_of_a_statement(db):
    create_events(db)
    create(db, "SELECT count(*) FROM events")
    db.execute("""
        CREATE TABLE seen (by_view bigint, by_table bigint);
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen VALUES ((TABLE live), (SELECT count(*) FROM events));
            RETURN coalesce(NEW, OLD);
        END $$;
        CREATE TRIGGER a BEFORE INSERT OR DELETE ON events FOR EACH ROW EXECUTE FUNCTION look();
        CREATE TRIGGER a_after AFTER INSERT OR DELETE ON events FOR EACH ROW EXECUTE FUNCTION look();
        CREATE TRIGGER z_after AFTER INSERT OR DELETE ON events FOR EACH ROW EXECUTE FUNCTION look()""")
    db.execute(f"{insert(5)}; DELETE FROM events")
    assert db.row("SELECT count(*), bool_and(by_view = by_table) FROM seen") == (30, True)


@pytest.mark.parametrize("on_drop", ["subtract", "keep"])
def test_compaction_leaves_nothing_of_a_deleted_person(db, on_drop):
    create_events(db)
    create(
        db, "SELECT note, rb_agg(id), bsi_sum_agg(id, day), count(DISTINCT tag) FROM events GROUP BY 1", on_drop=on_drop
    )
    dump = "SELECT ARRAY(SELECT to_jsonb(p) FROM live_parts p ORDER BY 1), ARRAY(SELECT key FROM live_keys ORDER BY 1)"
    db.execute(f"{insert(2000)}; SELECT bitkit_rollup_compact('live')")
    before = db.row(dump)
    db.execute("INSERT INTO events VALUES (77, 'secret', 3, 1, 1, 'note'), (77, 'secret', 3, 1, 1, 'own group')")
    db.execute("SELECT bitkit_rollup_compact('live')")
    assert db.row(dump) != before
    db.execute("DELETE FROM events WHERE id = 77")
    db.execute("SELECT bitkit_rollup_compact('live')")
    assert db.row(dump) == before


@pytest.mark.parametrize("measure", ["bloom_agg(id, 1e6)", "bitset_agg(id)", "counting_bloom_agg(id, 1e6)"])
def test_one_row_makes_a_small_part_of_a_large_value(db, measure):
    query = f"SELECT {measure} FROM events"
    create_events(db)
    create(db, query, "keep")
    db.execute("INSERT INTO events VALUES (20000000)")
    assert db.value("SELECT max(pg_column_size(p)) FROM live_parts p") < 200
    db.execute("INSERT INTO events SELECT generate_series(1, 20000); INSERT INTO events VALUES (-0)")
    assert_current(db, query)


@pytest.mark.parametrize("on_delete", ["subtract", "keep"])
def test_overflow_fails_only_the_reader_of_that_column(db, on_delete):
    create_events(db)
    create(db, on_delete=on_delete)
    for _ in range(3):
        db.execute("INSERT INTO events SELECT 1, 'a', 1, 9223372036854775807, 9e131071 FROM generate_series(1, 2)")
    db.execute("SELECT bitkit_rollup_compact('live')")
    assert db.error("SELECT spend FROM live").sqlstate == db.error("SELECT price FROM live").sqlstate == "22003"
    assert db.row("SELECT #users, events, cents FROM live") == (1, 6, 6 * 9223372036854775807)
    db.execute("INSERT INTO events SELECT 1, 'a', 1, -9223372036854775807, -9e131071 FROM generate_series(1, 5)")
    assert db.row("SELECT bsi_get(spend, 1), price = 9e131071 FROM live") == (9223372036854775807, True)


def test_deleting_restores_a_sum(db):
    create_events(db)
    create(db, "SELECT tag, sum(price) FROM events GROUP BY 1")
    db.execute("INSERT INTO events (price) SELECT unnest('{NULL,2,0.25,Infinity,-Infinity,NaN}'::numeric[])")
    for price, left in [("NaN", "NaN"), ("-inf", "Infinity"), ("inf", "2.25"), ("0.25", "2"), ("2", None)]:
        db.execute("DELETE FROM events WHERE price = %s::numeric", [price])
        assert db.value("SELECT sum::text FROM live") == left


@pytest.mark.parametrize("spread", [1, 700, 40_000])
def test_a_large_part_with_small_ones(db, spread):
    """Reading treats the largest part apart, unless an id has been removed."""
    query = "SELECT rb_agg(id) AS users, count(DISTINCT id) AS people FROM events"
    ids = f"INSERT INTO events SELECT (hashint4(g) % 30000) * {spread} FROM generate_series({{}}) g".format
    db.execute("CREATE TABLE events (id int)")
    db.execute(ids("1, 20000"))
    create(db, query)
    for write in (
        ids("-1, -1"),
        ids("19990, 20010"),
        ids("19500, 20500"),
        "DELETE FROM events WHERE id % 11 = 0",
        "SELECT bitkit_rollup_compact('live')",
        ids("1, 40000"),
        ids("-9, -2"),
    ):
        db.execute(write)
        stored = db.row("SELECT rb_to_array(users), people FROM live")
        members = [member for (member,) in db.rows("SELECT DISTINCT id FROM events")]
        assert (sorted(stored[0]), stored[1]) == (sorted(members), len(members))
