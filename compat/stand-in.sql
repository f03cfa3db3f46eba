-- A stand-in from bitkit, for software that asks for this extension by name.
\echo Use "CREATE EXTENSION @NAME@ CASCADE" to load this file. \quit

-- Dependent software looks for the types and functions in this extension's schema.
DO $$
DECLARE
    own_schema regnamespace := (SELECT extnamespace FROM pg_catalog.pg_extension WHERE extname = '@NAME@');
    bitkit_schema regnamespace := (SELECT extnamespace FROM pg_catalog.pg_extension WHERE extname = 'bitkit');
BEGIN
    IF own_schema::oid <> bitkit_schema::oid THEN
        RAISE feature_not_supported USING
            MESSAGE = pg_catalog.format('extension "@NAME@" must be installed in schema %s', bitkit_schema),
            DETAIL = 'It stands in for bitkit, whose types and functions are there.',
            HINT = pg_catalog.format('Run CREATE EXTENSION @NAME@ SCHEMA %s, or first ALTER EXTENSION bitkit SET SCHEMA %s.',
                                     bitkit_schema, own_schema);
    END IF;
END
$$;
