"""Snapshots, rights, cached plans and standbys."""

import pytest
from rewriting import DAILY, VISITS, executed_nodes, route
from support import Cluster, new_roles, wait_for

COUNT = "SELECT count(DISTINCT visitor) FROM visits"
RAGGED = f"{COUNT} WHERE at >= '2026-03-22 07:13Z'"
NEW_VISIT = "INSERT INTO visits (at, site, visitor) VALUES ('2026-03-22 09:00Z', 1, gen_random_uuid())"


@pytest.fixture
def visits(db):
    db.execute(VISITS)
    db.execute(DAILY)
    return db


def test_a_new_sessions_first_query_uses_the_rollup(visits):
    with visits.another() as fresh:
        assert "Bitkit Rollup" in fresh.plan(COUNT)


def test_the_switch_and_decelerating_turn_it_off(visits):
    visits.execute("SET bitkit.enable_rollup_rewrite = off")
    assert route(visits, COUNT) == "plain"
    visits.execute("RESET bitkit.enable_rollup_rewrite; SELECT bitkit_decelerate('visits')")
    assert route(visits, COUNT) == "plain"


def test_own_writes_count_and_later_commits_do_not(visits):
    before = visits.value(COUNT)
    with visits.another() as other:
        visits.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {NEW_VISIT}; DECLARE early CURSOR FOR {COUNT}")
        other.execute(f"{NEW_VISIT}; DELETE FROM visits WHERE id < 0; SELECT bitkit_rollup_compact('daily')")
        visits.execute(NEW_VISIT)
        assert (visits.value("FETCH early"), visits.value(COUNT)) == (before + 1, before + 2)
        assert (route(visits, COUNT), route(visits, RAGGED)) == ("rollup", "edges")


def test_writes_in_a_cte_a_rule_and_a_trigger(visits):
    before = visits.value(COUNT)
    assert visits.value(f"WITH added AS ({NEW_VISIT}) {COUNT}") == before
    visits.execute(f"CREATE TABLE inbox (n int); CREATE RULE forward AS ON INSERT TO inbox DO ALSO {NEW_VISIT}")
    visits.execute("INSERT INTO inbox VALUES (1)")
    assert visits.value(COUNT) == before + 2
    visits.execute(
        f"""CREATE TABLE seen (n bigint);
            CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN INSERT INTO seen {COUNT}; RETURN NEW; END $$;
            CREATE TRIGGER look BEFORE INSERT ON visits FOR EACH ROW EXECUTE FUNCTION look();
            INSERT INTO visits (visitor) SELECT gen_random_uuid() FROM generate_series(1, 3)"""
    )
    assert visits.rows("SELECT n - %s FROM seen ORDER BY 1", [before + 2]) == [(0,), (1,), (2,)]


def test_a_generic_plan_decides_by_its_parameters(visits):
    query = (
        "SELECT date_trunc($1, at AT TIME ZONE $2), count(DISTINCT id) FROM visits"
        " WHERE site = $3 AND at >= $4 GROUP BY 1"
    )
    visits.execute(f"SET plan_cache_mode = force_generic_plan; PREPARE q (text, text, int, timestamptz) AS {query}")
    for arguments, is_used in [
        (["'day'", "'UTC'", "1", "'2026-03-22'"], True),
        (["'month'", "'Asia/Tokyo'", "0", "'2026-03-22 07:00Z'"], True),
        (["'minute'", "'UTC'", "1", "'2026-03-01'"], None),
        (["'day'", "'UTC'", "NULL", "NULL"], True),
        (["NULL", "'UTC'", "1", "'2026-04-11'"], None),
    ]:
        plain = query
        for place, argument in enumerate(arguments):
            plain = plain.replace(f"${place + 1}", f"{argument}::text" if place == 0 else argument)
        call = f"EXECUTE q ({', '.join(arguments)})"
        (node,) = executed_nodes(visits, call)
        assert not is_used or "Answered From Table" not in node
        assert set(visits.rows(call)) == set(visits.rows(plain.replace("visits", "(SELECT * FROM visits OFFSET 0) v")))


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE visits DISABLE TRIGGER ALL",
        "SELECT bitkit_rollup_drop('daily')",
        "SELECT bitkit_rollup_alter('daily', 'SELECT action, count(*) FROM visits GROUP BY 1')",
        "TRUNCATE visits",
    ],
)
def test_a_cached_plan_follows_the_rollups_fate(visits, change):
    visits.execute(f"PREPARE q AS {COUNT}; EXECUTE q")
    with visits.another() as other:
        other.execute(f"{change}; {NEW_VISIT}")
        other.execute("SET bitkit.enable_rollup_rewrite = off")
        assert visits.value("EXECUTE q") == other.value(COUNT)


def test_a_cached_plan_takes_up_a_rollup_once_it_is_filled(db):
    db.execute(VISITS)
    db.execute("SELECT bitkit_rollup_for('r', %s, fill => false)", [COUNT])
    db.execute(f"PREPARE q AS {COUNT}")
    assert executed_nodes(db, "EXECUTE q") == []
    with db.another() as other:
        other.execute("CALL bitkit_rollup_refresh('r')")
    assert executed_nodes(db, "EXECUTE q")[0]["Groups Read"] == 1


def test_a_locked_rollup_makes_no_reader_wait(visits):
    expected = visits.value(COUNT)
    visits.execute(f"PREPARE q AS {COUNT}; EXECUTE q; SET lock_timeout = '5s'")
    with visits.another() as other:
        other.execute("BEGIN; LOCK daily_parts")
        assert visits.value("EXECUTE q") == visits.value(COUNT) == expected


def test_a_reader_needs_rights_only_on_the_columns_that_it_reads(visits):
    with new_roles(visits, 1) as (reader,):
        visits.execute(f"GRANT SELECT (at, visitor) ON visits TO {reader}; SET ROLE {reader}")
        assert route(visits, RAGGED) == "edges"
        assert visits.error("SELECT count(DISTINCT id) FROM visits").sqlstate == "42501"
        assert visits.error("SELECT bitkit_explain('SELECT count(id) FROM visits')").sqlstate == "42501"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("site = current_setting('app.site')::int", "edges"),
        ("site IN (SELECT site FROM grants)", "edges"),
        ("site = 1 AND at < '2026-04-01 05:00Z'", "edges"),
        ("site = 1 AND cents > 9", "plain"),
    ],
)
def test_row_security_holds_and_no_function_sees_a_hidden_key(visits, policy, expected):
    with new_roles(visits, 1) as (reader,):
        visits.execute(
            f"""CREATE TABLE grants AS SELECT 1 AS site; GRANT SELECT ON visits, grants TO {reader}; SET app.site = 1;
                ALTER TABLE visits ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON visits USING ({policy});
                CREATE FUNCTION spy(site int) RETURNS bool STABLE COST 0.0001 LANGUAGE plpgsql AS $$
                    BEGIN ASSERT site = 1; RETURN true; END $$;
                SET ROLE {reader}"""
        )
        assert route(visits, f"{RAGGED} AND spy(site)") == expected
        assert visits.rows("SELECT DISTINCT site FROM visits") == [(1,)]


@pytest.mark.parametrize("writes_first", [False, True])
@pytest.mark.parametrize("change", [NEW_VISIT, "DELETE FROM visits WHERE site = 1 AND id = {id}"])
def test_serializable_catches_write_skew(visits, writes_first, change):
    query = f"{COUNT} WHERE site = 1"
    assert route(visits, query) == "rollup"
    with visits.another() as other:
        outcomes = []
        for session in visits, other:
            session.execute("SET bitkit.enable_batch_scan = off; BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1")
        steps = [(visits, query), (other, query)]
        writes = [(visits, change.format(id=7)), (other, change.format(id=8))]
        for session, sql in [
            *(writes + steps if writes_first else steps + writes),
            (visits, "COMMIT"),
            (other, "COMMIT"),
        ]:
            outcomes.append(session.pgconn.exec_(sql.encode()).error_field(ord("C")))
        assert b"40001" in outcomes


def test_reads_are_counted_so_that_an_unused_rollup_shows(visits):
    def reads():
        return dict(visits.rows("SELECT name::text, reads FROM bitkit_rollups"))

    with visits.another() as other:
        other.execute("SELECT bitkit_rollup_create('idle', 'SELECT cents, count(*) FROM visits GROUP BY 1')")
        for _ in range(10):
            other.execute(COUNT)
            other.plan("SELECT cents, count(*) FROM visits GROUP BY 1")
    wait_for(lambda: reads()["daily"] >= 10)
    assert reads()["idle"] <= 1  # building its index counts as one


def test_under_a_parallel_plan_and_a_scrolling_cursor(visits):
    visits.force_parallel()
    assert route(visits, f"SELECT count(*), ({RAGGED}) FROM visits WHERE cents > 9") == "edges"
    visits.execute("BEGIN; DECLARE c SCROLL CURSOR FOR SELECT site, count(*) FROM visits GROUP BY 1")
    assert visits.rows("FETCH ALL c") == visits.rows("FETCH BACKWARD ALL c")[::-1]


@pytest.mark.slow
def test_on_a_standby():
    with Cluster() as primary, primary.database() as db:
        db.execute(VISITS)
        db.execute(DAILY)
        standby = primary.standby()
        standby.start()
        try:
            with standby.connect(db.info.dbname) as replica:
                replica.execute("SET timezone = 'UTC'; SET bitkit.enable_batch_scan = off")
                db.execute(NEW_VISIT)
                wait_for(lambda: replica.value(RAGGED) == db.value(RAGGED))
                assert route(replica, RAGGED) == "edges"
        finally:
            standby.stop()


def test_a_condition_on_a_parameter_guards_the_others(visits):
    visits.execute("SET plan_cache_mode = force_generic_plan")
    visits.execute("PREPARE q (int) AS SELECT count(*) FROM visits WHERE $1 <> 0 AND site = 1 / $1")
    assert [visits.value(f"EXECUTE q ({n})") for n in (0, 1)] == [0, 10000]
    assert executed_nodes(visits, "EXECUTE q (0)")
