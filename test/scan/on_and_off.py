"""Running one query with the batch scan and without it."""

import psycopg

NODE = "Bitkit Batch"


def outcome(db, query):
    """The sorted rows of a query, or the SQLSTATE of its error. An open transaction survives."""
    try:
        with db.transaction():
            return sorted(db.rows(query), key=repr)
    except psycopg.Error as error:
        assert error.sqlstate, f"the connection was lost: {query}"
        return error.sqlstate


def plain_outcome(db, query):
    db.execute("SET bitkit.enable_batch_scan = off")
    assert NODE not in db.plan(query)
    try:
        return outcome(db, query)
    finally:
        db.execute("RESET bitkit.enable_batch_scan")


def compare(db, query, batched=True):
    """Checks whether the batch scan runs, and that it changes nothing. Returns the outcome."""
    plan = db.plan(query)
    assert (NODE in plan) == batched, f"{query}\n{plan}"
    found = outcome(db, query)
    assert found == plain_outcome(db, query), query
    return found
