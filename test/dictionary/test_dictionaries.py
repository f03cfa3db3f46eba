"""Dictionaries: numbering, concurrent writers, rights and dumps."""

import random
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import database

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]


@pytest.fixture
def words(shared_db):
    with shared_db.another() as db:
        db.execute("DROP TABLE IF EXISTS words, renamed")
        db.execute("SELECT rb_id(rb_dictionary_create('words', 'text'), 'known')")
        yield db


def number(db, key):
    return db.value("SELECT rb_id('words', %s)", [key])


@pytest.mark.parametrize(
    ("key_type", "key"),
    [
        ("text", "'k' || n"),
        ("varchar", "repeat('é', 3000) || n"),
        ("uuid", "md5(n::text)::uuid"),
        ("bytea", "int4send(n)"),
        ("bigint", "n * -10000000000"),
        ("integer", "n"),
    ],
)
def test_numbers_are_dense_and_repeatable(shared_db, key_type, key):
    name = shared_db.value("SELECT rb_dictionary_create(%s, %s)::text", [f'"My {key_type}"', key_type])
    keys = f"(SELECT {key} AS key FROM (SELECT generate_series(0, 599) % 200 AS n) s) keys"
    for function in ("rb_id", "rb_id", "rb_find_id"):
        numbers = shared_db.value(f"SELECT array_agg({function}('{name}', key)) FROM {keys}")
        assert numbers == list(range(1, 201)) * 3
    assert (
        shared_db.value(f"SELECT count(*) FROM {keys} JOIN {name} USING (key) WHERE id = rb_id('{name}', key)") == 600
    )


def test_looking_and_null_assign_nothing(words):
    assert words.row("SELECT rb_find_id('words', 'new'), rb_id('words', NULL)") == (None, None)
    words.execute("BEGIN READ ONLY")
    assert number(words, "known") == 1
    assert words.error("SELECT rb_id('words', 'new')").sqlstate == "25006"
    words.execute("ROLLBACK")
    assert words.rows("TABLE words") == [(1, "known")]


def test_numbers_are_never_changed_or_reused(words):
    seen = [1]
    for forget in ("DELETE FROM words", "TRUNCATE words"):
        words.execute(forget)
        assert words.value("SELECT rb_find_id('words', 'known')") is None
        seen.append(number(words, "known"))
    with words.transaction(force_rollback=True):
        seen.append(number(words, "undone"))
    seen.append(number(words, "undone"))
    for change in (
        "UPDATE words SET id = DEFAULT",
        "UPDATE words SET key = key || 'x'",
        "TRUNCATE words RESTART IDENTITY",
    ):
        assert words.error(change).sqlstate == "0A000"
    words.execute("UPDATE words SET key = key")
    seen.append(number(words, "last"))
    assert seen == sorted(set(seen))


@pytest.mark.parametrize(
    ("query", "sqlstate"),
    [
        ("rb_dictionary_create('words', 'text')", "42P07"),
        ("rb_dictionary_create('d', 'numeric')", "22023"),
        ("rb_id('words', 5)", "42804"),
        ("rb_find_id('words', gen_random_uuid())", "42804"),
        ("rb_id('pg_class', 'a')", "42809"),
        ("rb_find_id('words_pkey', 'a')", "42809"),
        ("rb_id(1, 'a')", "42P01"),
        ("rb_id('words', (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n))", "54000"),
    ],
)
def test_bad_calls(words, query, sqlstate):
    assert words.error(f"SELECT {query}").sqlstate == sqlstate


@pytest.mark.parametrize("level", LEVELS)
def test_writers_agree(words, level):
    with words.another() as first, words.another() as second:
        second.execute(f"SET lock_timeout = '30s'; BEGIN ISOLATION LEVEL {level}; SELECT 1")
        later = number(words, "after the snapshot")
        assert number(second, "after the snapshot") == later
        for end in ("COMMIT", "ROLLBACK"):
            first.execute(f"BEGIN ISOLATION LEVEL {level}")
            theirs = number(first, end)
            assert number(second, end) == theirs
            first.execute(end)
        ours = number(second, "ROLLBACK")
        second.execute("COMMIT")
        assert words.value("SELECT id FROM words WHERE key = 'ROLLBACK'") == ours


def test_known_keys_never_wait(words):
    with words.another() as other:
        other.execute("BEGIN; DELETE FROM words; SELECT rb_id('words', 'known'); LOCK words IN EXCLUSIVE MODE")
        words.execute("SET lock_timeout = '1s'")
        assert number(words, "known") == 1
        other.execute("COMMIT")
    assert number(words, "known") == 2


def test_many_writers(words):
    def write(seed):
        rng = random.Random(seed)
        with words.another() as session:
            session.execute(f"SET default_transaction_isolation = '{LEVELS[seed % 3]}'")
            query = "SELECT 'k' || n, rb_id('words', 'k' || n) FROM generate_series(%s::int, %s) n"
            return {pair for n in range(0, 3000, 20) for pair in session.rows(query, [n, n + rng.randint(19, 40)])}

    with ThreadPoolExecutor() as pool:
        pairs = set().union(*pool.map(write, range(4)))
    assert pairs == set(words.rows("SELECT key, id FROM words WHERE key <> 'known'"))


def test_what_the_owner_adds_is_honoured(words):
    words.execute("CREATE INDEX by_pattern ON words (key text_pattern_ops); REINDEX TABLE words")
    assert number(words, "plain") == 2
    words.execute("SET enable_seqscan = off")
    assert words.rows("SELECT id FROM words WHERE key ~>=~ 'p'") == [(2,)]
    words.execute("CREATE INDEX ON words (upper(key))")
    assert number(words, "indexed") == 3
    assert words.rows("SELECT id FROM words WHERE upper(key) = 'INDEXED'") == [(3,)]
    words.execute("ALTER TABLE words ADD origin text DEFAULT 'web', ADD CHECK (key <> '')")
    assert words.value("SELECT array_agg(rb_id('words', key)) FROM unnest('{x,x,y}'::text[]) key") == [4, 4, 5]
    assert words.value("SELECT origin FROM words WHERE id = 5") == "web"
    assert words.error("SELECT rb_id('words', '')").sqlstate == "23514"
    words.execute("""CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                     CREATE TRIGGER drop_row BEFORE INSERT ON words FOR EACH ROW EXECUTE FUNCTION drop_row()""")
    assert words.error("SELECT rb_id('words', 'z')").sqlstate == "55000"


def test_a_change_between_calls_of_one_expression(words):
    words.execute("""DO $$ DECLARE id int; BEGIN
        FOR n IN 1..2 LOOP
            id := rb_id('words', 'k' || n);
            CREATE INDEX IF NOT EXISTS by_pattern ON words (key text_pattern_ops);
        END LOOP; END $$; SET enable_seqscan = off""")
    assert words.rows("SELECT id FROM words WHERE key ~>=~ 'k2' AND key ~<~ 'k3'") == [(3,)]


def test_rights(words):
    role = f"writer_{uuid.uuid4().hex}"

    def outcomes(grant):
        """Whether rb_find_id, rb_id of a known key, and rb_id of a new key are allowed."""
        words.execute(f"RESET ROLE; {grant}; SET ROLE {role}")
        return [words.value("SELECT allowed(%s)", [call]) for call in calls]

    calls = ["rb_find_id('words', 'known')", "rb_id('words', 'known')", "rb_id('words', random()::text)"]
    with words.transaction(force_rollback=True):
        words.execute(f"""CREATE ROLE {role}; CREATE FUNCTION allowed(call text) RETURNS bool LANGUAGE plpgsql AS $$
            BEGIN EXECUTE 'SELECT ' || call; RETURN true;
            EXCEPTION WHEN insufficient_privilege THEN RETURN false; END $$""")
        assert outcomes("SELECT") == [False, False, False]
        assert outcomes(f"GRANT SELECT ON words TO {role}") == [True, True, False]
        assert outcomes(f"GRANT INSERT ON words TO {role}") == [True, True, True]
        assert outcomes("ALTER TABLE words ENABLE ROW LEVEL SECURITY") == [False, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("sections", [[[]], [["--schema-only"], ["--data-only"]]])
def test_dump_and_restore(words, sections):
    number(words, "forgotten")
    words.execute("DELETE FROM words WHERE id = 2; ALTER TABLE words RENAME TO renamed")
    with database(extension=None) as copy:
        for options in sections:
            dump = subprocess.run(["pg_dump", *options, words.info.dbname], check=True, capture_output=True).stdout
            restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", copy.info.dbname]
            subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)
        assert copy.row("SELECT rb_id('renamed', 'known'), rb_id('renamed', 'new')") == (1, 3)
        assert copy.error("UPDATE renamed SET id = DEFAULT").sqlstate == "0A000"


@pytest.fixture
def pages(db):
    db.execute("""
        SELECT rb_dictionary_create('visitors', 'text'); CREATE TABLE hits (visitor text, page text DEFAULT 'all');
        INSERT INTO hits VALUES ('a'), ('b')""")
    query = "SELECT page AS tag, rb_agg(rb_id('visitors', visitor)) AS users FROM hits GROUP BY 1"
    db.execute("SELECT bitkit_rollup_create('pages', %s)", [query])
    return db


LISTED = "SELECT array_agg(key ORDER BY key) FROM visitors WHERE id <@ rb_segment('pages', 'all')"


def test_a_key_that_is_deleted_after_its_rows(pages):
    pages.execute("DELETE FROM hits WHERE visitor = 'a'")
    pages.execute("DELETE FROM visitors WHERE key = 'a'")
    assert pages.value(LISTED) == ["b"]
    pages.execute("INSERT INTO hits VALUES ('a')")
    assert pages.value(LISTED) == ["a", "b"]
    assert pages.value("SELECT #users FROM pages") == 2
