"""A CASE that compares one column with constants, with the batch scan and without it."""

import random

import pytest
from on_and_off import compare

LONG = "a name that is longer than two words"
VALUES = {
    "int": ["0", "-1", "7", "4294967295"],
    "text": ["''", "'a'", "'a '", "'twelve bytes'", f"'{LONG}'", f"'{LONG}!'", "repeat('z', 9000)"],
    "char(40)": ["''", "'a'", "'a '", f"'{LONG}'", f"'{LONG} '"],
    "uuid": ["md5('a')::uuid", "md5('b')::uuid", "repeat('0', 32)::uuid", "repeat('f', 32)::uuid"],
}


@pytest.mark.parametrize("kind", VALUES)
def test_drawn_cases(db, kind):
    values = [*VALUES[kind], "NULL"]
    stored = ", ".join(f"({value})::{kind}" for value in values if value != "4294967295")
    db.execute(f"""CREATE TABLE t AS SELECT n, x, lag(x) OVER () AS y FROM generate_series(1, 300) n,
                   unnest(ARRAY[{stored}]) x; ANALYZE t""")
    draw = random.Random(kind)
    for _ in range(25):
        results = draw.choice([["1", "-2", "3"], ["'p'", "'q'"], ["1", "2", "3", "NULL", "n"]])
        operand, tests = draw.choice([("x", [""]), ("", ["x ="]), ("", ["x =", "x =", "y =", "x <>"])])
        branches = [f"WHEN {draw.choice(tests)} {draw.choice(values)} THEN {draw.choice(results)}" for _ in range(4)]
        case = f"CASE {operand} {' '.join(branches)} ELSE {draw.choice(results)} END"
        assert isinstance(compare(db, f"SELECT {case}, count(*), #rb_agg(n) FROM t GROUP BY 1"), list)
