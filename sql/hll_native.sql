-- Native sketches: golden bytes, NULLs, what unites with what, and the counting functions.
\pset format unaligned
\pset tuples_only on
\pset null NULL

-- These bytes can never change.
SELECT hll_create(), hll_create(4), hll_create(18);
SELECT hll_agg(g) FROM generate_series(1, 2) g;
SELECT hll_agg('bitkit'), hll_agg('bitkit'::bytea), hll_agg('00000000-0000-0000-0000-000000000001'::uuid);
SELECT hll_agg(g, 4) FROM generate_series(1, 2) g;
SELECT hll_agg(g, 4) FROM generate_series(1, 100) g;
SELECT md5(hll_send(hll_agg(g))) FROM generate_series(1, 100000) g;

-- Exact to 1,536 keys, and never above 12,296 bytes.
SELECT n, s.* FROM unnest(ARRAY[1, 10, 1536]) n, LATERAL (
    SELECT #hll_agg(g), approx_count_distinct(g), pg_column_size(hll_agg(g)) FROM generate_series(1, n) g) s;
SELECT n, s.* FROM unnest(ARRAY[1537, 100000]) n, LATERAL (
    SELECT hll_type(hll_agg(g)), approx_count_distinct(g) = round(#hll_agg(g)),
           abs(approx_count_distinct(g) - n) < 0.025 * n, pg_column_size(hll_agg(g)) <= 12296
    FROM generate_series(1, n) g) s;

-- Every integer type is one key type, and so is every string type.
SELECT hll_agg(7::smallint) = hll_agg(7::bigint), hll_agg(7) = hll_agg(7::bigint), hll_agg('a'::varchar) = hll_agg('a'),
       hll_insert_many(hll_create(), ARRAY[[7, NULL], [7, 7]]) = hll_agg(7);

-- NULL keys are skipped.
SELECT hll_agg(1), approx_count_distinct(1), hll_redis_agg('a') WHERE false;
SELECT hll_agg(NULL::int), approx_count_distinct(NULL::int), hll_redis_agg(NULL);
SELECT #hll_insert(h, NULL::int), #hll_insert_many(h, NULL::int[]), #hll_insert_many(h, '{}'::text[]),
       hll_insert(NULL, 1)
FROM hll_insert(hll_create(), 1) h;

-- An empty sketch of either kind unites with a native one, and takes the type of its first key.
SELECT hll_empty() || h = h, h || hll_empty(5) = h, hll_create() || h = h, hll_insert(hll_empty(), 'a') = h,
       hll_create(10) || h = hll_fold(h, 10), hll_empty() || hll_create(9) = hll_create(9)
FROM (SELECT hll_agg('a') h) s;

SELECT hll_agg(1) || hll_agg('a');
SELECT hll_add_agg(hll_hash_integer(1)) || hll_agg(1);
SELECT hll_jaccard(hll_agg('a'), hll_redis_agg('a'));
SELECT hll_insert(hll_agg(1), 'a');
SELECT hll_insert(hll_add_agg(hll_hash_integer(1)), 1);
SELECT hll_create() || hll_hash_integer(1);

\set VERBOSITY sqlstate
SELECT hll_union_agg(h) FROM (SELECT hll_agg(1) UNION ALL SELECT hll_agg('\x01'::bytea)) s (h);
SELECT hll_create() || hll_add_agg(hll_hash_integer(1));
SELECT hll_insert_many(hll_agg('a'), ARRAY[1]);
SELECT hll_create(3);
SELECT hll_create(19);
SELECT hll_agg(g, g) FROM generate_series(17, 19) g;
SELECT hll_agg(1, NULL);
SELECT hll_fold(hll_create(10), 11);
SELECT hll_fold(hll_create(10), 3);
SELECT hll_bounds(hll_create(), 95);
SELECT hll_bounds(hll_create(), 1);
SELECT hll_bounds(hll_create(), 0);
SELECT hll_bounds(hll_create(), 'NaN');

SELECT hll_schema_version(h), hll_type(h), hll_log2m(h), hll_regwidth(h), hll_expthresh(h), hll_sparseon(h)
FROM unnest(ARRAY[hll_create(), hll_insert(hll_create(10), 1)]) h;
SELECT '[' || hll_print(h) || ']'
FROM unnest(ARRAY[hll_create(), '\xf20e0102ffffffffffffffff', '\xf3040101830000']) h;

-- Exact sketches give exact answers.
SELECT hll_and_cardinality(a, b), hll_andnot_cardinality(a, b), hll_jaccard(a, b), hll_estimate(a), hll_bounds(a),
       hll_and_cardinality(a, hll_empty()), hll_andnot_cardinality(a, hll_create(4)), hll_jaccard(hll_create(), b),
       hll_jaccard(hll_create(), hll_create()), hll_bounds(hll_create())
FROM (SELECT hll_agg(g) a, hll_agg(g + 750) b FROM generate_series(1, 1000) g) s;

-- A value in a variable is not changed by a call that is given it, even one that fails.
DO $$
DECLARE
    grown hll := hll_create();
    earlier hll;
BEGIN
    FOR key IN 1..3000 LOOP
        earlier := grown;
        grown := hll_insert(grown, key);
        BEGIN
            grown := hll_insert(grown, -key) || hll_insert(hll_create(), 'a');
        EXCEPTION WHEN data_exception THEN
        END;
    END LOOP;
    ASSERT grown = (SELECT hll_agg(g) FROM generate_series(1, 3000) g);
    ASSERT earlier = (SELECT hll_agg(g) FROM generate_series(1, 2999) g);
END
$$;
