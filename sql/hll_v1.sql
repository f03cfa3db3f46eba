-- Version-1 sketches: the format's vectors, parameters, settings and printing.
\pset format unaligned
\pset tuples_only on
\pset null NULL
\set VERBOSITY sqlstate

SELECT h, round((#h)::numeric, 12)
FROM unnest(ARRAY[
    hll_empty(),
    hll_empty() || hll_hash_integer(42) || hll_hash_text('bitkit'),
    hll_hash_integer(42) || hll_empty(11, 5, 0, 1) || hll_hash_text('bitkit'),
    hll_add(hll_empty(11, 5, 0, 1), 5::hll_hashval),
    hll_empty(4, 5, 0, 1) || 19::hll_hashval || 137::hll_hashval,
    hll_empty(4, 5, 0, 0) || 19::hll_hashval || 137::hll_hashval]) h;

SELECT n, round((#h)::numeric, 9), hll_type(h), length(hll_send(h))
FROM unnest(ARRAY[160, 161, 10000]) n,
     LATERAL (SELECT hll_add_agg(hll_hash_integer(g)) h FROM generate_series(1, n) g) s;

-- 639 filled registers are SPARSE and 640 FULL.
SELECT n, (SELECT hll_type(hll_add_agg((2048 + g)::hll_hashval)) FROM generate_series(1, n) g)
FROM generate_series(639, 640) n;

-- Wide registers count, padding does not erase register 0, and saturation is NaN.
SELECT round((#hll_add_agg(hll_hash_integer(g), 11, 6))::numeric, 8),
       #hll_add_agg(hll_hash_integer(g), 11, 1)
FROM generate_series(1, 100000) g;
SELECT round((#hll_send(hll_add_agg(g::hll_hashval, 4, 2, 0, 1))::hll)::numeric, 12) FROM generate_series(16, 18) g;
SELECT #(hll_empty(3, 5, 0) || 99::hll_hashval);

-- No rows, and only NULLs.
SELECT hll_add_agg(NULL::hll_hashval), hll_union_agg(NULL::hll) WHERE false;
SELECT hll_add_agg(NULL::hll_hashval, 10), hll_union_agg(NULL::hll);

-- Parameters come from the first row.
SELECT hll_log2m(hll_add_agg(g::hll_hashval, g ORDER BY g)) FROM generate_series(5, 30) g;

SELECT hll_empty(0), hll_empty(17, 7), hll_empty(11, 1, 8192), hll_empty(11, 5, 1, 0);
SELECT hll_empty(18);
SELECT hll_empty(-1);
SELECT hll_empty(11, 0);
SELECT hll_empty(11, 8);
SELECT hll_empty(11, 5, 3);
SELECT hll_empty(11, 5, -2);
SELECT hll_empty(11, 5, 16384);
SELECT hll_empty(11, 5, 4294967296);
SELECT hll_empty(11, 5, -1, 2);
SELECT hll_add_agg(1::hll_hashval, 11, 0);
SELECT hll_add_agg(1::hll_hashval, 11, NULL);

-- A union needs all four parameters to match, even of empty sketches.
SELECT hll_empty() || hll_empty(12);
SELECT hll_empty() || hll_empty(11, 4);
SELECT hll_empty(11, 7, -1, 1) || hll_empty(11, 7, -1, 0);
SELECT hll_empty(11, 4, -1) || hll_empty(11, 4, 128);

-- UNDEFINED swallows everything.
SELECT u || 1::hll_hashval, u || h, h || u, #u, #(h || u), hll_estimate(u), hll_bounds(u), hll_jaccard(h, u)
FROM (SELECT '\x108b7f'::hll u, hll_empty() || 1::hll_hashval h) s;

SELECT hll_schema_version(h), hll_type(h), hll_log2m(h), hll_regwidth(h), hll_expthresh(h), hll_sparseon(h)
FROM unnest(ARRAY[hll_empty(), hll_empty(9, 3, 64, 0) || 1::hll_hashval]) h;

SELECT '[' || hll_print(h) || ']'
FROM unnest(ARRAY['\x108b7f', hll_empty(11, 5, 4, 0), '\x128b7fdee5be90d1536515286f48e61c6e34cf', '\x13844030c900']) h;

-- The setters return the previous setting, and roll back.
BEGIN;
SELECT * FROM hll_set_defaults(10, 4, 128, 0);
SELECT hll_empty(), hll_empty(12), hll_add_agg(NULL::hll_hashval), format_type('hll'::regtype, hll_typmod_in('{12}'));
SELECT * FROM hll_set_defaults(11, 5, 0, 1);
SELECT hll_set_max_sparse(1), hll_set_output_version(1);
SELECT n, (SELECT hll_type(hll_add_agg(hll_hash_integer(g))) FROM generate_series(1, n) g) FROM generate_series(1, 2) n;
SELECT hll_type(hll_agg(g)) FROM generate_series(1, 2000) g;
SELECT hll_set_max_sparse(-1);
ROLLBACK;
SELECT hll_set_defaults(10, 4, 100, 0);
SELECT hll_set_max_sparse(-2);
SELECT hll_set_output_version(2);
SET bitkit.hll_expthresh = 100;
SELECT hll_empty();
SELECT DISTINCT provolatile, proparallel FROM pg_proc WHERE proname LIKE 'hll\_set\_%';
SET hll.force_groupagg = on;
RESET hll.force_groupagg;

-- Aggregates that users define over the support functions.
BEGIN;
CREATE AGGREGATE uv(hll) (SFUNC = hll_union_trans, STYPE = internal, FINALFUNC = hll_card_unpacked);
CREATE AGGREGATE uv_floor(hll_hashval) (SFUNC = hll_add_trans0, STYPE = internal, FINALFUNC = hll_floor_card_unpacked);
CREATE AGGREGATE uv_ceil(hll_hashval) (SFUNC = hll_add_trans0, STYPE = internal, FINALFUNC = hll_ceil_card_unpacked);
CREATE AGGREGATE by_scalar(hll_hashval) (SFUNC = hll_add, STYPE = hll, INITCOND = '\x118b7f');
SELECT n, s.* FROM unnest(ARRAY[0, 3, 161]) n, LATERAL (
    SELECT round(uv(hll_empty() || h)::numeric, 9), uv_floor(h), uv_ceil(h), by_scalar(h) = hll_add_agg(h)
    FROM generate_series(1, n) g, hll_hash_integer(g) h) s;
ROLLBACK;

-- Transition functions work only inside an aggregate.
SELECT hll_add_step(hll_empty(), 1::hll_hashval);
SELECT hll_agg_step(hll_insert(hll_create(), 1), 2);
SELECT hll_union_step(hll_empty(), hll_empty());
SELECT hll_redis_step(NULL, 'a');
