"""Seeded random tables and conditions, and running drawn queries on them with the batch scan and without."""

import random

from on_and_off import NODE, outcome, plain_outcome

ROWS = 3000


def draw(seed, below):
    return f"mod(hashint8extended(g, {seed}) & 281474976710655, {below})"


# The type of each column, how its value follows from a number n, and how many values it has.
COLUMNS = {
    "uid": ("int", "{n}", 100_000),
    "page": ("int", "{n} - 20", 200),
    "small": ("smallint", "{n} - 3", 7),
    "big": ("bigint", "({n} - 500) * 18000000000000000", 1000),
    "flag": ("boolean", "{n} = 0", 2),
    "day": ("date", "date '1999-12-20' + {n}::int", 30),
    "at": ("timestamp", "timestamp '1999-12-25' + {n} * interval '37 min'", 600),
    "moment": ("timestamptz", "timestamptz '2026-03-25 UTC' + {n} * interval '23 min'", 600),
    "mood": ("mood", "(enum_range(NULL::mood))[{n} + 1]", 4),
    "token": ("uuid", "md5({n}::text)::uuid", 40),
    "tag": ("text", "repeat('t' || {n}, {n}::int % 4 * 20 + 1)", 12),
    "name": ("varchar(20)", "'n' || {n}", 500),
    "level": ("positive", "{n} + 1", 5),
    "price": ("numeric", "{n} / 8.0", 100),
    "amount": ("numeric(9, 2)", "({n} - 900) / 4.0", 2000),
    "rounded": ("numeric", "CASE {n} WHEN 0 THEN 'NaN' ELSE round({n} - 2000 + 1 / 7.0, {n}::int % 12) END", 9000),
    "code": ("char(4)", "rpad(({n} / 2)::text, {n}::int % 2 + 2)", 60),
    "padded": ("bpchar", "repeat('p', {n}::int / 3) || repeat(' ', {n}::int % 3)", 60),
    "blob": ("bytea", "decode(repeat('00', {n}::int % 20) || repeat('ff', {n}::int / 20), 'hex')", 100),
    "ratio": ("float8", "{n} / 8.0", 100),
    # Short, long, compressed in place, and out of line.
    "wide": ("text", "CASE WHEN {n} < 150 THEN repeat('w', {n}::int) ELSE large[{n} % 2 + 1] END", 153),
}
LARGE = "(SELECT ARRAY[repeat('z', 9000), string_agg(md5(i::text), '')] large FROM generate_series(1, 200) i) l"

CONDITIONS = [
    *["page < 50", "page >= small", "uid <> 7", "big > 0", "small <= 1::bigint", "uid BETWEEN 100 AND 70000"],
    *["flag", "NOT flag", "flag = (page > 3)", "flag IS NOT TRUE", "day > '2000-01-01'", "day < at"],
    *["at::date = '1999-12-31'", "moment >= '2026-03-29'", "moment::date <> '2026-03-29'"],
    *["mood = 'calm'", "mood > 'glad'", "mood IN ('sad', 'glad')", "level > 2"],
    *["tag = 't0'", "tag <> 't4'", "tag < 't3'", "name = 'n7'", "wide = repeat('z', 9000)", "wide <> tag"],
    *["token = md5('3')::uuid", "token <> md5('3')::uuid", "token IN (md5('1')::uuid, md5('2')::uuid)"],
    *["page IN (1, 2, 3, -5)", "page NOT IN (1, 2, 3)", "small IN (1, NULL)", "small NOT IN (1, NULL)"],
    *["page = ANY ('{}')", "page <> ALL ('{}')", "page = ANY ((SELECT NULL::int[])::int[])", "page < ANY ('{1,9}')"],
    *["tag IN ('t0', 't8', 'none')", "wide NOT IN ('www', repeat('z', 9000))", "page = ANY ('{-1,4}'::bigint[])"],
    *["uid IS NULL", "wide IS NOT NULL", "(page + small) IS NULL", "name LIKE 'n1%'", "length(wide) > 100"],
    *["price > 5", "ratio < 6", "(uid + 1) % 5 = 0", "uid * 3 - page > 90000", "uid / 7 & 3 = 1", "mod(page, 3) = -1"],
    *["CASE WHEN small = 0 THEN false ELSE uid / small > 9 END", "(small = 0 OR uid / small < 9)"],
    *["page > (SELECT 40)", "page IN (SELECT generate_series(1, 90, 2)) IS TRUE", "(SELECT page > 8)"],
    *["(SELECT true)", "now() > '2001-01-01'", "page > (SELECT NULL::int)"],
    # These fail on some rows.
    *["100 / small > 3", "big + big > 0", "uid * 30000 > 0", "uid::smallint > 0"],
]
PROBES = [
    "uid <@ (SELECT members FROM sets)",
    "(SELECT members FROM sets) @> page",
    "small <@ '{1,2,-3}'::roaringbitmap",
    "big <@ '{0,18000000000000000,-18000000000000000}'::roaringbitmap64",
    "uid <@ (SELECT bits FROM sets)",
    "(SELECT numbers FROM sets) @> uid + 1",
    "wide <@ (SELECT words FROM sets)",
    "uid <@ (SELECT NULL::roaringbitmap)",
]
SETTINGS = [
    "SET work_mem = '4MB'",
    "SET work_mem = '64kB'",
    "SET TimeZone = 'Europe/London'",
    "SET TimeZone = 'Australia/Lord_Howe'",
    "SET enable_parallel_append = off",
    "SET parallel_leader_participation = off",
]


def insert(db, rng, names, count):
    """Some columns get no NULLs, so that those after them keep their offsets."""
    values = []
    for name in names:
        _, value, distinct = COLUMNS[name]
        value = value.format(n=draw(rng.randrange(10**6), distinct))
        nulls = rng.choice([0, 0, 0, 1, 30])
        values.append(f"CASE WHEN {draw(rng.randrange(10**6), 100)} >= {nulls} THEN {value} END")
    db.execute(
        f"INSERT INTO t ({', '.join(names)}) SELECT {', '.join(values)} FROM generate_series(1, {count}) g, {LARGE}"
    )


def create_shuffled(db, rng, table, names, suffix=""):
    columns = [f"{name} {COLUMNS[name][0]}" for name in names] + ["gone bigint", "lost text"]
    rng.shuffle(columns)
    if rng.random() < 0.5:
        columns.sort(key=lambda column: any(word in column for word in ["text", "char", "numeric", "bytea"]))
    db.execute(f"CREATE TABLE {table} ({', '.join(columns)}) {suffix}")
    db.execute(f"ALTER TABLE {table} ALTER gone SET DEFAULT 1, ALTER lost SET DEFAULT 'lost'")


def create_table(db, rng, partitioned):
    added = {"level": "DEFAULT 3", "name": "DEFAULT 'n7'", "big": ""}
    first = [name for name in COLUMNS if name not in added]
    create_shuffled(db, rng, "t", first, "PARTITION BY RANGE (page)" if partitioned else "")
    if partitioned:
        create_shuffled(db, rng, "t_low", first, "PARTITION BY LIST (flag)")
        for table, parent, bounds in [
            ("t_low", "t", "FOR VALUES FROM (MINVALUE) TO (40)"),
            ("t_low_true", "t_low", "FOR VALUES IN (true)"),
            ("t_low_other", "t_low", "DEFAULT"),
            ("t_high", "t", "FOR VALUES FROM (40) TO (170)"),
            ("t_other", "t", "DEFAULT"),
        ]:
            if table != "t_low":
                create_shuffled(db, rng, table, first)
            db.execute(f"ALTER TABLE {parent} ATTACH PARTITION {table} {bounds}")
    insert(db, rng, first, ROWS // 2)
    db.execute("ALTER TABLE t DROP gone, DROP lost")
    for name, default in added.items():
        db.execute(f"ALTER TABLE t ADD {name} {COLUMNS[name][0]} {default}")
    insert(db, rng, list(COLUMNS), ROWS // 2)
    db.execute("VACUUM ANALYZE t")
    db.execute("DELETE FROM t WHERE uid % 17 = 0 AND page > 100; UPDATE t SET uid = uid + 1 WHERE uid % 97 = 0")
    db.execute(
        "CREATE TABLE sets AS SELECT rb_agg(g) members, bitset_agg(g) bits, bloom_agg(g) numbers,"
        " bloom_agg(repeat('w', g % 200)) words FROM generate_series(0, 90000, 6) g"
    )


def draw_condition(rng, depth=0):
    if depth < 2 and rng.random() < 0.3:
        operands = [draw_condition(rng, depth + 1) for _ in range(rng.randint(2, 3))]
        joined = rng.choice([" AND ", " OR "]).join(operands)
        return rng.choice(["({})", "NOT ({})", "({}) IS NULL"]).format(joined)
    return rng.choice(PROBES if rng.random() < 0.15 else CONDITIONS)


def check_queries(db, seed, count, draw_query, is_accelerated=False):
    """Returns the queries for which the planner did not choose the batch scan."""
    rng = random.Random(seed)
    db.execute("CREATE TYPE mood AS ENUM ('sad', 'glad', 'calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
    db.execute("ALTER TYPE mood ADD VALUE 'odd' BEFORE 'glad'")
    create_table(db, rng, partitioned=seed % 2 == 1)
    if is_accelerated:
        db.execute("SELECT bitkit_accelerate('t')")
    unbatched, answered = [], 0
    with db.another() as writer:
        writer.execute("BEGIN; DELETE FROM t WHERE uid % 5 = 0 AND page < 0")
        insert(writer, rng, list(COLUMNS), 50)
        for _ in range(count):
            query = draw_query(rng)
            setting = rng.choice(SETTINGS)
            db.execute(f"RESET ALL; SET jit = off; {setting}")
            expected = plain_outcome(db, query)
            if rng.random() < 0.25:
                db.force_parallel()
            print(query)  # pytest shows it if the test fails
            if NODE not in db.plan(query):
                db.execute("SET cpu_tuple_cost = 0")  # so that the scan is tried on very few rows too
                unbatched += [] if NODE in db.plan(query) else [query]
            found = outcome(db, query)
            if isinstance(expected, str):
                # Of two rows that fail in different ways, either may be reached first.
                assert expected.startswith("22") and isinstance(found, str) and found.startswith("22"), query
            else:
                assert found == expected, f"{setting}; {query}"
                answered += 1
    assert answered > 0.7 * count
    return unbatched
