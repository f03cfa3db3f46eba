-- Prints each stored value for validate.sql, with its place: the row's primary key, or else its ctid.
SELECT format('COPY (SELECT %L || %s, %L, %L, (%s)::text FROM ONLY %s t) TO STDOUT',
              format('%s.%I WHERE ', relation, column_name),
              coalesce(key.condition, $$format('ctid = %L', t.ctid)$$),
              type_name, modifier, expression, relation)
FROM stored,
LATERAL (
    SELECT string_agg(format($$format('%%I = %%L', %L, t.%1$I)$$, a.attname), $$ || ' AND ' || $$ ORDER BY a.attnum)
    FROM pg_constraint c
    JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
    WHERE c.conrelid = relation AND c.contype = 'p'
) AS key (condition)
\gexec
