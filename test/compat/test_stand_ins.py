"""The extensions hll and roaringbitmap that `make install-compat` installs."""

import subprocess

import pytest
from support import connect, database

NAMES = ["hll", "roaringbitmap"]


@pytest.fixture
def empty(server):
    server.install_stand_ins()
    with database(None) as db:
        yield db


def schemas(db):
    return dict(db.rows("SELECT extname, extnamespace::regnamespace::text FROM pg_extension WHERE oid > 16383"))


def files_in(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_cascade_brings_bitkit_and_the_stand_ins_own_nothing(empty):
    empty.execute("CREATE EXTENSION hll CASCADE; CREATE EXTENSION roaringbitmap")
    assert schemas(empty) == dict.fromkeys(["bitkit", *NAMES], "public")
    owners = "SELECT DISTINCT extname FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'e'"
    assert sorted(empty.rows(owners)) == [("bitkit",), ("plpgsql",)]
    assert empty.error("DROP EXTENSION bitkit").sqlstate == "2BP01"
    empty.execute("DROP EXTENSION hll, roaringbitmap")
    assert empty.row("SELECT #hll_empty(), #rb_build('{4,5}')") == (0, 2)


def test_another_schema_is_refused(empty):
    empty.execute('CREATE SCHEMA "Set Tools"; CREATE EXTENSION bitkit SCHEMA "Set Tools"')
    for name in NAMES:
        error = empty.error(f"CREATE EXTENSION {name}")
        assert (error.sqlstate, f'CREATE EXTENSION {name} SCHEMA "Set Tools"' in error.message_hint) == ("0A000", True)
        empty.execute(f'CREATE EXTENSION {name} SCHEMA "Set Tools"')
        assert empty.error(f"ALTER EXTENSION {name} SET SCHEMA public").sqlstate == "0A000"


@pytest.mark.postgres(since=16)
def test_bitkit_cannot_move_away_from_a_stand_in(empty):
    empty.execute("CREATE EXTENSION hll CASCADE; CREATE SCHEMA elsewhere")
    assert empty.error("ALTER EXTENSION bitkit SET SCHEMA elsewhere").sqlstate == "0A000"


def test_a_database_owner_can_install_and_update_an_older_version(empty):
    owner = empty.info.dbname
    empty.execute(f"CREATE ROLE {owner}; ALTER DATABASE {owner} OWNER TO {owner}; SET ROLE {owner}")
    empty.execute("CREATE EXTENSION hll VERSION '2.14' CASCADE; ALTER EXTENSION hll UPDATE")
    assert empty.value("SELECT extversion FROM pg_extension WHERE extname = 'hll'") == "2.17"


def test_a_database_made_from_a_template_takes_a_bare_create_extension(empty):
    """As Django's test databases are made from template1."""
    empty.execute("CREATE EXTENSION bitkit")
    template = empty.info.dbname
    empty.close()
    with database("hll", f"TEMPLATE {template}") as db:
        assert schemas(db) == {"bitkit": "public", "hll": "public"}


@pytest.mark.parametrize("name", NAMES)
def test_a_dependent_extension_works_and_is_restored(empty, name):
    empty.execute(f"CREATE EXTENSION on_{name} CASCADE")
    empty.execute(f"SELECT on_{name}.record_visit(id) FROM unnest('{{1,2,2,9}}'::int[]) AS id")
    dump = subprocess.check_output(["pg_dump", empty.info.dbname])
    with database(None) as restored:
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", restored.info.dbname], input=dump, check=True)
        assert restored.value(f"TABLE on_{name}.total") == 3


def test_a_real_extension_is_replaced_only_when_asked_and_comes_back(server, tmp_path):
    folder = tmp_path / "a root" / server.extensions.relative_to(server.root)
    folder.mkdir(parents=True)
    real = {"hll.control": "default_version = '2.17'\n", "hll--2.17.sql": "-- real\n", "hll--3.0.sql": "-- real too\n"}
    for name, text in real.items():
        (folder / name).write_text(text)

    def make(*arguments):
        return server.make(*arguments, root=tmp_path / "a root")

    for arguments in ([], ["REPLACE_PEERS=0"]):
        refusal = make("install-compat", *arguments)
        assert refusal.returncode != 0 and "REPLACE_PEERS=1" in refusal.stderr
        assert {name: text for name, text in files_in(folder).items() if name.startswith("hll")} == real
    assert make("install-compat", "STAND_INS=roaringbitmap").returncode == 0
    assert make("uninstall-compat").returncode == 0
    assert files_in(folder) == real

    for _ in range(2):
        assert make("install-compat", "REPLACE_PEERS=1").returncode == 0
        assert "requires = 'bitkit'" in files_in(folder)["hll.control"] and "hll--3.0.sql" not in files_in(folder)
    assert make("install-compat").returncode == 0
    assert make("uninstall-compat").returncode == 0
    assert files_in(folder) == real


def test_a_plain_install_has_no_stand_ins(server):
    with connect() as db:
        assert db.rows("SELECT name FROM pg_available_extension_versions WHERE requires = '{bitkit}'") == []
