import uuid

import pytest


@pytest.fixture
def db(shared_db):
    """A new session in an empty schema, which is much quicker to make than a database."""
    shared_db.execute(f"CREATE SCHEMA own; ALTER DATABASE {shared_db.info.dbname} SET search_path = own, public")
    shared_db.execute("GRANT ALL ON SCHEMA own TO PUBLIC")
    with shared_db.another() as session:
        yield session
    shared_db.execute("DROP SCHEMA own CASCADE")


@pytest.fixture
def other(db):
    """A second session. Neither of the two may wait for a lock, unless the test says so."""
    with db.another() as session:
        for each in [db, session]:
            each.execute("SET lock_timeout = '2s'")
        yield session


@pytest.fixture
def attached(db):
    db.execute("CREATE TABLE t (id int, note text); INSERT INTO t SELECT generate_series(1, 100)")
    db.execute("SELECT bloom_table_create('f', 10000, 1e-6); SELECT bloom_table_attach('f', 't', 'id')")
    return db


@pytest.fixture
def role(db):
    name = f"role_{uuid.uuid4().hex}"
    db.execute(f"CREATE ROLE {name}")
    yield name
    db.rollback()
    db.execute(f"RESET ROLE; DROP OWNED BY {name} CASCADE; DROP ROLE {name}")
