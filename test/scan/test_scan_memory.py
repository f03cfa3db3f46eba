"""Groups beyond work_mem go to temporary files, and come back with the same results."""

import os
import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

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
    while "Temporary Files" not in plan:
        plan = plan["Plans"][0]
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


@pytest.mark.parametrize(
    "select",
    [
        "SELECT count(DISTINCT word || uid), count(DISTINCT uid * 9000000000), count(*) FROM events",
        "SELECT page, count(DISTINCT word), count(DISTINCT md5(word || uid)::uuid) FROM events GROUP BY 1",
        "SELECT word, uid, count(DISTINCT token), avg(page / 3.0), min(page) FROM events GROUP BY 1, 2",
        "SELECT DISTINCT word, token FROM events",
    ],
)
@pytest.mark.parametrize("parallel", [False, True])
def test_spilled_distinct_values_are_counted_once(events, select, parallel):
    with events.another() as db, db.transaction(force_rollback=True):
        db.execute("SELECT bitkit_accelerate('events'); SET work_mem = '64kB'; SET jit = off")
        assert usage(db, select)[1] > 0
        if parallel:
            db.force_parallel()
            db.execute("SET enable_gathermerge = off")
        compare(db, digest(select))


def private_kilobytes(db):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{db.info.backend_pid}/status").read_text())[1])


@pytest.mark.unsanitized
@pytest.mark.parametrize(("count", "megabytes"), [(300_000, 4), pytest.param(4_000_000, 8, marks=pytest.mark.slow)])
def test_one_huge_group_stays_within_its_memory(db, count, megabytes):
    """The operating system's figure is checked too, since EXPLAIN's is the scan's own."""
    db.execute("CREATE TABLE one AS SELECT 1 n; SELECT bitkit_accelerate('one'); SET jit = off")
    db.execute(f"SET work_mem = '{megabytes // 2}MB'; SET hash_mem_multiplier = 2")
    select = (
        "SELECT count(DISTINCT 'a long enough string ' || g % {0}) FROM (SELECT generate_series(1, {1}) g FROM one) s"
    )
    assert db.value(select.format(10, 5000)) == 10
    before, samples = private_kilobytes(db), []
    with ThreadPoolExecutor() as pool:
        counted = pool.submit(db.value, select.format(count, count + 50_000))
        while not wait([counted], timeout=0.002).done:
            samples.append(private_kilobytes(db))
    assert counted.result() == count
    kilobytes, files = usage(db, select.format(count, count))
    assert files > 0 and kilobytes <= 1024 * megabytes
    assert max(samples) - before <= 1024 * (megabytes + 1)
