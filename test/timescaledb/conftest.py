import pytest
from hypertable import Hypertable, timescale_cluster, timescale_database


@pytest.fixture(scope="session")
def cluster():
    with timescale_cluster() as running:
        yield running
        log = (running.folder / "log").read_text(errors="replace")
        assert "terminated by signal" not in log and "TRAP" not in log, log[-3000:]


@pytest.fixture
def db(cluster):
    with timescale_database(cluster) as session:
        yield session


@pytest.fixture
def events(db):
    """Ten days of events, a chunk a day, with every kind of follower."""
    table = Hypertable(db)
    table.partition()
    table.insert(0, 10)
    table.follow()
    return table
