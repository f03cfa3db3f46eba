-- How a command on a rollup reaches the shards of a Citus table. See src/rollup/shards/README.md.

--: Internal: a statistics object on a call of this takes an order to each shard of a Citus table.
CREATE FUNCTION bitkit_shard_order(action text, rollups text, schema text, owner text, query_head text, query_tail text)
    RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bitkit_shard_order' LANGUAGE c STABLE STRICT;

--: Internal: carries out such an order on a shard.
CREATE FUNCTION bitkit_obey_order(statistics oid) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_obey_order' LANGUAGE c STRICT;

-- This is not in C, so that other statistics objects do not load the library.
CREATE FUNCTION bitkit_order_event() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bitkit');
    received oid;
BEGIN
    FOR received IN
        SELECT objid FROM pg_event_trigger_ddl_commands() WHERE object_identity ~ '[.]bitkit_order_[0-9]+_[0-9]+$'
    LOOP
        EXECUTE format('SELECT %s.bitkit_obey_order($1)', home) USING received;
    END LOOP;
END
$$;
COMMENT ON FUNCTION bitkit_order_event() IS 'Internal: the function of the event trigger that receives orders.';

CREATE EVENT TRIGGER bitkit_after_order ON ddl_command_end WHEN TAG IN ('CREATE STATISTICS')
    EXECUTE FUNCTION bitkit_order_event();
ALTER EVENT TRIGGER bitkit_after_order ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bitkit_after_order IS 'Lets a Citus coordinator create, fill and drop the rollups of shards.';
