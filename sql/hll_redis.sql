-- Redis strings, against bytes and counts taken from Redis 8.8.0.
\pset format unaligned
\pset tuples_only on
\set sparse '\\x48594c4c010000000000000000000080'
\set dense '\\x48594c4c000000000000000000000080'

SELECT keys, hll_to_redis(h) = :'sparse' || body, hll_from_redis(:'sparse' || body) = h, round(#h)
FROM (VALUES ('{NULL}'::text[], '\x7fff'::bytea), ('{""}', '\x57318468cc'), ('{a}', '\x71a6844e57'),
             ('{hello}', '\x63ff805bfe'), ('{hello world}', '\x64b68c5b47'),
             ('{a,b,c}', '\x60f38050b1844bfb80425a')) vectors (keys, body),
     LATERAL (SELECT hll_redis_agg(key) h FROM unnest(keys) key) s;

SELECT n, length(hll_to_redis(h)), round(#h), hll_from_redis(hll_to_redis(h)) = h
FROM unnest(ARRAY[100, 1000, 10000, 41000, 100000]) n,
     LATERAL (SELECT hll_redis_agg(g::text) h FROM generate_series(1, n) g) s;

-- It is never exact, and records its hash.
SELECT hll_redis_agg('a'), hll_type(hll_redis_agg('a')), hll_expthresh(hll_redis_agg('a')), #hll_redis_agg('a') > 1;

-- Empty sketches unite with it, and keys inserted into it get Redis's hash.
SELECT hll_empty() || h = h, h || hll_create() = h, hll_insert(nothing, 'a') = h,
       nothing || hll_create() = nothing, hll_create() || nothing = nothing
FROM (SELECT hll_redis_agg('a') h, hll_redis_agg(NULL) AS nothing) s;

SELECT hll_to_redis(hll_agg('a'));
SELECT hll_to_redis(hll_empty(14, 6));
SELECT hll_to_redis(hll_fold(hll_redis_agg('a'), 12));
SELECT hll_insert(hll_redis_agg('a'), 1);

SELECT hll_from_redis('HYLL');
SELECT hll_from_redis('a string of some other kind');
SELECT hll_from_redis('\x48594c4c0200000000000000000000807fff');
SELECT hll_from_redis('\x48594c4c0100010000000000000000807fff');
SELECT hll_from_redis(:'sparse');
SELECT hll_from_redis(:'sparse' || '\x7ffe'::bytea);
SELECT hll_from_redis(:'sparse' || '\x7ffe81'::bytea);
SELECT hll_from_redis(:'sparse' || '\x007f'::bytea);
SELECT hll_from_redis(:'dense' || decode(repeat('00', 12287), 'hex'));
SELECT hll_from_redis(:'dense' || decode('34' || repeat('00', 12287), 'hex'));
\echo :LAST_ERROR_SQLSTATE
