import pytest
from support import Cluster


@pytest.fixture(scope="module")
def lone_server():
    with Cluster("autovacuum = off") as cluster:
        yield cluster


@pytest.fixture
def lone_db(lone_server):
    """A database on a server that no other test uses: any old snapshot there would put compaction off."""
    with lone_server.database() as session:
        yield session
