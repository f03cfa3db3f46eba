-- The edges of bit-sliced indexes: literals, NULLs, empty inputs, the ends of bigint, and messages.
\pset format unaligned
\pset tuples_only on
\pset null NULL
SET roaringbitmap.output_format = 'array';

-- Literals.
SELECT bsi_iterate(E' {\n -1 : +4,\t2:-3 , "7": "0" }\r\n');
SELECT jsonb_object_agg(id, value)::text::bsi64 = '{5:1, 4294967296:-2}' FROM bsi64_iterate('{4294967296:-2, 5:1}');
SELECT '{1:5, 9:0, 1:5}'::bsi;
SELECT '{1,2}'::bsi;
SELECT '{2147483648:1}'::bsi;
SELECT '{1:9223372036854775808}'::bsi64;
SELECT '{}'::bsi64::text::bsi;
\set VERBOSITY sqlstate
SELECT ''::bsi;
SELECT '{1:2,}'::bsi;
SELECT '{1:2'::bsi;
SELECT '{1:2} 3'::bsi;
SELECT '{1:2.5}'::bsi;
SELECT '{1:NULL}'::bsi;
SELECT '{"1:2}'::bsi;
\set VERBOSITY default

-- No ids, no rows and NULLs.
SELECT #b, bsi_sum(b), bsi_avg(b), bsi_min(b), bsi_max(b), bsi_quantile(b, 0.5), bsi_top(b, 3), bsi_histogram(b, '{1,2}'),
       bsi_get(b, 1), bsi_ids(b), bsi_ne(b, 0), b + b = b, b & '{1}' = b
FROM CAST('{}' AS bsi) b;
SELECT bsi_sum(b, NULL), bsi_top(b, 1, NULL), bsi_histogram(b, '{1}', NULL), bsi_max(b, '{}'), bsi_bottom(b, 0),
       bsi_histogram(b, '{}'), bsi_histogram(b, '{5,5}'), bsi_histogram(b, '{5}', '{9}')
FROM CAST('{1:5, 2:0}' AS bsi) b;
SELECT bsi_sum_agg(id, value), bsi_count_agg(id) = '{1:1}', bsi_sum_agg(NULL::bsi), bsi_tally_agg(NULL), #bsi_tally_agg('{}')
FROM (VALUES (1, NULL), (NULL, 2)) rows(id, value);

-- Ties go to the id that rb_iterate lists first, and negative ids come last.
SELECT bsi_top(b, 2), bsi_bottom(b, 3) FROM CAST('{-1:7, 70000:7, 3:7, 4:6}' AS bsi) b;

-- The ends of bigint.
SELECT bsi_sum(b), bsi_avg(b), bsi_lt(b, bsi_min(b)), bsi_le(b, bsi_min(b)), bsi_gt(b, 9223372036854775807)
FROM CAST('{1:-9223372036854775808, 2:-9223372036854775808}' AS bsi) b;
SELECT bsi_iterate('{1:-1}'::bsi - '{1:-9223372036854775808}'::bsi);
SELECT '{}'::bsi - '{1:0, -8:-9223372036854775808}'::bsi;

-- Ids that do not fit, and casts.
SELECT bsi_count_agg(2147483648);
SELECT bsi_get('{1:1}', 4294967297);
SELECT '{-1:5, 2147483647:6}'::bsi::bsi64 = '{-1:5, 2147483647:6}', '{-2147483648:5}'::bsi64::bsi = '{-2147483648:5}';
SELECT '{1:1, 4294967295:5}'::bsi64::bsi;

-- Arguments.
SELECT bsi_quantile('{}', 'NaN');
SELECT bsi_top('{1:1}', -1);
SELECT bsi_histogram('{1:1}', '{2,1}');
SELECT bsi_histogram('{1:1}', '{1,NULL}');
SELECT bsi_histogram('{1:1}', '{{1},{2}}');

-- Support functions, called directly or with a state of the other width.
SELECT bsi_sum_trans(NULL, 1, 1);
SELECT bsi_agg_final('{1:1}'::bsi64::bytea::bsi_partial);
CREATE AGGREGATE merged(bsi_partial) (STYPE = bsi_partial, SFUNC = bsi_sum_combine);
SELECT merged(bytes::bsi_partial) FROM (VALUES ('{1:1}'::bsi::bytea), ('{1:1}'::bsi64::bytea)) states(bytes);
DROP AGGREGATE merged(bsi_partial);
