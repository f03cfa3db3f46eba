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
        return db.rows("SELECT extname, extnamespace::regnamespace::text FROM pg_extension WHERE extname <> 'plpgsql'")


@pytest.mark.parametrize("schema", ["public", '"Set Tools"'])
@pytest.mark.parametrize("peer", PEERS)
def test_in_place_keeps_every_value_and_definition(peer, schema, tmp_path):
    with shop_with(peer, schema=schema):
        fill_shop(peer, schema)
        before = contents("shop"), answers("shop")
        assert "accepts every stored value" in succeed(documented("Before either move"), tmp_path)
        succeed(documented("In place"), tmp_path)
        assert extensions_of("shop") == [("bitkit", schema)]
        assert (contents("shop"), answers("shop")) == before


@pytest.mark.parametrize("peer", PEERS)
def test_dump_and_restore_keeps_every_value_and_definition(peer, tmp_path):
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
        succeed(documented("Before either move") + documented("By dump and restore"), tmp_path)
        assert "public.nested.pair 5 " in (tmp_path / "before.txt").read_text()
        assert extensions_of("shop_new") == [("bitkit", "public")]
        assert contents("shop_new") == definitions
        assert answers("shop_new") == report

        refusal = shell("bitkit-migrate plan shop move", tmp_path)
        assert refusal.returncode != 0 and not (tmp_path / "move").exists()
        assert "table column public.nested.n\ntable column public.nested.pair\n" in refusal.stderr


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


def test_a_plan_is_never_overwritten(tmp_path):
    with shop_with("hll"):
        succeed("bitkit-migrate plan shop move", tmp_path)
        assert "already holds a plan" in shell("bitkit-migrate plan shop move", tmp_path).stderr


def test_mistaken_databases_are_named(tmp_path):
    assert "has neither" in shell("bitkit-migrate plan bitkit move", tmp_path).stderr
    assert "run CREATE EXTENSION bitkit" in shell("bitkit-migrate check bitkit postgres", tmp_path).stderr
    assert shell("bitkit-migrate check no_such_database bitkit", tmp_path).returncode != 0


@pytest.mark.parametrize("peer", PEERS)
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
