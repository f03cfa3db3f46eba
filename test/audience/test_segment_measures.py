"""Counts, sums and days in segments, against a model in Python and against plain SQL on real data."""

import operator
import random
from collections import defaultdict
from datetime import timedelta

import pytest
from activity import FIRST_DAY, TAGS, draw_events, draw_keys, load, load_taobao
from support.roaring_model import both_widths

AS_OF = FIRST_DAY + timedelta(17)

# Each tests how many days before AS_OF an event is.
WINDOWS = {
    "": lambda age: True,
    "[3d]": lambda age: 0 <= age < 3,
    "[2w]": lambda age: 0 <= age < 14,
    " [10 days]": lambda age: 0 <= age < 10,
    "[,7d)": lambda age: age >= 7,
    "[2 weeks,1w)": lambda age: 7 <= age < 14,
    "[2026-01-01,yesterday]": lambda age: 1 <= age <= 5,
}
COMPARISONS = {
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "!=": operator.ne,
}
MEASURES = {
    "count({})": (len, [-1, 0, 1, 1, 2, 2, 3, 5]),
    "Days ( {} )": (lambda events: len({event.day for event in events}), [-1, 0, 1, 2, 3, 4, 2**63 - 1]),
    "{}": (lambda events: len({event.day for event in events}), [0, 1, 2, 3, -(2**63)]),
    "sum(spend, {})": (lambda events: sum(event.cents or 0 for event in events), [-30, 0, 5, 25, 100, 70000]),
}


def within(window, events):
    return [event for event in events if WINDOWS[window]((AS_OF - event.day).days)]


def draw_term(rng):
    tags, window = rng.sample(TAGS, rng.choice([1, 1, 2])), rng.choice(list(WINDOWS))
    rows = (tags[0] if len(tags) == 1 else f"({' or '.join(tags)})") + window

    def chosen(events):
        return [event for event in within(window, events) if event.tag in tags]

    if rng.random() < 0.2:
        return rows, lambda events: bool(chosen(events))
    form, symbol = rng.choice(list(MEASURES)), rng.choice(list(COMPARISONS))
    measure, numbers = MEASURES[form]
    number = rng.choice(numbers)
    return f"{form.format(rows)} {symbol} {number}", lambda events: COMPARISONS[symbol](measure(chosen(events)), number)


def draw_expression(rng, depth):
    """An expression, and whether it holds for a person who has some events."""
    if depth == 0:
        return draw_term(rng)
    (left, left_holds), (right, right_holds) = draw_expression(rng, depth - 1), draw_expression(rng, depth - 1)
    word, join = rng.choice([("and", operator.and_), ("or", operator.or_), ("and not", operator.gt)])
    window = rng.choice(["", "", *WINDOWS])
    return (
        f"({left} {word} {right}){window}",
        lambda events: join(left_holds(within(window, events)), right_holds(within(window, events))),
    )


@both_widths
@pytest.mark.parametrize(("count", "people", "spread"), [(1000, 100, 70001), (7000, 500, 97)], ids=["thin", "dense"])
def test_drawn_expressions(db, width, count, people, spread):
    events = draw_events(width.bits, count, people, 20, spread)
    sources = load(db, width, events)
    rng = random.Random(width.bits + count)
    query = width.sql("SELECT RB_to_array(RB_segment(%s, %s, %s, keys => %s))")
    answered = 0
    for number in range(60):
        (expression, holds), (keys, tenants) = draw_expression(rng, number % 3), draw_keys(rng)
        if holds([]):
            assert db.error(query, ["stored", expression, AS_OF, keys]).sqlstate == "22023", expression
            expression = f"(buy or click or refund) and {expression}"
        by_person = defaultdict(list)
        for event in events:
            if event.tenant in tenants:
                by_person[event.id].append(event)
        expected = sorted(person for person, own in by_person.items() if holds(own))
        answered += bool(expected)
        db.execute(f"SET work_mem = '{rng.choice(['64kB', '4MB'])}'")
        for source in sources[: 3 if number % 10 == 0 else 2]:
            assert sorted(db.value(query, [source, expression, AS_OF, keys])) == expected, (source, expression, keys)
    assert answered > 20


def test_totals_of_every_size_and_density(db):
    """Stored, inline, thin and full indexes are added in different ways, and one sum may need several."""
    db.execute("""
        CREATE TABLE events AS
        SELECT day, id * step AS id, (hashint4(id + day) % 1000)::bigint AS cents
        FROM (VALUES (0, 40000, 1), (1, 30000, 3), (2, 30000, 5), (3, 300, 7), (4, 50, 70001), (5, 40000, 2))
             v(day, people, step), generate_series(1, people) id;
        CREATE TABLE daily AS
        SELECT 'buy' AS tag, date '2026-03-01' + day AS day, rb_agg(id) users, bsi_sum_agg(id, cents) "Spend",
               bsi64_sum_agg(id, cents) wide, bsi_sum_agg(id, cents << 52) huge,
               bsi_sum_agg(id, 1::bigint << 62) too_much
        FROM events GROUP BY day""")
    for first, last, work_mem in [(0, 5, "4MB"), (0, 5, "64kB"), (1, 4, "4MB"), (3, 4, "4MB"), (1, 1, "4MB")]:
        db.execute(f"SET work_mem = '{work_mem}'")
        expected = db.value(f"""SELECT rb_agg(id) FROM (SELECT id FROM events WHERE day BETWEEN {first} AND {last}
                                                        GROUP BY id HAVING sum(cents) > 300) s""")
        for column, comparison in (("Spend", "> 300"), ("Spend", ">= 301"), ("WIDE", "> 300")):
            term = f"sum({column}, buy[2026-03-0{first + 1},2026-03-0{last + 1}]) {comparison}"
            assert db.value("SELECT rb_segment('daily', %s) = %s", [term, expected]), term
    assert db.value("""SELECT rb_segment('daily', 'sum(huge, buy[2026-03-02,2026-03-03]) < 0')
                              = rb_segment('daily', 'sum(wide, buy[2026-03-02,2026-03-03]) < 0')""")
    assert db.error("SELECT rb_segment('daily', 'sum(too_much, buy) > 0')").sqlstate == "22003"
    assert db.error("SELECT rb_segment('daily', 'sum(users, buy) > 0')").sqlstate == "42804"
    assert db.error("SELECT rb_segment('daily', 'sum(spent, buy) > 0')").sqlstate == "42703"


@pytest.mark.parametrize(
    ("expression", "condition"),
    [
        ("count(pv[3d]) >= 30", "count(*) FILTER (WHERE action = 'pv' AND day >= '2017-12-01') >= 30"),
        ("days(buy or cart) >= 3", "count(DISTINCT day) FILTER (WHERE action IN ('buy', 'cart')) >= 3"),
        ("sum(spend, buy) > 5000000", "sum(category) FILTER (WHERE action = 'buy') > 5000000"),
        ("pv and count(buy) < 2", "bool_or(action = 'pv') AND count(*) FILTER (WHERE action = 'buy') < 2"),
        ("buy[,3d) and not buy[3d]", "max(day) FILTER (WHERE action = 'buy') < '2017-12-01'"),
    ],
)
def test_taobao(db, real_data, expression, condition):
    load_taobao(db, real_data)
    expected = db.value(f"SELECT ARRAY(SELECT id FROM events GROUP BY id HAVING {condition} ORDER BY id)")
    assert 5 < len(expected) < 110
    assert db.value("SELECT rb_to_array(rb_segment('daily', %s, '2017-12-03'))", [expression]) == expected
