-- Rollups and filter tables hear of the commands that bypass row triggers, such as ATTACH PARTITION.

--: Internal: tells rollups and filter tables of a command that has ended.
CREATE FUNCTION bitkit_after_command(command pg_ddl_command) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_after_command' LANGUAGE c STRICT;

--: Internal: tells rollups and filter tables that a relation has lost a trigger, or is gone.
CREATE FUNCTION bitkit_after_drop(relation oid, trigger_name name, by_name boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_after_drop' LANGUAGE c STRICT;

REVOKE ALL ON FUNCTION bitkit_after_command, bitkit_after_drop FROM PUBLIC;

-- This is not in C, so that DDL does not load the library in a database where nothing is followed.
CREATE FUNCTION bitkit_ddl_event() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bitkit');
BEGIN
    IF TG_EVENT = 'sql_drop' THEN
        IF EXISTS (SELECT FROM pg_event_trigger_dropped_objects()
                   WHERE object_type = 'trigger' AND address_names[3] LIKE 'bitkit\_rollup\_%')
           OR EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_type = 'trigger' AND original)
              AND EXISTS (SELECT FROM pg_proc p JOIN pg_trigger t ON t.tgfoid = p.oid
                          WHERE p.pronamespace = home AND p.proname IN ('bitkit_rollup_trigger', 'bloom_table_trigger'))
        THEN
            EXECUTE format($query$
                SELECT %s.bitkit_after_drop(relation, trigger_name, by_name) FROM (
                    SELECT DISTINCT coalesce(gone.objid, to_regclass(format('%%I.%%I', VARIADIC t.address_names))::oid),
                           CASE WHEN gone.objid IS NULL THEN t.address_names[3] ELSE '' END::name, t.original
                    FROM pg_event_trigger_dropped_objects() t
                    LEFT JOIN pg_event_trigger_dropped_objects() gone
                        ON gone.classid = 'pg_class'::regclass AND gone.objsubid = 0
                           AND gone.address_names = t.address_names[1:2]
                    WHERE t.object_type = 'trigger') dropped(relation, trigger_name, by_name)$query$, home);
        END IF;
    ELSIF EXISTS (SELECT FROM pg_proc p
                  JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid
                  WHERE p.pronamespace = home AND p.proname IN ('bitkit_rollup_trigger', 'bloom_table_trigger')
                    AND d.classid = 'pg_trigger'::regclass)
    THEN
        EXECUTE format('SELECT %s.bitkit_after_command(command) FROM pg_event_trigger_ddl_commands()', home);
    END IF;
END
$$;
COMMENT ON FUNCTION bitkit_ddl_event() IS 'Internal: the function of the extension''s event triggers.';

CREATE EVENT TRIGGER bitkit_after_command ON ddl_command_end
    WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER VIEW', 'CREATE FOREIGN TABLE', 'CREATE FUNCTION',
                 'CREATE SCHEMA', 'CREATE TABLE', 'CREATE VIEW')
    EXECUTE FUNCTION bitkit_ddl_event();
CREATE EVENT TRIGGER bitkit_after_drop ON sql_drop EXECUTE FUNCTION bitkit_ddl_event();
ALTER EVENT TRIGGER bitkit_after_command ENABLE ALWAYS;
ALTER EVENT TRIGGER bitkit_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bitkit_after_command IS 'Lets rollups and filter tables follow partitions and notice gaps.';
COMMENT ON EVENT TRIGGER bitkit_after_drop IS 'Lets rollups and filter tables notice dropped partitions and triggers.';
