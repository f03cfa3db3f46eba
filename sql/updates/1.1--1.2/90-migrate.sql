CREATE FUNCTION bitkit_migrate() RETURNS void AS 'MODULE_PATHNAME', 'bk_bitkit_migrate' LANGUAGE c;
SELECT bitkit_migrate();
DROP FUNCTION bitkit_migrate;

-- What the views and triggers of 1.1's rollups called.
DO $$
DECLARE
    routines text;
BEGIN
    SELECT pg_catalog.string_agg(p.oid::pg_catalog.regprocedure::text, ', ') INTO routines
    FROM pg_catalog.pg_extension e
    JOIN pg_catalog.pg_depend d ON d.refobjid = e.oid AND d.refclassid = e.tableoid AND d.deptype = 'e'
    JOIN pg_catalog.pg_proc p ON p.oid = d.objid AND d.classid = p.tableoid
    WHERE e.extname = 'bitkit' AND p.proname OPERATOR(pg_catalog.~)
        '^bitkit_rollup_(support|check|includes|insert|update|delete|trigger|step|sums|ids|counts|bsi|terms|number|total|keys|filter|estimate)';
    EXECUTE pg_catalog.format('DROP ROUTINE %s', routines);
END
$$;
DROP FUNCTION bsi_partial_final;

-- These are no longer transition functions, and so lose their support function.
--@ replace 52-bloom-aggregates.sql FUNCTION counting_bloom_sum_step(
--@ replace 52-bloom-aggregates.sql FUNCTION bloom_collect_combine(

--@ include 85-ddl-events.sql
