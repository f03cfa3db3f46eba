-- For each column: its name, the number of values, and a sum of their hashes, which ignores row order.
SELECT format($$SELECT %L, count(value), coalesce(sum(('x' || left(md5(value), 15))::bit(60)::bigint), 0)
                FROM (SELECT (%s)::text FROM ONLY %s t) AS stored (value)$$,
              format('%s.%I', relation, column_name), expression, relation)
FROM stored
ORDER BY relation::text COLLATE "C", column_name, expression
\gexec
