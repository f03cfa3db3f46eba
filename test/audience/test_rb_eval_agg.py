"""Random segment expressions against the same condition in plain SQL."""

import random

import pytest
from support import database
from support.roaring_model import both_widths

# How each tag is written in an expression. The last has no row.
TAGS = {
    "a": "a",
    "A": '"A"',
    "加购 C": '"加购 C"',
    'say "hi"': '"say ""hi"""',
    "and": '"and"',
    "7:д.-": "7:д.-",
    "x": "x?",
}


def random_expression(rng, depth):
    """The same tokens twice: with tags, and with boolean columns."""
    if depth == 0 or rng.random() < 0.2:
        number = rng.randrange(len(TAGS))
        return list(TAGS.values())[number], f"has[{number + 1}]"
    kind = rng.choice(["and", "and", "or", "not", "()"])
    word = rng.choice([kind, kind.upper(), kind.title()]) + rng.choice([" ", "\t", "\r\n"])
    left, right = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    if kind == "()":
        return tuple(f"({one} or {other})" for one, other in zip(left, right, strict=True))
    if kind == "not":
        return tuple(word + one for one in left)
    return tuple(f"{one} {word}{other}" for one, other in zip(left, right, strict=True))


@both_widths
@pytest.mark.parametrize("parallel", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_random_expressions(db, width, parallel):
    db.execute("""
        CREATE TABLE people AS
        SELECT i * 37 - 9000 AS id,
               ARRAY(SELECT t < 7 AND hashint4(i * 8 + t) % 3 = 0 FROM generate_series(1, 7) t) AS has
        FROM generate_series(1, 3000) i""")
    db.execute(
        width.sql("""CREATE TABLE tags AS SELECT tag, RB_agg(id) users
                     FROM people, unnest(has, %s::text[]) u(member, tag) WHERE member GROUP BY tag, id & 31""").replace(
            "%s", "ARRAY['" + "','".join(TAGS) + "']"
        )
    )
    db.execute("INSERT INTO tags VALUES ('a', NULL), (NULL, '{1}'), ('other', '{1}')")
    if parallel:
        db.force_parallel()
        assert "Partial" in db.plan(width.sql("SELECT RB_eval_agg('a', tag, users) FROM tags"))
    rng = random.Random(width.bits + parallel)
    for _ in range(25 if parallel else 150):
        expression, condition = random_expression(rng, 4)
        query = width.sql("SELECT RB_to_array(RB_eval_agg(%s, tag, users)) FROM tags")
        if db.value(f"SELECT {condition} FROM array_fill(false, '{{7}}') has"):
            assert db.error(query, [expression]).sqlstate == "22023"
        else:
            expected = db.value(f"SELECT ARRAY(SELECT id FROM people WHERE {condition} ORDER BY id)")
            assert sorted(db.value(query, [expression])) == expected, expression


@pytest.mark.parametrize(
    ("expression", "position"),
    [
        ("", 1),
        ("a and", 6),
        ("a b", 3),
        ("(a or b", 8),
        ("a)", 2),
        ("a and ()", 8),
        ('a or "b', 6),
        ("a & b", 3),
        ("a - b", 3),
        ("a[7d]", 2),
        ("a >= 2", 3),
        ("count(a) > 1", 6),
        ("加购 and （b）", 8),
        ("a\xa0and b", 2),
        ("a or “b”", 6),
    ],
)
def test_syntax_errors_give_the_position(shared_db, expression, position):
    error = shared_db.error("SELECT rb_eval_tags(%s)", [expression])
    assert (error.sqlstate, error.internal_position) == ("42601", str(position))
    assert f"position {position} " in error.message_primary


@pytest.mark.parametrize("parallel", [False, True])
def test_unknown_tags(db, parallel):
    db.execute("""CREATE TABLE tags AS SELECT 'buy' AS tag, rb_build(ARRAY[n % 3]) AS users
                  FROM generate_series(1, 3000) n;
                  INSERT INTO tags VALUES ('optout', '{2}'), ('nobody', NULL)""")
    query = "SELECT rb_to_array(rb_eval_agg('buy and not {}', tag, users{})) FROM tags".format
    if parallel:
        db.force_parallel()
        assert "Partial" in db.plan(query("optout", ", true"))
    assert db.value(query("optout", "")) == db.value(query("optout", ", false")) == [0, 1]
    for allowed in (query("optuot", ", true"), query("optuot?", ""), query("nobody", "")):
        assert db.value(allowed) == [0, 1, 2]
    for refused in (query("optuot", ""), query("optuot", ", false"), query("a? and not optuot", ", NULL")):
        assert db.error(refused).sqlstate == "42704"


def test_limits(shared_db):
    assert shared_db.value("SELECT rb_eval_tags(%s)", ["(" * 100 + "a" + ")" * 100]) == ["a"]
    assert shared_db.value("SELECT rb_eval_tags(%s)", ["not " * 100000 + "a"]) == ["a"]
    assert shared_db.error("SELECT rb_eval_tags(%s)", ["(" * 101 + "a" + ")" * 101]).sqlstate == "54000"
    assert shared_db.error("SELECT rb_eval_tags(%s)", ["a or " * 300000 + "a"]).sqlstate == "54000"
    query = "SELECT #rb_eval_agg(%s, 't' || i, rb_build(ARRAY[i])) FROM generate_series(1, 3000) i"
    assert shared_db.value(query, [" or ".join(f"t{i}" for i in range(1, 2000))]) == 1999


def test_rows_of_other_tags_are_not_read(db):
    db.execute("""CREATE TABLE tags AS SELECT 't' || t AS tag, rb_build_agg(i * 7 + t) AS users
                  FROM generate_series(1, 9) t, generate_series(1, 5000) i GROUP BY t""")
    before = db.value("SELECT hits + misses FROM bitkit_cache_stats()")
    assert db.value("SELECT #rb_eval_agg('t1 and t8', tag, users) FROM tags") == 4999
    assert db.value("SELECT hits + misses FROM bitkit_cache_stats()") - before == 2


def test_tags_in_another_encoding():
    with database(options="ENCODING 'LATIN1' TEMPLATE template0") as db:
        assert db.value("SELECT rb_eval_tags('café or not_é')") == ["café", "not_é"]
        assert db.error("SELECT rb_eval_tags('a\xa0or b')").sqlstate == "42601"


def test_the_expression_may_vary_only_between_groups(shared_db):
    rows = "(VALUES ('a', rb_build('{1}')), ('b', '{2}')) tags(tag, users)"
    assert shared_db.error(f"SELECT rb_eval_agg(tag, tag, users) FROM {rows}").sqlstate == "22023"
    assert shared_db.error(f"SELECT rb_eval_agg((SELECT tag), tag, users) FROM {rows}").sqlstate == "22023"
    assert shared_db.error(f"SELECT rb_eval_agg(tag, tag, users) OVER () FROM {rows}").sqlstate == "22023"
    query = f"SELECT (SELECT rb_to_array(rb_eval_agg(e, tag, users)) FROM {rows}) FROM unnest('{{a,b}}'::text[]) e"
    assert shared_db.rows(query) == [([1],), ([2],)]


@pytest.mark.parametrize("length", [400, 5000])
def test_a_long_expression_from_a_table(db, length):
    """The shorter one is compressed in its row, and the longer one is moved out of it."""
    db.execute(f"""
        CREATE TABLE saved AS
        SELECT first, string_agg('t' || n, ' or ') AS expression
        FROM generate_series(1, 2) first, generate_series(first, {length}) n GROUP BY first""")
    query = """SELECT #rb_eval_agg(expression, 't' || n, rb_build(ARRAY[n]), true)
               FROM saved, generate_series(1, 300) n %s"""
    assert db.rows(query % "GROUP BY first ORDER BY first") == [(300,), (299,)]
    assert db.error(query % "").sqlstate == "22023"
