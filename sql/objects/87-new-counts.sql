--: Internal: refuses a mistake such as #a - 1 in an expression that this transaction has stored.
CREATE FUNCTION bitkit_check_new_expression(xid, pg_node_tree) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_check_new_expression' LANGUAGE c STRICT;

-- Indexes, generated columns and constraints never pass the planner's hook. A dump turns
-- check_function_bodies off, and must be restored whatever its expressions say.
-- This is not in C, so that DDL loads the library only if some object subtracts a member.
CREATE FUNCTION bitkit_count_event() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bitkit');
BEGIN
    IF current_setting('check_function_bodies')::boolean AND EXISTS (
        SELECT FROM pg_operator o JOIN pg_depend d ON d.refclassid = 'pg_operator'::regclass AND d.refobjid = o.oid
        WHERE o.oprname = '-' AND o.oprnamespace = home AND d.deptype = 'n'
          AND o.oprright IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype))
    THEN
        EXECUTE format('SELECT count(%s.bitkit_check_new_expression(xmin, tree)) FROM (
                SELECT xmin, indexprs FROM pg_index
                UNION ALL SELECT xmin, indpred FROM pg_index
                UNION ALL SELECT xmin, adbin FROM pg_attrdef
                UNION ALL SELECT xmin, conbin FROM pg_constraint
                UNION ALL SELECT xmin, ev_action FROM pg_rewrite
                UNION ALL SELECT xmin, polqual FROM pg_policy
                UNION ALL SELECT xmin, polwithcheck FROM pg_policy
                UNION ALL SELECT xmin, tgqual FROM pg_trigger
                UNION ALL SELECT xmin, partexprs FROM pg_partitioned_table
                UNION ALL SELECT xmin, prosqlbody FROM pg_proc) stored (xmin, tree)
            WHERE age(xmin) <= 0', home);
    END IF;
END
$$;
COMMENT ON FUNCTION bitkit_count_event() IS 'Internal: the function of the event trigger bitkit_new_counts.';

CREATE EVENT TRIGGER bitkit_new_counts ON ddl_command_end
    WHEN TAG IN ('ALTER DOMAIN', 'ALTER POLICY', 'ALTER TABLE', 'CREATE DOMAIN', 'CREATE FUNCTION', 'CREATE INDEX',
                 'CREATE MATERIALIZED VIEW', 'CREATE POLICY', 'CREATE PROCEDURE', 'CREATE RULE', 'CREATE SCHEMA',
                 'CREATE TABLE', 'CREATE TRIGGER', 'CREATE VIEW')
    EXECUTE FUNCTION bitkit_count_event();
COMMENT ON EVENT TRIGGER bitkit_new_counts IS 'Refuses #a - x in a new index, column, constraint or view.';
