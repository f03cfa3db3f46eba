-- Reading and writing sketches, the type modifier, and comparison.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.try(literal text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN literal::hll || ' unites to '::text || (literal::hll || literal::hll);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || detail;
END
$$;

-- Input keeps odd but legal version-1 bytes, and the next write tidies them.
SELECT label, pg_temp.try(literal) FROM (VALUES
    ('escape format', '\021\213\177'),
    ('spaces and case', E' \\x11 8B7F\r\n'),
    ('spare bit', '\x118bff'),
    ('bodiless EXPLICIT', '\x128b7f'),
    ('bodiless SPARSE', '\x138b7f'),
    ('above the threshold', '\x12844100000000000000110000000000000022'),
    ('unordered words', '\x138440920c40'),
    ('two words for a register', '\x138440311840'),
    ('FULL with two registers', '\x14844000001000000100000000'),
    ('large threshold on registers', '\x138b4f')) cases (label, literal);

SELECT label, pg_temp.try(literal) FROM (VALUES
    ('nothing', ''),
    ('short header', '\x118b'),
    ('no \x', '118b7f'),
    ('odd digits', '\x118b7'),
    ('version 2', '\x218b7f'),
    ('type 5', '\x158b7f'),
    ('EMPTY with a body', '\x118b7f00'),
    ('part of a hash', '\x128b7f00000000000001'),
    ('unsigned order', '\x128b7f0000000000000001ffffffffffffffff'),
    ('repeated hash', '\x128b7f00000000000000010000000000000001'),
    ('16384 hashes', '\x128b7f' || (SELECT string_agg(lpad(to_hex(g), 16, '0'), '') FROM generate_series(1, 16384) g)),
    ('a spare byte', '\x138b7f002200'),
    ('more words than registers', '\x138440' || repeat('00', 27)),
    ('short FULL', '\x148400000000000000000000'),
    ('4 MB', '\x148b7f' || repeat('00', 2000000)),
    ('log2m 20', '\x119440'),
    ('regwidth 8', '\x11eb7f'),
    ('expthresh 16384', '\x118b4f')) cases (label, literal);

SELECT label, pg_temp.try(literal) FROM (VALUES
    ('short header', '\xf10e01'),
    ('UNDEFINED', '\xf00e0100'),
    ('log2m 3', '\xf1030100'),
    ('log2m 19', '\xf1130100'),
    ('hash 3', '\xf10e0300'),
    ('key type 11', '\xf20e010b0100000000000000'),
    ('EMPTY with a key type', '\xf10e0101'),
    ('no key type', '\xf20e01000100000000000000'),
    ('Redis with integers', '\xf30e0201410000'),
    ('exact Redis', '\xf20e02020100000000000000'),
    ('bodiless EXPLICIT', '\xf20e0101'),
    ('above the threshold', '\xf204010101000000000000000200000000000000'),
    ('unordered hashes', '\xf20e010102000000000000000100000000000000'),
    ('bodiless SPARSE', '\xf30e0101'),
    ('unordered words', '\xf30e0101810000410000'),
    ('register 16 of 16', '\xf3040101010400'),
    ('rank 0', '\xf30e0101400000'),
    ('rank 52', '\xf30e0101740000'),
    ('SPARSE that should be FULL', '\xf3040101010000410000810000c10000'),
    ('FULL that should be SPARSE', '\xf4040101411000000000000000000000'),
    ('FULL with rank 62', '\xf40401017e1004000000000000000000')) cases (label, literal);
DROP FUNCTION pg_temp.try;

SELECT '\x48594c4c0100000000000000000000807fff'::bytea::hll;

-- The largest sketch reads back.
BEGIN;
SELECT hll_set_max_sparse(131072);
SELECT length(hll_send(h)), h::text::hll = h, encode(hll_send(h), 'escape')::hll = h
FROM (SELECT hll_add_agg((131072 + g)::hll_hashval, 17, 7) h FROM generate_series(0, 131071) g) s;
ROLLBACK;

SET bytea_output = escape;
SELECT hll_empty(), '\x118b7f'::bytea::hll, hll_send(hll_empty());
RESET bytea_output;

-- The type modifier checks, and never converts.
CREATE TEMP TABLE typed (a hll(12), b hll(10, 4, 128, 0), c hll(11, 5, -1, 1));
SELECT format_type(atttypid, atttypmod), atttypmod FROM pg_attribute
WHERE attrelid = 'typed'::regclass AND attnum > 0 ORDER BY attnum;
INSERT INTO typed VALUES (hll_empty(12), hll_empty(10, 4, 128, 0) || 1::hll_hashval, '\x118b7f');
INSERT INTO typed (a) VALUES (hll_empty());
INSERT INTO typed (a) SELECT hll_agg(1, 12);
SELECT * FROM typed;
DROP TABLE typed;
\set VERBOSITY sqlstate
SELECT NULL::hll(18);
SELECT NULL::hll(11, 5, -1, 1, 1);

-- = compares bytes, and the operator classes agree with it.
SELECT hll_empty() = '\x118b7f', hll_empty() = '\x118bff', hll_empty() <> hll_create(), hll_empty() < hll_create();
CREATE TEMP TABLE sketches AS
    SELECT n % 4 AS kind, (SELECT hll_agg(g) FROM generate_series(1, 9000 * (n % 4) + 1) g) h
    FROM generate_series(1, 12) n;
BEGIN;
SET LOCAL enable_sort = off;
SELECT count(*), min(kind) = max(kind) FROM sketches GROUP BY h;
SET LOCAL enable_nestloop = off;
SELECT count(*), bool_and(a.kind = b.kind) FROM sketches a JOIN sketches b ON a.h = b.h || b.h;
SET LOCAL enable_sort = on;
SET LOCAL enable_hashjoin = off;
SELECT count(*), bool_and(a.kind = b.kind) FROM sketches a JOIN sketches b ON a.h = b.h || b.h;
SELECT count(DISTINCT h) FROM sketches;
SELECT bool_and(hll_ops_hash(h)::bit(32) = hll_ops_hash_extended(h, 0)::bit(32)) FROM sketches;
ROLLBACK;
DROP TABLE sketches;
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname LIKE 'hll%' ORDER BY 1;
