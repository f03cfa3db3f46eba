-- The documented examples and edge cases of the functions, with pg_roaringbitmap's defects put right.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET roaringbitmap.output_format = 'array';

SELECT b, rb_min(b), rb_max(b), rb_rank(b, -5), rb_index(b, -1), rb_index(b, 4)
FROM CAST('{-5,3,-1}' AS roaringbitmap) b;
SELECT rb_min('{}') IS NULL, rb_to_array('{}'), rb_intersect('{}', '{}'), '{}'::roaringbitmap <@ '{}';
SELECT rb_jaccard_dist('{1,2}', '{2,3,4}'), rb_jaccard_dist('{}', '{1}'), rb_jaccard_dist('{}', '{}');
SELECT rb_build('{1,NULL}');

SELECT b >> 1, b << 1, b << -9223372036854775808 FROM CAST('{0,5,-1}' AS roaringbitmap) b;
SELECT rb64_shiftleft('{0,5,-1}', -9223372036854775808);

SELECT rb_select(b, 2, 1), rb_select(b, 2, 1, true), rb_select(b, 2, 1, true, 15, 50),
       rb_select(b, 2, 5), rb_select(b, 3, 3, true), rb_select(b, 3, -1), rb_select(b, 0)
FROM CAST('{10,20,30,40,50}' AS roaringbitmap) b;
SELECT rb_range(b, 4294967296, 4294967297), rb_range(b, -7, 3), rb_range(b, 3, 2), rb_range(b, 0, 0),
       rb_range_cardinality(b, 2, 99999999999), rb_fill(b, 4294967294, 99999999999)
FROM CAST('{1,2,3}' AS roaringbitmap) b;
SELECT rb64_range(b, 2, 0), rb64_range(b, 2, -1), rb64_range(b, -5, 3), rb64_range(b, 0, 0),
       rb64_select(b, 2, reverse => true)
FROM CAST('{1,5,-2,-1}' AS roaringbitmap64) b;

-- Work on the full set is by container, and what cannot fit is refused.
SELECT rb_range_cardinality(b, 5, 4294967296), rb_select(b, 2, 0, true), #(b >> 3), rb_longest_run(b)
FROM rb_fill('{}', 0, 4294967296) b;
SELECT rb_iterate(rb_fill('{}', 0, 4294967296)) LIMIT 2;
SELECT rb_to_array(rb_fill('{}', 0, 4294967296));
SELECT rb64_fill('{}', 0, 1::bigint << 60);
SELECT rb64_flip('{}', 0, 0);
SELECT rb_sample('{1}', -1);

-- bigint and smallint members of a 32-bit bitmap.
SELECT b | 7::bigint, 7::smallint | b, b - 1::bigint, b - 4294967294, b @> 4294967294, -1::bigint <@ b,
       b | NULL::bigint, (b | NULL::integer) IS NULL
FROM CAST('{1,-1}' AS roaringbitmap) b;
SELECT '{}'::roaringbitmap | 2147483648;
SELECT rb_agg(2147483648);
SELECT rb_agg(i), rb64_agg(i * 3000000000) FROM unnest('{1,NULL,-1}'::smallint[]) i;

-- One set in two stored forms is one value; lists order as arrays do, by unsigned members.
CREATE TABLE forms (b roaringbitmap);
INSERT INTO forms VALUES ('{1,2,3,4}'), (rb_fill('{}', 1, 5)), ('{-1}'), ('{}'), ('{1,2}'), ('{1,70000}');
SET enable_hashagg = off;
SELECT b, count(*) FROM forms GROUP BY b ORDER BY b;
RESET enable_hashagg;
SET enable_sort = off;
SELECT count(*) FROM (SELECT b FROM forms UNION SELECT b FROM forms) s;
RESET enable_sort;
CREATE UNIQUE INDEX ON forms (b);
DROP TABLE forms;

-- Segments and thresholds.
SELECT rb_eval_tags('b AND (a or "x ""y""") and not b');
SELECT rb_eval_agg('a', 'a', '{1}'), rb_atleast_agg('{1}', 1) IS NULL WHERE false;
SELECT rb_eval_agg('a or not b', 'a', '{1}');
SELECT rb_eval_agg(NULL, 'a', '{1}');
SELECT rb_eval_agg(tag, tag, '{1}') FROM unnest('{a,b}'::text[]) tag;
SELECT rb_atleast_agg('{1}', 0);
SELECT rb_atleast_agg('{1}', k) FROM generate_series(1, 2) k;

-- Support functions refuse to run outside their aggregates.
SELECT rb_or_trans('{1}', '{2}');
SELECT rb_build_agg_trans(NULL, 1);
SELECT rb_eval_final('\x0100000061');
SELECT '\x0200000061'::rb_agg_state;
