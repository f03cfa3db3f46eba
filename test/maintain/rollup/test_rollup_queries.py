"""Which queries a rollup takes, and who may do what with one."""

import pytest
from rollup_checks import assert_current, assert_needs_rebuild, create, create_events, insert, new_roles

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
]

REFUSED = [
    ("SELECT at::date, count(*) FROM events GROUP BY 1", "AT TIME ZONE"),
    ("SELECT date_trunc('day', at), count(*) FROM events GROUP BY 1", "AT TIME ZONE"),
    ("SELECT tag, count(*) FROM events WHERE at > now() GROUP BY 1", "now()"),
    ("SELECT tag, count(*) FILTER (WHERE random() < 0.5) FROM events GROUP BY 1", "random()"),
    ("SELECT current_date, count(*) FROM events GROUP BY 1", "current_date"),
    ("SELECT t, count(*) FROM events, unnest(ARRAY[at::text]) t GROUP BY 1", "immutable"),
    ("SELECT count(*) FROM events", "GROUP BY"),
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
    ("SELECT tag, count(DISTINCT id) FROM events GROUP BY 1", "rb_agg"),
    ("SELECT tag, avg(cents) FROM events GROUP BY 1", "Divide"),
    ("SELECT tag, sum(cents::float8) FROM events GROUP BY 1", "exact"),
    ("SELECT tag, max(cents) FROM events GROUP BY 1", "'keep'"),
    ("SELECT tag, bsi_min_agg(id, cents) FROM events GROUP BY 1", "'keep'"),
    ("SELECT tag, bsi_sum_agg('{}'::bsi) FROM events GROUP BY 1", "raw rows"),
    ("SELECT tag, rb_agg(rb_id(note::regclass, tag)) FROM events GROUP BY 1", "constant"),
    ("SELECT tag FROM a_view GROUP BY 1", "ordinary table"),
    ("SELECT tag FROM unlogged GROUP BY 1", "unlogged"),
    ("SELECT tag FROM temporary GROUP BY 1", "temporary"),
    ("SELECT tag FROM parent GROUP BY 1", "inherits"),
    ("SELECT tag INTO other FROM events GROUP BY 1", "single SELECT"),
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
        ALTER TABLE events ADD at timestamptz; CREATE VIEW a_view AS TABLE events;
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
        ("'events', 'SELECT tag FROM events GROUP BY 1'", "42P07"),
        ("'bad', 'SELECT nothing FROM events GROUP BY 1'", "42703"),
        ("'bad', NULL", "22004"),
    ]:
        assert db.error(f"SELECT bitkit_rollup_create({arguments})").sqlstate == code


def test_a_read_of_one_group_uses_the_index(db):
    create_events(db)
    create(db, "SELECT day, tag, rb_agg(id) AS users, sum(price) FROM events GROUP BY 1, 2")
    plan = db.plan("SELECT users FROM live WHERE tag = 't1' AND day > 3")
    assert "Index Cond: ((parts.key_2 = 't1'::text) AND (parts.key_1 > 3))" in plan
    assert "bitkit_rollup_terms" not in plan


def test_writers_and_readers_need_no_rights_behind_the_view(db):
    query = "SELECT as_owner(tag), count(*) FROM events GROUP BY 1"
    with new_roles(db, 3) as (owner, writer, reader):
        db.execute(f"SET ROLE {owner}")
        create_events(db)
        db.execute("""CREATE FUNCTION as_owner(text) RETURNS text LANGUAGE plpgsql IMMUTABLE
                      AS 'BEGIN RETURN current_user || lower($1); END'""")
        create(db, query)
        db.execute(f"GRANT INSERT, DELETE, TRUNCATE ON events TO {writer}; GRANT SELECT ON live TO {reader}")
        db.execute(f"""SET ROLE {writer}; CREATE FUNCTION public.lower(text) RETURNS text LANGUAGE sql AS 'SELECT 1';
                       SET search_path = public, pg_catalog; {insert(9)}; TRUNCATE events; {insert(50)}; RESET ALL""")
        assert db.error("TABLE live").sqlstate == "42501"
        assert db.value("SELECT backlog FROM bitkit_rollups") is None
        assert db.error("SELECT bitkit_rollup_create('mine', %s)", [query]).sqlstate == "42501"

        db.execute(f"SET ROLE {reader}")
        assert db.value("SELECT sum(count) FROM live") == 50
        for call in ("drop('live')", "rebuild('live')", "resume('live')", "compact('live')", "forget('live', '{1}')"):
            assert db.error(f"SELECT bitkit_rollup_{call}").sqlstate == "42501"
        db.execute(f"SET ROLE {owner}")
        assert_current(db, query)


def test_only_the_source_can_feed_a_rollup(db):
    query = "SELECT tag, count(*) FROM events GROUP BY 1"
    create_events(db)
    create(db, query)
    db.execute(insert(1))
    assert db.error("SELECT bitkit_rollup_insert('live', tableoid, tag) FROM events").sqlstate == "39P01"
    db.execute("CREATE TABLE other (LIKE events)")
    for (definition,) in db.rows("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'events'::regclass"):
        db.execute(definition.replace("ON public.events", "ON other"))
    db.execute(f"{insert(5)}; {insert(9, 0, 'other')}; TRUNCATE other")
    assert_current(db, query)


def test_row_security(db):
    with new_roles(db, 2) as (owner, writer):
        db.execute(f"SET ROLE {owner}")
        create_events(db)
        db.execute(f"""{insert(50)}; ALTER TABLE events ENABLE ROW LEVEL SECURITY; GRANT ALL ON events TO {writer};
                       CREATE POLICY few ON events USING (day = 1) WITH CHECK (true)""")
        create(db)
        db.execute(f"SET ROLE {writer}; {insert(50, 1)}; DELETE FROM events; SET ROLE {owner}")
        assert_current(db)

        db.execute("ALTER TABLE events FORCE ROW LEVEL SECURITY")
        assert "Row security" in assert_needs_rebuild(db)
        assert db.error("SELECT bitkit_rollup_rebuild('live')").sqlstate == "0A000"
        assert db.error("SELECT bitkit_rollup_create('b', 'SELECT tag FROM events GROUP BY 1')").sqlstate == "0A000"
        db.execute("ALTER TABLE events NO FORCE ROW LEVEL SECURITY")
        assert_current(db)


@pytest.mark.parametrize("changed", ["VIEW live", "TABLE live_parts"])
def test_changing_owners(db, changed):
    with new_roles(db, 2) as (first, second):
        db.execute(f"SET ROLE {first}")
        create_events(db)
        create(db)
        db.execute(f"RESET ROLE; ALTER TABLE events OWNER TO {second}; {insert(20)}")
        assert "privileges" in assert_needs_rebuild(db)
        db.execute(f"ALTER {changed} OWNER TO {second}; SET ROLE {second}; {insert(20, 1)}")
        assert_current(db)


def test_the_writers_settings_change_no_key(db):
    query = "SELECT (cents / 3::float8)::text, tag::bytea::text AS bytes, count(*) FROM events GROUP BY 1, 2"
    create_events(db)
    create(db, query)
    db.execute(f"SET extra_float_digits = -5; SET bytea_output = escape; {insert(30)}; RESET ALL")
    assert_current(db, query)
