"""bitkit_retention against a model in Python, and against plain SQL on real data."""

import random
from datetime import date, timedelta

import pytest
from activity import FIRST_DAY, TAGS, draw_events, draw_keys, load, load_taobao
from support.roaring_model import both_widths

REPORT = "SELECT cohort, period, size, users, rate, rb64_to_array(members) FROM bitkit_retention({})"


def start_of(day, unit):
    return {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[unit]


def model(events, start_tag, return_tag, unit, as_of, periods, or_later):
    events = [event for event in events if event.day <= as_of]
    calendar = sorted({start_of(FIRST_DAY + timedelta(n), unit) for n in range((as_of - FIRST_DAY).days + 1)})
    cohort_of, returns = {}, {}
    for event in sorted(events, key=lambda event: event.day):
        if event.tag == start_tag:
            cohort_of.setdefault(event.id, start_of(event.day, unit))
        if event.tag == return_tag:
            returns.setdefault(event.id, []).append(start_of(event.day, unit))
    for cohort in sorted(set(cohort_of.values())):
        people = sorted(person for person in cohort_of if cohort_of[person] == cohort)
        for period, start in enumerate(calendar[calendar.index(cohort) :][: None if periods is None else periods + 1]):
            back = [p for p in people if any(at == start or (or_later and at > start) for at in returns.get(p, []))]
            yield cohort, period, len(people), len(back), len(back) / len(people), back


@both_widths
def test_drawn_reports(db, width):
    events = draw_events(width.bits, 700, 200, 80, spread=70001 if width.bits == 32 else 2**40 + 1)
    sources = load(db, width, events)
    rng = random.Random(width.bits)
    rows = 0
    for number in range(60):
        keys, tenants = draw_keys(rng)
        question = [rng.choice(TAGS), rng.choice(TAGS), rng.choice(["day", "week", "month"])]
        question += [FIRST_DAY + timedelta(rng.randrange(-2, 100)), rng.choice([None, 0, 1, 5]), rng.random() < 0.5]
        expected = list(model([event for event in events if event.tenant in tenants], *question))
        query = REPORT.format("%s, %s, %s, %s, %s, periods => %s, or_later => %s, keys => %s")
        got = db.rows(query, [sources[number % 3], *question, keys])
        assert [(*row[:5], sorted(row[5])) for row in got] == expected, (question, keys)
        rows += len(got)
    assert rows > 1000


@pytest.mark.parametrize("unit", ["day", "week", "month"])
def test_taobao(db, real_data, unit):
    load_taobao(db, real_data)
    expected = db.rows(f"""
        WITH cohorts AS (SELECT id, date_trunc('{unit}', min(day)::timestamp) AS cohort
                         FROM events WHERE action = 'cart' GROUP BY id),
             buys AS (SELECT DISTINCT id, date_trunc('{unit}', day::timestamp) AS start
                      FROM events WHERE action = 'buy')
        SELECT cohort::date, n - 1, count(*), count(buys.id), count(buys.id)::float8 / count(*),
               coalesce(array_agg(buys.id ORDER BY buys.id) FILTER (WHERE buys.id IS NOT NULL), '{{}}')
        FROM cohorts CROSS JOIN generate_series(cohort, '2017-12-03', '1 {unit}') WITH ORDINALITY g(start, n)
             LEFT JOIN buys USING (id, start)
        GROUP BY 1, 2 ORDER BY 1, 2""")
    assert sum(row[2] for row in expected if row[1] == 0) == 81
    assert db.rows(REPORT.format(f"'daily', 'cart', 'buy', '{unit}', '2017-12-03'")) == expected


@pytest.fixture
def odd(db):
    db.execute("""CREATE TABLE odd (tag text, day date, users roaringbitmap);
                  INSERT INTO odd VALUES ('a', '-infinity', '{1}'), ('a', '2026-03-02', '{1,2}'), ('a', NULL, '{2,3}'),
                      ('a', 'infinity', '{4}'), ('a', '2026-03-09', NULL), ('help?', '2026-03-09', '{2}'),
                      ('trait', NULL, '{2}');
                  CREATE VIEW dayless AS SELECT tag, users FROM odd""")
    return db


def test_odd_days_and_tags(odd):
    monday = date(2026, 3, 2)
    expected = [(monday, 0, 1, 0, 0, []), (monday, 1, 1, 1, 1, [2])]
    assert odd.rows(REPORT.format("'odd', 'a', 'help?', ' Week', '2026-03-09'")) == expected
    assert odd.rows(REPORT.format("'odd', 'b?', 'a', 'week'")) == []


def test_large_stored_bitmaps(db):
    db.execute("""CREATE TABLE days AS SELECT 'a' AS tag, date '2026-03-01' + n AS day, rb_agg(id) AS users
                  FROM generate_series(1, 9) n, generate_series(n + 1, 90000, n + 1) id GROUP BY n""")
    first = {person for person in range(1, 90001) if any(person % n == 0 for n in range(2, 9))}
    second = {person for person in range(1, 90001) if person % 9 == 0 or person % 10 == 0}
    report = "SELECT size, users FROM bitkit_retention('days', 'a', 'a', 'week', '2026-03-10')"
    assert db.rows(report) == [(len(first), len(first)), (len(first), len(first & second))]


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ("'odd', 'b', 'a', 'day'", "42704"),
        ("'odd', 'a', 'b', 'day'", "42704"),
        ("'odd', 'a', 'trait', 'day'", "22023"),
        ("'odd', 'a', 'a', 'year'", "22023"),
        ("'odd', 'a', 'a', 'day', periods => -1", "22023"),
        ("'odd', 'a', 'a', 'day', '-infinity'", "22008"),
        ("'odd', 'a', 'a', 'day', keys => '{\"tenant\": 1}'", "42703"),
        ("'odd', NULL, 'a', 'day'", "22004"),
        ("'dayless', 'a', 'a', 'day'", "42703"),
    ],
)
def test_bad_arguments(odd, arguments, sqlstate):
    assert odd.error(REPORT.format(arguments)).sqlstate == sqlstate


def test_a_long_report_can_be_cancelled(odd):
    odd.execute("SET statement_timeout = '50ms'")
    assert odd.error(REPORT.format("'odd', 'a', 'a', 'day', '5000000-01-01'")).sqlstate == "57014"
