import pytest


@pytest.fixture
def db(shared_db):
    """A new session whose tables go into an empty schema, which is quicker to make than a database."""
    shared_db.execute(
        "DROP SCHEMA IF EXISTS scratch CASCADE; CREATE SCHEMA scratch; GRANT USAGE ON SCHEMA scratch TO public"
    )
    with shared_db.another() as session:
        session.execute("SET search_path = scratch, public")
        yield session
