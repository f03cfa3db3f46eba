"""Groups beyond work_mem go to temporary files, and come back with the same results."""

import os

import pytest
from on_and_off import compare


@pytest.fixture(scope="module")
def events(shared_db):
    shared_db.execute(
        """CREATE TABLE events AS SELECT nullif(g % 30011, 5) uid, nullif(g % 40, 7) page, md5((g % 9001)::text) word,
               md5((g % 5003)::text)::uuid token FROM generate_series(1, 60000) g;
           ANALYZE events"""
    )
    return shared_db


def digest(select):
    return f"SELECT count(*), sum(hashtextextended(s::text, 0)) FROM ({select}) s"


def usage(db, select):
    plan = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {select}")[0]["Plan"]
    return plan["Peak Memory Usage"], plan["Temporary Files"]


@pytest.mark.parametrize(
    "select",
    [
        "SELECT uid, rb_agg(page), count(*), min(page), sum(page::bigint) FROM events GROUP BY uid",
        "SELECT word, hll_agg(token), max(uid) FILTER (WHERE page = 1) FROM events GROUP BY word",
        "SELECT token, page / 20, bsi_sum_agg(uid, page), hll_agg(page, 8) FROM events GROUP BY 1, 2",
        # Few groups, whose states or rows are large.
        "SELECT page / 4, bloom_agg(uid, 100000), count(*) FROM events GROUP BY 1",
        """SELECT page / 20, bloom_agg(uid, 500000), rb_agg(uid), rb64_agg(-uid), hll_agg(uid), bloom_agg(uid),
               hll_add_agg(hll_hash_integer(uid)), counting_bloom_agg(page, 99), bsi_sum_agg(uid, page),
               bsi_min_agg(page, uid) FROM events GROUP BY 1""",
        "SELECT page / 20, hll_agg(repeat(word, 8)), bitset_agg(uid * 500) FROM events GROUP BY 1",
    ],
)
def test_spilled_groups_have_the_same_results(events, select):
    with events.another() as db:
        db.execute("SET work_mem = '256kB'; SET jit = off")
        compare(db, digest(select))
        kilobytes, files = usage(db, select)
        assert files > 0 and (kilobytes < 8192 or "BITKIT_SANITIZED" in os.environ)


@pytest.mark.slow
def test_files_are_divided_again_and_closed_by_a_rescan(events):
    select = "SELECT rb_agg(page), hll_agg(repeat(word, 40)) FROM events {} GROUP BY uid"
    with events.another() as db:
        db.execute("SET work_mem = '64kB'; SET jit = off")
        assert usage(db, select.format(""))[1] > 32
        compare(db, digest(select.format("")))
        notices = []
        db.add_notice_handler(notices.append)
        rescans = f"SELECT count(s) FROM generate_series(3, 5) g, LATERAL ({select.format('WHERE page < g')} LIMIT 5) s"
        assert compare(db, rescans) == [(15,)]
        assert notices == []
