-- This is not in C, so that DDL does not load the library in a database where nothing is followed.
CREATE FUNCTION bitkit_ddl_event() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bitkit');
    is_wanted boolean := EXISTS (
        SELECT FROM pg_proc p JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid
        WHERE p.pronamespace = home AND p.proname IN ('bitkit_link', 'bloom_table_trigger')
          AND d.classid = 'pg_trigger'::regclass);
BEGIN
    IF TG_EVENT = 'sql_drop' THEN
        is_wanted := EXISTS (
            SELECT FROM pg_event_trigger_dropped_objects()
            WHERE object_type = 'trigger' AND address_names[3] LIKE 'bitkit\_%'
               OR is_wanted AND object_type IN ('index', 'trigger') AND original);
    ELSIF NOT is_wanted THEN
        is_wanted := EXISTS (
            SELECT FROM pg_proc p JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid
            WHERE p.pronamespace = home AND p.proname = 'bitkit_accelerated_mark'
              AND d.classid = 'pg_statistic_ext'::regclass);
    END IF;
    IF is_wanted THEN
        EXECUTE format('SELECT %s.bitkit_after_ddl($1)', home) USING TG_EVENT = 'sql_drop';
    END IF;
END
$$;
COMMENT ON FUNCTION bitkit_ddl_event() IS 'Internal: the function of the extension''s event triggers.';

CREATE EVENT TRIGGER bitkit_after_command ON ddl_command_end
    WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER FUNCTION', 'ALTER ROUTINE', 'ALTER TABLE', 'ALTER VIEW',
                 'CREATE FOREIGN TABLE', 'CREATE FUNCTION', 'CREATE OPERATOR', 'CREATE SCHEMA', 'CREATE TABLE',
                 'CREATE TRIGGER', 'CREATE VIEW')
    EXECUTE FUNCTION bitkit_ddl_event();
CREATE EVENT TRIGGER bitkit_after_drop ON sql_drop EXECUTE FUNCTION bitkit_ddl_event();
ALTER EVENT TRIGGER bitkit_after_command ENABLE ALWAYS;
ALTER EVENT TRIGGER bitkit_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bitkit_after_command IS 'Lets rollups, filter tables and acceleration follow changes to tables.';
COMMENT ON EVENT TRIGGER bitkit_after_drop IS 'Lets rollups and filter tables notice dropped partitions and triggers.';
