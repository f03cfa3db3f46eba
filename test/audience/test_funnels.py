"""rb_funnel_agg against self-joins in plain SQL."""

import itertools
import random

import pytest
from support.roaring_model import both_widths

STEPS = "ARRAY[kind & 1 = 1, kind & 2 = 2, nullif(kind & 4 = 4, false)]"


def draw(expression, below):
    return f"mod(hashint8extended({expression}, 7) & 281474976710655, {below})"


def load(db, rows, ids, times, groups=1, spread=1):
    """Ids and times lie on both sides of zero. An event may be several steps, or none."""
    db.execute(f"""
        CREATE TABLE events AS
        SELECT {draw("n", groups)} AS part, ({draw("-n", ids)} - {ids // 2}) * {spread} AS id,
               {draw("n + 10000000", times)} - {times // 2} AS at,
               ('{{0,1,1,2,2,4,4,3,6,7}}'::int[])[1 + {draw("n + 20000000", 10)}] AS kind
        FROM generate_series(1, {rows}) n;
        ANALYZE events""")


def by_joins(db, within, part="part"):
    """For each group, the sorted ids of each step."""
    limit = "true" if within is None else f"c.at - b.start <= {within}"
    chain = f"""SELECT part, id, start, c.at, used || c.row AS used FROM %s b JOIN e c USING (part, id)
                WHERE c.kind & %d > 0 AND c.at >= b.at AND c.row <> ALL (used) AND {limit}"""
    rows = db.rows(f"""
        WITH e AS (SELECT {part} AS part, id, at, kind, ctid AS row FROM events),
             s1 AS (SELECT part, id, at AS start, at, ARRAY[row] AS used FROM e WHERE kind & 1 = 1),
             s2 AS ({chain % ("s1", 2)}), s3 AS ({chain % ("s2", 4)})
        SELECT part, array_agg(DISTINCT id) FILTER (WHERE step = 1), array_agg(DISTINCT id) FILTER (WHERE step = 2),
               array_agg(DISTINCT id) FILTER (WHERE step = 3)
        FROM (SELECT part, id, 1 FROM s1 UNION SELECT part, id, 2 FROM s2 UNION SELECT part, id, 3 FROM s3
              UNION SELECT part, 0, 0 FROM e) reached(part, id, step) GROUP BY part""")
    return {part: [ids or [] for ids in steps] for part, *steps in rows}


def listed(db, funnels, prefix="rb"):
    """The same from a query of (part, funnel)."""
    steps = ", ".join(f"{prefix}_to_array(f[{i}])" for i in (1, 2, 3))
    rows = db.rows(f"SELECT part, {steps} FROM ({funnels}) funnels(part, f)")
    return {part: [sorted(ids) for ids in steps] for part, *steps in rows}


def temporary_files(db):
    return db.value("SELECT count(*) FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%'")


@both_widths
@pytest.mark.parametrize("within", [None, 0, 9])
def test_random_events(db, width, within):
    load(db, 20000, 3000, 40, spread=7 if width.bits == 32 else 3 * 10**15)
    expected = by_joins(db, within)
    seconds = f", interval '{within} s'"
    for at, limit in [("at", f", {within}"), ("to_timestamp(at)", seconds), ("to_timestamp(at)::timestamp", seconds)]:
        call = f"{width.prefix}_funnel_agg(id, {at}, {STEPS}{'' if within is None else limit})"
        query = f"SELECT 0, {call} FROM events"
        for work_mem, batches in [("64kB", True), ("64MB", True), ("64kB", False)]:
            db.execute(f"SET work_mem = '{work_mem}'; SET bitkit.enable_batch_scan = {batches}")
            assert ("Bitkit Batch" in db.plan(query)) == batches
            assert listed(db, query, width.prefix) == expected


def test_batches_of_stored_steps_that_are_read_again(db):
    load(db, 20000, 3000, 40, groups=3)
    db.execute(f"ALTER TABLE events ADD steps boolean[] GENERATED ALWAYS AS ({STEPS}) STORED; SET work_mem = '64kB'")
    query = """SELECT g, (SELECT rb_funnel_agg(id, at, steps, g * 0 + 9) FROM events WHERE part = g)
               FROM generate_series(0, 2) g"""
    assert "Bitkit Batch" in db.plan(query)
    assert listed(db, query) == by_joins(db, 9)
    assert db.error(f"SELECT rb_funnel_agg(id, at, {STEPS}) FROM events WHERE 1 / (id - 7) < 9").sqlstate == "22012"
    assert temporary_files(db) == 0


@pytest.mark.slow
@pytest.mark.parametrize("groups", [7, 300, 5000])
def test_groups_share_work_mem(db, groups):
    load(db, 60000, max(12000 // groups, 3), 1000, groups)
    expected = by_joins(db, 300)
    query = f"SELECT part, rb_funnel_agg(id, at, {STEPS}, 300) FROM events GROUP BY part"
    db.execute("SET work_mem = '64kB'; SET enable_sort = off")
    assert "HashAggregate" in db.plan(query)
    assert listed(db, query) == expected
    db.execute("RESET enable_sort; SET enable_hashagg = off")
    assert listed(db, query) == expected
    assert temporary_files(db) == 0


def test_grouping_sets_and_parallel_plans(db):
    load(db, 40000, 8000, 1000, groups=3)
    expected = by_joins(db, 300) | by_joins(db, 300, "-1")
    query = f"SELECT coalesce(part, -1), rb_funnel_agg(id, at, {STEPS}, 300) FROM events GROUP BY ROLLUP (part)"
    db.execute("SET work_mem = '64kB'")
    assert listed(db, query) == expected
    db.force_parallel()
    assert "Gather" in db.plan(query)
    assert listed(db, query) == expected


@pytest.mark.parametrize("reach", [99, 2])
def test_window_frames(db, reach):
    load(db, 48000, 8000, 1000, groups=6)
    db.execute("SET work_mem = '64kB'")
    call = f"rb_funnel_agg(id, at, {STEPS}, 300)"
    framed = f"""SELECT DISTINCT ON (part) part, {call} OVER (ORDER BY part RANGE {reach} PRECEDING) FROM events"""
    if reach == 2:
        # A frame that loses rows is recomputed, once for each group of peers.
        framed = framed.replace("FROM events", "FROM events WHERE id % 4 = 0")
    condition = "id % 4 = 0" if reach == 2 else "true"
    separate = f"""SELECT last, {call} FROM generate_series(0, 5) last, events
                   WHERE part BETWEEN last - {reach} AND last AND {condition} GROUP BY last"""
    assert listed(db, framed) == listed(db, separate)


def test_one_id_with_many_events(db):
    """Only the last start is near enough to the last two steps."""
    db.execute("SET work_mem = '64kB'")
    query = """SELECT #(rb_funnel_agg(5, n * 10, ARRAY[n < 50000, n = 50000, n = 50001], %s) )[3]
               FROM (SELECT n FROM generate_series(1, 50001) n ORDER BY hashint4(n)) shuffled"""
    assert [db.value(query, [within]) for within in (19, 20)] == [0, 1]


def test_extreme_times_and_32_steps(shared_db):
    extremes = "(VALUES (-9223372036854775808, '{t,f}'::bool[]), (9223372036854775807, '{f,t}')) e(at, steps)"
    assert shared_db.row(
        f"""SELECT #(rb_funnel_agg(1, at, steps))[2], #(rb_funnel_agg(1, at, steps, 9223372036854775807))[2]
            FROM {extremes}"""
    ) == (1, 0)
    assert shared_db.value("""
        SELECT ARRAY(SELECT #unnest(f)) FROM (
            SELECT rb_funnel_agg(id, at, array_fill(true, '{32}')) f
            FROM generate_series(1, 40) id, generate_series(1, id) at) s""") == list(range(40, 8, -1))


def test_rows_of_one_instant_in_any_order_each_once(db):
    draw = random.Random(5)
    people = [[draw.randrange(32) & draw.randrange(32) for _ in range(draw.randint(1, 6))] for _ in range(400)]
    db.execute("CREATE TABLE tied (id int, kind int)")
    db.cursor().executemany("INSERT INTO tied SELECT %s, unnest(%s::int[])", list(enumerate(people)))

    def reaches(kinds, depth):
        orders = itertools.permutations(kinds, depth)
        return any(all(kind >> step & 1 for step, kind in enumerate(order)) for order in orders)

    steps = ", ".join(f"kind & {1 << step} > 0" for step in range(5))
    found = db.rows(f"SELECT rb_to_array(unnest(rb_funnel_agg(id, 0, ARRAY[{steps}], 0))) FROM tied")
    assert found == [([id for id, kinds in enumerate(people) if reaches(kinds, depth)],) for depth in range(1, 6)]


def test_a_crowded_instant_keeps_the_row_that_matters(shared_db):
    query = """SELECT #(rb_funnel_agg(1, 0, ARRAY[true, n = 5000, n > 1, n = %s]))[4] FROM generate_series(1, 5000) n"""
    assert [shared_db.value(query, [last]) for last in (4999, 5000)] == [1, 0]


@both_widths
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/Sao_Paulo"])
def test_dates_count_whole_days(db, width, zone):
    """Each id takes a week from one day of 2018, on either side of the clock changes."""
    db.execute(f"""SET timezone = '{zone}'; CREATE TABLE weeks AS
        SELECT id, date '2018-01-01' + id + 7 * step AS day, step
        FROM generate_series(0, 364) id, generate_series(0, 1) step
        UNION ALL VALUES (-1, date '1999-12-30', 0), (-1, '2000-01-06', 1),
                         (-2, '2026-01-01', 0), (-2, 'infinity', 1)""")
    query = f"SELECT #({width.prefix}_funnel_agg(id, day, ARRAY[step = 0, step = 1]%s))[2] FROM weeks"
    for batches in (True, False):
        db.execute(f"SET bitkit.enable_batch_scan = {batches}")
        assert [db.value(query % within) for within in (", '7 days'", ", '167 hours'", "")] == [366, 0, 367]


def test_a_day_is_24_hours(shared_db):
    shared_db.execute("SET timezone = 'Europe/Berlin'")
    query = """SELECT #(rb_funnel_agg(1, at::timestamptz, '{t,t}', interval '1 day'))[2]
               FROM unnest(ARRAY['2026-03-28 12:00', %s]) at"""
    assert [shared_db.value(query, [end]) for end in ("2026-03-29 13:00", "2026-03-29 13:01")] == [1, 0]


def test_rows_that_do_not_count(shared_db):
    assert shared_db.value("SELECT rb_funnel_agg(1, 1, '{t}') WHERE false") is None
    rows = "(VALUES (NULL, 1, '{t}'::bool[]), (1, NULL, '{t}'), (1, 1, NULL)) e(id, at, steps)"
    assert shared_db.value(f"SELECT rb_funnel_agg(id, at, steps) FROM {rows}") is None
    assert shared_db.value("SELECT rb_funnel_agg(1, 1, '{f,NULL}') = ARRAY['{}', '{}']::roaringbitmap[]")


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ("n, n, '{t}', -1", "22023"),
        ("n, n, '{t}', n", "22023"),
        ("n, n, '{t}', NULL", "22004"),
        ("n, now(), '{t}', NULL", "22004"),
        ("n, now(), '{t}', '1 month'", "22023"),
        ("n, now(), '{t}', '1 day -25 hours'", "22023"),
        ("n, now(), '{t}', n * interval '1 s'", "22023"),
        ("n, n, '{}'", "22023"),
        ("n, n, '{{t},{t}}'", "22023"),
        ("n, n, array_fill(true, ARRAY[n])", "22023"),
        ("n, n, array_fill(true, '{33}')", "54000"),
        ("2147483646::bigint + n, n, '{t}'", "22003"),
    ],
)
def test_bad_arguments(shared_db, arguments, sqlstate):
    shared_db.execute("CREATE TABLE IF NOT EXISTS two AS SELECT generate_series(1, 2) n")
    for rows in ("generate_series(1, 2) n", "two"):
        assert shared_db.error(f"SELECT rb_funnel_agg({arguments}) FROM {rows}").sqlstate == sqlstate


def test_the_file_goes_with_the_query(db):
    notices = []
    db.add_notice_handler(notices.append)
    db.execute("SET work_mem = '64kB'")
    query = "SELECT rb_funnel_agg(n, 1 / (%d - n), '{t}') FROM (SELECT generate_series(1, 20000) n) s"
    assert db.error(query % 19000).sqlstate == "22012"
    db.execute(f"DO $$ BEGIN EXECUTE $q${query % 19000}$q$; EXCEPTION WHEN division_by_zero THEN END $$")
    for end in ("COMMIT", "ROLLBACK", "ROLLBACK TO s; COMMIT"):
        db.execute(f"BEGIN; SAVEPOINT s; DECLARE c CURSOR FOR {query % 0} GROUP BY n > 10000; FETCH c")
        assert temporary_files(db) > 0
        db.execute(end)
        assert temporary_files(db) == 0
    db.execute("SET temp_file_limit = '100kB'")
    assert db.error(query % 0).sqlstate == "53400"
    assert temporary_files(db) == 0
    assert not notices


@pytest.mark.unsanitized
def test_memory_stays_near_work_mem(db):
    db.execute("SET work_mem = '1MB'; SET enable_sort = off")
    plan = db.value("""EXPLAIN (ANALYZE, FORMAT JSON) SELECT rb_funnel_agg(n % 999, n, '{t}')
                       FROM (SELECT generate_series(1, 500000) n) s GROUP BY n % 100""")[0]["Plan"]
    assert plan["Peak Memory Usage"] < 3000


@pytest.mark.large
def test_100_million_events(db):
    """Each id has the steps in order, and a third of them are too slow."""
    assert db.row("""
        SELECT #f[1], #f[2] FROM (
            SELECT rb_funnel_agg(n % 3000000 * 7, n / 3000000 * (1 + (n % 3 = 0)::int),
                                 ARRAY[n < 3000000, n >= 3000000], 1) f
            FROM (SELECT generate_series(0, 99999999) n) events) s""") == (3000000, 2000000)
