"""The recipes of docs/recipes.md, run as written on other events, against plain SQL."""

import pytest
from support import TOP, database
from test_docs import SQL_BLOCK

SEEDED = """
    INSERT INTO events
    SELECT abs(hashint4(i) % 900) * 997, (ARRAY['pv', 'pv', 'buy', 'cart', 'fav'])[abs(hashint4(-i) % 5) + 1],
           '2026-01-01'::date + i % 45
    FROM generate_series(1, 6000) i"""
TAOBAO = "INSERT INTO events SELECT uid, behaviour, '1970-01-01'::date + at / 86400 FROM raw WHERE at > 1511000000"
AWKWARD = """
    DELETE FROM events WHERE day = (SELECT max(day) - 4 FROM events) OR behaviour = 'fav';
    INSERT INTO events SELECT NULL, tag, max(day) FROM events, unnest('{pv,ghost}'::text[]) tag GROUP BY tag"""


@pytest.fixture(scope="module", params=["seeded", "taobao"])
def shop(request):
    example, *recipes = SQL_BLOCK.findall((TOP / "docs/recipes.md").read_text())
    with database() as db:
        db.execute(example + "TRUNCATE events")
        if request.param == "taobao":
            db.execute("CREATE TABLE raw (uid bigint, item bigint, category bigint, behaviour text, at int)")
            with db.cursor().copy("COPY raw FROM STDIN (FORMAT csv)") as copy:
                copy.write((request.getfixturevalue("real_data") / "taobao-sample.csv").read_bytes())
        db.execute(TAOBAO if request.param == "taobao" else SEEDED)
        db.execute(AWKWARD)
        db.execute("\n".join(line for line in "".join(recipes).splitlines() if "=> ERROR" not in line))
        db.execute("CREATE TABLE visits AS SELECT DISTINCT user_id, day FROM events WHERE user_id IS NOT NULL")
        db.execute("CREATE INDEX ON visits (day, user_id); ANALYZE visits")
        yield db


def users_of(db, tag):
    query = "SELECT ARRAY(SELECT DISTINCT user_id FROM events WHERE behaviour = %s AND user_id = user_id ORDER BY 1)"
    return db.value(query, [tag])


def test_tags_and_segments(shop):
    for tag in ("pv", "buy", "ghost"):
        assert shop.value("SELECT rb_to_array(rb_segment('tags', %s))", [tag]) == users_of(shop, tag)
    plain = """SELECT user_id FROM events WHERE user_id IS NOT NULL GROUP BY 1
               HAVING bool_or(behaviour = 'buy') AND bool_or(behaviour = 'pv') AND NOT bool_or(behaviour = 'cart')
               ORDER BY 1"""
    assert shop.rows("SELECT rb_iterate(rb_segment('tags', 'buy and pv and not cart'))") == shop.rows(plain) != []


def test_active_users(shop):
    count = "(SELECT count(DISTINCT user_id) FROM visits v WHERE v.day BETWEEN d - {} AND d)".format
    plain = f"""
        SELECT d, {count(0)}, {count(6)}, {count(29)},
               (SELECT count(*) FROM (SELECT FROM visits v WHERE v.day BETWEEN d - 2 AND d
                                      GROUP BY user_id HAVING count(*) = least(3, n + 1)) loyal)
        FROM (SELECT min(day) AS first, max(day) AS last FROM events) span, generate_series(0, last - first) n,
             LATERAL (SELECT first + n) calendar(d)
        ORDER BY d"""
    days = shop.rows("SELECT * FROM active_users ORDER BY day")
    assert days == shop.rows(plain)
    assert days[-5][1] == days[-3][4] == 0 < days[-1][4]


def test_retention(shop):
    plain = """
        SELECT first_day, day - first_day, size, count(*)
        FROM (SELECT user_id, min(day) AS first_day, count(*) OVER (PARTITION BY min(day)) AS size
              FROM visits GROUP BY user_id) cohorts
        JOIN visits USING (user_id) WHERE day - first_day BETWEEN 1 AND 30 GROUP BY 1, 2, 3 ORDER BY 1, 2"""
    assert shop.rows("SELECT * FROM retention WHERE returned > 0 ORDER BY 1, 2") == shop.rows(plain) != []


@pytest.mark.parametrize("tag", ["pv", "ghost"])
def test_paging(shop, tag):
    listed, query = [], "SELECT ARRAY(SELECT audience_page(rb_segment('tags', %s), 37, %s))"
    while page := shop.value(query, [tag, listed[-1] if listed else None]):
        assert len(page) <= 37
        listed += page
    assert listed == users_of(shop, tag)
