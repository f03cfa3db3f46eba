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

-- The user's casts that bitkit has too. They are dropped for good.
CREATE TEMP VIEW superseded AS
SELECT catalog, id, identity
FROM affected
JOIN pg_cast c ON (c.tableoid, c.oid) = (catalog, id)
JOIN pg_type t ON t.oid IN (castsource, casttarget) AND t.typtype = 'b'
WHERE t.typname = 'hll' AND casttarget = 'bytea'::regtype
   OR t.typname IN ('roaringbitmap', 'roaringbitmap64')
      AND ARRAY[castsource, casttarget] && '{smallint[],integer[],bigint[]}'::regtype[]::oid[];

-- Each object that is dropped and made again. pg_dump supplies the definitions that are NULL here.
CREATE TEMP VIEW recreated (catalog, id, depth, removal, definition) AS
SELECT catalog, id, depth,
       CASE WHEN extname IS NULL THEN '' ELSE format(E'ALTER EXTENSION %I DROP %s %s;\n', extname, upper(type), identity) END
           || format('DROP %s %s;', upper(replace(type, ' object', '')), identity),
       (SELECT format('-- bitkit has its own cast %s.', to_json(s.identity)) FROM superseded s
        WHERE (s.catalog, s.id) = (affected.catalog, affected.id))
FROM affected
LEFT JOIN extension_member USING (catalog, id, column_number)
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

CREATE TEMP VIEW stand_in AS
SELECT name FROM pg_available_extension_versions WHERE requires = '{bitkit}';

DO $$
DECLARE
    notice text;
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
    FOR notice IN
        SELECT format('extension "%s" needs the stand-in for %s: run make install-compat REPLACE_PEERS=1 before the move',
                      dependent, required)
        FROM requirement WHERE required NOT IN (TABLE stand_in)
        UNION ALL
        SELECT format('your cast %s will give way to bitkit''s own, which is explicit', identity) FROM superseded
    LOOP
        RAISE WARNING '%', notice;
    END LOOP;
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

-- Without the stand-in, the second script could not finish what the first has begun.
CREATE TEMP VIEW stand_in_checks (stand_in_check) AS
SELECT DISTINCT format($text$DO $check$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_available_extension_versions WHERE name = %1$L AND requires = '{bitkit}') THEN
        RAISE 'another extension requires %1$s, whose stand-in is not installed'
            USING HINT = 'Run make install-compat REPLACE_PEERS=1.';
    END IF;
END $check$;$text$, required)
FROM requirement;

-- No command changes what an extension requires, and dropping the extension would lose its tables' rows.
-- So the scripts take that one row out of pg_depend, and put it back for the stand-in.
CREATE TEMP VIEW requirement_rows (query) AS
SELECT format($$SELECT d.tableoid, d.oid, 0, r.tableoid, r.oid, 0, 'n'::"char"
    FROM pg_extension d, pg_extension r WHERE d.extname = %L AND r.extname = %L$$, dependent, required)
FROM requirement;

\cd :work
\out leave
SELECT stand_in_check FROM stand_in_checks;
SELECT removal FROM recreated ORDER BY depth DESC, removal;
SELECT pg_temp.conversions(back => false);
SELECT format(E'DELETE FROM pg_depend WHERE (classid, objid, objsubid, refclassid, refobjid, refobjsubid, deptype) IN (\n    %s);',
              query)
FROM requirement_rows;
SELECT format('DROP EXTENSION %I;', extname) FROM peer;

\out convert
SELECT stand_in_check FROM stand_in_checks;
SELECT DISTINCT format('CREATE EXTENSION bitkit SCHEMA %s;', schema) FROM peer;
SELECT format('CREATE EXTENSION %I SCHEMA %s;', extname, schema)
FROM peer WHERE extname IN (TABLE stand_in UNION SELECT required FROM requirement);
SELECT format(E'INSERT INTO pg_depend\n    %s;', query) FROM requirement_rows;
SELECT pg_temp.conversions(back => true);

-- pg_dump leaves out an extension's own objects, and their indexes and triggers, in every other mode.
\out dump-options
SELECT '--binary-upgrade' WHERE EXISTS (TABLE requirement) OR EXISTS (TABLE extension_member);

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
