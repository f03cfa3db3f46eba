"""Rollups over dictionaries: deleting keys and adding them, while other transactions write."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import psycopg
import pytest
from rollup_checks import assert_current, create
from support import Cluster, wait_for

QUERY = "SELECT tag, rb_agg(rb_id('people', person)) AS users FROM events GROUP BY 1"
CREATE = f"SELECT bitkit_rollup_create('live', $${QUERY}$$)"
WRITE = "INSERT INTO events VALUES ('b', '{}')"
FORGET = "DELETE FROM events WHERE person = '{0}'; DELETE FROM people WHERE key = '{0}'"
SETUP = """
    SET lock_timeout = '20s';
    SELECT rb_dictionary_create('people', 'text');
    CREATE TABLE events (tag text, person text);
    INSERT INTO events VALUES ('a', 'ann'), ('a', 'bob'), ('a', 'cy');"""

# The steps of a writer (W) and of a transaction that forgets somebody (F). Capitals work, and small letters commit.
ORDERS = ["WFwf", "WFfw", "FWwf", "FWfw"]


@pytest.fixture
def sessions(db):
    db.execute(f"{SETUP} {CREATE}")
    with db.another() as other:
        other.execute("SET lock_timeout = '20s'")
        yield db, other


def interleave(sessions, order, write, forget, isolation="READ COMMITTED"):
    """Runs in one thread, so neither may wait for the other."""
    begin = f"BEGIN ISOLATION LEVEL {isolation};"
    for step in order:
        sessions[step in "Ff"].execute({"W": begin + write, "F": begin + forget}.get(step, "COMMIT"))


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("order", ["WF", "FW"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_the_deletion_waits_for_a_writer_of_its_key_and_gives_way(sessions, order, isolation, ending):
    writer, forgetter = sessions
    interleave(sessions, order, WRITE.format("ann"), FORGET.format("ann"), isolation)
    with ThreadPoolExecutor() as pool:
        committing = pool.submit(forgetter.execute, "COMMIT")
        writer.wait_until_blocked(forgetter)
        writer.execute(f"{WRITE.format('ann')}; {ending}")
        assert isinstance(committing.exception(), psycopg.errors.ForeignKeyViolation) == (ending == "COMMIT")
    assert_current(writer, QUERY)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "write",
    [
        WRITE.format("bob"),
        WRITE.format("new"),
        WRITE.format("bob") + ";" + FORGET.format("bob"),
        WRITE.format("bob") + "; UPDATE people SET key = key WHERE key = 'bob'",
    ],
)
def test_other_keys_are_no_fault(sessions, order, write):
    interleave(sessions, order, write, FORGET.format("ann"))
    assert_current(sessions[0], QUERY)


@pytest.mark.parametrize("order", ORDERS)
def test_a_key_that_another_transaction_updates(sessions, order):
    interleave(sessions, order, WRITE.format("bob"), FORGET.format("ann") + "; UPDATE people SET key = key")
    assert_current(sessions[0], QUERY)


def test_events_that_were_rolled_back(sessions):
    interleave(sessions, "WFfw", f"SAVEPOINT s; {WRITE.format('ann')}; ROLLBACK TO s", FORGET.format("ann"))
    assert_current(sessions[0], QUERY)


@pytest.mark.parametrize(
    "commands",
    [
        f"{FORGET.format('ann')}; {WRITE.format('ann')}",
        f"BEGIN; {FORGET.format('ann')}; ROLLBACK",
        f"BEGIN; SAVEPOINT s; {FORGET.format('ann')}; ROLLBACK TO s; {WRITE.format('ann')}; COMMIT",
        "WITH e AS (DELETE FROM events WHERE person = 'ann') DELETE FROM people WHERE key = 'ann'",
        "WITH p AS (DELETE FROM people WHERE key = 'ann') DELETE FROM events WHERE person = 'ann'",
        "TRUNCATE events, people",
        "TRUNCATE people, events",
        """CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN NEW.person := lower(NEW.person); RETURN NEW; END';
           CREATE TRIGGER tidy BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION tidy();
           INSERT INTO events VALUES ('a', 'DI'); DELETE FROM events WHERE person = 'di'; DELETE FROM people
           WHERE key = 'di'""",
    ],
)
def test_nothing_leaves_the_rollup_in_need_of_repair(sessions, commands):
    sessions[0].execute(commands)
    assert_current(sessions[0], QUERY)


@pytest.mark.parametrize("on_delete", ["subtract", "keep"])
@pytest.mark.parametrize(
    "query",
    [
        QUERY,
        "SELECT rb_id('people', person), count(*) FROM events GROUP BY 1",
        "SELECT bsi_sum_agg(rb_id('people', person), NULL) FROM events",
        "SELECT rb_agg(rb_id('people', p)) FROM events, unnest(ARRAY[person]) p",
    ],
)
def test_a_key_stays_while_a_row_has_it(db, query, on_delete):
    db.execute(SETUP)
    create(db, query, on_delete)
    for command in (
        "DELETE FROM people WHERE key = 'ann'",
        "TRUNCATE people",
        "SELECT rb_dictionary_forget('people', 'ann')",
    ):
        assert db.error(command).sqlstate == "23503"
    db.execute("DELETE FROM events WHERE person = 'ann'")
    assert [db.value("SELECT rb_dictionary_forget('people', 'ann')") for _ in range(2)] == [True, False]
    if on_delete == "subtract" or "rb_agg" in query:
        assert_current(db, query)


def test_rollups_of_one_column_share_its_numbers_and_free_them(db):
    db.execute(SETUP)
    create(db, "SELECT count(DISTINCT person) FROM events WHERE tag = 'a'")
    create(db, "SELECT count(DISTINCT person) FILTER (WHERE tag = 'b') FROM events", name="other")
    db.execute(f"{WRITE.format('ann')}; DELETE FROM events WHERE tag = 'a' AND person <> 'cy'")
    db.execute("SELECT bitkit_rollup_compact('live')")
    assert db.rows("SELECT key FROM live_keys ORDER BY 1") == [("ann",), ("cy",)]
    db.execute("SELECT bitkit_rollup_drop('live')")
    assert db.value("TABLE other") == 1
    db.execute("SELECT bitkit_rollup_drop('other')")
    assert db.rows("SELECT FROM pg_class WHERE relname ~ '_keys$' AND relnamespace = 'public'::regnamespace") == []


def test_writers_of_the_same_new_keys_neither_wait_nor_deadlock(sessions):
    insert = "INSERT INTO events SELECT 'a', g FROM generate_series({})g"
    for endings in [("COMMIT", "COMMIT"), ("ROLLBACK", "COMMIT"), ("COMMIT", "ROLLBACK")]:
        for session in sessions:
            session.execute("BEGIN")
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(
                    lambda session, keys: session.execute(insert.format(keys)), sessions, ["1, 5000", "5000, 1, -1"]
                )
            )
        for session, ending in zip(sessions, endings, strict=True):
            session.execute(ending)
        assert_current(sessions[0], QUERY)
        assert sessions[0].value("SELECT count(*) FROM people") == 5003
        sessions[0].execute("DELETE FROM events WHERE person ~ '[0-9]'; DELETE FROM people WHERE key ~ '[0-9]'")


def test_dropping_everything_after_a_write(sessions):
    sessions[0].execute(f"BEGIN; {WRITE.format('ann')}; DROP TABLE people, events CASCADE; COMMIT")
    assert sessions[0].rows("TABLE bitkit_rollups") == []


@pytest.mark.slow
def test_racing_commits(sessions):
    db, other = sessions
    random = Random(1)

    def after_and_before_a_pause(statement):
        pauses = [f"SELECT count(*) FROM generate_series(1, {random.randint(1, 2500)})" for _ in range(2)]
        return f"; {statement}; ".join(pauses)

    with ThreadPoolExecutor() as pool:
        for turn in range(2000):
            db.execute("DELETE FROM events;" + WRITE.format(turn))
            is_same_key = turn % 4 > 0
            steps = [WRITE.format(turn if is_same_key else "ann"), FORGET.format(turn)]
            write, forget = (
                pool.submit(s.execute, after_and_before_a_pause(c)) for s, c in zip(sessions, steps, strict=True)
            )
            write.result()
            assert forget.exception() is None or (is_same_key and forget.exception().sqlstate == "23503")
            assert_current(other, QUERY)


@pytest.mark.slow
def test_a_deletion_waits_for_a_writer_that_is_committing():
    with Cluster("max_prepared_transactions = 1") as cluster, cluster.database() as db, db.another() as other:
        db.execute(f"{SETUP} {CREATE}")
        db.execute(f"BEGIN; {WRITE.format('ann')}; PREPARE TRANSACTION 'writer'")
        with ThreadPoolExecutor() as pool:
            forgetting = pool.submit(other.execute, FORGET.format("ann"))
            wait_for(lambda: forgetting.done() or db.value("SELECT bool_or(NOT granted) FROM pg_locks"))
            db.execute(WRITE.format("bob"))
            db.execute("COMMIT PREPARED 'writer'")
            assert forgetting.exception().sqlstate == "23503"
        assert_current(db, QUERY)
