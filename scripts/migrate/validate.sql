-- Gives bitkit each value that export.sql printed, stores none, and lists those that it refuses.
DO $$
BEGIN
    PERFORM set_config('search_path', extnamespace::regnamespace::text, false)
    FROM pg_extension WHERE extname = 'bitkit';
    IF NOT FOUND THEN
        RAISE 'database "%" cannot check values: run CREATE EXTENSION bitkit in it', current_database();
    END IF;
END
$$;
-- A module that cannot load here is an error, not a verdict on every value.
SELECT FROM bitkit_cache_stats() \gset

CREATE TEMP TABLE refused (place text, type_name text, modifier text, value text, reason text);

CREATE FUNCTION pg_temp.keep_if_refused() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE format('SELECT $1::%I%s', NEW.type_name, NEW.modifier) USING NEW.value;
    RETURN NULL;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    NEW.reason := concat_ws('. ', SQLERRM, nullif(detail, ''));
    NEW.value := NULL;
    RETURN NEW;
END
$$;
CREATE TRIGGER judge BEFORE INSERT ON refused FOR EACH ROW EXECUTE FUNCTION pg_temp.keep_if_refused();

\copy refused (place, type_name, modifier, value) FROM pstdin
SELECT place, reason FROM refused ORDER BY place COLLATE "C";
