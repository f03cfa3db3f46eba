-- The planner calls the support function of each transition function and each call in a query. Any
-- support function of bitkit's loads the module, so those that have one keep it. Tests need it for
-- the batch scan, and all that take keys need it so that their keys are checked.
DO $$
DECLARE
    target regprocedure;
BEGIN
    FOR target IN
        SELECT p.oid
        FROM pg_catalog.pg_extension e
        JOIN pg_catalog.pg_depend d ON d.refobjid = e.oid AND d.deptype = 'e'
        JOIN pg_catalog.pg_proc p ON p.oid = d.objid
        WHERE e.extname = 'bitkit'
          AND d.refclassid = e.tableoid
          AND d.classid = p.tableoid
          AND p.prosupport::pg_catalog.oid = 0::pg_catalog.oid
          AND (p.oid IN (SELECT aggtransfn::pg_catalog.oid FROM pg_catalog.pg_aggregate)
               OR p.proname OPERATOR(pg_catalog.~) '_contain(s|ed)|^(bloom|hll)_.*_many$|^bloom_table_add$')
    LOOP
        EXECUTE pg_catalog.format('ALTER FUNCTION %s SUPPORT bitkit_batch_scan_support', target);
    END LOOP;
END
$$;
