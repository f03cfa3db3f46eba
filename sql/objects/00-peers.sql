-- bitkit takes over the type and function names of these two extensions.
DO $$
DECLARE
    peer name := (SELECT e.extname
                  FROM pg_catalog.pg_extension e
                  JOIN pg_catalog.pg_extension own ON own.extnamespace = e.extnamespace
                  WHERE own.extname = 'bitkit' AND e.extname IN ('roaringbitmap', 'hll')
                  ORDER BY 1 LIMIT 1);
BEGIN
    IF peer IS NOT NULL THEN
        RAISE duplicate_object USING
            MESSAGE = 'cannot install bitkit beside extension "' || peer::text || '"',
            DETAIL = 'Both define the same types and functions.',
            HINT = 'Move the stored values to bitkit as docs/migrating.md describes.';
    END IF;
END
$$;
