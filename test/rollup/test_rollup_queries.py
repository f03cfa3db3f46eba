"""Which queries a rollup takes, and what they mean."""

import pytest
from rollup_checks import assert_current, create, create_events, insert

ACCEPTED = [
    "SELECT tag FROM events GROUP BY tag",
    "SELECT 'all' AS tag, count(*) FROM events GROUP BY 1",
    "SELECT rb_agg(id) FROM ONLY events GROUP BY tag, day",
    "SELECT upper(tag), 5 AS five, tag, tag AS again, count(*) AS rows FROM events GROUP BY tag",
    "SELECT 'day:' || day AS partition, sum(day::smallint) FROM events e WHERE e.cents BETWEEN 0 AND 2 GROUP BY 1",
    'SELECT tag COLLATE "POSIX", price, ARRAY[day], count(*) FROM events GROUP BY 1, 2, 3',
    "SELECT note::varchar(2), bsi64_sum_agg(id, day) FILTER (WHERE cents > 0) FROM events GROUP BY 1",
    "SELECT t, rb_agg(id) FROM events, unnest(ARRAY[tag, note, note]) t GROUP BY t",
    "SELECT unnest(string_to_array(tag, 't')) AS part, bsi_count_agg(id) FROM events GROUP BY 1",
    "SELECT a, n, sum(b) FROM events CROSS JOIN unnest(ARRAY[tag], ARRAY[day, 1]) WITH ORDINALITY u(a, b, n)"
    " GROUP BY 1, 2",
    "SELECT t, count(*) FROM events LEFT JOIN unnest(string_to_array(tag, 't')) t ON t <> '1' GROUP BY t",
    "SELECT n, rb_agg(id) FROM unnest(ARRAY[1, 3]) n JOIN events ON cents >= n GROUP BY n",
    "SELECT (to_timestamp(day * 86400) AT TIME ZONE 'Asia/Tokyo')::date, count(*) FROM events GROUP BY 1",
    "SELECT halve(day), count(*) FROM events GROUP BY 1",
    "SELECT count(*), rb_agg(id), sum(price), avg(price), avg(day) AS d, bsi_count_agg(id), rb_build_agg(day)"
    " FROM events",
    "SELECT count(*), rb_agg(id), sum(cents), rb_build_agg(day), count(DISTINCT tag) n FROM events WHERE day < 0",
    "SELECT tag, count(DISTINCT md5(id::text)::uuid) AS a, count(DISTINCT id << 33) FILTER (WHERE day > 2) AS b,"
    " count(DISTINCT tag::char(4)) AS c, count(DISTINCT date '2026-01-01' - day) AS d FROM events GROUP BY 1",
]

REFUSED = [
    ("SELECT at::date, count(*) FROM events GROUP BY 1", "AT TIME ZONE"),
    ("SELECT date_trunc('day', at), count(*) FROM events GROUP BY 1", "AT TIME ZONE"),
    ("SELECT tag, count(*) FROM events WHERE at > now() GROUP BY 1", "now()"),
    ("SELECT tag, count(*) FILTER (WHERE random() < 0.5) FROM events GROUP BY 1", "random()"),
    ("SELECT current_date, count(*) FROM events GROUP BY 1", "current_date"),
    ("SELECT t, count(*) FROM events, unnest(ARRAY[at::text]) t GROUP BY 1", "immutable"),
    ("SELECT tag, count(*) FROM events WHERE at > 'Today' GROUP BY 1", "'today'"),
    ("SELECT count(*) FILTER (WHERE at <@ '[,now)'::tstzrange) FROM events", "'now'"),
    ("SELECT (at::timestamp AT TIME ZONE 'UTC')::date, count(*) FROM plain GROUP BY 1", "at::date"),
    ("SELECT a.tag FROM events a JOIN events b USING (id) GROUP BY 1", "join when you read"),
    ("SELECT count(DISTINCT price) FROM events", "numeric"),
    ("SELECT sum(DISTINCT day) FROM events", "DISTINCT"),
    ("SELECT day + 1 FROM events", "neither"),
    ("SELECT 1 GROUP BY 1", "no table"),
    ("SELECT a.tag FROM events a, events b GROUP BY 1", "join"),
    ("SELECT tag FROM unnest(ARRAY[1]) n LEFT JOIN events ON day = n GROUP BY 1", "outer join"),
    ("SELECT tag FROM events, generate_series(1, day) GROUP BY 1", "unnest"),
    ("SELECT generate_series(1, day) FROM events GROUP BY 1", "unnest"),
    ("SELECT unnest(ARRAY[tag, tag]) FROM events GROUP BY tag", "GROUP BY"),
    ("SELECT tag FROM (TABLE events) e GROUP BY 1", "subquery"),
    ("SELECT tag FROM events WHERE day IN (SELECT 1) GROUP BY 1", "subquery"),
    ("WITH e AS (TABLE events) SELECT tag FROM e GROUP BY 1", "WITH"),
    ("SELECT tag FROM events GROUP BY 1 UNION SELECT 'a'", "UNION"),
    ("SELECT tag FROM events GROUP BY 1 HAVING count(*) > 1", "HAVING"),
    ("SELECT tag FROM events GROUP BY 1 ORDER BY 1", "ORDER BY"),
    ("SELECT tag FROM events GROUP BY 1 LIMIT 1", "LIMIT"),
    ("SELECT DISTINCT tag FROM events GROUP BY 1", "DISTINCT"),
    ("SELECT tag FROM events GROUP BY ROLLUP (1)", "ROLLUP"),
    ("SELECT tag, rank() OVER () FROM events GROUP BY 1", "window"),
    ("SELECT tag FROM events TABLESAMPLE system (1) GROUP BY 1", "TABLESAMPLE"),
    ("SELECT tableoid FROM events GROUP BY 1", "system column"),
    ("SELECT tag, count(events) FROM events GROUP BY 1", "whole row"),
    ("SELECT (tag, day) FROM events GROUP BY 1", "record"),
    ("SELECT tag, #rb_agg(id) FROM events GROUP BY 1", "expression over an aggregate"),
    ("SELECT tag, sum(cents::float8) FROM events GROUP BY 1", "exact"),
    ("SELECT tag, max(cents) FROM events GROUP BY 1", "'keep'"),
    ("SELECT tag, bsi_min_agg(id, cents) FROM events GROUP BY 1", "'keep'"),
    ("SELECT tag, bsi_sum_agg('{}'::bsi) FROM events GROUP BY 1", "raw rows"),
    ("SELECT tag, rb_agg(rb_id(note::regclass, tag)) FROM events GROUP BY 1", "constant"),
    ("SELECT tag FROM a_view GROUP BY 1", "ordinary table"),
    ("SELECT tag FROM unlogged GROUP BY 1", "unlogged"),
    ("SELECT tag FROM temporary GROUP BY 1", "temporary"),
    ("SELECT tag FROM parent GROUP BY 1", "inherits"),
    ("SELECT tag INTO other FROM events GROUP BY 1", "INTO"),
    ("SELECT tag FROM events GROUP BY 1; DROP TABLE events", "single SELECT"),
    ("DELETE FROM events", "single SELECT"),
    ("", "single SELECT"),
]


def test_accepted(db):
    create_events(db)
    db.execute("CREATE FUNCTION halve(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n / 2; END'")
    db.execute(insert(60))
    for number, query in enumerate(ACCEPTED):
        create(db, f"\r\n{query}; -- as typed", " Subtract ", f"r{number}")
    db.execute(f"{insert(60, 1)}; {insert(1, 2)}; UPDATE events SET day = 1 WHERE cents = 0")
    db.execute("DELETE FROM events WHERE cents = 1")
    for number, query in enumerate(ACCEPTED):
        assert_current(db, query, f"r{number}")
        db.execute(f"SELECT bitkit_rollup_compact('r{number}')")
        assert_current(db, query, f"r{number}")


def test_refused_with_the_cause_and_the_way_out(db):
    create_events(db)
    db.execute("""
        ALTER TABLE events ADD at timestamptz; CREATE VIEW a_view AS TABLE events; CREATE TABLE plain (at timestamp);
        CREATE UNLOGGED TABLE unlogged (tag text); CREATE TEMP TABLE temporary (tag text);
        CREATE TABLE parent (tag text); CREATE TABLE child () INHERITS (parent)""")
    for query, words in REFUSED:
        error = db.error("SELECT bitkit_rollup_create('bad', %s)", [query])
        assert error.sqlstate == "0A000", query
        assert error.message_hint, query
        assert words in f"{error.message_primary} {error.message_detail} {error.message_hint}", query
    for arguments, code in [
        ("'bad', 'SELECT tag, bloom_agg(id, day) FROM events GROUP BY 1', 'keep'", "0A000"),
        ("'pg_temp.bad', 'SELECT tag FROM events GROUP BY 1'", "0A000"),
        ("'bad', 'SELECT tag FROM events GROUP BY 1', 'ignore'", "22023"),
        ("'bad', 'SELECT tag FROM events GROUP BY 1', 'keep', 'subtract'", "22023"),
        ("'bad', 'SELECT bloom_agg(id, -1) FROM events', 'keep'", "22023"),
        ("'events', 'SELECT tag FROM events GROUP BY 1'", "42P07"),
        ("'bad', 'SELECT nothing FROM events GROUP BY 1'", "42703"),
        ("'bad', NULL", "22004"),
    ]:
        assert db.error(f"SELECT bitkit_rollup_create({arguments})").sqlstate == code


@pytest.mark.parametrize("is_set_aside", [False, True])
def test_conditions_on_keys(db, is_set_aside):
    query = "SELECT day, tag, rb_agg(id) AS users, sum(price) FROM events GROUP BY 1, 2"
    create_events(db)
    db.execute(insert(300))
    create(db, query, fill=not is_set_aside)
    for shape in [
        "SELECT users FROM {} r WHERE tag = 't1' AND day > 3",
        "SELECT r FROM {} r WHERE 3::bigint >= day AND tag IN ('t0', NULL, 't2') AND #users > 2",
        "SELECT day FROM {} r WHERE tag IS NULL OR day = NULL",
        "SELECT g, (SELECT max(sum) FROM {} r WHERE day = g) FROM generate_series(0, 11) g",
    ]:
        seen, expected = (
            db.rows(f"SELECT x::text FROM ({shape.format(r)}) x ORDER BY 1") for r in ("live", f"({query})")
        )
        assert seen == expected != []


def test_a_read_of_one_group_uses_the_index(db):
    create_events(db)
    db.execute("INSERT INTO events SELECT g, g % 100, g / 100 FROM generate_series(1, 20000) g")
    create(db, "SELECT day, tag, rb_agg(id) AS users FROM events GROUP BY 1, 2")
    with db.transaction():
        fetched = "SELECT pg_stat_get_xact_tuples_returned('live_parts_index'::regclass)"
        before = db.value(fetched)
        assert db.value("SELECT count(*) FROM live WHERE tag = '7' AND day < 3") == 3
        assert db.value(fetched) - before == 3


def test_the_writers_settings_change_no_key(db):
    query = "SELECT (cents / 3::float8)::text, tag::bytea::text AS bytes, count(*) FROM events GROUP BY 1, 2"
    create_events(db)
    create(db, query)
    db.execute(f"SET extra_float_digits = -5; SET bytea_output = escape; {insert(30)}; RESET ALL")
    assert_current(db, query)


@pytest.mark.parametrize("key", ["at AT TIME ZONE 'CST'", "day_of(at)", "is_sale(tag)"])
def test_the_creators_settings_hold(db, key):
    query = f"SELECT {key}, rb_agg(id) FROM visits GROUP BY 1"
    db.execute("""
        CREATE EXTENSION citext; CREATE TABLE visits (id int, at timestamptz, tag citext);
        CREATE FUNCTION day_of(timestamptz) RETURNS date IMMUTABLE LANGUAGE sql AS 'SELECT $1::date';
        CREATE FUNCTION is_sale(citext) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN $1 = 'sale'; END $$;
        SET timezone = 'America/Chicago'""")
    create(db, query)
    with db.another() as writer:
        writer.execute("""SET timezone = 'Asia/Shanghai'; SET search_path = '';
                          SET timezone_abbreviations = 'Australia';
                          INSERT INTO public.visits VALUES (1, '2026-03-01 20:00Z', 'Sale'), (2,
                          '2026-03-02 10:00Z', 'x')""")
    assert_current(db, query)


@pytest.mark.parametrize(
    ("key_type", "spellings"),
    [
        ("citext", "{sale,Sale,SALE}"),
        ("numeric", "{1.0,1.00,1}"),
        ("float8", "{0,-0,0}"),
        ("interval", "{1 day,24 hours,1440 minutes}"),
        pytest.param("text COLLATE loose", "{sale,Sale,SALE}", marks=pytest.mark.icu),
    ],
)
def test_keys_that_are_equal_but_spelt_differently(db, key_type, spellings):
    db.execute("CREATE EXTENSION citext")
    if "COLLATE" in key_type:
        db.execute("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    db.execute(f"CREATE TABLE labels (key {key_type}, id int)")
    create(db, "SELECT key, rb_agg(id) AS users FROM labels GROUP BY 1")
    db.execute(f"INSERT INTO labels SELECT * FROM unnest('{spellings}'::{key_type.split()[0]}[]) WITH ORDINALITY")
    assert db.value("SELECT rb_to_array(users) FROM live") == [1, 2, 3]
    db.execute("DELETE FROM labels WHERE id <> 2")
    assert_current(db, "SELECT key, rb_agg(id) FROM labels GROUP BY 1")
