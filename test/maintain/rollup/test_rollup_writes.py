"""A rollup equals its query after every kind of write, in one session."""

import pytest
from rollup_checks import QUERY, assert_current, create, create_events, insert, rows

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
    assert db.rows(describe, ["live"]) == db.rows(describe, ["live_query"])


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
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    create_events(db, partitioned=True)
    db.execute(f"{insert(15000)}; SET maintenance_work_mem = '1MB'")
    create(db)
    assert_current(db)
    assert len(notices) > 2
    assert notices[-1] == 'rollup "live": read 100% of "events"'
    assert db.value("SELECT backlog FROM bitkit_rollups") == 0


def test_a_refused_row_fails_its_own_statement(db):
    create_events(db)
    create(db)
    error = db.error("INSERT INTO events (id, day) VALUES (1, 1), (5000000000, 1)")
    assert (error.sqlstate, '"live"' in error.message_primary) == ("22003", True)
    db.execute("INSERT INTO events (id, day) VALUES (5000000000, 7)")
    assert db.error("UPDATE events SET day = 1").sqlstate == "22003"
    assert_current(db)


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


def test_kept_history_equals_the_query_over_every_row(db):
    query = QUERY.replace(
        "count(*) AS events",
        """hll_agg(id) a, hll_agg(tag, 8) b, approx_count_distinct(id) c, hll_redis_agg(note) d, bloom_agg(id) e,
           hll_add_agg(hll_hash_bigint(id)) f, bloom_agg(id, 500) g, counting_bloom_agg(id, 500, 0.1) h,
           bitset_agg(day) i, bsi_min_agg(id, cents) j, bsi64_max_agg(id, cents) k, min(tag) l, max(cents) m,
           bsi64_sum_agg(id, day) n, bsi64_count_agg(id) o, rb_build_agg(day) p, hll_agg(id) FILTER (WHERE false) q""",
    )
    create_events(db, partitioned=True)
    db.execute(f"CREATE TABLE ever (LIKE events); {insert(100)}; {insert(100, 0, 'ever')}")
    create(db, query, "keep")
    for seed, removal in enumerate(["DELETE FROM events WHERE day < 8", "TRUNCATE events", "TRUNCATE late"] * 3, 1):
        db.execute(f"{insert(30, seed)}; {insert(30, seed, 'ever')}; UPDATE events SET tag = tag; {removal}")
        assert_current(db, query.replace("FROM events", "FROM ever"))
    db.execute("DROP TABLE early; ALTER TABLE events DETACH PARTITION late; SELECT bitkit_rollup_compact('live')")
    assert_current(db, query.replace("FROM events", "FROM ever"))


def test_keep_refuses_updates_that_it_cannot_follow(db):
    create_events(db, partitioned=True)
    create(db, "SELECT tag, rb_agg(id) AS users FROM events GROUP BY 1", "keep")
    db.execute("INSERT INTO events VALUES (1, 'a', 1); UPDATE events SET day = 2, note = 'x', id = 1")
    for change in ("id = 2", "tag = NULL", "day = 8"):
        error = db.error(f"UPDATE events SET {change}")
        assert (error.sqlstate, '"live"' in error.message_primary) == ("0A000", True)


def test_expiring_and_forgetting(db):
    create_events(db)
    create(db, QUERY.replace("id << 31", "id"), "keep")
    db.execute(f"{insert(300)}; {insert(300, 1)}")
    assert db.execute("DELETE FROM live WHERE period < 2 OR tag IS NULL").rowcount == 11
    db.execute("DELETE FROM events WHERE day < 4 OR tag IS NULL")
    assert_current(db, QUERY.replace("id << 31", "id"))

    expected = db.rows("""
        SELECT tag, period, users - ids, wide - ids::roaringbitmap64, spend - ids, visits - ids, events
        FROM live, CAST('{-5003,0,5003}' AS roaringbitmap) ids ORDER BY 1, 2""")
    db.execute("SELECT bitkit_rollup_forget('live', '{-5003,0,5003,9000000000}')")
    for _ in range(2):
        assert db.rows("SELECT tag, period, users, wide, spend, visits, events FROM live ORDER BY 1, 2") == expected
        db.execute("SELECT bitkit_rollup_compact('live')")


def test_forgetting_needs_to_know_whose_ids(db):
    create_events(db)
    create(db, "SELECT tag, rb_agg(id) AS users, rb_agg(day) AS items, hll_agg(id) FROM events GROUP BY 1", "keep")
    create(db, name="exact")
    db.execute("INSERT INTO events VALUES (1, 'a', 1)")
    for arguments, code in [
        ("'live', '{1}'", "22023"),
        ("'live', '{1}', '{hll_agg}'", "22023"),
        ("'live', '{1}', '{nothing}'", "42703"),
        ("'live', NULL", "22004"),
        ("'exact', '{1}'", "55000"),
        ("'events', '{1}'", "42809"),
    ]:
        assert db.error(f"SELECT bitkit_rollup_forget({arguments})").sqlstate == code
    db.execute("SELECT bitkit_rollup_forget('live', '{1}'::roaringbitmap, '{users}')")
    assert db.row("SELECT rb_to_array(users), rb_to_array(items) FROM live") == ([], [1])
    assert db.error("DELETE FROM exact").sqlstate == "55000"


@pytest.mark.parametrize("on_delete", ["subtract", "keep"])
def test_deleting_a_key_of_a_dictionary(db, on_delete):
    query = "SELECT tag, rb_agg(rb_id('people', note)) AS users FROM events GROUP BY 1"
    create_events(db)
    db.execute("SELECT rb_dictionary_create('people', 'text')")
    create(db, query, on_delete)
    db.execute(f"INSERT INTO events (tag, note) SELECT tag, mod(id, 7) FROM ({rows(60)}) r(id, tag)")
    assert_current(db, query)
    db.execute("DELETE FROM events WHERE note = '1'; DELETE FROM people WHERE key = '1'")
    assert db.value("SELECT problem FROM bitkit_rollups") is None

    db.execute("DELETE FROM people WHERE key = '2'; DELETE FROM events WHERE note = '2'")
    assert db.value("SELECT rb_find_id('people', '2'::text)") is None
    assert db.value("SELECT problem IS NULL FROM bitkit_rollups") == (on_delete == "keep")
    db.execute("SELECT bitkit_rollup_rebuild('live', discard_history => true)")
    assert_current(db, query)
