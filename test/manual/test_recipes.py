"""The active users of docs/audiences.md, run as written on other events, against plain SQL."""

import pytest
from support import TOP, database
from test_docs import SQL_BLOCK

SEEDED = """
    INSERT INTO visits SELECT abs(hashint4(i) % 900) * 997, '2026-01-01'::date + i % 45
    FROM generate_series(1, 6000) i"""
TAOBAO = "INSERT INTO visits SELECT uid, '1970-01-01'::date + at / 86400 FROM raw WHERE at > 1511000000"
AWKWARD = """
    DELETE FROM visits WHERE day = (SELECT max(day) - 4 FROM visits);
    INSERT INTO visits SELECT NULL, max(day) FROM visits"""


@pytest.fixture(params=["seeded", "taobao"])
def shop(request):
    [recipe] = [
        block for block in SQL_BLOCK.findall((TOP / "docs/audiences.md").read_text()) if "active_users" in block
    ]
    with database() as db:
        db.execute(recipe + "TRUNCATE visits")
        if request.param == "taobao":
            db.execute("CREATE TABLE raw (uid bigint, item bigint, category bigint, behaviour text, at int)")
            with db.cursor().copy("COPY raw FROM STDIN (FORMAT csv)") as copy:
                copy.write((request.getfixturevalue("real_data") / "taobao-sample.csv").read_bytes())
        db.execute(TAOBAO if request.param == "taobao" else SEEDED)
        db.execute(AWKWARD)
        db.execute("CREATE TABLE seen AS SELECT DISTINCT user_id, day FROM visits WHERE user_id IS NOT NULL")
        db.execute("CREATE INDEX ON seen (day, user_id); ANALYZE seen")
        yield db


def test_active_users(shop):
    count = "(SELECT count(DISTINCT user_id) FROM seen v WHERE v.day BETWEEN d - {} AND d)".format
    plain = f"""
        SELECT d, {count(0)}, {count(6)},
               (SELECT count(*) FROM (SELECT FROM seen v WHERE v.day BETWEEN d - 2 AND d
                                      GROUP BY user_id HAVING count(*) = least(3, n + 1)) loyal)
        FROM (SELECT min(day) AS first, max(day) AS last FROM visits) span, generate_series(0, last - first) n,
             LATERAL (SELECT first + n) calendar(d)
        ORDER BY d"""
    days = shop.rows("SELECT * FROM active_users ORDER BY day")
    assert days == shop.rows(plain)
    assert days[-5][1] == days[-3][3] == 0 < days[-1][3]


def test_paging(shop):
    page_after = "SELECT rb_to_array(rb_select(rb_or_agg(users), 37, range_start => %s + 1)) FROM days"
    listed = []
    while page := shop.value(page_after, [listed[-1] if listed else -1]):
        assert len(page) <= 37
        listed += page
    assert listed == shop.value("SELECT ARRAY(SELECT DISTINCT user_id FROM seen ORDER BY 1)")
