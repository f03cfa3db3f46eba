"""Roaring bitmaps beside pg_roaringbitmap where it is installed, and otherwise beside plain SQL."""

from contextlib import ExitStack
from dataclasses import dataclass

from support import database, has_extension
from timing import draw, prepare, race, report, watch_memory

# Rows of (id, member). Tags 1 to 3 hold a fifth of the users, and tags 101 to 200 a hundredth.
MEMBERS = {
    "tags": """SELECT id, u FROM generate_series(1, 3) id, LATERAL (SELECT generate_series(0, {users} - 1) u) s
               WHERE {fifth} = 0
               UNION ALL
               SELECT id, {any_user} FROM generate_series(101, 200) id, generate_series(1, {users} / 100) u""",
    "days": "SELECT id, {active_user} FROM generate_series(1, 180) id, generate_series(1, {users} / 500) u",
}
TABLES = """
    CREATE TABLE users AS SELECT generate_series(0, {users} / 10 - 1) id;
    ALTER TABLE users ADD PRIMARY KEY (id);
    CREATE TABLE events AS SELECT {visitor} uid, {page} page FROM generate_series(1, {users} / 5) u"""
WIDE = (
    "CREATE TABLE wide AS SELECT rb64_build_agg(((uid % 64)::bigint << 32) + uid / 64) b FROM events WHERE page < 1500"
)


@dataclass
class Case:
    name: str
    query: str
    plain: str | None
    target: float | None  # against the peer
    runs: int = 3
    cached: bool = True


def rows_of(tag):
    return f"SELECT u FROM tags_rows WHERE id = {tag}"


def both(first, second):
    query = f"SELECT rb_cardinality(rb_and(x.b, y.b)) FROM tags x, tags y WHERE x.id = {first} AND y.id = {second}"
    return (
        query,
        f"SELECT count(*) FROM tags_rows x JOIN tags_rows y USING (u) WHERE x.id = {first} AND y.id = {second}",
    )


CASES = [
    Case("A and B, dense", *both(1, 2), 40, runs=20),
    Case("A and B, dense, cache off", *both(1, 2), 10, runs=20, cached=False),
    Case("A and B, sparse", *both(101, 102), 4.5, runs=100),
    Case(
        "A and B and not C",
        "SELECT rb_cardinality((x.b & y.b) - z.b) FROM tags x, tags y, tags z WHERE x.id = 1 AND y.id = 2 AND z.id = 3",
        f"SELECT count(*) FROM ({rows_of(1)} INTERSECT {rows_of(2)} EXCEPT {rows_of(3)}) s",
        30,
        runs=20,
    ),
    Case(
        "103 counts, cache off",
        "SELECT sum(rb_cardinality(b))::bigint FROM tags",
        "SELECT count(*) FROM tags_rows",
        15,
        runs=10,
        cached=False,
    ),
    Case(
        "103 member tests, cache off",
        "SELECT count(*) FROM tags WHERE b @> 77777",
        "SELECT count(*) FROM tags_rows WHERE u = 77777",
        9,
        runs=10,
        cached=False,
    ),
    Case(
        "1,000 probes from a join, cache off",
        "SELECT count(*) FROM users u, tags t WHERE t.id = 1 AND u.id < 1000 AND t.b @> u.id",
        "SELECT count(*) FROM users JOIN tags_rows t ON u = users.id WHERE t.id = 1 AND users.id < 1000",
        200,
        runs=1,
        cached=False,
    ),
    Case(
        "3,000 64-bit probes, cache off",
        "SELECT count(*) FROM users u, wide t WHERE u.id < 3000 AND t.b @> u.id::bigint",
        None,
        200,
        runs=1,
        cached=False,
    ),
    *(
        Case(
            f"union of 100 tags{'' if cached else ', cache off'}",
            "SELECT rb_or_cardinality_agg(b) FROM tags WHERE id > 100",
            "SELECT count(DISTINCT u) FROM tags_rows WHERE id > 100",
            2.2,
            runs=5,
            cached=cached,
        )
        for cached in (True, False)
    ),
    Case("build", "SELECT rb_cardinality(rb_build_agg(uid)) FROM events", "SELECT count(DISTINCT uid) FROM events", 6),
    Case(
        "build, 10,000 groups",
        "SELECT sum(n) FROM (SELECT rb_cardinality(rb_build_agg(uid)) n FROM events GROUP BY page) s",
        "SELECT sum(n) FROM (SELECT count(DISTINCT uid) n FROM events GROUP BY page) s",
        6,
        runs=1,
    ),
    Case(
        "list an audience of 3",
        "SELECT count(*) FROM users WHERE id <@ '{5,777,5000}'::roaringbitmap",
        "SELECT count(*) FROM users WHERE id IN (5, 777, 5000)",
        1000,
    ),
    Case(
        "rolling 30-day count",
        "SELECT sum(n) FROM (SELECT rb_or_cardinality_agg(b) OVER (ORDER BY id ROWS 29 PRECEDING) n FROM days) s",
        """SELECT sum((SELECT count(DISTINCT u) FROM days_rows WHERE id BETWEEN d - 29 AND d))
           FROM generate_series(1, 180) d""",
        15,
        runs=1,
    ),
]
AT_LEAST = "SELECT rb_cardinality(rb_atleast_agg(b, 3)) FROM days WHERE id <= 30"
UNNESTED = "SELECT count(*) FROM (SELECT FROM days, rb_iterate(b) u WHERE id <= 30 GROUP BY u HAVING count(*) >= 3) s"

SLOW_SHAPE_TABLES = """
    CREATE TABLE hashes AS SELECT hashint8extended(n, 1) id FROM generate_series(1, 30000) n;
    CREATE TABLE stored AS SELECT rb64_agg(id) b FROM hashes;
    CREATE FUNCTION audience() RETURNS roaringbitmap STABLE LANGUAGE plpgsql
        AS $$ BEGIN RETURN (SELECT rb_or_agg(b) FROM tags WHERE id < 3); END $$;
    ANALYZE hashes, stored"""
SLOW_SHAPES = [
    (
        "computed 64-bit probes, beside stored",
        "SELECT count(*) FROM (SELECT rb64_agg(id) b FROM hashes) computed JOIN hashes ON b @> id",
        "SELECT count(*) FROM stored JOIN hashes ON b @> id",
    ),
    (
        "a stable audience, beside a subquery",
        "SELECT count(*) FROM users WHERE id <@ audience()",
        "SELECT count(*) FROM users WHERE id <@ (SELECT audience() LIMIT 1)",
    ),
]


def load(db, scale, as_rows=False):
    users = int(1e7 * scale)
    terms = {
        "users": users,
        "fifth": draw("u * 8::bigint + id", 5),
        "any_user": draw("u * 256::bigint + id", users),
        "active_user": draw("u * 256::bigint + id", users // 10),
        "visitor": draw("u", users),
        "page": draw("-u", 10000),
    }
    prepare(db)
    db.execute(TABLES.format(**terms))
    for table, members in MEMBERS.items():
        source = f"({members.format(**terms)}) members(id, u)"
        if as_rows:
            db.execute(f"CREATE TABLE {table}_rows AS SELECT DISTINCT id, u FROM {source} ORDER BY id, u")
            db.execute(f"ALTER TABLE {table}_rows ADD PRIMARY KEY (id, u)")
        else:
            db.execute(f"CREATE TABLE {table} AS SELECT id, rb_build_agg(u) b FROM {source} GROUP BY id")
            db.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
    if not as_rows:
        db.execute(WIDE)
    db.execute("VACUUM ANALYZE")


def fresh_session(db, cached=True):
    session = db.another()
    prepare(session)
    if not cached:
        session.execute("SET bitkit.cache_size = 0")
    return session


def race_slow_shapes(db):
    """Query shapes that can be quadratic, each beside a form of the same query that cannot."""
    db.execute(SLOW_SHAPE_TABLES)
    for name, query, rival in SLOW_SHAPES:
        race(name, (db, query), (db, rival), runs=1, target=0.3)


def run(scale):
    has_peer = has_extension("roaringbitmap")
    print("the rival is", "pg_roaringbitmap" if has_peer else "plain SQL, as pg_roaringbitmap is not installed")
    with ExitStack() as stack:
        ours = stack.enter_context(database())
        rival = stack.enter_context(database("roaringbitmap" if has_peer else None))
        load(ours, scale)
        load(rival, scale, as_rows=not has_peer)
        for case in CASES:
            if has_peer or case.plain:
                with fresh_session(ours, case.cached) as db, fresh_session(rival) as other:
                    if has_peer:
                        race(case.name, (db, case.query), (other, case.query), case.runs, case.target)
                    else:
                        race(case.name, (db, case.query), (other, case.plain), runs=1)
                    with watch_memory(db.info.backend_pid) as samples:
                        db.execute(case.query)
                    report("    the backend's private memory", f"{max(samples):.0f} MB at most")
        race("at least 3 of 30 days, beside unnesting", (ours, AT_LEAST), (ours, UNNESTED), runs=1, target=100)
        race_slow_shapes(ours)
