-- Every place where a table stores a bitmap or a sketch: in a column, or inside its domain, array or row type.
CREATE TEMP VIEW stored AS
WITH RECURSIVE part (relation, column_name, expression, type_id, typmod) AS (
    SELECT c.oid::regclass, a.attname, format('t.%I', a.attname) COLLATE "C", a.atttypid, a.atttypmod
    FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind = 'r' AND c.relpersistence <> 't'
  UNION ALL
    SELECT part.relation, part.column_name, inside.*
    FROM part
    JOIN pg_type t ON t.oid = part.type_id,
    LATERAL (
        SELECT part.expression, t.typbasetype, t.typtypmod WHERE t.typtype = 'd'
        UNION ALL
        SELECT format('unnest(%s)', part.expression), t.typelem, part.typmod
        FROM pg_type element WHERE element.typarray = t.oid
        UNION ALL
        SELECT format('(%s).%I', part.expression, a.attname), a.atttypid, a.atttypmod
        FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
    ) inside
)
SELECT part.relation, part.column_name, part.expression, t.typname AS type_name,
       coalesce(substring(format_type(t.oid, part.typmod) FROM '\([-0-9,]+\)$'), '') AS modifier
FROM part
JOIN pg_type t ON t.oid = part.type_id AND t.typtype = 'b'
WHERE t.typname IN ('roaringbitmap', 'roaringbitmap64', 'hll', 'hll_hashval');
