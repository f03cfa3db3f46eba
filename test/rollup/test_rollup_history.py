"""Rollups that outlive their rows: on_delete and on_drop, expiry and erasure."""

import pytest
from rollup_checks import QUERY, assert_current, assert_unreadable, contents, create, create_events, insert, refresh

SAME_IDS = QUERY.replace("id << 31", "id")
EVER = QUERY.replace("FROM events", "FROM (SELECT id, tag, day, cents, price FROM events UNION ALL TABLE gone) e")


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
    create(db, SAME_IDS, "keep")
    db.execute(f"{insert(300)}; {insert(300, 1)}")
    assert db.execute("DELETE FROM live WHERE period < 2 OR tag IS NULL").rowcount == 11
    db.execute("DELETE FROM events WHERE day < 4 OR tag IS NULL")
    assert_current(db, SAME_IDS)

    expected = db.rows("""
        SELECT tag, period, users - ids, wide - ids::roaringbitmap64, spend - ids, visits - ids, events
        FROM live, CAST('{-5003,0,5003}' AS roaringbitmap) ids ORDER BY 1, 2""")
    db.execute("SELECT bitkit_rollup_forget('live', '{-5003,0,5003,9000000000}', '{users,wide,spend,visits}')")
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


@pytest.mark.parametrize(
    ("column", "name"),
    [("hll_agg(id) AS x", "x"), ("min(id) AS x", "x"), ("id % 5 AS x", "x"), ("count(DISTINCT id::text) AS x", "x")],
)
def test_forgetting_names_a_column_that_would_still_hold_the_person(db, column, name):
    create_events(db)
    create(db, f"SELECT rb_agg(id) AS users, count(id), sum(day), {column} FROM events GROUP BY id % 5", "keep")
    error = db.error("SELECT bitkit_rollup_forget('live', '{1}')")
    assert (error.sqlstate, f'column "{name}"' in error.message_primary) == ("22023", True)


def retire(db, partition, command):
    db.execute(f"INSERT INTO gone SELECT id, tag, day, cents, price FROM {partition}; {command}")


@pytest.fixture
def kept(db):
    create_events(db, partitioned=True)
    db.execute(f"CREATE TABLE gone AS SELECT id, tag, day, cents, price FROM events; {insert(400)}")
    create(db, on_drop="keep")
    return db


def test_dropped_partitions_stay_and_other_changes_are_followed(kept):
    changes = "UPDATE events SET id = 5003, day = day / 2 * 2 WHERE cents = 1; DELETE FROM events WHERE cents = 2"
    kept.execute(changes)
    retire(kept, "early", "DROP TABLE early")
    assert_current(kept, EVER)
    kept.execute(f"CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (5); {insert(99, 1)}; {changes}")
    assert_current(kept, EVER)
    kept.execute("TRUNCATE early")
    assert_current(kept, EVER)
    retire(kept, "late", "ALTER TABLE events DETACH PARTITION late; DELETE FROM late WHERE cents = 3")
    refresh(kept)
    assert_current(kept, EVER)

    kept.execute(
        "DELETE FROM gone WHERE day >= 5; ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (5) TO (10)"
    )
    assert_current(kept, EVER)
    kept.execute("DELETE FROM live WHERE period IN (0, 3); DELETE FROM gone WHERE day < 2")
    assert_current(kept, EVER)


def test_a_gap_fails_reads_until_a_refresh_which_keeps_history(kept):
    retire(kept, "early", "DROP TABLE early")
    kept.execute("ALTER TABLE late DISABLE TRIGGER ALL; DELETE FROM late WHERE cents = 1")
    assert "bitkit_rollup_refresh" in assert_unreadable(kept)
    refresh(kept)
    assert_current(kept, EVER)


def test_a_partition_that_goes_during_a_gap_is_a_loss(kept):
    kept.execute("ALTER TABLE late DISABLE TRIGGER ALL; DELETE FROM late; DROP TABLE late")
    assert "bitkit_rollup_resume" in assert_unreadable(kept)
    assert kept.error("CALL bitkit_rollup_refresh('live')").sqlstate == "55000"
    kept.execute("SELECT bitkit_rollup_resume('live')")
    assert kept.value("SELECT max(period) FROM live") == 4


@pytest.mark.parametrize("measure", ["rb_agg(id)", "count(*)"])
def test_missed_rows_are_made_up_for_only_if_none_is_counted_twice(db, measure):
    query = f"SELECT tag, {measure} FROM events GROUP BY 1"
    create_events(db)
    create(db, query, "keep")
    db.execute(insert(20))
    before = contents(db)
    db.execute(f"ALTER TABLE events DISABLE TRIGGER ALL; {insert(20, 1)}")
    assert_unreadable(db)
    if measure == "count(*)":
        assert "bitkit_rollup_resume" in db.error("CALL bitkit_rollup_refresh('live')").message_hint
        db.execute("SELECT bitkit_rollup_resume('live'); DELETE FROM events WHERE day < 5")
        db.execute("VACUUM FULL events")
        assert contents(db) == before
    else:
        refresh(db)
        assert_current(db, query)


@pytest.mark.parametrize(
    "command",
    [
        "SELECT bitkit_rollup_drop('live')",
        "SELECT bitkit_rollup_rebuild('live')",
        "DROP VIEW live CASCADE",
        "DROP TABLE live_parts CASCADE",
        "DROP TABLE live_state CASCADE",
        "DROP FOREIGN TABLE live_groups CASCADE",
        "DROP TABLE live_keys CASCADE",
        "ALTER TABLE events DROP cents CASCADE",
        "DELETE FROM live_parts",
        "TRUNCATE live_parts",
    ],
)
def test_history_is_not_dropped_by_accident(kept, command):
    assert kept.error(command).sqlstate == "55000"
    assert_current(kept)


@pytest.mark.parametrize(
    "command",
    [
        "SELECT bitkit_rollup_drop('live', discard_history => true)",
        "DROP TABLE events CASCADE",
        "CREATE SCHEMA away; ALTER VIEW live SET SCHEMA away; DROP SCHEMA away CASCADE",
    ],
)
def test_history_is_dropped_on_purpose(kept, command):
    kept.execute(command)
    left = "SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^live'), (SELECT count(*) FROM pg_trigger)"
    assert kept.row(left) == (0, 0)
