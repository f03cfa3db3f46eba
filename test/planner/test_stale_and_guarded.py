"""A shortcut must not run what the query guards, outlive its estimate, or show what row security hides."""

import re

import pytest
from support import new_roles
from support.roaring_model import both_widths


@pytest.fixture(scope="module")
def db(shared_db):
    shared_db.execute("""
        CREATE TABLE users AS SELECT g AS id FROM generate_series(1, 20000) g; CREATE INDEX ON users (id);
        CREATE TABLE tags (tag text PRIMARY KEY, users roaringbitmap); INSERT INTO tags VALUES ('all', '{1,2}');
        CREATE FUNCTION failing() RETURNS roaringbitmap STABLE PARALLEL SAFE LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'evaluated'; END $$;
        CREATE FUNCTION working() RETURNS roaringbitmap STABLE PARALLEL SAFE LANGUAGE plpgsql
            AS $$ BEGIN RETURN '{1,2}'; END $$;
        CREATE FUNCTION is_in(id int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE sql AS 'SELECT id <@ failing()';
        CREATE FUNCTION is_in_if_negative(id int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE sql
            AS 'SELECT CASE WHEN id < 0 THEN id <@ failing() ELSE true END';
        ANALYZE""")
    return shared_db


@pytest.fixture(autouse=True)
def reset(db):
    db.execute("RESET ALL; DEALLOCATE ALL")


@pytest.mark.parametrize("scan", ["on", "off"])
@pytest.mark.parametrize(
    "condition",
    [
        "CASE WHEN EXISTS (SELECT FROM tags WHERE tag = 'vip') THEN id <@ failing() ELSE true END",
        "CASE WHEN id > 0 THEN true WHEN id <@ failing() THEN false END",
        "CASE id WHEN 0 THEN false ELSE coalesce(id > 0, failing()::roaringbitmap64 @> id) END",
        "coalesce(id > 0, id <@ failing()::bitset)",
        "CASE WHEN id < 0 THEN is_in(id) ELSE true END",
        "is_in_if_negative(id)",
        "is_in_if_negative(id) AND NOT -id <@ working()",
    ],
)
def test_a_guarded_set_is_not_computed(db, condition, scan):
    db.force_parallel()
    db.execute(f"SET bitkit.enable_batch_scan = {scan}")
    assert db.value(f"SELECT #rb_agg(id) FROM users WHERE {condition}") == 20000
    assert (
        db.value(f"SELECT count(*) FROM (SELECT {condition} FROM users UNION ALL SELECT false) s(c) WHERE c") == 20000
    )


def test_a_filter_guards_its_aggregate(db):
    db.force_parallel()
    assert db.value("SELECT count(id <@ failing()) FILTER (WHERE id < 0) FROM users") == 0


def test_an_unguarded_set_still_reaches_the_workers(db):
    db.force_parallel()
    for count in ("count(*) FILTER (WHERE id <@ working())", "sum(CASE WHEN id <@ working() THEN 1 END)"):
        assert "Gather" in db.plan(f"SELECT {count} FROM users")
        assert db.value(f"SELECT {count} FROM users") == 2


@both_widths
def test_a_prepared_lookup_follows_the_size_of_its_audience(db, width):
    with db.transaction(force_rollback=True):
        db.execute(width.sql("PREPARE q AS SELECT count(*) FROM users WHERE id <@ rb_segment('tags', 'all')::TYPE"))
        for size, scan in ((2, "Index Cond"), (200_000_000, "Filter")):
            db.execute(f"UPDATE tags SET users = rb_fill('{{}}', 1, {size} + 1)")
            assert db.value("EXECUTE q") == min(size, 20000)
            assert scan in db.plan("EXECUTE q", "ANALYZE")


def test_estimates_do_not_show_hidden_rows(db):
    db.execute("""CREATE TABLE secret AS SELECT 1 AS owner, rb_fill('{}', 0, 54321) AS users; ANALYZE secret;
                  ALTER TABLE secret ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON secret USING (owner = 2);
                  GRANT SELECT ON secret TO PUBLIC""")

    def estimates():
        plan = db.plan("SELECT * FROM secret, rb_iterate(users)", "COSTS")
        return re.findall(r"rows=(\d+)", plan)

    assert "54321" in estimates()
    with new_roles(db, 1) as (reader,):
        db.execute(f"SET ROLE {reader}")
        assert "54321" not in estimates()
