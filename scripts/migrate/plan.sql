-- Writes the pieces of the two scripts into the folder :work, from what dependents.sql found.

-- The columns that wait as bytea or text while the database has neither extension.
CREATE TEMP VIEW converted AS
SELECT a.attrelid::regclass AS relation, a.attnum, a.attname, a.attinhcount > 0 AS inherited, c.relkind,
       format_type(a.atttypid, a.atttypmod) AS declared,
       CASE WHEN element.typname LIKE 'hll%' THEN 'text' ELSE 'bytea' END
           || CASE WHEN element.oid = t.oid THEN '' ELSE '[]' END AS interim,
       nullif(a.attstorage, t.typstorage) AS storage, a.attcompression AS compression
FROM affected
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (id, column_number) AND a.attgenerated = ''
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_type element ON t.oid IN (element.oid, element.typarray) AND element.typtype = 'b'
WHERE catalog = 'pg_class'::regclass AND element.typname IN ('roaringbitmap', 'roaringbitmap64', 'hll', 'hll_hashval');

-- Each object that is dropped and made again. pg_dump supplies the definitions that are NULL here.
CREATE TEMP VIEW recreated (catalog, id, depth, removal, definition) AS
SELECT catalog, id, depth,
       format('DROP %s %s;', upper(replace(type, ' object', '')), identity), NULL
FROM affected
WHERE type IN ('view', 'materialized view', 'index', 'function', 'procedure', 'aggregate', 'trigger',
               'policy', 'rule', 'statistics object', 'type', 'operator', 'cast')
UNION ALL
SELECT catalog, id, depth,
       format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT;', adrelid::regclass, attname),
       format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s;', adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
FROM affected
JOIN pg_attrdef d ON (d.tableoid, d.oid) = (catalog, id)
JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) AND attgenerated = ''
UNION ALL
SELECT catalog, id, depth,
       format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname),
       CASE WHEN contype = 'c' THEN
           format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass, conname, pg_get_constraintdef(id))
               || coalesce(format(E'\nCOMMENT ON CONSTRAINT %s IS ', identity)
                           || quote_literal(obj_description(id, 'pg_constraint')) || ';', '')
       END
FROM affected
JOIN pg_constraint c ON (c.tableoid, c.oid) = (catalog, id)
WHERE contype <> 'n' AND coninhcount = 0;

DO $$
DECLARE
    obstacles text := (
        SELECT string_agg(format('%s %s', type, identity), E'\n' ORDER BY identity)
        FROM affected
        WHERE type <> 'table constraint'
          AND (id, column_number) NOT IN (SELECT relation::oid, attnum FROM converted)
          AND (catalog, id) NOT IN (SELECT catalog, id FROM recreated));
BEGIN
    IF NOT EXISTS (TABLE peer) THEN
        RAISE 'database "%" has neither pg_roaringbitmap nor postgresql-hll', current_database();
    ELSIF (SELECT count(DISTINCT schema) > 1 FROM peer) THEN
        RAISE 'pg_roaringbitmap and postgresql-hll are in different schemas, and bitkit lives in one'
            USING HINT = format('Run ALTER EXTENSION roaringbitmap SET SCHEMA %s first.',
                                (SELECT schema FROM peer WHERE extname = 'hll'));
    ELSIF obstacles IS NOT NULL THEN
        RAISE 'some objects cannot be moved in place'
            USING DETAIL = obstacles, HINT = 'Move by dump and restore, or change them as docs/migrating.md describes.';
    END IF;
END
$$;

-- One ALTER TABLE for all of a table's columns, so that it is rewritten once. A foreign table has no rows to convert.
CREATE FUNCTION pg_temp.conversions(back boolean) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('ALTER TABLE %s%s;', relation,
                  string_agg(format(E'\n    ALTER COLUMN %I TYPE %s', attname, target)
                             || CASE WHEN relkind = 'f' THEN '' ELSE format(' USING %I::%s', attname, target) END,
                             ',' ORDER BY attnum))
    FROM converted, LATERAL (SELECT CASE WHEN back THEN declared ELSE interim END) AS chosen (target)
    WHERE NOT inherited
    GROUP BY relation ORDER BY relation::text
$$;

\cd :work
\out leave
SELECT removal FROM recreated ORDER BY depth DESC, removal;
SELECT pg_temp.conversions(back => false);
SELECT format('DROP EXTENSION %I;', extname) FROM peer;

\out convert
SELECT DISTINCT format('CREATE EXTENSION bitkit SCHEMA %s;', schema) FROM peer;
SELECT pg_temp.conversions(back => true);

\out objects
SELECT catalog || ' ' || id FROM recreated WHERE definition IS NULL
UNION
SELECT object[1] || ' ' || object[2] FROM recreated JOIN part ON whole = ARRAY[catalog, id, 0] WHERE definition IS NULL;

\out finish
SELECT definition FROM recreated WHERE definition IS NOT NULL ORDER BY depth, definition;
-- A change of type resets these two.
SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET %s;', relation, attname, setting)
FROM converted,
     unnest(ARRAY['STORAGE ' || ('{"p": "PLAIN", "e": "EXTERNAL", "x": "EXTENDED", "m": "MAIN"}'::json ->> storage::text),
                  'COMPRESSION ' || ('{"p": "pglz", "l": "lz4"}'::json ->> compression::text)]) AS setting
WHERE setting IS NOT NULL;
SELECT format('REFRESH MATERIALIZED VIEW %s;', identity)
FROM affected JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, id)
WHERE relkind = 'm' AND relispopulated
ORDER BY depth;
SELECT DISTINCT format('ANALYZE %s;', relation) FROM converted WHERE relkind <> 'f';
