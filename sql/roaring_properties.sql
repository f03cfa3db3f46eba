-- Set algebra against plain SQL, on seeded sets around the edges of containers. Each query lists
-- the cases that disagree.
\pset format unaligned
\pset tuples_only on

CREATE TABLE members AS
SELECT DISTINCT id, (base + (hashint4(id * 10000 + i) & 65535) % spread)::int AS m
FROM generate_series(1, 6) id,
     LATERAL (VALUES (0::bigint, 4400, 65536), (61000, 2000 * id, 9000), (2147483647 - 99, 60 * id, 100),
                     (-2147483648, 40 * id, 65536), (-65536, 3, 65536)) shape(base, size, spread),
     generate_series(1, size) i
UNION
SELECT id, 131072 + 3 * i FROM generate_series(1, 3) id, generate_series(1, 4094 + id) i;

CREATE TABLE bitmaps AS
SELECT id, rb_build_agg(m) AS narrow, rb64_build_agg(m) AS wide, array_agg(m) AS list
FROM members GROUP BY id;

CREATE VIEW disagreements AS
SELECT x.id AS x, y.id AS y, name
FROM bitmaps x JOIN bitmaps y ON y.id IN (x.id, x.id % 6 + 1),
     LATERAL (VALUES
         ('and', x.narrow & y.narrow, x.wide & y.wide, #(x.narrow & y.narrow),
          ARRAY(SELECT unnest(x.list) INTERSECT SELECT unnest(y.list))),
         ('or', x.narrow | y.narrow, x.wide | y.wide, #(x.narrow | y.narrow),
          ARRAY(SELECT unnest(x.list) UNION SELECT unnest(y.list))),
         ('andnot', x.narrow - y.narrow, x.wide - y.wide, #(x.wide - y.wide),
          ARRAY(SELECT unnest(x.list) EXCEPT SELECT unnest(y.list))),
         ('xor', x.narrow # y.narrow, x.wide # y.wide, #(x.wide # y.wide),
          ARRAY(SELECT m FROM unnest(x.list || y.list) m GROUP BY m HAVING count(*) = 1))
     ) result(name, narrow, wide, size, plain),
     LATERAL (SELECT ARRAY(SELECT m FROM unnest(plain) m ORDER BY m < 0, m)) listed(ordered)
WHERE rb_to_array(result.narrow) <> ordered OR rb64_to_array(result.wide) <> ordered::bigint[]
   OR size <> cardinality(plain);

SELECT count(*), min(#narrow) > 5000 FROM bitmaps;
SELECT * FROM disagreements;
SET bitkit.cache_size = 0;
SELECT * FROM disagreements;

SELECT k FROM generate_series(1, 7) k
WHERE (SELECT rb_atleast_agg(narrow, k) FROM bitmaps)
      <> rb_build(ARRAY(SELECT m FROM members GROUP BY m HAVING count(*) >= k));

DROP VIEW disagreements;
DROP TABLE members, bitmaps;
