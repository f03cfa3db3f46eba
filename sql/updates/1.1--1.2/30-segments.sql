-- rb_segment gains two arguments. No command can add one, and dropping the function would take users' views and grants with
-- it. So its row is changed in place, as PostgreSQL's own extensions do. Stored calls get the new arguments' defaults.
UPDATE pg_catalog.pg_proc p
SET pronargs = 6, pronargdefaults = 0, proargdefaults = NULL,
    proargnames = '{source,expression,as_of,missing_ok,keys,also}',
    proargtypes = pg_catalog.array_to_string(
        ARRAY['regclass', 'text', 'date', 'boolean', 'jsonb', 'regclass[]']::pg_catalog.regtype[]::pg_catalog.oid[], ' '
    )::pg_catalog.oidvector
FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid
WHERE e.extname = 'bitkit' AND d.deptype = 'e' AND d.classid = p.tableoid AND d.objid = p.oid
  AND p.proname IN ('rb_segment', 'rb64_segment');
--@ take 35-segments.sql CREATE DOMAIN
--@ replace 35-segments.sql as_of date
--@ take 35-segments.sql as_of @TIME@
--@ include 38-retention.sql

--@ replace 25-roaring-audience.sql AGGREGATE @RB@_eval_agg(expression text, tag text, bitmap @TYPE@)
--@ take 25-roaring-audience.sql boolean
