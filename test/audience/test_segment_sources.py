"""Keys, further sources, and what a source means by a day."""

from datetime import UTC, date, datetime

import pytest
from support import database, new_roles


def members(db, arguments, params=None):
    return db.value(f"SELECT rb_to_array(rb_segment({arguments}))", params)


def sqlstate(db, arguments):
    return db.error(f"SELECT rb_segment({arguments})").sqlstate


@pytest.fixture
def tenants(db):
    db.execute("""
        CREATE TABLE events (tenant int, id int, tag text, day date);
        INSERT INTO events VALUES (1, 1, 'buy', '2026-03-09'), (1, 2, 'buy', '2026-03-09'), (2, 5, 'buy', '2026-03-09'),
                                  (2, 5, 'refund', '2026-03-09');
        SELECT bitkit_rollup_create('daily',
            'SELECT tenant, tag, day, rb_agg(id) users, bsi_count_agg(id) times FROM events GROUP BY 1, 2, 3');
        CREATE TABLE traits (tenant bigint, tag varchar(20), people roaringbitmap);
        INSERT INTO traits VALUES (1, 'plan:pro', '{1,3}'), (2, 'plan:pro', '{5}'), (2, 'country:DE', '{5}')""")
    return db


def test_keys_of_many_types(db):
    db.execute("""
        CREATE TYPE plan AS ENUM ('free', 'pro'); CREATE DOMAIN plans AS plan; CREATE EXTENSION citext;
        CREATE TABLE t (tag text, users roaringbitmap, "Org Id" uuid, code varchar(2), pad char(3), plan plans,
                        paid bool, name citext, since date);
        INSERT INTO t VALUES ('a', '{1}', md5('1')::uuid, 'DE', 'abc', 'pro', true, 'O''Neil', '2026-01-02'),
                             ('a', '{2}', md5('2')::uuid, NULL, 'a', 'free', false, 'x\\', '2026-02-01')""")
    for keys, expected in {
        '{"Org Id": "C4CA4238-A0B9-2382-0DCC-509A6F75849B"}': [1],
        '{"code": "DEU"}': [],
        '{"code": null}': [2],
        '{"CODE": [null, "DE"]}': [1, 2],
        '{"code": []}': [],
        '{"pad": ["abc", "b"]}': [1],
        '{"plan": ["pro", "free"], "paid": false}': [2],
        """{"name": "o'neil"}""": [1],
        r"""{"name": ["X\\", "') OR true --"]}""": [2],
    }.items():
        assert members(db, "'t', 'a', keys => %s", [keys]) == expected, keys
    for style, expected in (("MDY", [1]), ("DMY", [2])):
        db.execute(f"SET datestyle = 'ISO, {style}'")
        assert members(db, """'t', 'a', keys => '{"since": "01/02/2026"}'""") == expected
    for keys, expected in {
        '{"cod": 1}': "42703",
        "[1]": "22023",
        "1": "22023",
        '{"code": {"a": 1}}': "22023",
        '{"code": [["DE"]]}': "22023",
        '{"paid": "maybe"}': "22P02",
    }.items():
        assert sqlstate(db, f"'t', 'a', keys => '{keys}'") == expected, keys
    assert members(db, "'t', 'a', keys => NULL") is None


def test_further_sources(tenants):
    one = """'2026-03-09', keys => '{"tenant": 1}', also => '{traits,daily,NULL}'"""
    assert members(tenants, f"'daily', 'buy[7d] and plan:pro and not country:DE and not refund[1d]', {one}") == [1]
    assert members(tenants, f"'daily', 'count(buy) = 1 or plan:pro', {one}") == [1, 2, 3]
    assert members(tenants, "'traits', 'plan:pro and buy >= 1', also => '{daily}'") == [1, 5]
    assert sqlstate(tenants, f"'daily', 'buy and not country:FR', {one}") == "42704"
    for expression in ("plan:pro[7d]", "(buy and country:DE?)[7d]", "plan:pro >= 1", "count(plan:pro) > 0"):
        assert sqlstate(tenants, f"'daily', '{expression}', {one}, missing_ok => true") == "42703"

    tenants.execute("ALTER TABLE traits ADD day date")
    assert sqlstate(tenants, f"'daily', 'plan:pro[7d]', {one}, missing_ok => true") == "22023"
    tenants.execute("INSERT INTO traits VALUES (1, 'buy', '{1,7}', '2026-03-09'), (1, 'buy', '{2}', '2026-03-08')")
    assert members(tenants, f"'daily', 'buy[1d]', {one}") == [1, 2, 7]
    assert members(tenants, f"'daily', 'days(buy) = 2', {one}") == [2]
    assert sqlstate(tenants, f"'daily', 'count(buy) > 0', {one}") == "42703"
    tenants.execute("ALTER TABLE traits DROP tenant")
    assert sqlstate(tenants, f"'daily', 'buy', {one}") == "42703"


def test_the_readers_rights_on_a_rollup(tenants):
    with new_roles(tenants, 1) as (reader,):
        tenants.execute(f"""GRANT SELECT ON daily, events TO {reader}; ALTER TABLE events ENABLE ROW LEVEL SECURITY;
                            CREATE POLICY own ON events USING (tenant = 1); SET ROLE {reader}""")
        assert members(tenants, "'daily', 'count(buy) > 0 and not refund?'") == [1, 2]
        assert members(tenants, """'daily', 'buy', keys => '{"tenant": 2}'""") == []
        assert sqlstate(tenants, "'daily', 'buy and not refund'") == "42704"
        assert sqlstate(tenants, "'daily', 'buy[1d]', also => '{traits}'") == "42501"
        report = "SELECT size, users FROM bitkit_retention('daily', 'buy', %s, 'day', '2026-03-09')"
        assert tenants.rows(report, ["refund?"]) == [(2, 0)]
        assert tenants.error(report, ["refund"]).sqlstate == "42704"
        tenants.execute("RESET ROLE")


# These two zones are 25 hours apart, so they never have the same date.
EAST, WEST = "Pacific/Kiritimati", "Pacific/Pago_Pago"


@pytest.mark.parametrize(("zone", "session"), [(EAST, WEST), (WEST, EAST)])
@pytest.mark.parametrize(
    "day",
    [
        "(at AT TIME ZONE '{}')::date",
        "date_trunc('day', at AT TIME ZONE '{}')",
        "date_trunc('day', at AT TIME ZONE '{0}') AT TIME ZONE '{0}'",
        "(utc AT TIME ZONE 'UTC' AT TIME ZONE '{}')::date",
        "(to_timestamp(epoch) AT TIME ZONE '{}')::date",
        "(at AT TIME ZONE zone)::date",
        "local_day(at)",
        "generated",
    ],
)
def test_today_is_the_rollups_own(db, zone, session, day):
    db.execute(f"""
        SET timezone = '{zone}';
        CREATE FUNCTION local_day(timestamptz) RETURNS date IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1::date; END';
        CREATE TABLE events (id int, tag text, at timestamptz, utc timestamp, epoch bigint, zone text,
                             generated date GENERATED ALWAYS AS ((at AT TIME ZONE '{zone}')::date) STORED);
        SELECT bitkit_rollup_create('daily',
            $$SELECT tag, zone, {day.format(zone)} AS day, rb_agg(id) users FROM events GROUP BY 1, 2, 3$$);
        CREATE VIEW renamed AS SELECT tag, day, users AS people FROM (TABLE daily) s;
        SET timezone = '{session}'""")
    with db.transaction():
        db.execute(f"""INSERT INTO events
                       SELECT n, 'buy', at, at AT TIME ZONE 'UTC', floor(extract(epoch FROM at)), '{zone}'
                       FROM generate_series(0, 4) n, LATERAL (SELECT now() - (n - 2) * interval '24 hours') t(at)""")
        assert members(db, "'daily', 'buy[1d]'") == members(db, "'daily', 'buy[today,today]', now()") == [2]
        assert members(db, "'daily', 'buy[2d]', now() - interval '24 hours'") == [3, 4]
        assert "ZONE zone" in day or members(db, "'renamed', 'buy[1d]'") == [2]
        newest = (
            "SELECT rb64_to_array(members) FROM bitkit_retention('daily', 'buy', 'buy', 'day') ORDER BY cohort DESC"
        )
        assert db.rows(newest)[0] == ([2],)


def test_a_time_zone_for_each_tenant(db):
    with db.transaction():
        db.execute(f"""
            CREATE TABLE events AS SELECT tenant, tenant AS id, zone, 'buy' AS tag, now() AS at
            FROM (VALUES (1, '{EAST}'), (2, '{WEST}')) v(tenant, zone);
            SELECT bitkit_rollup_create('daily', 'SELECT tenant, zone, tag, (at AT TIME ZONE zone)::date AS day,
                                                         rb_agg(id) users FROM events GROUP BY 1, 2, 3, 4');
            SELECT bitkit_rollup_create('zoneless', 'SELECT tag, (at AT TIME ZONE zone)::date AS day, rb_agg(id) users
                                                     FROM events GROUP BY 1, 2')""")
        for tenant, expected in ((1, [1]), (2, [2]), (3, [])):
            assert members(db, f"""'daily', 'buy[1d]', keys => '{{"tenant": {tenant}}}'""") == expected
    assert members(db, "'daily', 'buy'") == members(db, "'zoneless', 'buy[9d]', current_date + 3") == [1, 2]
    assert sqlstate(db, "'daily', 'buy[1d]'") == sqlstate(db, "'zoneless', 'buy[1d]'") == "22023"


def test_today_beside_a_parallel_scan(db):
    db.execute("""CREATE TABLE events AS SELECT 'a' AS tag, generate_series(1, 9000) AS id, now() AS at; ANALYZE events;
                  SELECT bitkit_rollup_create('daily', $$SELECT tag, (at AT TIME ZONE 'CST')::date AS day,
                                                                rb_agg(id) users
                                                         FROM events WHERE id < 100 GROUP BY 1, 2$$)""")
    query = "SELECT #rb_segment('daily', max(tag) || '[2d]') FROM events"
    with db.another() as reader:
        reader.force_parallel()
        reader.execute("SET search_path = scratch, public; SET timezone = 'Asia/Tokyo'")
        assert "Gather" in reader.plan(query)
        assert reader.value(query) == 99


def test_as_of_may_be_a_date_or_a_time(db):
    db.execute(f"""
        CREATE TABLE events AS
        SELECT 'buy' AS tag, n AS id, timestamptz '2026-03-01 12:00-11' + (n - 1) * interval '24h' AS at
        FROM generate_series(1, 12) n;
        SELECT bitkit_rollup_create('daily',
            $$SELECT tag, (at AT TIME ZONE '{WEST}')::date AS day, rb_agg(id) users FROM events GROUP BY 1, 2$$);
        SET timezone = 'UTC'""")
    for expression in ("'buy[1d]'", "'buy[1d]'::text", "'buy[1d]'::varchar"):
        for as_of in ("'2026-03-09'", "date '2026-03-09'", "as_of => '2026-03-09'", "timestamp '2026-03-09'"):
            assert members(db, f"'daily', {expression}, {as_of}") == [9]
        assert members(db, f"'daily', {expression}, timestamptz '2026-03-09'") == [8]
    for as_of, expected in (("2026-03-09", [9]), (date(2026, 3, 9), [9]), (datetime(2026, 3, 9, tzinfo=UTC), [8])):
        assert members(db, "%s, %s, %s", ["daily", "buy[1d]", as_of]) == expected
        assert db.value("SELECT max(cohort) FROM bitkit_retention('daily', 'buy', 'buy', 'day', %s)", [as_of]) == date(
            2026, 3, expected[0]
        )
    assert sqlstate(db, "'daily', 'buy[1d]', '-infinity'") == "22008"


@pytest.mark.parametrize("session", ["UTC", EAST, WEST, "America/New_York"])
def test_days_that_are_timestamps(db, session):
    db.execute(f"""
        SET timezone = '{session}';
        CREATE TABLE dates AS SELECT 'a' AS tag, date '2026-03-01' + n - 1 AS day, rb_build(ARRAY[n, 99]) AS users
        FROM generate_series(1, 12) n;
        CREATE TABLE plain AS SELECT tag, day::timestamp, users FROM dates;
        CREATE TABLE local AS SELECT tag, day::timestamptz, users FROM dates;
        CREATE TABLE utc AS SELECT tag, day::timestamp AT TIME ZONE 'UTC' AS day, users FROM dates;
        CREATE VIEW tokyo AS SELECT tag, day::timestamp AT TIME ZONE 'Asia/Tokyo' AS day, users FROM dates;
        CREATE VIEW truncated AS SELECT tag, date_trunc('day', day + '9 hours', 'Asia/Tokyo') AS day, users FROM tokyo;
        CREATE MATERIALIZED VIEW kept AS SELECT tag, date_trunc('day', day, 'Asia/Tokyo') AS day, users FROM tokyo;
        CREATE TABLE unknown AS TABLE tokyo;
        CREATE VIEW both_halves AS TABLE unknown UNION ALL TABLE tokyo""")
    for source in ("plain", "local", "utc", "tokyo", "truncated", "kept", "both_halves"):
        assert members(db, f"'{source}', 'a[3d]', '2026-03-09'") == [7, 8, 9, 99]
        assert members(db, f"'{source}', 'a[,2026-03-03) = 2 or a(2026-03-11,)'") == [12, 99]
    assert sqlstate(db, "'unknown', 'a[3d]', '2026-03-09'") == "22023"


def test_views_and_grants_survive_the_update():
    with database("bitkit VERSION '1.1'") as db:
        db.execute("""CREATE TABLE t AS SELECT 'a' AS tag, current_date AS day, rb_build('{1}') AS users;
                      CREATE VIEW saved AS SELECT rb_to_array(rb_segment('t', 'a[2d]')) AS short,
                                                  rb_to_array(rb_segment('t', 'a or b', missing_ok => true)) AS named;
                      REVOKE EXECUTE ON FUNCTION rb_segment FROM public""")
        assert db.row("TABLE saved") == ([1], [1])
        db.execute("ALTER EXTENSION bitkit UPDATE")
        assert db.row("TABLE saved") == ([1], [1])
        assert db.value("SELECT count(*) FROM pg_proc WHERE proname = 'rb_segment' AND proacl IS NOT NULL") == 1
