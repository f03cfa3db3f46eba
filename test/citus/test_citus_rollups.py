"""Each command on a rollup takes one call on the coordinator, and is part of the caller's transaction."""

import psycopg
import pytest
from shard_checks import (
    COLUMNS,
    QUERY,
    assert_live,
    assert_same,
    count_on_nodes,
    create,
    create_events,
    leftovers,
    on_both,
    problem,
    rows,
    shard_rollups,
    shards,
    shards_named,
    worker_plans,
)
from support import wait_for

NARROW = "SELECT day, count(DISTINCT id) AS people FROM events GROUP BY 1"
WRITES = [
    "INSERT INTO events VALUES (-1, 1, 2, 't0', 77, 'new', 5), (-2, 2, 4, NULL, 78, NULL, NULL)",
    f"INSERT INTO events {rows(500, 1)}",
    "INSERT INTO events SELECT n + 5000000, tenant, day, 't9', id, name, cents FROM events WHERE n < 200",
    "UPDATE events SET tag = 't1', day = 5 - day, cents = cents + 1 WHERE mod(n, 7) = 0",
    "DELETE FROM events WHERE tenant = 3",
    "DELETE FROM events WHERE mod(id, 5) = 0",
    "TRUNCATE events",
    f"INSERT INTO events {rows(300, 2)}",
]


def marks(citus):
    return count_on_nodes(citus, "SELECT count(*) FROM pg_statistic_ext")


@pytest.mark.parametrize(("by", "partitioned"), [("tenant", False), ("id", False), (None, False), ("tenant", True)])
def test_follows_every_write(citus, db, by, partitioned):
    create_events(db, by, partitioned=partitioned)
    warnings = db.warnings()
    create(db)
    assert_live(db)
    assert db.rows("SELECT name::text, source::text FROM bitkit_rollups") == [("live", "events")]
    assert shard_rollups(citus) == (4 if by else 1 + len(citus.workers))
    for statement in WRITES:
        with db.transaction():
            on_both(db, statement)
            assert_same(db, "TABLE live", QUERY)
        assert_live(db)
    for table in ("events", "twin"):
        with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            copy.write("".join(f"{-n}\t{n % 8}\t1\tt0\t{n}\tcopied\t1\n" for n in range(1, 50)))
    assert_live(db)
    db.execute("SELECT bitkit_rollup_drop('live')")
    assert (leftovers(citus), warnings) == (0, [])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), rb_agg(id), count(DISTINCT name) AS names FROM events",
        "SELECT e.day / 2, avg(e.cents), bsi_sum_agg(id, cents) FROM events e WHERE tag <> 'it''s \\' GROUP BY 1",
        "SELECT tag, rb64_agg(id::int8 << 20) FILTER (WHERE cents > 0) FROM events GROUP BY 1",
        """SELECT day, count(DISTINCT tenant) AS a, count(DISTINCT name) AS b, count(DISTINCT id) AS c
           FROM events GROUP BY 1""",
        "SELECT label, rb_agg(id) FROM events, unnest(ARRAY[tag, name]) label GROUP BY 1",
    ],
)
def test_takes_each_form_of_query(db, query):
    create_events(db)
    create(db, query)
    on_both(db, "DELETE FROM events WHERE mod(n, 3) = 0")
    assert_live(db, query)


def test_quotes_names(db):
    db.execute('CREATE TABLE "Odd, ""t" ("K" int, v int)')
    db.execute("""SELECT create_distributed_table('"Odd, ""t"', 'K')""")
    db.execute('INSERT INTO "Odd, ""t" VALUES (1, 5), (2, 5)')
    create(db, 'SELECT v, count(DISTINCT "K") FROM "Odd, ""t" GROUP BY 1', '"My view"')
    assert db.rows('TABLE "My view"') == [(5, 2)]
    assert problem(db, '"My view"') is None


def test_segments_and_joins_read_the_view(db):
    create_events(db, "id")
    create(db, "SELECT tag, rb_agg(id) AS users FROM events GROUP BY 1")
    both = """SELECT count(*) FROM (SELECT id FROM events WHERE tag = 't0' EXCEPT
                                    SELECT id FROM events WHERE tag = 't1') s"""
    with db.transaction():
        on_both(db, "INSERT INTO events VALUES (-1, 1, 1, 't0', 1)")
        assert_same(db, "SELECT #rb_segment('live', 't0 and not t1')", both)
    db.execute("CREATE TABLE tags (tag text, users roaringbitmap); SELECT create_distributed_table('tags', 'tag')")
    db.execute("INSERT INTO tags SELECT tag, rb_agg(id) FROM events WHERE tag IS NOT NULL GROUP BY 1")
    assert_same(db, "SELECT #rb_segment('tags', 't0 and not t1')", both)
    assert_same(
        db,
        "SELECT count(*) FROM events JOIN live USING (tag) WHERE users @> id",
        "SELECT count(tag) FROM events",
    )


def test_a_condition_on_the_view_reaches_one_shard(db):
    create_events(db)
    create(db)
    commands = []
    db.add_notice_handler(lambda notice: commands.append(notice.message_primary))
    db.execute("SET citus.log_remote_commands = on")
    assert_same(
        db,
        "SELECT day, tag, people FROM live WHERE tenant = 2",
        f"SELECT day, tag, people FROM ({QUERY}) q WHERE tenant = 2",
    )
    (fragment,) = [command for command in commands if "events_" in command]
    assert "rb_agg" not in fragment


def test_a_rollback_undoes_each_command(citus, db):
    create_events(db)
    with db.transaction(force_rollback=True):
        on_both(db, "DELETE FROM events WHERE day = 1")
        create(db)
        assert_same(db, "TABLE live", QUERY)
    assert (leftovers(citus), marks(citus)) == (0, 0)
    create(db)
    for command in ("SELECT bitkit_rollup_drop('live')", f"SELECT bitkit_rollup_alter('live', '{NARROW}')"):
        with db.transaction(force_rollback=True):
            db.execute(command)
        assert_live(db)


def test_fills_later_alters_and_rebuilds(citus, db):
    create_events(db)
    create(db, fill=False)
    assert shards_named(problem(db)) == set(shards(db))
    on_both(db, WRITES[1])
    assert_same(db, "TABLE live", QUERY)
    db.execute("CALL bitkit_rollup_refresh('live')")
    assert_live(db)
    create(db, NARROW, "other")
    db.execute("SELECT bitkit_rollup_alter('live', %s)", [NARROW.replace("day", "tag")])
    db.execute("ALTER VIEW other RENAME TO renamed")
    db.execute("SELECT bitkit_rollup_rebuild('renamed')")
    with db.transaction():
        on_both(db, WRITES[5])
        db.execute("CALL bitkit_rollup_refresh('live')")
    assert_live(db, NARROW.replace("day", "tag"))
    assert_live(db, NARROW, "renamed")
    assert shard_rollups(citus) == 8


def test_sums_up_the_shards(citus, db):
    create_events(db)
    create(db, NARROW)
    on_both(db, WRITES[0])
    size, backlog = db.row("SELECT size, backlog FROM bitkit_rollups")
    on_workers = [worker.row("SELECT sum(size), sum(backlog) FROM bitkit_rollups") for worker in citus.workers]
    assert (size, backlog) == tuple(sum(filter(None, column)) for column in zip(*on_workers, strict=True))
    assert db.value("SELECT bitkit_rollup_compact('live')") == backlog > 0
    assert db.value("SELECT backlog FROM bitkit_rollups") == 0
    assert_live(db, NARROW)


@pytest.mark.parametrize(
    "command",
    [
        "SELECT run('DROP TABLE events CASCADE')",
        "DROP VIEW live CASCADE",
        "DROP TABLE events CASCADE",
        "ALTER TABLE events DROP name CASCADE",
    ],
)
def test_plain_drops_leave_nothing(citus, db, command):
    create_events(db)
    create(db)
    db.execute("CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE command; END'")
    db.execute(command)
    assert leftovers(citus) == 0


def test_follows_changes_to_the_table(db):
    create_events(db, partitioned=True)
    create(db)
    db.execute("CREATE TABLE next PARTITION OF events FOR VALUES FROM (6) TO (9)")
    on_both(db, "INSERT INTO events SELECT n, tenant, day + 3, tag, id, name, cents FROM events WHERE day >= 3")
    assert_live(db)
    db.execute("DROP TABLE early")
    db.execute("ALTER TABLE events DETACH PARTITION late")
    db.execute("DELETE FROM twin WHERE day < 6")
    assert_live(db)
    on_both(db, "ALTER TABLE events RENAME cents TO amount")
    db.execute("SELECT bitkit_widen_column('events', 'id', 'bigint')")
    assert_live(db, QUERY.replace("sum(cents)", "sum(amount)"))


def test_a_shard_that_missed_rows_answers_from_them(citus, db):
    create_events(db)
    create(db)
    shard, port = min(shards(db).items())
    worker = next(worker for worker in citus.workers if worker.info.port == port)
    worker.execute(f"ALTER TABLE trial.events_{shard} DISABLE TRIGGER USER")
    on_both(db, WRITES[1])
    assert_same(db, "TABLE live", QUERY)
    assert shards_named(problem(db)) == {shard}
    db.execute("CALL bitkit_rollup_refresh('live')")
    assert_live(db)


def test_needs_no_superuser(citus, db):
    owner, writer, reader = (citus.add_role() for _ in range(3))
    db.execute(f"GRANT USAGE ON SCHEMA trial TO PUBLIC; GRANT CREATE ON SCHEMA trial TO {owner}; SET ROLE {owner}")
    create_events(db)
    with db.transaction():
        on_both(db, WRITES[0])
        create(db)
    db.execute(f"GRANT ALL ON events, twin TO {writer}; GRANT SELECT ON live, twin TO {writer}, {reader}")
    db.execute(f"SET ROLE {writer}")
    with db.transaction():
        on_both(db, WRITES[1])
        assert_same(db, "TABLE live", QUERY)
    assert db.error("SELECT bitkit_rollup_drop('live')").sqlstate == "42501"
    db.execute(f"SET ROLE {reader}")
    assert_live(db)
    assert db.error("TABLE events").sqlstate == "42501"
    db.execute(f"SET ROLE {owner}")
    db.execute("CALL bitkit_rollup_refresh('live')")
    db.execute("SELECT bitkit_rollup_drop('live'), bitkit_decelerate('events')")
    assert (leftovers(citus), marks(citus)) == (0, 0)


def test_applies_row_security(citus, db):
    reader = citus.add_role()
    create_events(db)
    create(db, NARROW)
    db.execute(f"GRANT USAGE ON SCHEMA trial TO {reader}; GRANT SELECT ON events, twin, live TO {reader}")
    on_both(db, "ALTER TABLE events ENABLE ROW LEVEL SECURITY")
    on_both(db, "CREATE POLICY few ON events USING (cents > 3)")
    everything = db.rows("TABLE live ORDER BY 1")
    db.execute(f"SET ROLE {reader}")
    assert_same(db, "TABLE live", NARROW)
    assert_same(db, NARROW)
    assert db.rows("TABLE live ORDER BY 1") != everything


@pytest.mark.parametrize("option", ["on_delete => 'keep'", "on_drop => 'keep'"])
def test_refuses_history(citus, db, option):
    create_events(db, partitioned=True)
    error = db.error(f"SELECT bitkit_rollup_create('live', %s, {option})", [NARROW])
    assert error.sqlstate == "0A000" and "copy" in error.message_hint
    assert leftovers(citus) == 0


def test_numbers_of_two_nodes_never_meet(citus, db):
    create_events(db)
    db.execute("SELECT rb_dictionary_create('numbers', 'text')")
    numbered = "SELECT rb_agg(rb_id('trial.numbers', name)) FROM events"
    assert db.error("SELECT bitkit_rollup_create('live', %s)", [numbered]).sqlstate == "0A000"
    create(db, "SELECT count(DISTINCT name) FROM events")
    assert db.error("SELECT bitkit_rollup_alter('live', %s)", [numbered]).sqlstate == "0A000"
    assert db.value("TABLE live") == 20
    for worker in citus.workers:
        assert worker.error("SELECT rb_dictionary_create('trial.numbers', 'text')").sqlstate == "0A000"
        worker.execute("CREATE TABLE trial.numbers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key text UNIQUE)")
    assert "Citus worker" in db.error(numbered).message_primary

    for n, name in enumerate(["a", "b", "a", "c"]):
        db.execute("INSERT INTO events VALUES (-1, %s, 9, 't', rb_id('numbers', %s::text))", [n, name])
    assert db.value("SELECT #rb_agg(id) FROM events WHERE day = 9") == 3


@pytest.mark.parametrize("order", ["accelerate first", "distribute first"])
def test_accelerates_the_shards(citus, db, order):
    db.execute(f"CREATE TABLE events ({COLUMNS}) PARTITION BY RANGE (day)")
    db.execute("CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (3)")
    steps = ["SELECT bitkit_accelerate('events')", "SELECT create_distributed_table('events', 'id')"]
    for step in steps if order == "accelerate first" else reversed(steps):
        db.execute(step)
    db.execute("CREATE TABLE late PARTITION OF events FOR VALUES FROM (3) TO (6)")
    db.execute(f"INSERT INTO events {rows(20000)}")
    db.execute("ANALYZE events")
    db.execute(f"ALTER TABLE events OWNER TO {citus.add_role()}")
    db.execute("ALTER TABLE events RENAME TO renamed")
    db.execute("SELECT bitkit_accelerate('renamed')")
    assert db.value("SELECT name::text FROM bitkit_accelerated") == "renamed"
    for table in ("renamed", "late"):
        assert all("Bitkit" in plan for plan in worker_plans(db, f"SELECT count(DISTINCT id) FROM {table}"))
    db.execute("SELECT bitkit_decelerate('renamed')")
    assert marks(citus) == 0


def test_a_refresh_lets_writers_go_on(citus, db):
    """The fill is held up on one shard, by a lock that the rollup's function waits for."""
    create_events(db)
    db.execute("""CREATE FUNCTION gate(day int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
                      IF day = 0 THEN PERFORM pg_advisory_xact_lock_shared(25); END IF; RETURN day; END $$""")
    query = "SELECT gate(day), count(*) FROM events GROUP BY 1"
    create(db, query, fill=False)
    with citus.workers[0].another() as keeper, db.another() as refresher:
        keeper.execute("SELECT pg_advisory_lock(25)")
        refresher.pgconn.send_query(b"CALL bitkit_rollup_refresh('trial.live')")
        wait_for(lambda: keeper.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        db.execute("SET statement_timeout = '20s'")
        on_both(db, "UPDATE events SET day = 2 WHERE day = 1")
        keeper.execute("SELECT pg_advisory_unlock(25)")
        assert [result.status for result in iter(refresher.pgconn.get_result, None)] == [
            psycopg.pq.ExecStatus.COMMAND_OK
        ]
    assert_live(db, query)


def test_every_feature_fits_one_session_with_columnar(citus, db):
    citus.db.execute("CREATE EXTENSION IF NOT EXISTS citus_columnar")
    db.execute("CREATE TABLE archive USING columnar AS SELECT g AS id FROM generate_series(1, 100) g")
    create_events(db)
    create(db)
    create(db, NARROW.replace("events", "twin"), "local")
    db.execute("SELECT rb_dictionary_create('numbers', 'text'), bitkit_accelerate('archive')")
    db.execute("SELECT bloom_table_create('seen', 1000)")
    db.execute("SELECT bloom_table_attach('seen', 'twin', 'name')")
    on_both(db, WRITES[0])
    assert db.value("SELECT bloom_table_contains('seen', 'new'::text) AND rb_id('numbers', 'a'::text) >= 0")
    assert db.row("SELECT #rb_agg(id), count(DISTINCT id) FROM archive") == (100, 100)
    assert_same(db, "TABLE local", NARROW)
    assert_live(db)
