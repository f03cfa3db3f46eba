-- An operator is described by the comment on its function.
DO $$
DECLARE
    operator_name text;
    description text;
BEGIN
    FOR operator_name, description IN
        SELECT o.oid::regoperator::text, obj_description(o.oprcode::oid, 'pg_proc'::name)
        FROM pg_catalog.pg_operator o
        JOIN pg_catalog.pg_depend d ON d.classid = o.tableoid AND d.objid = o.oid AND d.deptype = 'e'
        JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'
    LOOP
        EXECUTE 'COMMENT ON OPERATOR '::text || operator_name || ' IS '::text || quote_nullable(description);
    END LOOP;
END
$$;
