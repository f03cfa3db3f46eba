-- bloom, counting_bloom, the state of bloom_agg(key), and filters from Parquet and Guava.

CREATE VIEW seeds(parser, input) AS
WITH shapes(capacity, error) AS (VALUES (1, 0.5), (20, 0.01), (300, 0.0001)),
filters(f) AS (
    SELECT f FROM shapes, counting_bloom_create(capacity, error) empty,
        LATERAL (VALUES (empty), (bloom_add_many(empty, '{1,2,2}'::bigint[])), (bloom_add(empty, 'a'::text))) AS v(f)
)
SELECT 0, f::bloom::bytea FROM filters
UNION ALL SELECT 1, f::bytea FROM filters
UNION ALL SELECT 2, '\x01'::bytea || sha256('')
UNION ALL SELECT parser, header || sha256('') || sha256('x')
FROM (VALUES (5, '\x1580011c1c00001c1c00001c1c000000'::bytea), (6, '\x010500000008'), (6, '\x000300000008')) AS v(parser, header)
UNION ALL SELECT 0, bloom_import('\x010500000004'::bytea || sha256(''), 'guava', 'integer')::bytea
UNION ALL SELECT 0, bloom_import('\x15401c1c00001c1c00001c1c000000'::bytea || sha256(''), 'parquet', 'uuid')::bytea;

-- What a leader does with the states of its workers.
CREATE AGGREGATE from_states(bloom_agg_state) (
    STYPE = bloom_agg_state, SFUNC = bloom_collect_combine, FINALFUNC = bloom_collect_final
);

-- The filter with one more key, of the type that it takes.
CREATE FUNCTION with_key(filter anyelement) RETURNS anyelement LANGUAGE plpgsql AS $$
DECLARE
    id uuid := md5('');
BEGIN
    CASE (bloom_info(filter)).key_type
        WHEN 'text' THEN filter := bloom_add(filter, 'k'::text); ASSERT filter @> 'k'::text;
        WHEN 'uuid' THEN filter := bloom_add(filter, id); ASSERT filter @> id;
        WHEN 'bytea' THEN filter := bloom_add(filter, 'k'::bytea); ASSERT filter @> 'k'::bytea;
        ELSE filter := bloom_add_many(filter, '{7,8}'::bigint[]); ASSERT filter @> 7;
    END CASE;
    RETURN filter;
END $$;

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    plain bloom;
    counting counting_bloom;
    state bloom_agg_state;
    more bloom;
    format text := CASE parser % 7 WHEN 5 THEN 'parquet' WHEN 6 THEN 'guava' END;
    key_type regtype := ('{bigint,integer,text,bytea,uuid}'::regtype[])[1 + parser / 7 % 5];
BEGIN
    BEGIN
        CASE parser % 7
            WHEN 0 THEN plain := input::bloom;
            WHEN 1 THEN counting := input::counting_bloom;
            WHEN 2 THEN state := receive(input, state);
            WHEN 3 THEN plain := receive(input, plain);
            WHEN 4 THEN counting := receive(input, counting);
            ELSE plain := bloom_import(input, format, key_type);
        END CASE;
    EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
        RETURN;
    END;
    IF format IS NOT NULL THEN
        ASSERT bloom_export(plain, format) = input, 'round trip of an import';
    ELSIF state IS NOT NULL THEN
        ASSERT bloom_agg_state_send(state::text::bloom_agg_state) = input, 'round trip of a state';
        plain := (SELECT from_states(state) FROM generate_series(1, 2));
    ELSIF counting IS NOT NULL THEN
        ASSERT counting::text::counting_bloom = counting AND counting::bytea = input, 'round trip of counters';
        plain := counting::bloom;
        ASSERT with_key(counting)::bloom = with_key(plain), 'counters and bits agree';
        ASSERT (bloom_info(counting)).fill = (bloom_info(plain)).fill, 'fill';
        IF (bloom_info(counting)).key_type = (bloom_info(bloom_add(bloom_create(1), 1))).key_type THEN
            ASSERT bloom_remove(bloom_add(counting, 7), 7)::bloom | plain IS NOT NULL, 'removal';
        END IF;
    END IF;

    more := with_key(plain);
    ASSERT plain::text::bloom = plain AND bloom_hash(plain::bytea::bloom) = bloom_hash(plain), 'round trip';
    ASSERT plain | more = more AND (plain & more) | more = more, 'algebra';
    ASSERT (SELECT bloom_or_agg(f) = more FROM (VALUES (plain), (more)) AS inputs(f)), 'aggregate';
    ASSERT coalesce(#plain, 0) >= 0 AND coalesce(bloom_and_cardinality(plain, more), 0) >= 0, 'estimates';
    ASSERT (bloom_info(plain)).false_positive_rate BETWEEN 0 AND 1, 'rate';
END $$;
