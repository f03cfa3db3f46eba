-- Every function against plain SQL, on sets of unequal lengths around byte and word edges.
-- Each check prints the number of cases and the number that disagree.
\pset format unaligned
\pset tuples_only on
SET jit = off;

CREATE TEMP TABLE edges AS
SELECT unnest('{0,1,7,8,9,63,64,65,127,128,129,200}'::bigint[]) AS edge;

CREATE TEMP TABLE sets AS
SELECT row_number() OVER () AS id, members, members::text::bitset AS b
FROM edges, unnest('{8,50,93,100}'::int[]) percent,
     LATERAL (SELECT ARRAY(SELECT n FROM generate_series(0, edge - 1) n
                           WHERE abs(hashint8(n * 1000 + edge + percent) % 100) < percent) AS members) drawn;

CREATE FUNCTION pg_temp.combined(x bigint[], operation text, y bigint[]) RETURNS bigint[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT coalesce(l, r) FROM unnest(x) l FULL JOIN unnest(y) r ON l = r
                 WHERE CASE operation WHEN 'and' THEN l = r WHEN 'or' THEN true
                                      WHEN 'xor' THEN l IS DISTINCT FROM r ELSE r IS NULL END
                 ORDER BY 1)
$$;

-- Comparing bytes also checks the stored count and that no zero byte trails.
CREATE FUNCTION pg_temp.holds(b bitset, members bigint[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT bitset_to_array(b) = members AND b::bytea = members::text::bitset::bytea
$$;

SELECT 'one set', count(*), count(*) FILTER (WHERE (
           pg_temp.holds(bitset_build(members), members)
       AND pg_temp.holds(b::text::bitset, members)
       AND pg_temp.holds(b::varbit::bitset, members)
       AND pg_temp.holds(bitset_from_redis(bitset_to_redis(b)), members)
       AND members = ARRAY(SELECT bitset_iterate(b))
       AND members = ARRAY(SELECT n::bigint FROM generate_series(0, length(b::varbit) - 1) n
                           WHERE get_bit(b::varbit, n) = 1)
       AND #b = cardinality(members)
       AND bitset_is_empty(b) = (members = '{}')
       AND bitset_min(b) IS NOT DISTINCT FROM members[1]
       AND bitset_max(b) IS NOT DISTINCT FROM members[cardinality(members)]) IS NOT TRUE)
FROM sets;

SELECT 'positions', count(*), count(*) FILTER (WHERE (
           bitset_get(b, edge) = (edge = ANY (members))
       AND (edge <@ b) = (edge = ANY (members))
       AND pg_temp.holds(b | edge, pg_temp.combined(members, 'or', ARRAY[edge]))
       AND pg_temp.holds(b - edge, array_remove(members, edge))
       AND bitset_next_set(b, edge) IS NOT DISTINCT FROM (SELECT min(n) FROM unnest(members) n WHERE n >= edge)
       AND bitset_next_clear(b, edge) = (SELECT min(n) FROM generate_series(edge, 201) n WHERE n <> ALL (members))
       AND bitset_run_ending_at(b, edge)
           = edge - (SELECT max(n) FROM generate_series(-1, edge) n WHERE n <> ALL (members))) IS NOT TRUE)
FROM sets, edges;

SELECT 'runs', count(*), count(*) FILTER (WHERE (
           bitset_longest_run(b) = longest
       AND ARRAY(SELECT int8range(range_start, range_end) FROM bitset_runs(b)) = runs) IS NOT TRUE)
FROM sets, LATERAL (
    SELECT coalesce(max(length), 0) AS longest,
           coalesce(array_agg(int8range(start, start + length) ORDER BY start), '{}') AS runs
    FROM (SELECT min(n) AS start, count(*) AS length FROM unnest(members) WITH ORDINALITY m(n, rank)
          GROUP BY n - rank) islands) plain;

SELECT 'runs at each offset', count(*), count(*) FILTER (WHERE
       bitset_longest_run(bitset_build(ARRAY(SELECT generate_series(start, start + length - 1)))) <> length)
FROM generate_series(0, 64) start, generate_series(0, 130) length;

SELECT 'ranges', count(*), count(*) FILTER (WHERE (
           pg_temp.holds(bitset_fill(b, low, high), pg_temp.combined(members, 'or', span))
       AND pg_temp.holds(bitset_clear(b, low, high), pg_temp.combined(members, 'andnot', span))
       AND pg_temp.holds(bitset_flip(b, low, high), pg_temp.combined(members, 'xor', span))
       AND pg_temp.holds(bitset_range(b, low, high), pg_temp.combined(members, 'and', span))
       AND bitset_range_cardinality(b, low, high) = cardinality(pg_temp.combined(members, 'and', span))) IS NOT TRUE)
FROM sets, (SELECT edge FROM edges UNION VALUES (-3)) l(low), (SELECT edge FROM edges UNION VALUES (-3)) h(high),
     LATERAL (SELECT ARRAY(SELECT generate_series(greatest(low, 0), high - 1)) AS span OFFSET 0) spans
WHERE id % 3 = 0;

-- "x.b | '{}'" is a temporary value, which the outer operator changes in place.
SELECT operation, count(*), count(*) FILTER (WHERE (
           pg_temp.holds(fresh, plain) AND pg_temp.holds(in_left, plain) AND pg_temp.holds(in_right, plain)
       AND counted = cardinality(plain)) IS NOT TRUE)
FROM sets x, sets y, LATERAL (VALUES
        ('and', x.b & y.b, (x.b | '{}') & y.b, x.b & (y.b | '{}'), #(x.b & y.b)),
        ('or', x.b | y.b, (x.b | '{}') | y.b, x.b | (y.b | '{}'), #(x.b | y.b)),
        ('xor', x.b # y.b, (x.b | '{}') # y.b, x.b # (y.b | '{}'), #(x.b # y.b)),
        ('andnot', x.b - y.b, (x.b | '{}') - y.b, x.b - (y.b | '{}'), #(x.b - y.b))
     ) results(operation, fresh, in_left, in_right, counted),
     pg_temp.combined(x.members, operation, y.members) plain
GROUP BY 1 ORDER BY 1;

-- A set that was cut short and grows again must not get its old members back.
SELECT 'regrowth', count(*), count(*) FILTER (WHERE NOT pg_temp.holds(
       (x.b | '{}') & y.b | 300, pg_temp.combined(x.members, 'and', y.members) || 300::bigint))
FROM sets x, sets y;

SELECT 'comparisons', count(*), count(*) FILTER (WHERE
       (x.b @> y.b, x.b <@ y.b, x.b && y.b, x.b = y.b, x.b <> y.b, x.b < y.b, x.b <= y.b, x.b > y.b, x.b >= y.b,
        bitset_cmp(x.b, y.b), bitset_hash(x.b) = bitset_hash(y.b | 500 # '{500}'))
       IS DISTINCT FROM
       (l @> r, l <@ r, l && r, l = r, l <> r, l < r, l <= r, l > r, l >= r, sign(btarraycmp(l, r))::int, l = r))
FROM sets x, sets y, LATERAL (SELECT x.members AS l, y.members AS r) arrays;

SELECT 'aggregates', count(*), count(*) FILTER (WHERE (
           pg_temp.holds(united, ARRAY(SELECT n FROM unnest(seen, times) c(n, k) ORDER BY 1))
       AND pg_temp.holds(common, ARRAY(SELECT n FROM unnest(seen, times) c(n, k) WHERE k = size ORDER BY 1))
       AND pg_temp.holds(odd, ARRAY(SELECT n FROM unnest(seen, times) c(n, k) WHERE k % 2 = 1 ORDER BY 1))
       AND built = united) IS NOT TRUE)
FROM (SELECT array_agg(id) AS ids, count(*) AS size,
             bitset_or_agg(b) AS united, bitset_and_agg(b) AS common, bitset_xor_agg(b) AS odd
      FROM sets GROUP BY GROUPING SETS (id, id / 2, id / 5, id % 7, id % 20, ())) groups,
     LATERAL (SELECT array_agg(n) AS seen, array_agg(k) AS times, bitset_agg(n) AS built
              FROM (SELECT n, count(*) AS k FROM sets, unnest(members) n WHERE id = ANY (ids) GROUP BY n) c) plain;

DROP TABLE sets, edges;
