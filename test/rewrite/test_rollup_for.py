"""bitkit_rollup_for() and bitkit_explain()."""

import re

import pytest
from rewriting import DAILY, VISITS, route
from support import database, new_roles

VISITORS = "SELECT count(DISTINCT visitor) FROM visits"
BY_DAY = "SELECT date_trunc('day', at), count(DISTINCT visitor) FROM visits WHERE site = {} AND at >= {} GROUP BY 1"


@pytest.fixture(scope="module")
def prepared():
    with database() as db:
        db.execute(VISITS)
        db.execute(
            """ALTER TABLE visits ADD props jsonb; UPDATE visits SET props = jsonb_build_object('os', id % 2, 'n', id);
               CREATE TABLE people AS SELECT DISTINCT visitor, id % 3 AS plan FROM visits;
               CREATE TABLE sites AS SELECT g AS site, 's' || g AS name FROM generate_series(0, 3) g;
               CREATE VIEW buys AS SELECT * FROM visits WHERE action = 'buy'; ANALYZE"""
        )
        yield db


@pytest.fixture
def visits(prepared):
    with prepared.transaction(force_rollback=True):
        yield prepared


def rollup_for(db, query, options=""):
    return db.value(f"SELECT bitkit_rollup_for('r', %s{options})", [query])


def explain(db, query):
    return [line for (line,) in db.rows("SELECT bitkit_explain(%s)", [query])]


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        (VISITORS, "SELECT count(*)"),
        ("SELECT at::date, count(DISTINCT id) FROM buys GROUP BY 1", "action, (at AT TIME ZONE 'UTC')::date AS day"),
        (
            "SELECT to_char(date_trunc('week', at AT TIME ZONE 'Europe/Paris'), 'YYYY-MM-DD'), avg(cents)"
            " FROM visits GROUP BY 1",
            "'Europe/Paris')::date",
        ),
        (
            "SELECT floor(extract(epoch FROM at) / 21600) * 21600, count(cents) FROM visits GROUP BY 1",
            "date_trunc('hour'",
        ),
        ("SELECT date_trunc('hour', at AT TIME ZONE 'Asia/Kolkata'), count(*) FROM visits GROUP BY 1", "30 minutes"),
        (
            "SELECT props->>'os', sum(CASE WHEN action = 'buy' THEN cents ELSE 0 END) FROM visits GROUP BY 1",
            "(props ->> 'os'::text) AS props, action",
        ),
        (
            "SELECT count(DISTINCT id) FILTER (WHERE site = 1) FROM visits WHERE visitor IS NOT NULL",
            "(visitor IS NOT NULL) AS visitor, site",
        ),
        ("SELECT DISTINCT action FROM visits", "SELECT action, count(*)"),
        ("SELECT DISTINCT site, id FROM visits", "count(DISTINCT id)"),
        ("SELECT count(*) FROM (SELECT DISTINCT visitor FROM buys) s", "SELECT action, count(*)"),
        ("SELECT count(*) FROM (SELECT id FROM buys EXCEPT SELECT id FROM visits WHERE site = 1) s", "action, site"),
        (f"{VISITORS} WHERE site = 0 AND visitor IN (SELECT visitor FROM buys)", "site, action"),
        ("SELECT plan, count(DISTINCT visitor) FROM people JOIN visits USING (visitor) GROUP BY 1", "SELECT count(*)"),
        ("SELECT name, count(*), #rb_agg(id) FROM visits JOIN sites USING (site) GROUP BY 1", "SELECT site, count(*)"),
    ],
)
def test_the_rollup_serves_its_query(visits, query, keys):
    assert keys in rollup_for(visits, query)
    assert route(visits, query) in ("rollup", "edges")
    assert "Rollup r of visits is used." in explain(visits, query)


@pytest.mark.parametrize("values", [("7", "now() - interval '30 days'"), ("$1", "$2")])
def test_it_serves_any_values_of_the_constants(visits, values):
    rollup_for(visits, BY_DAY.format(*values))
    assert route(visits, BY_DAY.format(1, "'2026-03-23 04:00'")) == "edges"


@pytest.mark.parametrize("end", ["2026-03-24 07:13", "2026-03-23 07:20"])
def test_a_short_range_gets_hours(visits, end):
    assert "AS hour" in rollup_for(visits, f"{VISITORS} WHERE at >= '2026-03-23 07:13' AND at < '{end}'")


def test_a_zone_that_is_a_parameter_gets_hours(visits):
    rollup_for(visits, "SELECT (at AT TIME ZONE $1)::date, count(*) FROM visits GROUP BY 1")
    assert route(visits, "SELECT (at AT TIME ZONE 'Asia/Tokyo')::date, count(*) FROM visits GROUP BY 1") == "rollup"


def test_a_dry_run_gives_a_query_and_estimates_and_changes_nothing(visits):
    report = rollup_for(visits, BY_DAY.format(1, "'2026-03-23'"), ", dry_run => true")
    assert visits.row("SELECT (SELECT count(*) FROM bitkit_rollups), count(*) FROM bitkit_accelerated") == (0, 0)
    visits.execute("SELECT bitkit_rollup_create('r', %s)", [report])
    assert re.search(r"About (\d+) groups .* in \d+ kB", report)[1] == str(visits.value("SELECT count(*) FROM r"))


def test_groups_are_estimated_from_a_sample_of_a_large_table(visits):
    visits.execute(
        """CREATE TABLE wide WITH (fillfactor = 10) AS
           SELECT at, id, id % 20 AS country, id % 40 AS city, repeat('x', 60)
           FROM visits ORDER BY at"""
    )
    report = rollup_for(visits, "SELECT at::date, country, city, count(*) FROM wide GROUP BY 1, 2, 3")
    assert int(re.search(r"About (\d+)", report)[1]) == pytest.approx(visits.value("SELECT count(*) FROM r"), rel=0.25)


def test_an_existing_rollup_is_named_and_none_is_made(visits):
    visits.execute(DAILY)
    visits.execute("SELECT bitkit_decelerate('visits')")
    assert "public.daily already serves" in rollup_for(visits, VISITORS)
    assert visits.value("SELECT count(*) FROM bitkit_rollups") == 1
    assert route(visits, VISITORS) == "rollup"


def test_it_says_when_the_edges_need_an_index(visits):
    query = BY_DAY.format(1, "'2026-03-23'")
    assert "CREATE INDEX" not in rollup_for(visits, query, ", dry_run => true")
    visits.execute("DROP INDEX visits_at_idx")
    assert "CREATE INDEX ON public.visits (at);" in rollup_for(visits, query)


def test_a_total_has_one_group_even_if_the_sample_has_one_row(db):
    db.execute("""
        CREATE TABLE emptied WITH (fillfactor = 10, autovacuum_enabled = off) AS
        SELECT id, repeat('x', 900) FROM generate_series(1, 2000) id;
        DELETE FROM emptied WHERE id > (SELECT min(id) FROM emptied TABLESAMPLE SYSTEM (1) REPEATABLE (0));
        DELETE FROM emptied WHERE id < (SELECT max(id) FROM emptied)""")
    assert "About 1 group" in rollup_for(db, "SELECT count(DISTINCT id) FROM emptied")


def test_it_does_not_run_the_query(visits):
    rollup_for(visits, "SELECT 1 / (count(*) - count(*)) FROM visits")
    assert visits.value("SELECT events FROM r") == 20000


def test_an_empty_table_and_odd_names(visits):
    visits.execute("""CREATE TABLE "A b" ("select" text, "day" int, "Who\n's" uuid, "t" timestamp)""")
    rollup_for(visits, """SELECT "select", day, t::date, count(DISTINCT "Who\n's") FROM "A b" GROUP BY 1, 2, 3""")
    visits.execute("""INSERT INTO "A b" VALUES ('a', 1, gen_random_uuid(), '2026-01-01')""")
    assert visits.value("SELECT events FROM r") == 1


@pytest.mark.parametrize(
    ("query", "sqlstate", "words"),
    [
        ("SELECT site, visitor, count(*) FROM visits GROUP BY 1, 2", "22023", "key visitor"),
        ("SELECT date_trunc('minute', at), site, count(*) FROM visits GROUP BY 1, 2", "22023", "date_trunc('minute'"),
        ("SELECT string_agg(action, ',') FROM visits", "0A000", "string_agg"),
        ("SELECT * FROM visits", "0A000", "no rollup can serve"),
        ("SELECT count(*) FROM visits JOIN sites ON visits.site < sites.site", "0A000", "one equality"),
        ("DELETE FROM visits", "0A000", "SELECT"),
        ("SELECT count(nothing) FROM visits", "42703", "nothing"),
        (None, "22004", "null"),
    ],
)
def test_refusals_name_their_cause(prepared, query, sqlstate, words):
    error = prepared.error("SELECT bitkit_rollup_for('r', %s)", [query])
    assert error.sqlstate == sqlstate
    assert words in f"{error.message_primary} {error.message_detail}"


def test_it_takes_the_tables_owner(prepared):
    with new_roles(prepared, 1) as (reader,):
        prepared.execute(f"GRANT SELECT ON visits TO {reader}; SET ROLE {reader}")
        assert prepared.error("SELECT bitkit_rollup_for('r', %s, dry_run => true)", [VISITORS]).sqlstate == "42501"


@pytest.mark.parametrize(
    ("before", "query", "reason"),
    [
        ("SELECT bitkit_decelerate('visits')", VISITORS, "not accelerated"),
        ("SET LOCAL bitkit.enable_rollup_rewrite = off", VISITORS, "is off"),
        ("ALTER TABLE visits DISABLE TRIGGER ALL", VISITORS, "bitkit_rollup_refresh"),
        ("", f"{VISITORS} WHERE cents > $1", 'filters by "cents"'),
        ("", "SELECT cents, count(*) FROM visits GROUP BY 1", 'groups by "cents"'),
        ("", "SELECT count(DISTINCT cents) FROM visits", "does not hold count(DISTINCT cents)"),
        ("", "SELECT date_trunc('hour', at), count(*) FROM visits GROUP BY 1", "too coarse"),
        ("", "SELECT count(*) FROM visits JOIN people USING (visitor)", "joins by"),
        ("", "SELECT * FROM visits", "no step"),
        ("SELECT bitkit_rollup_create('total', $$" + VISITORS + "$$)", VISITORS, "costs less"),
    ],
)
def test_explain_says_why_not(visits, before, query, reason):
    visits.execute(f"{DAILY}; {before}")
    lines = explain(visits, query)
    assert any(line.startswith("Rollup daily of visits is not used: ") and reason in line for line in lines), lines
    assert ("Table people has no rollup." in lines) == ("people" in query)
