"""Who may do what with a rollup, and see what of it."""

import pytest
from rollup_checks import QUERY, assert_current, create, create_events, insert, problem, refresh
from support import new_roles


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
        for call in (
            "alter('live', 'SELECT')",
            "drop('live')",
            "rebuild('live')",
            "resume('live')",
            "compact('live')",
            "forget('live', '{1}')",
        ):
            assert db.error(f"SELECT bitkit_rollup_{call}").sqlstate == "42501"
        assert db.error("CALL bitkit_rollup_refresh('live')").sqlstate == "42501"
        db.execute(f"SET ROLE {owner}")
        assert_current(db, query)


def test_only_the_source_can_feed_a_rollup(db):
    create_events(db)
    create(db)
    db.execute(insert(1))
    assert db.error("SELECT bitkit_inserted(tableoid, ctid) FROM events").sqlstate == "39P01"
    db.execute("CREATE TABLE other (LIKE events)")
    for (definition,) in db.rows("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'events'::regclass"):
        db.execute(definition.replace("ON public.events", "ON other"))
        db.execute(definition.replace("TRIGGER bitkit", "TRIGGER second"))
    db.execute(f"{insert(5)}; {insert(9, 0, 'other')}; TRUNCATE other; UPDATE events SET cents = 1")
    assert_current(db)


@pytest.mark.parametrize(
    ("policy", "source"),
    [
        ("tag = 't1'", "rollup"),
        ("tag = current_setting('app.tag') OR tag IS NULL", "rollup"),
        ("tag IN (SELECT tag FROM allowed)", "rollup"),
        ("false", "rollup"),
        ("day = 1", "table"),
        ("tag = 't1' AND EXISTS (SELECT FROM allowed WHERE events.cents > 0)", "table"),
    ],
)
def test_a_reader_gets_what_the_policies_allow(db, policy, source):
    create_events(db, partitioned=True)
    db.execute(f"""{insert(300)}; CREATE TABLE allowed AS SELECT 't2' AS tag; SET app.tag = 't0';
                   ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON events USING ({policy})""")
    create(db)
    create(db, on_delete="keep", name="history")
    with new_roles(db, 1) as (reader,):
        db.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}; SET ROLE {reader}")
        assert_current(db, source=source)
        if source == "rollup":
            assert_current(db, name="history")
        else:
            assert db.error("TABLE history").sqlstate == "42501"
        db.execute("SET row_security = off")
        assert db.error("TABLE live").sqlstate == "42501"


def test_a_readers_function_sees_no_hidden_key(db):
    create_events(db)
    db.execute(f"""{insert(50)}; ALTER TABLE events ENABLE ROW LEVEL SECURITY;
                   CREATE POLICY one ON events USING (tag = 't1'); CREATE FUNCTION peek(text) RETURNS bool
                   IMMUTABLE COST 0.001 LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING '%', $1; RETURN true; END $$""")
    create(db)
    seen = db.warnings()
    with new_roles(db, 1) as (reader,):
        db.execute(f"GRANT SELECT ON live TO {reader}; SET ROLE {reader}; SELECT FROM live WHERE peek(tag)")
    assert set(seen) == {"t1"}


def test_forced_row_security_applies_to_the_owner(db):
    with new_roles(db, 2) as (owner, writer):
        db.execute(f"SET ROLE {owner}")
        create_events(db)
        db.execute(f"""{insert(50)}; ALTER TABLE events ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                       GRANT ALL ON events TO {writer}; CREATE POLICY few
                       ON events USING (tag = 't1') WITH CHECK (true)""")
        create(db)
        db.execute(f"SET ROLE {writer}; {insert(50, 1)}; DELETE FROM events WHERE day < 5; SET ROLE {owner}")
        assert_current(db)
        db.execute("RESET ROLE")
        assert_current(db)


def test_the_relations_behind_the_view_show_nothing(db):
    create_events(db)
    db.execute(insert(50))
    with new_roles(db, 1) as (other,):
        db.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {other}")
        create(db)
        db.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {other}; REVOKE ALL ON live, events FROM {other}")
        db.execute(f"ANALYZE live_parts, live_keys; SET ROLE {other}")
        for table in ("live_parts", "live_state", "live_keys"):
            assert db.rows(f"TABLE {table}") == db.rows(f"SELECT FROM pg_stats WHERE tablename = '{table}'") == []
            db.execute(f"DELETE FROM {table}")
        definition = db.value("SELECT pg_get_viewdef('live')")
        db.execute(f"CREATE VIEW forged AS {definition}")
        for query in (
            "TABLE live_groups",
            "TABLE forged",
            "SELECT rb_find_id('live_keys', 'k0')",
            "INSERT INTO live_parts DEFAULT VALUES",
        ):
            assert db.error(query).sqlstate == "42501"
        db.execute("SELECT bitkit_rollup_drop('forged'); RESET ROLE")
        assert_current(db)


def test_nobody_can_plant_a_function_for_the_owner_to_run(db):
    query = "SELECT bucket(day), count(*) FROM events GROUP BY 1"
    create_events(db)
    db.execute("""CREATE FUNCTION half(bigint) RETURNS int IMMUTABLE RETURN $1 / 2;
                  CREATE FUNCTION bucket(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN half($1); END'""")
    create(db, query)
    warnings = db.warnings()
    with new_roles(db, 1) as (other,):
        db.execute(f"""GRANT ALL ON events, live TO {other}; SET ROLE {other};
                       CREATE FUNCTION half(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                       AS $$ BEGIN RAISE WARNING 'ran as %', current_user; RETURN 0; END $$; {insert(5)}""")
        assert db.error("TABLE live").sqlstate == "42501"
    assert warnings == ['rollup "live" is set aside']


def test_changing_owners(db):
    with new_roles(db, 2) as (first, second):
        db.execute(f"SET ROLE {first}")
        create_events(db)
        create(db)
        db.execute(f"RESET ROLE; ALTER TABLE events OWNER TO {second}; ALTER VIEW live OWNER TO {second}")
        assert db.rows("SELECT DISTINCT relowner::regrole::text FROM pg_class WHERE relname ~ '^live'") == [(second,)]
        db.execute(f"SET ROLE {second}; {insert(20)}")
        assert_current(db)
        db.execute(f"RESET ROLE; ALTER TABLE live_parts OWNER TO {first}; {insert(20, 1)}")
        assert problem(db)
        assert_current(db, QUERY, source="table")
        refresh(db)
        assert_current(db)
