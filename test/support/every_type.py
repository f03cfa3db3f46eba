"""A database with every type, small and out of line, under every kind of index, and what it must answer."""

from support import samples

SCHEMA = """
CREATE TABLE sample AS
SELECT *, bloom_add(counting_bloom_create(20), a_text) AS a_counting_bloom
FROM (SAMPLE_ROWS) AS rows WHERE id <= 200;
ALTER TABLE sample ADD PRIMARY KEY (id);
CREATE INDEX ON sample (a_roaringbitmap);
CREATE INDEX ON sample USING gin (a_roaringbitmap64);
CREATE INDEX ON sample USING hash (a_roaringbitmap64);
CREATE INDEX ON sample USING hash (a_bitset);
CREATE INDEX ON sample USING hash (a_bloom);
CREATE INDEX ON sample USING hash (an_hll);

CREATE TABLE large (
    id integer PRIMARY KEY, visits integer DEFAULT 0, a_roaringbitmap roaringbitmap DEFAULT '{1,2}',
    a_roaringbitmap64 roaringbitmap64, a_bitset bitset, a_bloom bloom, a_counting_bloom counting_bloom, an_hll hll,
    a_version_1_hll hll(14, 6, -1, 1)
);
INSERT INTO large
SELECT 1, 0, rb_fill(rb_build_agg(i * 41 - 9000), 5000000, 5300000), rb64_build_agg(i::bigint * i * i),
       bitset_agg(i * 41), bloom_agg(i), counting_bloom_agg(i, 20000), hll_agg(i),
       hll_add_agg(hll_hash_integer(i), 14, 6, -1, 1)
FROM generate_series(1, 20000) AS i;
INSERT INTO large (id) VALUES (2);
"""

OTHER_OBJECTS = """
SELECT bloom_table_create('known', 1000); SELECT bloom_table_attach('known', 'sample', 'a_text');
CREATE VIEW answers AS
SELECT #(a_roaringbitmap & '{-8959,5,5000000}') AS shared, #(a_bitset - '{41}'::bitset) AS others,
       a_bloom @> 20000 AS found
FROM large WHERE id = 1;
"""

# What 1.1 added.
NEWER_COLUMNS = """
CREATE INDEX ON sample USING hash (a_bsi);
ALTER TABLE large ADD a_bsi bsi, ADD a_bsi64 bsi64;
UPDATE large SET (a_bsi, a_bsi64) = (SELECT bsi_sum_agg(i * 41, i - 9), bsi64_sum_agg(i::bigint << 20, -i)
                                     FROM generate_series(1, 20000) AS i) WHERE id = 1;
"""
TOTALS = "SELECT tag, rb_agg(rb_id('names', a_text)) AS users, bsi_sum_agg(id, day) AS days FROM sample GROUP BY tag"
NEWER_OBJECTS = f"SELECT rb_dictionary_create('names', 'text'); SELECT bitkit_rollup_create('totals', $${TOTALS}$$)"

TABLES = ["sample", "large"]


def create(db, other_objects=True):
    is_newer = db.value("SELECT to_regtype('bsi') IS NOT NULL")
    db.execute(SCHEMA.replace("SAMPLE_ROWS", samples.ROWS if is_newer else samples.ROWS_1_0) + NEWER_COLUMNS * is_newer)
    if other_objects:
        db.execute(OTHER_OBJECTS + NEWER_OBJECTS * is_newer)
    missing = db.rows(
        """SELECT typname FROM pg_type t JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
           WHERE typtype = 'b' AND typelem = 0 AND typname !~ %s
             AND t.oid NOT IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'sample'::regclass)""",
        [samples.INTERNAL_TYPES],
    )
    assert missing == []


def contents(db):
    """A digest of each row's text, which spells out the stored bytes."""
    return [db.rows(f"SELECT id, md5(t::text) FROM {table} AS t ORDER BY id") for table in TABLES]


def assert_usable(db):
    """The view, the indexes, the attached filter and the rollup still work."""
    assert db.row("TABLE answers") == (2, 19999, True)
    db.execute("SET enable_seqscan = off")
    for column in ["a_roaringbitmap", "a_roaringbitmap64", "a_bitset", "a_bloom", "an_hll"]:
        query = (
            f"SELECT count(*) FROM sample s WHERE s.id IN (SELECT id FROM sample WHERE {column} = s.{column} OFFSET 0)"
        )
        assert f"Index Cond: (sample.{column} = " in db.plan(query)
        assert db.value(query) == 200
    assert db.value("SELECT count(*) FROM sample WHERE a_roaringbitmap64 @> 4294967296") == 23
    db.execute("INSERT INTO sample (id, day, a_text) VALUES (0, 1, 'new')")
    assert db.value("SELECT bloom_table_export('known') = bloom_agg(a_text, 1000) FROM sample")
    if db.value("SELECT to_regclass('totals') IS NOT NULL"):
        assert db.value(f"SELECT count(*) FROM totals JOIN ({TOTALS}) AS q USING (users, days)") == 4
