"""The known answers of public data sets, which BITKIT_DATA names."""

import gzip

import pytest
from support.roaring_model import NARROW, WIDE, both_widths


@both_widths
@pytest.mark.parametrize(
    ("name", "answers"), [("census1881", (1003861, 988653, 23)), ("wikileaks-noquotes", (275355, 242540, 180))]
)
def test_roaring_project_sets(db, real_data, width, name, answers):
    db.execute(width.sql("CREATE TABLE sets (id int, b TYPE)"))
    with db.cursor().copy("COPY sets FROM STDIN") as copy:
        copy.write(gzip.decompress((real_data / f"{name}.tsv.gz").read_bytes()))
    query = """SELECT sum(#x.b), RB_or_cardinality_agg(x.b), sum(#(x.b & y.b))
               FROM sets x LEFT JOIN sets y ON y.id = x.id + 1"""
    for _ in range(3):
        assert db.row(width.sql(query)) == answers


@pytest.mark.parametrize(
    ("name", "width", "answers"),
    [
        ("bitmapwithruns.bin", NARROW, (200100, 0, 799999)),
        ("bitmapwithoutruns.bin", NARROW, (200100, 0, 799999)),
        ("bitmap64.bin", WIDE, (1032769, 0, 2**48)),
        ("portable_bitmap64.bin", WIDE, (188424, 0, 4295557118)),
    ],
)
def test_format_specification_files(db, real_data, name, width, answers):
    flat = (real_data / name).read_bytes()
    query = "SELECT #b, RB_min(b), RB_max(b), b::bytea FROM CAST(%s::bytea AS TYPE) b"
    assert db.row(width.sql(query), [flat]) == (*answers, flat)


def test_optimising_gives_the_java_librarys_bytes(db, real_data):
    plain, with_runs = ((real_data / f"bitmap{kind}runs.bin").read_bytes() for kind in ("without", "with"))
    assert db.value("SELECT rb_runoptimize(%s::bytea::roaringbitmap)::bytea", [plain]) == with_runs


def test_taobao_segments(db, real_data):
    db.execute("CREATE TABLE events (uid bigint, item bigint, category bigint, behaviour text, at bigint)")
    with db.cursor().copy("COPY events FROM STDIN (FORMAT csv)") as copy:
        copy.write((real_data / "taobao-sample.csv").read_bytes())
    db.execute("CREATE TABLE tags AS SELECT behaviour AS tag, rb_agg(uid) AS users FROM events GROUP BY 1")
    assert dict(db.rows("SELECT tag, #users FROM tags")) == {"pv": 112, "cart": 81, "buy": 74, "fav": 36}
    query = """SELECT rb_or_cardinality_agg(users), #rb_eval_agg('buy and fav', tag, users),
                      #rb_eval_agg('buy and pv and not cart', tag, users) FROM tags"""
    assert db.row(query) == (114, 21, 20)
