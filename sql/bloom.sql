-- Making, probing and combining bloom values.
\pset format unaligned
\pset tuples_only on

-- Textbook bits and hashes, and bitkit's bytes.
SELECT * FROM bloom_parameters(10000, 0.01);
SELECT * FROM bloom_parameters(10000, 0.001);
SELECT * FROM bloom_parameters(1e8);
SELECT e, round(bytes * 8 / 1.4e9, 2) FROM unnest('{0.01,0.001,0.0001}'::float8[]) e, bloom_parameters(1.4e9, e);
SELECT * FROM bloom_info(bloom_create(1e3));
SELECT capacity FROM bloom_info(bloom_create(10.2));

-- A literal is text, and smaller types are the same keys as their wider ones.
SELECT f @> 'abc', 'abc' <@ f, f @> 'abc'::varchar, f @> 'abd', f @> '{abc}' FROM bloom_add(bloom_create(10), 'abc') f;
SELECT f @> 5::smallint, f @> 5, 5::bigint <@ f, f @> -5 FROM bloom_add(bloom_create(10), 5) f;
SELECT bloom_add_many(bloom_create(10), '{{1,2},{NULL,3}}'::int[]) = bloom_agg(g, 10) FROM generate_series(1, 3) g;

-- NULL keys are skipped, and an empty filter takes any key.
SELECT bloom_add(f, NULL::int) = f, bloom_add_many(f, NULL::int[]) = f, bloom_add_many(f, '{NULL}'::int[]) = f,
       f @> 1, f @> 'a', f @> NULL::int IS NULL, bloom_add(NULL::bloom, 1) IS NULL, #f
FROM bloom_create(10) f;
SELECT bloom_agg(k) IS NULL, bloom_agg(k, 10) IS NULL, bloom_or_agg(NULL) IS NULL, bloom_and_agg(NULL) IS NULL
FROM unnest('{NULL}'::int[]) k;

CREATE TEMP TABLE pair AS
SELECT bloom_add_many(bloom_create(100), ARRAY[1, 2]) a, bloom_add_many(bloom_create(100), ARRAY[2, 3]) b;
SELECT g, (a | b) @> g, (a & b) @> g, a @> g, b @> g FROM pair, generate_series(1, 4) g;
SELECT #(a | b), bloom_and_cardinality(a, b), a = b, a <> b, a | b = b | a, a | bloom_create(100) = a FROM pair;
SELECT #bloom_and_agg(f) FROM pair, unnest(ARRAY[a, bloom_create(100), b]) f;
SELECT count(DISTINCT f::bytea), count(*) FROM (SELECT DISTINCT unnest(ARRAY[a, b, a & a]) f FROM pair) s;

-- Capacities that give one shape can be combined, and the larger is kept.
SELECT (bloom_info(a | bloom_create(400))).capacity, (bloom_info(bloom_create(400) | a)).capacity,
       bloom_create(100) = bloom_create(400), bloom_create(100) = bloom_create(500)
FROM pair;

-- An overfull filter shows.
SELECT capacity, error, fill, false_positive_rate, cardinality IS NULL
FROM bloom_info((SELECT bloom_agg(g, 10) FROM generate_series(1, 100000) g));

\set VERBOSITY terse
SELECT a | bloom_create(100, 0.001) FROM pair \gset
\echo :SQLSTATE
\set VERBOSITY default
SELECT a & bloom_create(1000) FROM pair;
SELECT bloom_and_cardinality(a, bloom_create(1000)) FROM pair;
SELECT bloom_or_agg(f) FROM pair, unnest(ARRAY[a, bloom_add(bloom_create(100), 'a')]) f;
SELECT bloom_agg(g, g * 1000) FROM generate_series(1, 2) g;
SELECT a @> '1' FROM pair;
SELECT bloom_add(bloom_add(bloom_create(10), '\x01'::bytea), 1);
SELECT bloom_create(1.4e9);
SELECT bloom_create(100, 1);

\set VERBOSITY sqlstate
SELECT bloom_create(0.5);
SELECT bloom_create(-1);
SELECT bloom_create('NaN');
SELECT bloom_create(10, 0);
SELECT bloom_create(10, 'NaN');
SELECT bloom_parameters(10, 'Infinity');
SELECT bloom_agg(1, 0);
SELECT bloom_agg(1, NULL);
SELECT bloom_agg(1, 10, NULL);
SELECT bloom_create('Infinity');
SELECT bloom_agg(1, 1.4e9);

-- Support functions refuse to run outside an aggregate.
SELECT bloom_agg_step(a, 1, 100) FROM pair;
SELECT bloom_or_step(a, b) FROM pair;
SELECT bloom_agg_final(a) FROM pair;
SELECT bloom_collect_step(NULL, 1);
SELECT bloom_collect_final('\x010102030405060708');
