"""Filters from Parquet and Guava, against bytes that the real programs wrote.

foreign_filters.tsv has those of DuckDB 1.5.1 and Guava 31.1. The tests marked `peer` make them again.
"""

import csv
import random
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
GUAVA_JAR = Path("/usr/share/java/guava.jar")

# Key number g, as SQL. Each golden filter holds the keys 1 to HELD.
HELD = 100
KEYS = {
    "smallint": "(g * 7 - 300)::smallint",
    "integer": "(g - 50) * 70001",
    "bigint": "(g - 50) * 1000000000007",
    "text": "CASE WHEN g = 1 THEN '' ELSE repeat('é', mod(g, 23)) || g END",
    "bytea": "substr(sha512(int4send(g)), 1, 3 + mod(g, 50))",
    "uuid": "md5(g::text)::uuid",
}
GOLDEN = {
    (maker, key_type): bytes.fromhex(digits)
    for maker, key_type, digits in map(str.split, (HERE / "foreign_filters.tsv").read_text().splitlines())
}
PARQUET_TYPES = list(KEYS)
GUAVA_TYPES = ["integer", "bigint", "text", "bytea"]
CASES = [("parquet", t) for t in PARQUET_TYPES] + [(m, t) for m in ["guava", "old-guava"] for t in GUAVA_TYPES]
every_golden_filter = pytest.mark.parametrize(("maker", "key_type"), CASES)


def format_of(maker):
    return maker.removeprefix("old-")


def emptied(maker, data):
    header = len(data) % 32 if maker == "parquet" else 6
    return data[:header] + bytes(len(data) - header)


def imported(maker, key_type, data=None):
    digits = (GOLDEN[maker, key_type] if data is None else data).hex()
    return f"bloom_import('\\x{digits}', '{format_of(maker)}', '{key_type}')"


def keys(key_type, first=1, last=HELD):
    return f"ARRAY(SELECT {KEYS[key_type]} FROM generate_series({first}, {last}) g)"


def key_texts(db, key_type, first=1, last=HELD):
    return db.value(f"SELECT {keys(key_type, first, last)}::text[]")


@every_golden_filter
def test_adding_the_keys_gives_the_makers_bytes(shared_db, maker, key_type):
    golden = GOLDEN[maker, key_type]
    empty = imported(maker, key_type, emptied(maker, golden))
    first_half = f"bloom_add_many({empty}, {keys(key_type, 1, 50)})"
    second_half = f"bloom_add_many({empty}, {keys(key_type, 51)})"
    for built in [
        imported(maker, key_type),
        f"{imported(maker, key_type)}::text::bloom::bytea::bloom",
        f"bloom_add_many({empty}, {keys(key_type)} || '{{NULL}}')",
        f"bloom_add(bloom_add_many({empty}, {keys(key_type, 2)}), ({keys(key_type)})[1])",
        f"{first_half} | {second_half}",
        f"bloom_add_many({first_half}, {keys(key_type, 51, 200)}) & {imported(maker, key_type)}",
        f"(SELECT bloom_or_agg(f) FROM (VALUES ({first_half}), (NULL), ({second_half})) v(f))",
    ]:
        assert shared_db.value(f"SELECT bloom_export({built}, '{format_of(maker)}')") == golden, built


@every_golden_filter
def test_probes_and_estimates(shared_db, maker, key_type):
    filter = imported(maker, key_type)
    assert shared_db.value(f"SELECT bool_and({filter} @> k AND k <@ {filter}) FROM unnest({keys(key_type)}) k")
    rate = shared_db.value(f"SELECT avg(({filter} @> k)::int)::float8 FROM unnest({keys(key_type, 101, 4500)}) k")
    capacity, error, bits, stated_rate, cardinality = shared_db.row(
        f"SELECT capacity, error, bits, false_positive_rate, cardinality FROM bloom_info({filter})"
    )
    assert (capacity, error) == (None, None)
    assert bits == 8 * (len(GOLDEN[maker, key_type]) // (8 if "guava" in maker else 32)) * (
        8 if "guava" in maker else 32
    )
    assert stated_rate == pytest.approx(rate, abs=0.012)
    assert cardinality == pytest.approx(HELD, abs=10)
    assert shared_db.value(f"SELECT bloom_and_cardinality({filter}, {filter})") == cardinality


@pytest.mark.parametrize(
    ("maker", "header"), [("parquet", "158080401c1c00001c1c00001c1c000000"), ("guava", "010500010000")]
)
def test_a_large_stored_filter(db, maker, header):
    empty = f"bloom_import('\\x{header}'::bytea || decode(repeat('00', 524288), 'hex'), '{maker}', 'bigint')"
    db.execute(f"CREATE TABLE t AS SELECT bloom_add_many({empty}, ARRAY(SELECT generate_series(1, 5000))) f")
    db.execute("CREATE TABLE k AS SELECT generate_series(-4999, 5000) k; ANALYZE k; SET bitkit.cache_size = 0")
    assert db.row("SELECT f @> 7, f @> -7 FROM t") == (True, False)
    assert db.row("SELECT count(*), min(k) FROM k WHERE (SELECT f FROM t) @> k") == (5000, 1)
    assert db.value(f"SELECT bloom_export(f, '{maker}') FROM t").hex().startswith(header)


@pytest.mark.parametrize("maker", ["parquet", "guava"])
def test_an_unsigned_key_is_never_absent(shared_db, maker):
    holding = f"bloom_add({imported(maker, 'integer')}, {3000000000 - 2**32})"
    assert shared_db.row(f"SELECT f @> 3000000000, f @> {3000000000 + 2**32} FROM {holding} f") == (True, False)


def test_windows_and_grouping(shared_db):
    empty = imported("guava", "bigint", emptied("guava", GOLDEN["guava", "bigint"]))
    assert shared_db.value(
        f"SELECT bool_and(f = bloom_add_many({empty}, ARRAY[greatest(g - 1, 1), g])) AND count(*) = 9 FROM "
        f"(SELECT DISTINCT g, bloom_or_agg(bloom_add({empty}, g)) OVER (ORDER BY g ROWS 1 PRECEDING) f "
        " FROM generate_series(1, 9) g) s"
    )


@pytest.mark.parametrize("maker", ["parquet", "guava"])
def test_what_is_refused(shared_db, maker):
    narrow, wide = imported(maker, "integer"), imported(maker, "bigint")
    other = "guava" if maker == "parquet" else "parquet"
    data = f"'\\x{GOLDEN[maker, 'bigint'].hex()}'::bytea"
    for call, sqlstate, words in [
        (f"{wide} @> 'a'::text", "22000", "integer keys"),
        (f"bloom_add({wide}, 'a'::text)", "22000", "integer keys"),
        (f"bloom_add({narrow}, 2147483648)", "22003", "32-bit"),
        (f"{wide} | {narrow}", "22000", "32-bit"),
        (f"{wide} & {imported(other, 'bigint')}", "22000", other),
        (f"{wide} | bloom_create(100)", "22000", maker),
        (f"bloom_and_cardinality(bloom_create(100), {wide})", "22000", maker),
        (f"{wide}::bytea::counting_bloom", "22P03", "bloom"),
        (f"bloom_export({wide}, '{other}')", "22023", maker),
        (f"bloom_export(bloom_create(100), '{maker}')", "22023", "Import an empty"),
        (f"bloom_import({data}, 'orc', 'bigint')", "22023", "parquet and guava"),
        (f"bloom_import({data}, '{maker}', 'numeric')", "22023", "bigint"),
        (f"bloom_import({data}, '{maker}', 123456789::regtype)", "22023", "bigint"),
        (f"bloom_import({data}, '{other}', 'bigint')", "22P03", f"look like format {maker}"),
        (f"bloom_import({wide}::bytea, '{maker}', 'bigint')", "22P03", "cast"),
        (f"{data}::bloom", "22P03", "bloom_import"),
    ]:
        error = shared_db.error(f"SELECT {call}")
        assert error.sqlstate == sqlstate, call
        assert words in f"{error.message_primary} {error.message_detail} {error.message_hint}", call
    assert shared_db.row(f"SELECT {narrow} @> 70001, {narrow} @> 70001 + (1::bigint << 32)") == (True, False)
    assert shared_db.value(f"SELECT {wide} = bloom_import({data}, ' {maker.upper()}\n', 'int8') AND {wide} <> {narrow}")


@pytest.mark.parametrize("maker", ["parquet", "guava"])
def test_damaged_bytes_are_refused_or_kept_whole(shared_db, maker):
    golden = GOLDEN[maker, "text"]
    round_trip = f"SELECT bloom_export(bloom_import(%s, '{maker}', 'text'), '{maker}')"
    for data in [*(golden[:length] for length in [*range(40), len(golden) - 1]), golden + b"\0", golden * 2]:
        assert shared_db.error(round_trip, [data]).sqlstate == "22P03"
    rng = random.Random(5)
    for at in [*range(16 if maker == "parquet" else 6)] * 8:
        data = bytearray(golden)
        data[at] ^= rng.randrange(1, 256)
        if maker == "guava" and (at == 1 and data[1] > 0 or at == 0 and data[0] == 0):
            assert shared_db.value(round_trip, [bytes(data)]) == data
        else:
            assert shared_db.error(round_trip, [bytes(data)]).sqlstate == "22P03"


def test_a_stored_header_is_validated(shared_db):
    value = f"{imported('parquet', 'integer')}::bytea"
    for at, byte in [(1, 4), (2, 2), (2, 9), (3, 0), (3, 2), (4, 7), (8, 0), (16, 1), (31, 128)]:
        assert shared_db.error(f"SELECT set_byte({value}, {at}, {byte})::bloom").sqlstate == "22P03"


def ask_guava(jobs):
    """For each (key type, filter or None, keys): which keys it might contain, and its bytes with them put in."""
    lines = "".join(
        "\t".join([key_type, data.hex() if data else "new", *texts]) + "\n" for key_type, data, texts in jobs
    )
    output = subprocess.check_output(["java", "-cp", GUAVA_JAR, HERE / "GuavaFilter.java"], input=lines, text=True)
    return [(answers, bytes.fromhex(digits)) for answers, digits in map(str.split, output.splitlines())]


def made_by_guava(db):
    made = ask_guava([(t, None, key_texts(db, t)) for t in GUAVA_TYPES])
    filters = {("guava", t): data for t, (_, data) in zip(GUAVA_TYPES, made, strict=True)}
    # Guava no longer creates filters with its older strategy, but it still reads and fills them.
    made = ask_guava([(t, b"\0" + emptied("guava", filters["guava", t])[1:], key_texts(db, t)) for t in GUAVA_TYPES])
    return filters | {("old-guava", t): data for t, (_, data) in zip(GUAVA_TYPES, made, strict=True)}


@pytest.mark.peer
@pytest.mark.slow
@pytest.mark.skipif(not GUAVA_JAR.exists() or not shutil.which("javac"), reason="needs a JDK and libguava-java")
def test_guava_itself(shared_db):
    assert made_by_guava(shared_db).items() <= GOLDEN.items()
    cases = [(maker, key_type) for maker, key_type in CASES if maker != "parquet"]
    ours = [f"bloom_add_many({imported(m, t)}, {keys(t, 101, 150)})" for m, t in cases]
    jobs = [
        (t, shared_db.value(f"SELECT bloom_export({f}, 'guava')"), key_texts(shared_db, t, 1, 2000))
        for (_, t), f in zip(cases, ours, strict=True)
    ]
    for (_, key_type), filter, (answers, _) in zip(cases, ours, ask_guava(jobs), strict=True):
        query = f"SELECT string_agg((f @> k)::int::text, '') FROM {filter} f, unnest({keys(key_type, 1, 2000)}) k"
        assert shared_db.value(query) == answers


def ask_duckdb(sql):
    return list(csv.reader(subprocess.check_output(["duckdb", "-csv", "-noheader"], input=sql, text=True).splitlines()))


def duckdb_literal(key_type, text):
    return f"unhex('{text[2:]}')" if key_type == "bytea" else f"'{text}'::{key_type}"


def write_parquet(db, key_type, path):
    """Returns where the column's filter lies in the file. DuckDB writes one only for keys that repeat."""
    values = ", ".join(f"({duckdb_literal(key_type, text)})" for text in key_texts(db, key_type))
    ((offset, length),) = ask_duckdb(
        f"COPY (SELECT k FROM (VALUES {values}) v(k), range(50)) TO '{path}';"
        f"SELECT bloom_filter_offset, bloom_filter_length FROM parquet_metadata('{path}');"
    )
    return slice(int(offset), int(offset) + int(length))


@pytest.mark.peer
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("duckdb"), reason="needs the duckdb program")
@pytest.mark.parametrize("key_type", PARQUET_TYPES)
def test_duckdb_itself(shared_db, key_type, tmp_path):
    path = tmp_path / "keys.parquet"
    place = write_parquet(shared_db, key_type, path)
    contents = bytearray(path.read_bytes())
    assert contents[place] == GOLDEN["parquet", key_type]
    if key_type not in ["integer", "bigint", "text"]:
        return

    filter = f"bloom_add_many({imported('parquet', key_type)}, {keys(key_type, 101, 150)})"
    contents[place] = shared_db.value(f"SELECT bloom_export({filter}, 'parquet')")
    path.write_bytes(contents)
    answers = ask_duckdb(
        "".join(
            f"SELECT NOT bloom_filter_excludes FROM parquet_bloom_probe('{path}', 'k', {duckdb_literal(key_type, k)});"
            for k in key_texts(shared_db, key_type, 91, 300)
        )
    )
    assert answers == shared_db.value(
        f"SELECT array_agg(ARRAY[({filter} @> k)::text]) FROM unnest({keys(key_type, 91, 300)}) k"
    )
