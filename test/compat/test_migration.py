"""Moves databases from the peers by the commands in docs/migrating.md."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from support import TOP, connect, database, has_extension

PAGE = (TOP / "docs/migrating.md").read_text()

# What differs between the peers, for the one schema in test/fixtures/dependents.sql.
PEERS = {
    "hll": {
        "type": "hll",
        "declared": "hll(11, 5)",
        "build": "hll_add_agg(hll_hash_integer(i))",
        "count": "hll_cardinality",
        "empty": "hll_empty()",
        "unite": "hll_union",
    },
    "roaringbitmap": {
        "type": "roaringbitmap",
        "declared": "roaringbitmap",
        "build": "rb_build_agg(i)",
        "count": "rb_cardinality",
        "empty": "rb_build('{}')",
        "unite": "rb_or",
    },
}

# Debian packages postgresql-hll for its own PostgreSQL, and pg_roaringbitmap is built by hand.
needs_hll = pytest.mark.debian
each_peer = pytest.mark.parametrize(
    "peer", [pytest.param("hll", marks=needs_hll), pytest.param("roaringbitmap", marks=pytest.mark.peer)]
)
pytestmark = pytest.mark.usefixtures("server")


def shell(commands, folder):
    path = subprocess.check_output(["pg_config", "--sharedir"], text=True).strip() + "/bitkit:" + os.environ["PATH"]
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )


def documented(heading):
    """The shell commands under a heading of the page."""
    section = re.search(rf"^## {heading}\n(.*?)^## ", PAGE, re.MULTILINE | re.DOTALL)[1]
    return "".join(re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL))


def succeed(commands, folder):
    done = shell(commands, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_on_shop(statements):
    """In a session of its own: one that has loaded a peer cannot load bitkit."""
    with connect("shop") as db:
        db.execute(statements)


@contextmanager
def shop_with(*extensions, schema="public"):
    """The page's database "shop", set up as awkwardly as users may have it."""
    for extension in extensions:
        if not has_extension(extension):
            pytest.skip(f"this PostgreSQL has no {extension} extension")
    with connect("postgres") as admin:
        admin.execute("CREATE DATABASE shop")
        try:
            admin.execute("ALTER DATABASE shop SET bytea_output = escape")
            admin.execute("ALTER DATABASE shop SET roaringbitmap.output_format = 'array'")
            run_on_shop(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            for extension in extensions:
                run_on_shop(f"CREATE EXTENSION {extension} SCHEMA {schema}")
            yield
        finally:
            for name in ("shop", "shop_new", "checker"):
                admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def fill_shop(peer, schema="public"):
    words = PEERS[peer]
    script = (TOP / "test/fixtures/dependents.sql").read_text()
    run_on_shop(f"SET search_path = public, {schema};" + re.sub(r"@(\w+)@", lambda mark: words[mark[1]], script))


def contents(dbname):
    """All definitions and rows, but for the extension's own name."""
    options = "-c bytea_output=hex -c roaringbitmap.output_format=bytea"
    dump = subprocess.check_output(["pg_dump", dbname], env=os.environ | {"PGOPTIONS": options}, text=True)
    return [line for line in dump.splitlines() if not re.search(r"EXTENSION|^--|^\\(un)?restrict|^$", line)]


def answers(dbname):
    with connect(dbname) as db:
        return db.rows("TABLE report ORDER BY 1"), db.rows("TABLE cached ORDER BY 1")


def extensions_of(dbname):
    with connect(dbname) as db:
        return db.rows(
            "SELECT extname, extnamespace::regnamespace::text FROM pg_extension WHERE oid > 16383 ORDER BY 1"
        )


@pytest.mark.parametrize("schema", ["public", '"Set Tools"'])
@each_peer
@pytest.mark.slow
def test_in_place_keeps_every_value_and_definition(peer, schema, tmp_path):
    with shop_with(peer, schema=schema):
        fill_shop(peer, schema)
        before = contents("shop"), answers("shop")
        assert "accepts every stored value" in succeed(documented("Before either move"), tmp_path)
        succeed(documented("In place"), tmp_path)
        assert extensions_of("shop") == [("bitkit", schema)]
        assert (contents("shop"), answers("shop")) == before


@each_peer
@pytest.mark.slow
@pytest.mark.parametrize("way", ["By dump and restore", "By dump and restore, without the stand-ins"])
def test_dump_and_restore_keeps_every_value_and_definition(peer, way, server, tmp_path):
    with shop_with(peer):
        fill_shop(peer)
        words = PEERS[peer]
        run_on_shop(
            f"""CREATE DOMAIN wrapped AS {words["type"]};
                CREATE TYPE labelled AS (label text, members wrapped[]);
                CREATE TABLE nested (pair labelled, users {words["type"]},
                                     n bigint GENERATED ALWAYS AS ({words["count"]}(users)) STORED);
                INSERT INTO nested SELECT ('a', ARRAY[users::wrapped])::labelled, users FROM daily"""
        )
        definitions, report = contents("shop"), answers("shop")
        expected = [("bitkit", "public")]
        if "without" not in way:
            server.install_stand_ins()
            expected.append((peer, "public"))
        succeed(documented("Before either move") + documented(way), tmp_path)
        assert "public.nested.pair 5 " in (tmp_path / "before.txt").read_text()
        assert extensions_of("shop_new") == expected
        assert contents("shop_new") == definitions
        assert answers("shop_new") == report

        refusal = shell("bitkit-migrate plan shop move", tmp_path)
        assert refusal.returncode != 0 and not (tmp_path / "move").exists()
        assert "table column public.nested.n\ntable column public.nested.pair\n" in refusal.stderr


def add_dependent(peer):
    run_on_shop(
        f"""CREATE EXTENSION on_{peer};
            SELECT on_{peer}.record_visit(id) FROM unnest('{{1,2,2,9}}'::int[]) AS id;
            CREATE VIEW doubled AS SELECT 2 * size AS size FROM on_{peer}.total;
            CREATE TABLE notes (site int REFERENCES on_{peer}.visits);
            CREATE INDEX by_size ON on_{peer}.visits (on_{peer}.size_of(users));
            GRANT SELECT ON on_{peer}.total TO pg_read_all_stats"""
    )


def extension_as_installed(dbname, name):
    """What the extension owns and requires, and what pg_dump would leave out of its tables and views."""
    with connect(dbname) as db:
        return db.rows(
            """SELECT pg_describe_object(classid, objid, 0), pg_describe_object(refclassid, refobjid, 0)
               FROM pg_depend, pg_extension e WHERE extname = %(name)s AND e.oid IN (objid, refobjid)
               UNION ALL
               SELECT relname,
                      concat(relacl, obj_description(oid, 'pg_class'), pg_get_indexdef(oid), pg_get_viewdef(oid))
               FROM pg_class WHERE relnamespace = %(name)s::text::regnamespace
               UNION ALL
               SELECT conname, pg_get_constraintdef(oid)
               FROM pg_constraint WHERE connamespace = %(name)s::text::regnamespace
               ORDER BY 1, 2""",
            {"name": name},
        )


@each_peer
@pytest.mark.slow
@pytest.mark.parametrize("way", ["In place", "By dump and restore"])
def test_a_dependent_extension_moves_too(peer, way, server, tmp_path):
    dependent, moved = f"on_{peer}", "shop" if way == "In place" else "shop_new"
    with shop_with(peer):
        fill_shop(peer)
        add_dependent(peer)
        before, installed = contents("shop"), extension_as_installed("shop", dependent)
        server.install_stand_ins()
        succeed(documented("Before either move") + documented(way), tmp_path)
        assert dict(extensions_of(moved)) == {"bitkit": "public", peer: "public", dependent: dependent}
        if way == "In place":
            assert extension_as_installed(moved, dependent) == installed
        # On a recreated object, a privilege that the extension's script gave now counts as the user's.
        assert set(contents(moved)) - {"GRANT SELECT ON TABLE on_hll.total TO pg_monitor;"} == set(before)
        with connect(moved) as db:
            db.execute(f"SELECT {dependent}.record_visit(77)")
            assert db.row(f"SELECT size, (SELECT max(site) FROM {dependent}.visits) FROM doubled") == (8, 5)
            assert db.error(f"DROP EXTENSION {peer}").sqlstate == "2BP01"
        assert "has neither" in shell(f"bitkit-migrate plan {moved} again", tmp_path).stderr


@needs_hll
@pytest.mark.slow
def test_a_plain_dump_restores_into_another_schema_with_only_the_documented_error(server, tmp_path):
    with shop_with("hll", schema="kit"):
        run_on_shop("CREATE TABLE days AS SELECT kit.hll_add_agg(kit.hll_hash_integer(1)) AS users")
        server.install_stand_ins()
        restore = shell(
            """createdb shop_new && psql -d shop_new -c 'CREATE SCHEMA kit; CREATE EXTENSION bitkit SCHEMA kit'
               pg_dump shop | psql -d shop_new""",
            tmp_path,
        )
        assert re.findall("ERROR: +(.*)", restore.stderr) == ['schema "kit" already exists']
        assert contents("shop_new") == contents("shop")


@needs_hll
@pytest.mark.slow
def test_a_move_does_not_start_without_the_stand_in_that_it_needs(server, tmp_path):
    with shop_with("hll"):
        add_dependent("hll")
        before = contents("shop")
        assert "make install-compat" in shell("bitkit-migrate plan shop move", tmp_path).stderr
        refusal = shell("psql -d shop -f move/1-leave.sql", tmp_path)
        assert refusal.returncode != 0 and "make install-compat" in refusal.stderr
        assert contents("shop") == before
        server.install_stand_ins()
        succeed("psql -d shop -f move/1-leave.sql && psql -d shop -f move/2-enter.sql", tmp_path)
        with connect("shop") as db:
            assert db.value("TABLE doubled") == 6


@needs_hll
@pytest.mark.slow
def test_a_cast_that_bitkit_has_gives_way(tmp_path):
    with shop_with("hll"):
        run_on_shop("CREATE CAST (hll AS bytea) WITHOUT FUNCTION; CREATE VIEW raw AS SELECT hll_empty()::bytea")
        assert "(public.hll AS pg_catalog.bytea)" in shell("bitkit-migrate plan shop move", tmp_path).stderr
        succeed("psql -d shop -f move/1-leave.sql && psql -d shop -f move/2-enter.sql", tmp_path)
        with connect("shop") as db:
            assert db.value("TABLE raw") == bytes.fromhex("118b7f")


@pytest.mark.peer
@pytest.mark.slow
def test_both_peers_move_together(tmp_path):
    with shop_with("hll", "roaringbitmap"):
        run_on_shop(
            """CREATE TABLE mixed AS
               SELECT hll_add_agg(hll_hash_integer(i)) AS sketch, hll_hash_integer(42) AS hash,
                      rb_build_agg(i) AS narrow, rb64_build_agg(i::bigint << 30) AS wide
               FROM generate_series(1, 1000) AS i"""
        )
        before = contents("shop")
        succeed(documented("Before either move") + documented("In place"), tmp_path)
        assert extensions_of("shop") == [("bitkit", "public")]
        assert contents("shop") == before


@needs_hll
@pytest.mark.slow
def test_junk_is_listed_beforehand_and_never_gets_in(tmp_path):
    with shop_with("hll"):
        run_on_shop(
            r"""CREATE TABLE keyed (site text, "Day" int, users hll, PRIMARY KEY (site, "Day"));
                INSERT INTO keyed VALUES ('fine', 1, hll_empty()), ('none', 2, NULL), ('it''s', 3, '\x01'::bytea::hll);
                CREATE TABLE bare (sketches hll[]);
                INSERT INTO bare VALUES (ARRAY[hll_empty(), '\x148b7f00'::bytea::hll])"""
        )
        check = shell(documented("Before either move"), tmp_path)
        assert check.returncode == 1
        assert [line.split(": ")[0] for line in check.stdout.splitlines() if " WHERE " in line] == [
            "public.bare.sketches WHERE ctid = '(0,1)'",
            """public.keyed.users WHERE site = 'it''s' AND "Day" = '3'""",
        ]

        # Someone who moves all the same is stopped with the values intact, and can repair them and go on.
        succeed("bitkit-migrate plan shop move && psql -d shop -f move/1-leave.sql", tmp_path)
        assert shell("psql -d shop -f move/2-enter.sql", tmp_path).returncode != 0
        with connect("shop") as db:
            assert db.rows('SELECT users FROM keyed ORDER BY "Day"') == [(r"\x118b7f",), (None,), (r"\x01",)]
            db.execute(r"UPDATE keyed SET users = NULL WHERE users = '\x01'; DELETE FROM bare")
        succeed("psql -d shop -f move/2-enter.sql", tmp_path)
        with connect("shop") as db:
            assert db.value("SELECT #users FROM keyed WHERE site = 'fine'") == 0


@needs_hll
def test_a_plan_is_never_overwritten(tmp_path):
    with shop_with("hll"):
        succeed("bitkit-migrate plan shop move", tmp_path)
        assert "already holds a plan" in shell("bitkit-migrate plan shop move", tmp_path).stderr


def test_mistaken_databases_are_named(tmp_path):
    assert "has neither" in shell("bitkit-migrate plan bitkit move", tmp_path).stderr
    assert "run CREATE EXTENSION bitkit" in shell("bitkit-migrate check bitkit postgres", tmp_path).stderr
    assert shell("bitkit-migrate check no_such_database bitkit", tmp_path).returncode != 0


@each_peer
def test_bitkit_refuses_to_share_a_schema_or_a_session(peer):
    with shop_with(peer):
        with connect("shop") as db:
            error = db.error("CREATE EXTENSION bitkit")
            assert (error.sqlstate, f'"{peer}"' in error.message_primary) == ("42710", True)
            assert "docs/migrating.md" in error.message_hint

        with connect("shop") as db:
            db.execute(f"SELECT {PEERS[peer]['empty']}; CREATE SCHEMA elsewhere")
            error = db.error("CREATE EXTENSION bitkit SCHEMA elsewhere")
            assert error.sqlstate == "55000"
            assert "docs/migrating.md" in error.message_hint


def test_bytes_that_pg_roaringbitmap_stored_come_back_unchanged():
    """The second half of a move in place, which needs no peer."""
    with database(None) as db:
        db.execute("CREATE TABLE stored (type text, members text, value bytea)")
        with db.cursor().copy("COPY stored FROM STDIN") as copy:
            copy.write((TOP / "test/fixtures/pg_roaringbitmap.tsv").read_bytes())
        db.execute("CREATE EXTENSION bitkit")
        rows = db.rows("SELECT type, members, value FROM stored")
        assert {row[0] for row in rows} == {"roaringbitmap", "roaringbitmap64"}
        for type_name, members, value in rows:
            iterate = "rb64_iterate" if type_name.endswith("64") else "rb_iterate"
            db.execute("CREATE TABLE moved AS SELECT %s::bytea AS users", [value])
            db.execute(f"ALTER TABLE moved ALTER users TYPE {type_name} USING users::{type_name}")
            assert db.value("SELECT users::bytea FROM moved") == value, members
            moved = db.value(f"SELECT ARRAY(SELECT m::bigint FROM moved, {iterate}(users) AS m ORDER BY 1)")
            assert moved == db.value(f"SELECT ARRAY(SELECT m::bigint FROM {members} AS members (m) ORDER BY 1)")
            db.execute("DROP TABLE moved")
