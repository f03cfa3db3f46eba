"""An id from 2^31 is refused exactly when the bitmap holds its 32 bits, whatever the plan."""

import pytest

HELD, OTHER, BEYOND = 3000000000, 3000000001, 3000000000 + 2**32
BITMAP = "'{1,-1294967296}'::roaringbitmap"


def test_single_calls(shared_db):
    for call, absent in (("B @> ID", False), ("ID <@ B", False), ("B - ID = B", True), ("rb_index_bigint(B, ID)", -1)):
        query = "SELECT " + call.replace("ID", "%(id)s::bigint").replace("B", BITMAP)
        error = shared_db.error(query, {"id": HELD})
        assert error.sqlstate == "22003" and "rb_contains_unsigned" in error.message_hint
        assert [shared_db.value(query, {"id": id}) for id in (OTHER, BEYOND, HELD - 2**33)] == [absent] * 3
    hinted = f"rb_contains_unsigned(b, {HELD}), b - rb_build_unsigned(ARRAY[{HELD}]) = '{{1}}'"
    assert shared_db.row(f"SELECT {hinted} FROM (SELECT {BITMAP}) s(b)") == (True, True)


@pytest.mark.parametrize(
    "setting", ["enable_seqscan = off", "enable_indexscan = off", "bitkit.enable_batch_scan = off"]
)
def test_every_plan(db, setting):
    db.execute(f"""
        CREATE TABLE ids AS SELECT generate_series(1, 5000)::bigint id UNION ALL VALUES ({OTHER}), ({BEYOND});
        CREATE TABLE sets AS SELECT g % 2 AS n, CASE g % 2 WHEN 0 THEN {BITMAP} ELSE '{{1}}' END b
                             FROM generate_series(1, 400) g;
        CREATE INDEX ON ids (id); CREATE INDEX ON sets USING gin (b); ANALYZE; SET {setting}""")
    by_id = f"SELECT #rb64_agg(id) FROM ids WHERE id <@ {BITMAP}"
    computed = by_id.replace(BITMAP, "current_setting('app.ids')::roaringbitmap")
    db.execute("SET app.ids = '{1,-1294967296}'")
    assert db.value(by_id) == db.value(computed) == 1
    db.execute(f"INSERT INTO ids VALUES ({HELD})")
    assert db.error(by_id).sqlstate == db.error(computed).sqlstate == "22003"
    assert db.error(f"SELECT count(*) FROM sets WHERE b @> {HELD}").sqlstate == "22003"
    assert db.value(f"SELECT count(*) FROM sets WHERE b @> {OTHER}") == 0
    db.execute("DELETE FROM sets WHERE n = 0")
    assert db.value(f"SELECT count(*) FROM sets WHERE b @> {HELD}") == 0, "the statistics still have such bitmaps"
