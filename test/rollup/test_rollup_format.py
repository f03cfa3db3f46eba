"""The relations behind a rollup are as docs/reference/rollup-format.md says."""

from rollup_checks import create


def columns(db, table):
    query = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"
    return " ".join(name for (name,) in db.rows(query, [table]))


def test_the_relations_and_their_columns(db):
    db.execute("CREATE TABLE events (at timestamp, id int, name text, price numeric)")
    keys = "SELECT at::date, count(*), {} FROM events GROUP BY 1"
    create(db, keys.format("sum(id) a, sum(price) b, count(DISTINCT name) c"))
    create(db, keys.format("rb_agg(id), min(id), bloom_agg(id, 100)"), "keep", name="kept")
    assert columns(db, "live_parts") == (
        "key_1 leaf rows checksum count_2 count_3 sum_3 terms_4"
        " loose_5 nulls_5 members_5 removed_5 counts_5 least_1 greatest_1"
    )
    assert columns(db, "kept_parts") == (
        "key_1 leaf rows checksum deleted missing count_2 loose_3 nulls_3 members_3 value_4 value_5 loose_5"
    )
    assert columns(db, "live_state") == "kind relation label stamp detail"
    assert columns(db, "live_keys") == "id key"
    assert db.rows("SELECT kind FROM live_state ORDER BY 1") == [("functions",), ("leaf",)]
    assert "2 AS layout" in db.value("SELECT pg_get_viewdef('live')")


def test_loose_ids(db):
    db.execute("CREATE TABLE events (id int, cents int)")
    create(db, "SELECT rb_agg(id), bsi_sum_agg(id, cents) FROM events")
    db.execute("INSERT INTO events VALUES (300, -1), (1, 1), (300, -1); DELETE FROM events WHERE id = 1")
    stored = "SELECT rows, encode(loose_1, 'hex'), encode(loose_2, 'hex') FROM live_parts ORDER BY 1"
    assert db.rows(stored) == [(-1, "0301", "030101"), (3, "02d70404", "0202d7040403")]
