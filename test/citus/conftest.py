import pytest
from support.citus import Citus


@pytest.fixture(scope="session")
def citus():
    with Citus() as nodes:
        yield nodes


@pytest.fixture
def db(citus):
    """A session on the coordinator, in a schema that is dropped afterwards."""
    citus.db.execute("CREATE SCHEMA trial")
    with citus.db.another() as session:
        session.execute("SET search_path = trial, public; SET citus.shard_count = 4; SET statement_timeout = 60000")
        yield session
    citus.db.execute("DROP SCHEMA trial CASCADE")
    citus.db.execute("CALL citus_cleanup_orphaned_resources()")
