"""Single members: integer Datums, probes of computed values, the batch forms, and PL/pgSQL loops."""

import random

import pytest
from support import database
from support.roaring_model import NARROW, WIDE, both_widths, members_of, random_set


@both_widths
@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_negative_integers_from_a_hash_function(width, version):
    """hashtext() leaves the upper half of its Datum zero. A value from a table is sign-extended."""
    with database(f"bitkit VERSION '{version}'") as db:
        db.execute(
            width.sql("""
            CREATE TABLE words AS SELECT w, hashtext(w) AS h, RB_build(ARRAY[hashtext(w)]) AS b
            FROM generate_series(1, 40) i, CAST(i AS text) w;
            CREATE INDEX ON words USING gin (b)""")
        )
        query = """SELECT bool_or(h < 0),
                          bool_and(b @> hashtext(w) AND hashtext(w) <@ b AND RB_contains(b, hashtext(w))),
                          bool_and(b | hashtext(w) = b AND hashtext(w) | b = b AND RB_is_empty(b - hashtext(w))),
                          bool_and(RB_rank(b, hashtext(w)) = 1 AND RB_index(b, hashtext(w)) = 0),
                          bool_and(hashtext(w) <@ (SELECT RB_or_agg(b) FROM words)),
                          RB_build_agg(hashtext(w)) = RB_or_agg(b), RB_agg(hashtext(w)) = RB_or_agg(b) FROM words"""
        for batches in ("on", "off"):
            db.execute(f"SET bitkit.enable_batch_scan = {batches}")
            assert db.row(width.sql(query)) == (True,) * 7
        db.execute("SET enable_seqscan = off; SET enable_material = off")
        query = """SELECT count(*) FROM generate_series(1, 40) i,
                   LATERAL (SELECT FROM words WHERE b @> hashtext(i::text) OFFSET 0) found"""
        assert "words_b_idx" in db.plan(query)
        assert db.value(query) == 40


def test_probing_computed_64_bit_values(db):
    """Values of one size and bucket count, with the same ends, follow each other at one address."""
    rng = random.Random(8)
    highs = sorted(rng.sample(range(1, 1 << 31), 300))
    sets = []
    for number in range(90):
        own = list(highs)
        own[rng.randrange(1, 299)] += number % 2
        sets.append({(high << 32) + 7 for high in own} | {(rng.choice(own[1:100]) << 32) + 9})
    sets += [{rng.getrandbits(64) for _ in range(size)} | random_set(rng, WIDE, largest=False) for size in range(8, 24)]
    db.execute("CREATE TABLE lists (id int, members bigint[], probes bigint[])")
    for number, members in enumerate(sets):
        near = {(member + step) % 2**64 for member in rng.sample(sorted(members), 8) for step in (0, 2, 1 << 32)}
        probes = WIDE.listed(near | {0, 2**64 - 1, min(members), max(members)})
        db.execute("INSERT INTO lists VALUES (%s, %s, %s)", [number, WIDE.listed(members), probes])
    wrong = "count(*) FILTER (WHERE (b @> p) <> (p = ANY (members)))"
    built = "SELECT *, rb64_build(members) AS b FROM lists"
    for query in (
        f"SELECT {wrong}, count(*) > 2000 FROM ({built} OFFSET 0) s, unnest(probes) p",
        f"""WITH s AS MATERIALIZED ({built} WHERE id % 9 = 0)
            SELECT sum(w), sum(n) > 2000 FROM (SELECT unnest(probes) p FROM lists WHERE id % 9 = 0) ps,
            LATERAL (SELECT {wrong} AS w, count(*) AS n FROM s) counted""",
    ):
        assert db.row(query) == (0, True)


@both_widths
@pytest.mark.parametrize("work_mem", ["64kB", "16MB"])
def test_batch_forms_equal_the_plain_ones(db, width, work_mem):
    """Ids that are dense, negative, in runs, scattered, and beyond integer."""
    db.execute(
        width.sql(f"""
        CREATE TABLE events AS
        SELECT CASE WHEN i % 3 = 0 THEN i % 700 ELSE 0 END AS g, id, id::bigint + (i % 2)::bigint * 8589934592 AS far
        FROM generate_series(1, 40000) i,
             CAST(CASE i % 5 WHEN 0 THEN i WHEN 1 THEN -i WHEN 2 THEN 500000 + i / 5 WHEN 3 THEN hashint4(i) % 900000
                             ELSE nullif(hashint4(i) % 20000, 0) END AS integer) id;
        CREATE TABLE audiences AS SELECT ARRAY(SELECT id FROM events WHERE id % 3 <> 0 OR id > 500000) AS list
        UNION ALL VALUES ('{{}}'::int[]), ('{{-2147483648,5,2147483647}}');
        ANALYZE events; SET work_mem = '{work_mem}'""")
    )
    queries = ["SELECT RB_agg(id)::bytea, RB_build_agg(id)::bytea FROM events"]
    queries += ["SELECT g, RB_agg(id)::bytea FROM events GROUP BY g ORDER BY g"]
    for number in range(3):
        audience = f"(SELECT RB_runoptimize(RB_build(list)) FROM audiences OFFSET {number} LIMIT 1)"
        queries += [
            f"SELECT count(*), sum(g) FROM events WHERE {t}" for t in (f"id <@ {audience}", f"{audience} @> far")
        ]
    for query in map(width.sql, queries):
        db.execute("SET bitkit.enable_batch_scan = on")
        assert "Batch" in db.plan(query) or (work_mem == "64kB" and "GROUP" in query)
        batched = db.rows(query)
        db.execute("SET bitkit.enable_batch_scan = off")
        assert batched == db.rows(query)
    db.execute("SET bitkit.enable_batch_scan = on")
    assert db.error("SELECT rb_agg(far) FROM events").sqlstate == "22003"


@both_widths
def test_a_loop_that_changes_a_variable(db, width):
    """Each step adds, removes or flips. Copies keep their value, and a failed step changes nothing."""
    rng = random.Random(width.bits)
    pool = sorted({base + rng.randrange(40) for base in width.bases for _ in range(9)})
    pool += [rng.getrandbits(width.bits) for _ in range(60)]
    steps = [(rng.randrange(8), rng.choice(pool), rng.choice(pool)) for _ in range(1500)]
    steps += [(0, member, 0) for member in range(100, 5100)] + [(1, member, 0) for member in range(100, 2100)]
    db.execute(
        width.sql("""
        CREATE FUNCTION replay(kinds int[], xs MEMBER[], ys MEMBER[], OUT v TYPE, OUT copied TYPE, OUT seen bigint)
        LANGUAGE plpgsql AS $$
        DECLARE kind int; x MEMBER; y MEMBER;
        BEGIN
            v := '{}'; seen := 0;
            FOR kind, x, y IN SELECT * FROM unnest(kinds, xs, ys) LOOP
                CASE kind
                    WHEN 0 THEN v := v | x;
                    WHEN 1 THEN v := v - x;
                    WHEN 2 THEN v := RB_add(y, v | x);
                    WHEN 3 THEN v := v # RB_build(ARRAY[x, y]);
                    WHEN 4 THEN v := v - RB_build(ARRAY[x, y]);
                    WHEN 5 THEN copied := v; v := v | v;
                    WHEN 6 THEN seen := seen + RB_cardinality(v);
                    ELSE BEGIN v := (v | x) | (1 / (kind - 7)); EXCEPTION WHEN division_by_zero THEN END;
                END CASE;
            END LOOP;
        END $$""")
    )
    members, copied, seen = set(), None, 0
    for kind, x, y in steps:
        if kind in (0, 2):
            members |= {x, y} if kind else {x}
        elif kind in (1, 4):
            members -= {x, y} if kind == 4 else {x}
        elif kind == 3:
            members ^= {x, y}
        copied = set(members) if kind == 5 else copied
        seen += len(members) if kind == 6 else 0
    kinds, xs, ys = zip(*steps, strict=True)
    query = width.sql("SELECT v::bytea, copied::bytea, seen FROM replay(%s::int[], %s::MEMBER[], %s::MEMBER[])")
    found = db.row(query, [list(kinds), [*map(width.signed, xs)], [*map(width.signed, ys)]])
    assert (members_of(width, found[0]), members_of(width, found[1]), found[2]) == (members, copied, seen)


@pytest.mark.postgres(since=18)
@both_widths
def test_a_variable_stays_expanded(db, width):
    """A value that is flattened at each assignment has no memory context of its own."""
    db.execute(
        width.sql("""
        CREATE FUNCTION contexts() RETURNS bigint LANGUAGE plpgsql AS $$
        DECLARE v TYPE := '{}';
        BEGIN
            FOR i IN 1..50 LOOP v := v | i; END LOOP;
            RETURN (SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'bitkit value');
        END $$""")
    )
    assert db.value("SELECT contexts()") == 1


def test_stored_bytes_depend_on_members_alone(db):
    """Three members in a row are as small as runs as they are as an array."""
    db.execute("""CREATE TABLE parts AS SELECT * FROM (VALUES (1, rb_fill('{}', 0, 10)), (2, '{3,4,5}'),
                  (3, rb_fill('{}', 6, 10)), (4, rb_fill('{}', 0, 10)), (5, rb_fill('{}', 0, 10))) v(n, b)""")
    orders = ["n", "n DESC", "n % 2, n", "n % 3, n"]
    forms = {db.value(f"SELECT rb_xor_agg(b ORDER BY {order})::bytea FROM parts") for order in orders}
    forms.add(db.value("SELECT rb_fill('{}', 0, 3)::bytea"))
    assert forms == {db.value("SELECT rb_build('{0,1,2}')::bytea")}
    as_runs = bytes.fromhex("3b3000000100000200010000000200")
    assert members_of(NARROW, as_runs) == {0, 1, 2}
    assert db.value("SELECT rb_runoptimize(%s::bytea::roaringbitmap)::bytea", [as_runs]) == as_runs
