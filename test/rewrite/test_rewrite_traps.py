"""The mistakes that a rewrite could make, one by one."""

import pytest
from rewriting import DAILY, VISITS, executed_nodes, route
from support import database

RAGGED = "at >= '2026-03-22 07:13Z' AND at < '2026-04-07 16:45Z'"
BOUGHT = "SELECT id FROM visits WHERE action = 'buy'"
CLICKED = "SELECT id FROM visits WHERE action = 'click'"


@pytest.fixture(scope="module")
def visits():
    with database() as db:
        db.execute(VISITS)
        db.execute(DAILY)
        db.execute(
            """CREATE TABLE people AS SELECT DISTINCT visitor, id % 3 AS seats FROM visits WHERE id % 3 <> 0;
               INSERT INTO people VALUES (md5('nobody')::uuid, 0); ANALYZE people"""
        )
        yield db


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT count(*), count(DISTINCT id), sum(cents), avg(cents) FROM visits WHERE action = 'none'", "rollup"),
        ("SELECT action, count(*) FROM visits WHERE site = 9 GROUP BY 1", "rollup"),
        ("SELECT count(*), count(id), count(cents), count(DISTINCT id) FROM visits", "rollup"),
        ("SELECT DISTINCT id FROM visits WHERE action = 'buy'", "rollup"),
        ("SELECT DISTINCT site, visitor FROM visits", "rollup"),
        ("SELECT site, count(DISTINCT id) FROM visits WHERE id IS NOT NULL GROUP BY 1", "rollup"),
        ("SELECT count(*) FROM (SELECT DISTINCT id FROM visits WHERE id IS NOT NULL) s", "rollup"),
        ("SELECT count(*), count(DISTINCT id) FROM visits WHERE id IS NOT NULL", "plain"),
        ("SELECT n, count(*) FROM visits JOIN generate_series(1, 3) n ON n = site GROUP BY 1", "rollup"),
        ("SELECT count(DISTINCT id) FROM visits WHERE at >= '2026-04-11 12:20Z'", "plain"),
        ("SELECT avg(DISTINCT cents) FROM visits", "plain"),
        ("SELECT sum(DISTINCT cents) FROM visits", "plain"),
        ("SELECT count(DISTINCT cents) FROM visits", "plain"),
        ("SELECT max(at) FROM visits WHERE site = 1 GROUP BY action", "plain"),
        ("SELECT count(DISTINCT id) FILTER (WHERE site = 1), count(DISTINCT id) FROM visits", "rollup"),
        ("SELECT count(DISTINCT id) FILTER (WHERE cents > 9) FROM visits", "plain"),
        ("SELECT rb_to_array(rb_agg(id)), rb_build_agg(id) FILTER (WHERE site = 9) FROM visits", "rollup"),
        (
            f"SELECT count(DISTINCT id), count(DISTINCT visitor), count(*), sum(cents) FROM visits WHERE {RAGGED}",
            "edges",
        ),
        (f"SELECT date_trunc('month', at), count(DISTINCT id) FROM visits WHERE {RAGGED} GROUP BY 1", "edges"),
        ("SELECT count(*) FROM visits WHERE at BETWEEN '2026-03-22' AND '2026-04-01 23:59:59.999'", "rollup"),
        (
            "SELECT date_trunc('month', at AT TIME ZONE 'Asia/Tokyo'), count(DISTINCT id) FROM visits GROUP BY 1",
            "edges",
        ),
        ("SELECT (at AT TIME ZONE 'Asia/Tokyo')::date, count(DISTINCT id) FROM visits GROUP BY 1", "plain"),
        ("SELECT extract(hour FROM at), count(*) FROM visits GROUP BY 1", "plain"),
        ("SELECT count(*) FROM visits WHERE at - '2026-03-20' < '3 days'", "plain"),
        ("SELECT count(*) FROM visits TABLESAMPLE BERNOULLI (10) REPEATABLE (1)", "plain"),
        ("SELECT count(*) FROM visits WHERE site < random() + 5", "plain"),
        ("SELECT site, count(*) FROM visits GROUP BY ROLLUP (1)", "plain"),
        ("SELECT count(*) FROM visits WHERE tableoid > 0", "plain"),
        ("SELECT count(DISTINCT v) FROM visits v", "plain"),
        ("SELECT site, count(*), rank() OVER (ORDER BY site) FROM visits GROUP BY 1 ORDER BY 2, 1 LIMIT 1", "rollup"),
        ("SELECT site, (SELECT count(v.action) + 1) FROM visits v GROUP BY 1 HAVING count(*) > (SELECT 1)", "rollup"),
        (f"SELECT count(*), count(id) FROM ({BOUGHT} INTERSECT {CLICKED}) s", "rollup"),
        (f"SELECT count(*) FROM ({BOUGHT} EXCEPT {CLICKED} AND id IS NULL) s", "plain"),
        (f"SELECT count(*) FROM ({BOUGHT} EXCEPT {CLICKED}) s", "rollup"),
        (f"SELECT count(*) FROM ({BOUGHT} INTERSECT ALL {CLICKED}) s", "plain"),
        (f"SELECT count(DISTINCT id) FROM visits WHERE id IN ({CLICKED})", "rollup"),
        (f"SELECT count(DISTINCT id) FROM visits WHERE id IN ({CLICKED} ORDER BY at LIMIT 9)", "plain"),
        (f"SELECT count(DISTINCT id) FROM visits WHERE id NOT IN ({CLICKED})", "plain"),
        (f"SELECT count(*) FROM visits WHERE id IN ({CLICKED})", "plain"),
        (
            "SELECT site, count(DISTINCT id) FROM visits a WHERE NOT EXISTS (SELECT"
            " FROM visits WHERE id = a.id) GROUP BY 1",
            "rollup",
        ),
        ("SELECT seats, count(DISTINCT visitor) FROM visits JOIN people USING (visitor) GROUP BY 1", "rollup"),
        ("SELECT seats, count(DISTINCT visitor) FROM visits LEFT JOIN people USING (visitor) GROUP BY 1", "rollup"),
        ("SELECT seats, count(DISTINCT visitor) FROM visits RIGHT JOIN people USING (visitor) GROUP BY 1", "plain"),
        ("SELECT seats, count(*) FROM visits JOIN people USING (visitor) GROUP BY 1", "plain"),
        ("SELECT 6 / seats, count(DISTINCT visitor) FROM visits JOIN people USING (visitor) GROUP BY 1", "plain"),
        (
            "SELECT name, count(*), sum(cents) FROM visits"
            " JOIN (VALUES (1, 'a'), (1, 'b'), (1, 'b')) s (site, name) USING (site) GROUP BY 1",
            "rollup",
        ),
        ("SELECT 6 / site, count(*) FROM visits WHERE site > 0 GROUP BY 1", "rollup"),
        ("SELECT sum(6 / site) FILTER (WHERE site > 0) FROM visits", "rollup"),
        ("WITH gone AS (DELETE FROM visits WHERE false) SELECT count(DISTINCT id) FROM visits", "rollup"),
    ],
)
def test_query(visits, query, expected):
    assert route(visits, query) == expected


@pytest.fixture
def table(db):
    db.execute(VISITS)
    db.execute("SELECT bitkit_accelerate('visits')")
    return db


def create(db, query, name="r", **options):
    more = "".join(f", {option} => {value}" for option, value in options.items())
    db.execute(f"SELECT bitkit_rollup_create('{name}', $${query}$${more})")


def test_weeks_are_not_rolled_up_into_months(table):
    create(table, "SELECT date_trunc('week', at AT TIME ZONE 'UTC') AS week, count(DISTINCT id) FROM visits GROUP BY 1")
    assert (
        route(table, "SELECT date_trunc('month', at), count(DISTINCT id), count(*) FROM visits GROUP BY 1") == "edges"
    )


def test_an_hour_that_the_clocks_repeat_is_told_apart(table):
    table.execute("UPDATE visits SET at = at + interval '210 days'; ANALYZE visits")
    create(table, "SELECT date_trunc('hour', at AT TIME ZONE 'Europe/Paris') AS hour, count(*) FROM visits GROUP BY 1")
    assert route(table, "SELECT count(*) FROM visits WHERE at < '2026-10-25 01:00Z'") == "edges"
    assert (
        route(table, "SELECT count(*) FROM visits WHERE at AT TIME ZONE 'Europe/Paris' < '2026-10-25 02:30'") == "edges"
    )


def test_a_key_may_name_its_zone_in_date_trunc(table):
    create(table, "SELECT date_trunc('day', at, 'Europe/Paris') AS day, count(*) FROM visits GROUP BY 1")
    assert route(table, "SELECT (at AT TIME ZONE 'Europe/Paris')::date, count(*) FROM visits GROUP BY 1") == "rollup"


def test_null_and_infinite_times(table):
    table.execute(DAILY)
    table.execute(
        "INSERT INTO visits (at, id) VALUES (NULL, 1), ('infinity', 2), ('-infinity', 3), ('4000-01-01 BC', 4)"
    )
    assert route(table, "SELECT at::date, count(DISTINCT id) FROM visits GROUP BY 1") == "rollup"
    assert route(table, "SELECT count(*) FROM visits WHERE at IS NULL OR at > '2026-04-01'") == "rollup"
    assert route(table, "SELECT count(*) FROM visits WHERE at < 'infinity' AND at >= '-infinity'") == "rollup"


def test_a_group_with_and_without_times_leaves_the_answer_to_the_table(table):
    create(
        table, "SELECT coalesce((at AT TIME ZONE 'UTC')::date, '2026-03-25') AS day, count(*) FROM visits GROUP BY 1"
    )
    table.execute("INSERT INTO visits (at) VALUES (NULL)")
    assert route(table, "SELECT at::date, count(*) FROM visits GROUP BY 1") == "fallback"


def test_two_rollups_are_not_both_counted(table):
    create(table, "SELECT site, count(*) FROM visits GROUP BY 1", "a")
    create(table, "SELECT site, action, count(*) FROM visits GROUP BY 1, 2", "b")
    assert route(table, "SELECT count(*) FROM visits") == "rollup"
    assert [node["Rollup"] for node in executed_nodes(table, "SELECT count(*) FROM visits")] == [["a"]]


def test_the_query_must_imply_the_rollups_where(table):
    create(table, "SELECT site, count(DISTINCT id) FROM visits WHERE cents > 9 AND site >= 0 GROUP BY 1")
    assert route(table, "SELECT count(DISTINCT id) FROM visits WHERE site = 1 AND cents > 9") == "rollup"
    assert route(table, "SELECT count(DISTINCT id) FROM visits WHERE site = 1 AND cents > 10") == "plain"
    assert route(table, "SELECT count(DISTINCT id) FROM visits WHERE site = 1") == "plain"


def test_a_measures_filter_must_be_the_querys(table):
    create(table, "SELECT site, count(DISTINCT id) FILTER (WHERE cents > 9) FROM visits GROUP BY 1")
    assert route(table, "SELECT count(DISTINCT id) FILTER (WHERE site = 1 AND cents > 9) FROM visits") == "rollup"
    assert route(table, "SELECT count(DISTINCT CASE WHEN cents > 9 THEN id END) FROM visits") == "rollup"
    assert route(table, "SELECT count(DISTINCT id) FROM visits") == "plain"
    assert route(table, "SELECT count(id) FROM visits") == "plain"


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("SELECT tag, count(*) FROM visits, unnest(ARRAY[1, 2]) tag GROUP BY 1", {}),
        ("SELECT site, count(*) FROM visits GROUP BY 1", {"on_delete": "'keep'"}),
        ("SELECT site, count(*) FROM visits GROUP BY 1", {"on_drop": "'keep'"}),
        ("SELECT site, count(*) FROM visits GROUP BY 1", {"fill": "false"}),
    ],
)
def test_rollups_that_are_passed_over(table, query, options):
    create(table, query, **options)
    table.execute("DELETE FROM visits WHERE id < 0")
    assert route(table, "SELECT count(*) FROM visits") == "plain"


def test_only_is_respected(table):
    create(table, "SELECT count(*) FROM ONLY visits")
    assert route(table, "SELECT count(*) FROM visits") == "rollup"
    table.execute("CREATE TABLE child () INHERITS (visits); INSERT INTO child SELECT * FROM visits LIMIT 9")
    assert route(table, "SELECT count(*) FROM visits") == "plain"
    assert route(table, "SELECT count(*) FROM ONLY visits") == "rollup"


def test_bitmaps_in_a_rollup_serve_distinct_counts(table):
    table.execute("SELECT rb_dictionary_create('numbers', 'uuid')")
    create(
        table,
        "SELECT (at AT TIME ZONE 'UTC')::date AS day, rb_agg(id) a, rb_agg(rb_id('numbers', visitor)) b"
        " FROM visits GROUP BY 1",
    )
    assert route(table, f"SELECT count(DISTINCT id), count(DISTINCT visitor) FROM visits WHERE {RAGGED}") == "edges"
    assert route(table, f"SELECT rb_to_array(rb_agg(rb_id('numbers', visitor))) FROM visits WHERE {RAGGED}") == "edges"


def test_text_and_padded_text_are_counted_by_their_own_equality(table):
    table.execute("ALTER TABLE visits ADD login text; UPDATE visits SET login = id % 9 || repeat(' ', site)")
    create(table, "SELECT count(DISTINCT login) FROM visits", "a")
    assert route(table, "SELECT count(DISTINCT login::bpchar) FROM visits") == "plain"
    table.execute("CREATE TABLE codes AS SELECT '1'::char(4) AS code; ANALYZE codes")
    assert route(table, "SELECT count(DISTINCT login) FROM visits JOIN codes ON login::varchar = code") == "plain"
    table.execute("SELECT bitkit_rollup_drop('a')")
    create(table, "SELECT count(DISTINCT login::bpchar) FROM visits", "b")
    assert route(table, "SELECT count(DISTINCT login::bpchar) FROM visits") == "rollup"
    assert route(table, "SELECT count(DISTINCT login) FROM visits") == "plain"


def test_deleted_groups_raise_no_error_and_give_no_row(table):
    table.execute(DAILY)
    table.execute("DELETE FROM visits WHERE site = 0")
    assert route(table, "SELECT 6 / site, count(*) FROM visits GROUP BY 1") == "rollup"


def test_numeric_sums_keep_their_scale_and_their_special_values(table):
    table.execute("ALTER TABLE visits ADD price numeric; UPDATE visits SET price = round(cents / 7.0, site + 1)")
    table.execute("UPDATE visits SET price = 'Infinity' WHERE action = 'buy' AND cents = 1; ANALYZE visits")
    create(table, "SELECT (at AT TIME ZONE 'UTC')::date AS day, site, action, sum(price) FROM visits GROUP BY 1, 2, 3")
    assert (
        route(table, f"SELECT site, action, sum(price), avg(price) FROM visits WHERE {RAGGED} GROUP BY 1, 2") == "edges"
    )


def test_a_result_that_outgrows_memory_comes_from_the_table(table):
    create(table, "SELECT id, count(*) FROM visits GROUP BY 1")
    table.execute("SET work_mem = 64; SET enable_hashagg = off; SET cpu_operator_cost = 0.1")
    assert route(table, "SELECT repeat(id::text, 200), count(*) FROM visits GROUP BY 1") == "fallback"


def test_without_an_index_aligned_ranges_still_use_the_rollup(table):
    table.execute(DAILY)
    table.execute("DROP INDEX visits_at_idx")
    assert route(table, "SELECT count(*) FROM visits WHERE at >= '2026-03-22' AND at < '2026-03-23'") == "rollup"


def test_a_range_reads_only_the_groups_in_it(table):
    table.execute(DAILY)
    query = "SELECT count(*) FROM visits WHERE site = 1 AND at >= '2026-03-22' AND at < '2026-03-24 01:00'"
    (node,) = executed_nodes(table, query)
    edge_rows = table.value(
        "SELECT count(*) FROM visits WHERE site = 1 AND at BETWEEN '2026-03-24' AND '2026-03-24 01:00'"
    )
    assert (node["Groups Read"], node["Edge Rows Read"]) == (2 * 3, edge_rows)
