SET roaringbitmap.output_format = 'array';
\pset format unaligned
\pset tuples_only on

-- Segments, over text ids.
SELECT rb_dictionary_create('audience_names', 'text');
SELECT rb_id('audience_names', name) FROM unnest('{ann,bob,cy,ann}'::text[]) name;
SELECT rb_find_id('audience_names', 'bob'), rb_find_id('audience_names', 'dee') IS NULL;
CREATE TEMPORARY TABLE daily (tag text, day date, users roaringbitmap);
INSERT INTO daily VALUES ('buy', '2026-03-01', '{1,2}'), ('buy', '2026-03-09', '{2,3}'), ('plan:pro', NULL, '{1,3}');
SELECT rb_segment('daily', expression, '2026-03-09')
FROM unnest(ARRAY['buy and plan:pro', 'buy[8d]', 'buy[9d] >= 2', 'buy[2026-03-01,2026-03-09) and not plan:pro']) expression;
SELECT key FROM audience_names WHERE id <@ rb_segment('daily', 'plan:pro') ORDER BY key;
DROP TABLE audience_names;

-- A funnel that spills. Everyone does step 1 at time 0, and step 2 at a time from -1 to 8, of which 1 to 5 count.
SET work_mem = '64kB';
SELECT rb_cardinality(f[1]), rb_cardinality(f[2])
FROM (SELECT rb_funnel_agg(id, (step - 1) * (id % 10 - 1), ARRAY[step = 1, step = 2], 5) AS f
      FROM generate_series(1, 30000) id, generate_series(1, 2) step) funnel;

SELECT * FROM rb_venn(ARRAY[rb_build('{1,2}'), NULL, rb_build('{2,3}')]);
SELECT unnest(rb64_split('{-1,0,1,2,3}', '{1,1,2}', 'spring'));
