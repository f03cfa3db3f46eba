"""Segments, funnels, overlaps, splits and dictionaries beside plain SQL."""

import statistics
import time

from support import database
from timing import draw, prepare, race, report, time_query

EVENTS = 2_000_000
KEYS = 1_000_000
FUNNEL = "SELECT #(rb_funnel_agg(uid, at, ARRAY[step = 0, step = 1, step = 2], 604800))[3] FROM clicks"


def load(db, events):
    db.execute(f"""
        CREATE TABLE clicks AS
        SELECT {draw("n", events // 10)} AS uid, {draw("-n", 4)} AS step, {draw("n + 500000000", 2592000)}::bigint AS at
        FROM generate_series(1, {events}) n;
        CREATE TABLE members AS
        SELECT tag, id FROM generate_series(1, 4) tag, generate_series(1, {events // 2}) id
        WHERE {draw("id * 4::bigint + tag", 4)} = 0;
        CREATE TABLE tags AS SELECT tag, rb_agg(id) AS users FROM members GROUP BY tag;
        CREATE TABLE sparse AS
        SELECT tag, rb_agg({draw("n * 256::bigint + tag", 50 * events)}) AS users
        FROM generate_series(1, 256) tag, generate_series(1, {events // 1000}) n GROUP BY tag""")
    db.execute("VACUUM ANALYZE")


def compare(name, ours, rival, same_answer=True):
    """One round of a race, for figures that have no target."""
    (our_times, answer), (rival_times, expected) = time_query(*ours, 5), time_query(*rival, 1)
    assert not same_answer or answer == expected, f"{name}: bitkit answered {answer}, the rival {expected}"
    report(name, figures(statistics.median(our_times), statistics.median(rival_times)))


def figures(our_ms, rival_ms):
    return f"bitkit {our_ms:10.3f} ms   rival {rival_ms:10.3f} ms   {rival_ms / our_ms:8.2f}x"


def race_funnels(db):
    joins = """SELECT count(DISTINCT a.uid) FROM clicks a JOIN clicks b USING (uid) JOIN clicks c USING (uid)
               WHERE (a.step, b.step, c.step) = (0, 1, 2) AND a.at <= b.at AND b.at <= c.at AND c.at <= a.at + 604800"""
    race("funnel, beside self-joins", (db, FUNNEL), (db, joins), runs=1, target=4)
    with db.another() as spilling:
        prepare(spilling)
        spilling.execute("SET work_mem = '4MB'")
        compare("funnel in 4 MB, beside one in memory", (spilling, FUNNEL), (db, FUNNEL))


def race_venn(db, name, table):
    regions = f"SELECT count(*), sum(#members) FROM rb_venn(ARRAY(SELECT users FROM {table}))"
    grouped = f"""SELECT count(DISTINCT sources), count(*)
                  FROM (SELECT array_agg(tag ORDER BY tag) sources FROM {table}, rb_iterate(users) id GROUP BY id) s"""
    compare(name, (db, regions), (db, grouped))


def race_segments(db):
    both = "SELECT id FROM members WHERE tag = 1 INTERSECT SELECT id FROM members WHERE tag = 2"
    ours = (db, "SELECT #rb_segment('tags', '1 and 2')")
    compare("segment, beside INTERSECT", ours, (db, f"SELECT count(*) FROM ({both}) s"))

    def over_tags(count):
        expression = " or ".join(f"t{n + 1}" for n in range(count))
        return db, f"SELECT #rb_eval_agg('{expression}', 't' || n, '{{1}}') FROM generate_series(1, {count}) n"

    compare("5,000 tags, beside 50,000", over_tags(5000), over_tags(50000))


def race_split(db):
    hashed = """SELECT rb_agg(id) FROM tags, rb_iterate(users) id GROUP BY tag, hashint4extended(id, 7) & 3 = 0"""
    ours = "SELECT sum(#(rb_split(users, '{1,3}', 'spring'))[1]) FROM tags"
    rival = f"SELECT sum(#arm) FROM ({hashed}) arms(arm)"
    compare("split, beside GROUP BY a hash", (db, ours), (db, rival), same_answer=False)


def race_numbering(db, count):
    db.execute(f"CREATE TABLE keys AS SELECT md5(n::text)::uuid AS key FROM generate_series(1, {count}) n")
    statements = ["SELECT count(rb_id('numbers', key)) FROM keys", "INSERT INTO numbers (key) TABLE keys"]
    times = []
    for statement in statements:
        db.execute("DROP TABLE IF EXISTS numbers; SELECT rb_dictionary_create('numbers', 'uuid')")
        start = time.perf_counter()
        db.execute(statement)
        times.append((time.perf_counter() - start) * 1000)
        assert db.value("SELECT max(id) FROM numbers") == count
    report("numbering new keys, beside INSERT", figures(*times), "0.5x", times[0] <= 2 * times[1])


def run(scale):
    with database() as db:
        load(db, int(EVENTS * scale))
        prepare(db)
        race_segments(db)
        race_funnels(db)
        race_venn(db, "venn of 4 dense, beside GROUP BY", "tags")
        race_venn(db, "venn of 256 sparse, beside GROUP BY", "sparse")
        race_split(db)
        race_numbering(db, int(KEYS * scale))
