-- Finds what stands in the way of dropping the peers: every object that depends on them, however indirectly.

CREATE TEMP TABLE peer AS
SELECT tableoid AS catalog, oid, extname, extnamespace::regnamespace AS schema
FROM pg_extension e
WHERE extname IN ('roaringbitmap', 'hll')
  -- A stand-in has the name, and no objects.
  AND EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid, deptype) = (e.tableoid, e.oid, 'e'));

-- The extensions that require a peer. They stay, and come to require its stand-in.
CREATE TEMP TABLE requirement AS
SELECT e.extname AS dependent, peer.extname AS required
FROM peer
JOIN pg_depend d ON (d.refclassid, d.refobjid) = (peer.catalog, peer.oid)
JOIN pg_extension e ON (e.tableoid, e.oid) = (d.classid, d.objid);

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
WHERE classid NOT IN (0, 'pg_extension'::regclass);
ANALYZE dependency;

-- Each part, with the outermost object that holds it. A part is dropped and made again with that object.
CREATE TEMP TABLE part AS
WITH RECURSIVE within (object, whole) AS (
    SELECT object, needs FROM dependency WHERE is_part
    UNION
    SELECT within.object, d.needs FROM within JOIN dependency d ON d.object = whole AND d.is_part)
SELECT * FROM within WHERE whole NOT IN (SELECT object FROM dependency WHERE is_part);

-- The dependencies between whole objects: the target needs the source.
CREATE TEMP TABLE step AS
SELECT DISTINCT coalesce(needed.whole, needs) AS source, coalesce(needing.whole, object) AS target
FROM dependency
LEFT JOIN part needing USING (object)
LEFT JOIN (SELECT object AS needs, whole FROM part) AS needed USING (needs);
ANALYZE part, step;

-- An object's depth is its longest chain of dependencies on a peer, so the deepest can be dropped first.
-- The limit of 100 stops the search where objects depend on each other.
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

-- Those of the affected objects that belong to another extension.
CREATE TEMP VIEW extension_member AS
SELECT catalog, id, column_number, e.extname
FROM affected
JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (catalog, id, 'e')
JOIN pg_extension e ON e.oid = d.refobjid;
