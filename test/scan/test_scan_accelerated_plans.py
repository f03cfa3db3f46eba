"""Which ordinary queries the batch scan takes on an accelerated table, and what it leaves to the server."""

import pytest
from on_and_off import NODE, compare

TABLE_NODE = "Bitkit Batch Scan"


@pytest.fixture(scope="module")
def visits(shared_db):
    shared_db.execute(
        """CREATE TYPE mood AS ENUM ('sad', 'glad');
           CREATE TABLE visits AS SELECT g id, g % 7001 - 3000 uid, (g % 900) * 10000000000000000 big, g % 5 site,
               md5((g % 800)::text)::uuid visitor, 'u' || g % 700 login, ('v' || g % 60)::varchar(9) name,
               (g % 40)::char(3) code, int4send(g % 50) blob, date '2026-01-01' + g % 30 AS day,
               timestamptz '2026-01-01Z' + g * interval '1 min' AS at, (enum_range(NULL::mood))[g % 2 + 1] mood,
               g % 99 / 4.0 price, g % 77 / 7::float8 ratio FROM generate_series(1, 30000) g;
           CREATE INDEX ON visits (id);
           CREATE TABLE sites AS SELECT g site, 's' || g % 2 plan FROM generate_series(0, 4) g;
           ANALYZE; SELECT bitkit_accelerate('visits')"""
    )
    return shared_db


@pytest.fixture
def session(visits):
    with visits.another() as db:
        yield db


@pytest.mark.parametrize(
    "query",
    [
        *(
            f"SELECT count(DISTINCT {value}) FROM visits"
            for value in [
                "uid",
                "big",
                "visitor",
                "login",
                "name",
                "code",
                "blob",
                "day",
                "at",
                "mood",
                "login || site",
            ]
        ),
        "SELECT count(DISTINCT uid) FILTER (WHERE site = 1), count(DISTINCT CASE site WHEN 2 THEN uid END) FROM visits",
        "SELECT site, count(DISTINCT login), avg(price), sum(big), min(at), bool_and(uid < 0) FROM visits GROUP BY 1",
        "SELECT site, count(*) FROM visits GROUP BY 1",
        "SELECT DISTINCT site, login FROM visits",
        "WITH s AS MATERIALIZED (SELECT DISTINCT visitor FROM visits) SELECT count(*) FROM s",
        "SELECT sum(n), max(b) FROM (SELECT count(*) n, max(at) b FROM visits GROUP BY visitor) s",
        "SELECT floor(extract(epoch FROM at) / 3600) * 3600, count(DISTINCT visitor) FROM visits GROUP BY 1",
        "SELECT count(DISTINCT uid), sum(price), max(day) FROM visits WHERE site > 9",
    ],
)
def test_it_reads_the_table_in_batches_alone_and_with_workers(session, query):
    assert TABLE_NODE in session.plan(query)
    compare(session, query)
    session.force_parallel()
    assert "Bitkit Batch Partial Aggregate" in session.plan(query)
    compare(session, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(DISTINCT uid), sum(ratio) FROM visits",
        "SELECT count(DISTINCT ratio) FROM visits",
        "SELECT count(DISTINCT price) FROM visits",
        "SELECT price, count(*) FROM visits GROUP BY 1",
        "SELECT sum(DISTINCT site), avg(DISTINCT site) FROM visits",
        "SELECT count(DISTINCT uid + (random() < 2)::int) FROM visits",
        "SELECT site, count(DISTINCT uid) FROM visits GROUP BY ROLLUP (site)",
        "SELECT DISTINCT ON (site) site, id FROM visits ORDER BY site, id",
        "SELECT max(id) FROM visits",
        "SELECT count(DISTINCT plan) FROM sites",
    ],
)
def test_what_it_leaves_to_the_server(session, query):
    compare(session, query, batched=False)


@pytest.mark.icu
def test_a_nondeterministic_collation_is_left_to_the_server(session):
    session.execute(
        "CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    mixed = "CASE WHEN site = 1 THEN upper(login) ELSE 'u1' END COLLATE pg_temp.caseless"
    assert compare(session, f"SELECT count(DISTINCT {mixed}) FROM visits", batched=False) == [(140,)]
    assert len(compare(session, f"SELECT DISTINCT {mixed} FROM visits", batched=False)) == 140


@pytest.mark.parametrize(
    ("rows", "node"),
    [("visits WHERE id BETWEEN 100 AND 900", "Index"), ("visits JOIN sites USING (site) WHERE plan = 's1'", "Join")],
)
def test_another_plan_can_feed_the_count(session, rows, node):
    query = f"SELECT count(DISTINCT visitor) FROM {rows}"
    assert node in session.plan(query) and TABLE_NODE not in session.plan(query)
    compare(session, query)


@pytest.mark.parametrize("order", ["", "ORDER BY 1 DESC", "ORDER BY 2, 1 LIMIT 9"])
def test_groups_come_in_the_server_s_order(session, order):
    """The server sorts for count(DISTINCT), and so returns its groups in order even without ORDER BY."""
    query = f"SELECT login, count(DISTINCT uid) FROM visits GROUP BY 1 {order}"
    assert NODE in session.plan(query)
    found = session.rows(query)
    session.execute("SET bitkit.enable_batch_scan = off")
    assert found == session.rows(query)


def test_the_inner_side_of_a_loop_is_read_once(session):
    session.execute("SET enable_material = off")
    query = "SELECT * FROM sites LEFT JOIN (SELECT count(DISTINCT uid) n FROM visits GROUP BY site) s ON n > site"
    (scan,) = (line for line in session.plan(query, "ANALYZE").splitlines() if TABLE_NODE in line)
    assert "loops=1)" in scan
    assert len(compare(session, query)) == 25


def test_explain_names_the_arguments_of_a_subquery(session):
    query = "SELECT (SELECT count(DISTINCT uid) FILTER (WHERE (SELECT site > 2)) FROM visits)"
    assert "Output: (visits.site > 2)" in session.plan(query)
    compare(session, query)


@pytest.mark.parametrize(
    "keys",
    [
        "at::date",
        "date_trunc('hour', at), mood",
        "to_char(date_trunc('day', at AT TIME ZONE 'Europe/Paris'), 'YYYY-MM-DD HH24:00:00')",
        "floor(extract(epoch FROM at) / 3600) * 3600",
        "date_bin('2 hours', at, '2000-01-01')",
        "to_char(at, 'YYYY-MM-DD')",
    ],
)
def test_the_number_of_time_buckets_is_estimated_from_the_column_s_range(session, keys):
    """The server expects a group for each row. Sorting those would make the scan look dearer than the server's plan."""
    query = f"SELECT {keys}, count(DISTINCT login) FROM visits GROUP BY {keys} ORDER BY 1"
    estimate = session.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]["Plan Rows"]
    assert estimate == pytest.approx(len(compare(session, query)), rel=0.15)
