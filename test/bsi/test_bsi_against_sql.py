"""Every function, in both widths and with every set of instructions, against plain SQL."""

from random import Random

import pytest
from bsi_model import GREATEST, LEAST, NARROW, WIDE, draw_audience, draw_map, encode

INSTRUCTIONS = ["best", "bmi2", "avx2", "portable"]


def instructions_for(seed):
    """A seed's lowest bit chooses the width, so each set of instructions meets both."""
    return INSTRUCTIONS[seed // 2 % len(INSTRUCTIONS)]


ROUNDS = [
    pytest.param(seed, marks=[pytest.mark.slow] if seed >= 8 else [], id=f"{seed}-{instructions_for(seed)}")
    for seed in range(24)
]


class Tables:
    """Maps and an audience both as rows (a, b, audience) and as the columns of `stored`."""

    def __init__(self, db, width, a, b, audience):
        self.db, self.width = db, width
        db.execute("DROP TABLE IF EXISTS a, b, audience, stored")
        for name, rows in [("a", a), ("b", b), ("audience", dict.fromkeys(audience, 0))]:
            db.execute(f"CREATE TABLE {name} (id bigint, value bigint)")
            with db.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                copy.write("".join(f"{id}\t{value}\n" for id, value in rows.items()))
        db.execute(
            self.spell("""
                CREATE TABLE stored AS SELECT (SELECT BSI_sum_agg(id, value) FROM a) AS a,
                    (SELECT BSI_sum_agg(id, value) FROM b) AS b, (SELECT RB_agg(id) FROM audience) AS audience""")
        )
        db.execute("ANALYZE a, b, audience")

    def spell(self, query):
        return query.replace("BSI", self.width.bsi).replace("RB", self.width.rb)

    def agree(self, ours, plain):
        assert self.db.row(self.spell(f"SELECT {ours} FROM stored")) == self.db.row(self.spell(plain)), ours

    def same_ids(self, ours, plain):
        self.agree(
            f"ARRAY(SELECT RB_iterate({ours}))::bigint[]::text",
            f"SELECT ARRAY(SELECT id FROM ({plain}) rows ORDER BY id < 0, id)::text",
        )

    def same_map(self, ours, plain):
        """The rows agree, and the bytes are valid, and so the only ones that those rows can have."""
        self.agree(
            f"ARRAY(SELECT BSI_iterate(({ours})::bytea::BSI))::text",
            f"SELECT ARRAY(SELECT (id, value) FROM ({plain}) rows(id, value) ORDER BY id < 0, id)::text",
        )


def draw_tables(db, seed, limit):
    random, width = Random(seed), [NARROW, WIDE][seed % 2]
    db.execute(f"SET bitkit.bsi_instructions = {instructions_for(seed)}; SET jit = off")
    a, b = draw_map(random, width, limit), draw_map(random, width, limit)
    b.update((id, random.choice([value, 5, -value // 2])) for id, value in a.items() if id >> 16 in (0, -1))
    return Tables(db, width, a, b, draw_audience(random, a, width)), a, random


def check_figures(tables, values, random):
    bounds = sorted(random.choices(values, k=random.choice([1, 5, 400])) + random.choices([LEAST, 0, GREATEST], k=2))
    array = "'{" + ",".join(map(str, bounds)) + "}'::bigint[]"
    fractions = [0, 0.5, 1, random.random(), random.random() / 100]
    for last, rows in [("", "a"), (", audience", "(SELECT a.* FROM a JOIN audience USING (id)) a")]:
        tables.agree(
            f"BSI_sum(a{last}), BSI_avg(a{last})::text, BSI_min(a{last}), BSI_max(a{last}), "
            + ", ".join(f"BSI_quantile(a, {fraction}{last})" for fraction in fractions),
            "SELECT sum(value), avg(value)::text, min(value), max(value), "
            + ", ".join(f"percentile_disc({fraction}) WITHIN GROUP (ORDER BY value)" for fraction in fractions)
            + f" FROM {rows}",
        )
        tables.agree(
            f"BSI_histogram(a, {array}{last})",
            f"""SELECT array_agg(coalesce(n, 0) ORDER BY bucket) FROM generate_series(0, {len(bounds)}) bucket LEFT JOIN
                (SELECT width_bucket(value, {array}) bucket, count(*) n FROM {rows} GROUP BY 1) s USING (bucket)""",
        )
        for k in [1, random.randrange(100), random.randrange(len(values)), len(values) + 1]:
            for name, order in [("top", "DESC"), ("bottom", "ASC")]:
                plain = f"SELECT id FROM {rows} ORDER BY value {order}, id < 0, id LIMIT {k}"
                tables.same_ids(f"BSI_{name}(a, {k}{last})", plain)


def check_filters(tables, values, random):
    for bound in [random.choice(values), random.choice([LEAST, -1, 0, GREATEST])]:
        for name, symbol in [("eq", "="), ("ne", "<>"), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")]:
            tables.same_ids(f"BSI_{name}(a, '{bound}')", f"SELECT id FROM a WHERE value {symbol} {bound}")
    for low, high in [sorted(random.choices(values, k=2)), (LEAST, GREATEST), (3, -3), (LEAST, LEAST)]:
        tables.same_ids(f"BSI_range(a, '{low}', '{high}')", f"SELECT id FROM a WHERE value >= {low} AND value < {high}")


@pytest.mark.parametrize("seed", ROUNDS)
def test_reading(shared_db, seed):
    tables, a, random = draw_tables(shared_db, seed, GREATEST)
    assert shared_db.value("SELECT a::bytea FROM stored") == encode(a, tables.width)
    tables.same_map("a", "TABLE a")
    tables.same_ids("BSI_ids(a)", "SELECT id FROM a")
    tables.agree("#a, BSI_cardinality(a)", "SELECT count(*), count(*) FROM a")
    probes = "a FULL JOIN audience other(id, zero) USING (id)"
    tables.agree(
        f"(SELECT count(*) FROM {probes} WHERE BSI_get(stored.a, id) IS NOT DISTINCT FROM value)",
        f"SELECT count(*) FROM {probes}",
    )
    check_figures(tables, list(a.values()), random)
    check_filters(tables, list(a.values()), random)


@pytest.mark.parametrize("seed", ROUNDS)
def test_combining(shared_db, seed):
    limit = GREATEST if seed % 3 == 2 else 2**62 - 1
    tables, _, _ = draw_tables(shared_db, 104 + seed, limit)
    both = "FROM a FULL JOIN b USING (id)"
    over_both = "(SELECT BSI_{}_agg(x) FROM (VALUES (a), (b), (NULL)) inputs(x))"
    if limit < GREATEST:
        tables.same_map("a + b", f"SELECT id, coalesce(a.value, 0) + coalesce(b.value, 0) {both}")
        tables.same_map("a - b", f"SELECT id, coalesce(a.value, 0) - coalesce(b.value, 0) {both}")
        tables.agree(over_both.format("sum") + " = a + b", "SELECT true")
    tables.same_map(over_both.format("min"), f"SELECT id, least(a.value, b.value) {both}")
    tables.same_map(over_both.format("max"), f"SELECT id, greatest(a.value, b.value) {both}")
    tables.same_map("BSI_merge(a, b)", f"SELECT id, coalesce(b.value, a.value) {both}")
    tables.same_map("a & audience", "SELECT * FROM a WHERE EXISTS (SELECT FROM audience WHERE id = a.id)")
    tables.same_map("a - audience", "SELECT * FROM a WHERE NOT EXISTS (SELECT FROM audience WHERE id = a.id)")
    tables.same_map(
        "(SELECT BSI_tally_agg(x) FROM (VALUES (BSI_ids(a)), (NULL), (BSI_ids(b)), (audience)) inputs(x))",
        "SELECT id, count(*) FROM (TABLE a UNION ALL TABLE b UNION ALL TABLE audience) rows GROUP BY id",
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3, 4, 7], ids=INSTRUCTIONS)
def test_full_blocks(shared_db, seed):
    random, width = Random(seed), [NARROW, WIDE][seed % 2]
    shared_db.execute(f"SET bitkit.bsi_instructions = {instructions_for(seed)}")
    a = {id: random.randint(-50, 1000) for id in range(-65536, 5000)}
    b = {id: id for id in range(-9000, 65536) if id >= 0 or random.random() < 0.5}
    tables = Tables(shared_db, width, a, b, {id for id in a if id >= 0 or random.random() < 0.2})
    check_figures(tables, list(a.values()), random)
    tables.same_ids("BSI_range(a, -5, 300)", "SELECT id FROM a WHERE value >= -5 AND value < 300")
    tables.same_map("a - b", "SELECT id, coalesce(a.value, 0) - coalesce(b.value, 0) FROM a FULL JOIN b USING (id)")
    tables.same_map("a - audience", "SELECT * FROM a WHERE NOT EXISTS (SELECT FROM audience WHERE id = a.id)")
