-- Users of 1.0 may have made the casts that 1.1 adds. Theirs may behave differently, so they decide.
DO $$
DECLARE
    removals text;
BEGIN
    SELECT pg_catalog.string_agg('DROP CAST ' || named.identity || ';', ' ' ORDER BY named.identity)
    INTO removals
    FROM pg_catalog.pg_extension e
    JOIN pg_catalog.pg_type own ON own.typnamespace = e.extnamespace
    JOIN pg_catalog.pg_cast c ON own.oid IN (c.castsource, c.casttarget),
         pg_catalog.pg_identify_object(c.tableoid, c.oid, 0) AS named
    WHERE e.extname = 'bitkit'
      AND (own.typname = 'hll' AND c.casttarget = 'bytea'::regtype::oid
           OR own.typname IN ('roaringbitmap', 'roaringbitmap64')
              AND ARRAY[c.castsource, c.casttarget] OPERATOR(pg_catalog.&&)
                  '{smallint[],integer[],bigint[]}'::regtype[]::oid[]);
    IF removals IS NOT NULL THEN
        RAISE duplicate_object USING
            MESSAGE = 'cannot update bitkit while the database has a cast that version 1.1 adds',
            DETAIL = 'It adds explicit casts from hll to bytea, and between the Roaring types and integer arrays.',
            HINT = 'Update again after this: ' || removals;
    END IF;
END
$$;
