"""Deleting a dictionary's key while other transactions write events."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from rollup_checks import assert_current, assert_needs_rebuild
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


def assert_noticed(db):
    assert "A key was deleted" in assert_needs_rebuild(db)
    db.execute("SELECT bitkit_rollup_rebuild('live')")
    assert_current(db, QUERY)


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("order", ORDERS)
def test_events_for_a_key_that_is_being_deleted(sessions, order, isolation):
    interleave(sessions, order, WRITE.format("ann"), FORGET.format("ann"), isolation)
    assert_noticed(sessions[0])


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


@pytest.mark.parametrize("order", ORDERS)
def test_a_key_that_is_updated_and_then_deleted(sessions, order):
    interleave(sessions, order, WRITE.format("ann"), "UPDATE people SET key = key;" + FORGET.format("ann"))
    assert_noticed(sessions[0])


def test_events_that_were_rolled_back(sessions):
    interleave(sessions, "WFfw", f"SAVEPOINT s; {WRITE.format('ann')}; ROLLBACK TO s", FORGET.format("ann"))
    assert_current(sessions[0], QUERY)


def test_a_key_that_comes_back_in_the_same_transaction(sessions):
    interleave(sessions, "WFf", WRITE.format("ann"), FORGET.format("ann"))
    sessions[0].execute(WRITE.format("ann") + "; COMMIT")
    assert_noticed(sessions[0])


@pytest.mark.parametrize("order", ORDERS)
def test_a_rollup_that_is_being_created(sessions, order):
    sessions[0].execute("SELECT bitkit_rollup_drop('live')")
    interleave(sessions, order, CREATE, "DELETE FROM people WHERE key = 'ann'")
    assert_noticed(sessions[0])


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
            list(pool.map(lambda session, step: session.execute(step), sessions, map(after_and_before_a_pause, steps)))
            if is_same_key and db.value("SELECT problem IS NOT NULL FROM bitkit_rollups"):
                db.execute("SELECT bitkit_rollup_rebuild('live')")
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
            forgetting.result()
        assert_noticed(db)
