-- Finds what stands in the way of dropping the peers: every object that depends on them, however indirectly.

CREATE TEMP TABLE peer AS
SELECT tableoid AS catalog, oid, extname, extnamespace::regnamespace AS schema
FROM pg_extension WHERE extname IN ('roaringbitmap', 'hll');

-- A table's column is an object of its own. A view's column is not: the view goes as a whole.
CREATE TEMP TABLE dependency AS
WITH tables AS (SELECT 'pg_class'::regclass::oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'f'))
SELECT ARRAY[classid, objid, CASE WHEN (classid, objid) IN (TABLE tables) THEN objsubid ELSE 0 END] AS object,
       ARRAY[refclassid, refobjid, CASE WHEN (refclassid, refobjid) IN (TABLE tables) THEN refobjsubid ELSE 0 END] AS needs,
       -- Whether the object is a part of the other: a view's rule, an index's partition, a domain's check.
       (deptype IN ('i', 'P') AND objsubid = 0)
           OR (deptype = 'a' AND classid = 'pg_constraint'::regclass AND refclassid = 'pg_type'::regclass) AS is_part,
       deptype = 'e' AS is_member
FROM pg_depend
WHERE classid <> 0;
ANALYZE dependency;

-- Each part with the object that it is dropped and made with.
CREATE TEMP TABLE part AS
WITH RECURSIVE within (object, whole) AS (
    SELECT object, needs FROM dependency WHERE is_part
    UNION
    SELECT within.object, d.needs FROM within JOIN dependency d ON d.object = whole AND d.is_part)
SELECT * FROM within WHERE whole NOT IN (SELECT object FROM dependency WHERE is_part);

CREATE TEMP TABLE step AS
SELECT DISTINCT coalesce(needed.whole, needs) AS source, coalesce(needing.whole, object) AS target
FROM dependency
LEFT JOIN part needing USING (object)
LEFT JOIN (SELECT object AS needs, whole FROM part) AS needed USING (needs);
ANALYZE part, step;

-- An object is deeper than all that it needs, so the deepest is dropped first. The bound ends a circle.
CREATE TEMP TABLE affected AS
WITH RECURSIVE
    own (object) AS (
        SELECT ARRAY[catalog, oid, 0] FROM peer
        UNION
        SELECT object FROM dependency JOIN peer ON needs = ARRAY[catalog, oid, 0] WHERE is_member),
    reached (object, depth) AS (
        SELECT object, 0 FROM own
        UNION
        SELECT target, depth + 1 FROM reached JOIN step ON source = object
        WHERE target <> source AND target NOT IN (TABLE own) AND depth < 100),
    outside AS (SELECT object, max(depth) AS depth FROM reached WHERE depth > 0 GROUP BY object)
SELECT object[1] AS catalog, object[2] AS id, object[3]::int AS column_number, depth, named.type, named.identity
FROM outside, pg_identify_object(object[1], object[2], object[3]::int) AS named
WHERE named.schema IS DISTINCT FROM 'pg_toast';
