-- Version-1 sketches, native sketches, and Redis HyperLogLog strings.

CREATE VIEW seeds(parser, input) AS
WITH keys AS (SELECT n, i FROM unnest('{1,5,40,700}'::int[]) n, generate_series(1, n) i)
SELECT 0, hll_send(sketch) FROM (
    VALUES (hll_empty()), (hll_create()), ('\x108b7f')
    UNION ALL SELECT unnest(ARRAY[hll_add_agg(hll_hash_integer(i), 8, 5, 4, 1), hll_add_agg(hll_hash_integer(i), 4, 3, 0, 0),
                                  hll_agg(i, 8), hll_agg(i::text), hll_redis_agg(i::text)])
    FROM keys GROUP BY n
) AS sketches(sketch)
UNION ALL SELECT 2, hll_to_redis(hll_redis_agg(i::text)) FROM keys GROUP BY n
UNION ALL SELECT 2, hll_to_redis(hll_redis_agg(i::text)) FROM generate_series(1, 5000) i;

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v hll;
    doubled hll;
    estimate float8;
BEGIN
    BEGIN
        CASE parser % 3
            WHEN 0 THEN v := input::hll;
            WHEN 1 THEN v := receive(input, v);
            WHEN 2 THEN v := hll_from_redis(input);
        END CASE;
    EXCEPTION WHEN data_exception OR feature_not_supported THEN
        RETURN;
    END;
    ASSERT v::text::hll = v AND hll_ops_hash(hll_send(v)::hll) = hll_ops_hash(v), 'round trip';
    ASSERT parser % 3 < 2 OR hll_send(hll_from_redis(hll_to_redis(v))) = hll_send(v), 'round trip through Redis';
    PERFORM hll_print(v), hll_expthresh(v), hll_type(v), hll_regwidth(v);

    -- Version 1 allows parameters that no estimate can be made from, and what one kind takes another refuses.
    BEGIN
        doubled := v || v;
        ASSERT hll_send(doubled)::hll || v = doubled, 'union';
        ASSERT (SELECT hll_union_agg(v) FROM generate_series(1, 2)) || v = doubled, 'aggregate';
        estimate := hll_estimate(v);
        ASSERT estimate IS NULL OR (estimate >= 0 AND estimate <> 'NaN'), 'estimate';
        PERFORM hll_cardinality(v), hll_bounds(v);
        ASSERT coalesce(nullif(hll_jaccard(v, doubled), 'NaN') BETWEEN 0 AND 1, true), 'similarity';
        PERFORM hll_send(hll_fold(v, greatest(hll_log2m(v) - 1, 4)))::hll;
    EXCEPTION WHEN SQLSTATE '22023' THEN
        ASSERT hll_schema_version(v) = 1, SQLERRM;
    WHEN data_exception THEN
        ASSERT hll_schema_version(v) = 1 AND SQLSTATE = '22000', SQLERRM;
    END;
    BEGIN
        doubled := CASE hll_schema_version(v) WHEN 1 THEN v || hll_hash_bytea(input) ELSE hll_insert(v, 'k'::text) END;
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    ASSERT hll_send(doubled)::hll || v = doubled || doubled, 'adding';
    PERFORM hll_and_cardinality(v, doubled), hll_andnot_cardinality(doubled, v) WHERE hll_log2m(v) >= 4;
END $$;
