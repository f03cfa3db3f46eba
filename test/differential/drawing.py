"""Draws expressions, and runs one drawn script on a set type and on plain arrays."""

import random

import psycopg
from dialects import ARRAYS, PLAIN, UNIVERSE, VERSION_1_SKETCH

SWITCHES = ["seqscan", "bitmapscan", "indexscan", "sort", "hashagg", "hashjoin", "nestloop", "material"]

SHORTCUTS = ["batch_scan", "count_fusion", "member_index", "evaluate_once"]


class Draw:
    """Two of these with one seed and subject draw the same trees, whichever dialect writes them."""

    def __init__(self, seed, subject, dialect):
        self.random = random.Random(seed)
        self.subject, self.dialect, self.type = subject, dialect, dialect.type

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self):
        return str(self.random.randrange(100))

    def key(self, *columns):
        hashed = [f"hashtext('word ' || {column} % 10)" for column in columns if self.subject.takes_negatives]
        return self.pick(self.number(), *columns, *hashed)

    def constant(self):
        return self.dialect.build.format(f"ARRAY[{', '.join(self.number() for _ in range(self.pick(1, 3, 9)))}]")

    def unfoldable(self):
        """A value that the planner cannot compute beforehand."""
        return self.change(self.dialect.build.format(f"ARRAY[(random() * 0)::integer + {self.number()}]"))

    def add(self, value, key):
        return self.dialect.with_key["add"].format(value, key)

    def change(self, value, *columns, others=()):
        """One operation whose first operand is `value`: the one that could be changed in place."""
        name = self.pick(*self.subject.with_key, *self.subject.with_set)
        if name in self.subject.with_key:
            return self.dialect.with_key[name].format(value, self.key(*columns))
        return self.dialect.with_set[name].format(value, self.pick(self.constant(), *others))

    def value(self, values, *columns):
        result = self.pick(*values)
        for _ in range(self.pick(1, 1, 2, 3)):
            result = self.change(result, *columns, others=[self.change(self.pick(*values), *columns), *values])
        return result

    def contains(self, value, key):
        usual = self.dialect.contains
        return self.pick(usual, self.dialect.contains_as_function or usual).format(value, key)

    def show(self, value, *columns):
        """Something that plain SQL can compare: the members, their count, or a probe."""
        forms = [f"members(({value})::text)"] * 2
        if self.subject.count:
            forms.append(self.dialect.count.format(value))
        if self.subject.contains:
            forms.append(self.contains(value, self.key(*columns)))
        return self.pick(*forms)

    def agg(self, key):
        return self.dialect.agg.format(key)

    def union_agg(self, value):
        return self.dialect.union_agg.format(value)

    def planner_settings(self):
        settings = [f"SET LOCAL enable_{switch} = off" for switch in SWITCHES if self.random.random() < 0.2]
        settings += [f"SET LOCAL bitkit.enable_{switch} = off" for switch in SHORTCUTS if self.random.random() < 0.1]
        return [*settings, f"SET LOCAL bitkit.cache_size = {self.pick(0, 65536)}", "SET LOCAL jit = off"]


def create_tables(db, subject):
    """A schema for the type and one for its plain twin, with the same sets in the table `t`."""
    if db.value("SELECT to_regnamespace(%s)", [subject.name]) is not None:
        return
    if db.value("SELECT to_regclass('universe')") is None:
        db.execute(f"{UNIVERSE}; {ARRAYS}; {VERSION_1_SKETCH}")
        db.execute("""CREATE TABLE orders AS SELECT n % 3 AS shop, n AS id FROM generate_series(0, 9999) AS n;
                      CREATE INDEX ON orders (shop, id); CREATE TABLE people AS TABLE orders;
                      ALTER TABLE people ADD PRIMARY KEY (id)""")
    # Every fifth set is large enough to be stored out of line, and so to be cached.
    stride = 19 if subject.large else 10**6
    large = f"ARRAY(SELECT generate_series(100 + id, 30000 * (id % 5 = 0 AND {subject.large})::int, {stride}))"
    for schema, dialect in [(subject.name, subject), (f"{subject.name}_plain", PLAIN)]:
        a = dialect.build.format(f"ARRAY[id, id * 7 % 100, 50] || {large}")
        b = dialect.build.format("ARRAY(SELECT generate_series(id % 4, 99 * sign(id % 6)::int - 1, 3 + id))")
        db.execute(f"""
            CREATE SCHEMA {schema};
            CREATE TABLE {schema}.t AS SELECT id, id % 3 AS day, {a} AS a, {b} AS b FROM generate_series(1, 10) AS id;
            CREATE FUNCTION {schema}.members(flat text) RETURNS text STABLE STRICT PARALLEL SAFE LANGUAGE plpgsql AS $$
                DECLARE v {dialect.type} := flat;
                BEGIN RETURN ARRAY(SELECT m::bigint FROM ({dialect.members}) AS s (m) ORDER BY 1); END $$""")
    db.execute(f"VACUUM ANALYZE orders, people, {subject.name}.t, {subject.name}_plain.t")


def outcome(db, schema, statements):
    """The rows of each statement that has any, in the order in which they came."""
    results = []
    try:
        with db.transaction(force_rollback=True):
            db.execute(f"SET LOCAL search_path = {schema}, public")
            for statement in statements:
                cursor = db.execute(statement)
                if cursor.description:
                    results.append(cursor.fetchall())
    finally:
        if not db.closed:
            db.execute("DEALLOCATE ALL")
    return results


def difference(db, subject, shape, seed):
    """None if the type and plain SQL agree. Otherwise the script, and what each made of it."""

    def script(dialect):
        draw = Draw(f"{shape.__name__} {seed}", subject, dialect)
        # Release 1.0 has no switches for its shortcuts.
        settings = [s for s in draw.planner_settings() if has_switches or "bitkit.enable_" not in s]
        return [*settings, *shape(draw)]

    create_tables(db, subject)
    has_switches = db.value("SELECT extversion <> '1.0' FROM pg_extension WHERE extname = 'bitkit'")
    expected = outcome(db, f"{subject.name}_plain", script(PLAIN))
    assert expected, "a shape must ask something"
    try:
        actual = outcome(db, subject.name, script(subject))
    except psycopg.Error as error:
        actual = error
    if actual == expected:
        return None
    return ";\n".join(script(subject)) + f";\n-- seed {seed} gave {actual!r:.900}\n-- and not {expected!r:.900}"
