-- Filters from which keys can be removed.
\pset format unaligned
\pset tuples_only on

SELECT * FROM bloom_info(counting_bloom_create(1e3, 0.001));

-- A key stays until it has been removed as often as it was added.
CREATE TEMP TABLE t AS SELECT counting_bloom_agg(k, 100) c FROM unnest('{a,b,b,NULL}'::text[]) k;
SELECT #c, c @> 'a', c @> 'b', c @> 'c' FROM t;
UPDATE t SET c = bloom_remove(bloom_remove(c, 'a'), 'b');
SELECT #c, c @> 'a', c @> 'b', c::bloom = bloom_add(bloom_create(100), 'b') FROM t;
SELECT bloom_remove(c, 'absent') = c, bloom_remove(c, NULL::text) = c, #bloom_remove(c, 'b') FROM t;

-- From its fifteenth addition on, it stays for good.
SELECT n, bloom_remove_many(bloom_add_many(counting_bloom_create(100), keys), keys) @> 1
FROM unnest('{14,15,16,300}'::int[]) n, array_fill(1, ARRAY[n]) keys;

SELECT bloom_remove(c, 1) FROM t;
\set VERBOSITY sqlstate
SELECT counting_bloom_create(0);
SELECT counting_bloom_create(2e8);
SELECT counting_bloom_agg(1, 2e8);
