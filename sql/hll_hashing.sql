-- hll_hashval and the hll_hash_* functions. Each query compares with a published value.
\pset format unaligned
\pset tuples_only on

SELECT hll_hash_boolean(true) = '8849112093580131862',
       hll_hash_smallint(42::smallint) = '1520356347376421396',
       hll_hash_integer(42) = '2913627637088662735',
       hll_hash_integer(42, 7) = '801999546108592705',
       hll_hash_bigint(42) = '-5283633198602748424',
       hll_hash_text('bitkit') = '-2385290898426338027',
       hll_hash_text('') = '0';

SELECT key, hash = ('x' || expected)::bit(64)::bigint::hll_hashval
FROM (VALUES ('a', hll_hash_text('a'), '85555565f6597889'),
             ('hello', hll_hash_bytea('hello'), 'cbd8a7b341bd9b02'),
             ('hello, seed 123', hll_hash_text('hello', 123), '29de5fd20a9dc50b'),
             ('fox', hll_hash_text('The quick brown fox jumps over the lazy dog'), 'e34bbc7bbc071b6c'),
             ('int4', hll_hash_integer(1), '8895a3f5af28cafe'),
             ('int8', hll_hash_bigint(1), '004403b7fb05c44a')) vectors (key, hash, expected);

-- hll_hash_any goes by the storage length.
SELECT hll_hash_any(true) = hll_hash_boolean(true),
       hll_hash_any(-42::smallint) = hll_hash_smallint(-42::smallint),
       hll_hash_any(date '2000-02-12', 7) = hll_hash_integer(42, 7),
       hll_hash_any(1.0::float8) = hll_hash_bytea('\x000000000000f03f'),
       hll_hash_any('ab'::char(4)) = hll_hash_text('ab  '),
       hll_hash_any(1.0) <> hll_hash_any(1.00),
       hll_hash_any(interval '3 days') = hll_hash_bytea(interval_send('3 days')),
       hll_hash_any('bitkit'::cstring) = hll_hash_text('bitkit'),
       hll_hash_any('01:02:03:04:05:06:07:08'::macaddr8) = hll_hash_bytea('\x0102030405060708');

-- A stored value, compressed or not, hashes as its content.
CREATE TEMP TABLE long_keys AS SELECT repeat('ab', 500000) AS key;
SELECT hll_hash_any(key) = hll_hash_text(repeat('ab', 500000)), hll_hash_text(key) = hll_hash_any(key) FROM long_keys;
DROP TABLE long_keys;

SELECT hll_hash_integer(1, -1) <> hll_hash_integer(1);

-- Casts do not hash.
SELECT (-5)::hll_hashval, 5000000000::hll_hashval, hll_hashval(7::bigint), hll_hashval_int4(-7), ' 8 '::hll_hashval;
SELECT count(DISTINCT (g % 7 - 3)::hll_hashval) FROM generate_series(1, 100) g;
SELECT g::hll_hashval, g::hll_hashval <> '0' FROM unnest(ARRAY[1, -1, 0, 1]) g GROUP BY 1 ORDER BY 1;
