-- Bit-sliced indexes: the stored format in both widths and as a partial sum, and the literal.

CREATE VIEW seeds(parser, input) AS
WITH narrow(b) AS (
    VALUES ('{}'::bsi), ('{1:10, 2:-3}'), ('{0:0, 65536:-1, -1:9223372036854775807, -2:-9223372036854775808}'),
           ((SELECT bsi_sum_agg(i, 4 * (i = 7)::int + 2 * (i BETWEEN 100 AND 150)::int + i % 2) FROM generate_series(0, 202) i)),
           ((SELECT bsi_sum_agg(i, i / 30000 - 1) FROM generate_series(0, 65600) i)),
           ((SELECT bsi_sum_agg(3 * i, i % 3 - 1) FROM generate_series(0, 4100) i))
)
SELECT 0, b::bytea FROM narrow
UNION ALL SELECT 1, b::bsi64::bytea FROM narrow
UNION ALL SELECT 3, b::bytea FROM narrow
UNION ALL SELECT 4, ' {1:10, -2 : -3,"70000": 0, 4294967296:9223372036854775807}';

CREATE AGGREGATE partial_sum(bsi_partial) (STYPE = bsi_partial, SFUNC = bsi_sum_combine);

-- Takes an accepted index through the operations, and checks them against its rows.
CREATE FUNCTION use_bsi(v bsi64) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids roaringbitmap64 := bsi64_ids(v);
    middle bigint := coalesce(bsi64_quantile(v, 0.5), 0);
    lower_half roaringbitmap64 := bsi64_lt(v, middle);
    leaders roaringbitmap64 := bsi64_top(v, 3);
BEGIN
    ASSERT v::text::bsi64 = v AND receive(v::bytea, v) = v AND #v = #ids, 'round trip';
    ASSERT lower_half | bsi64_ge(v, middle) = ids AND 2 * (#lower_half) <= #v, 'median';
    ASSERT bsi64_histogram(v, ARRAY[middle]) = ARRAY[#lower_half, (#v) - (#lower_half)], 'histogram';
    ASSERT (v & lower_half) + (v - lower_half) = v AND bsi64_merge(v & leaders, v) = v, 'restriction';
    ASSERT bsi64_eq(v - v, 0) = ids, 'difference';
    ASSERT #leaders = least(#v, 3) AND bsi64_max(v, leaders) IS NOT DISTINCT FROM bsi64_max(v), 'top';
    IF #v BETWEEN 1 AND 5000 THEN
        ASSERT (SELECT bsi64_sum_agg(id, value) = v AND sum(value) = bsi64_sum(v) AND min(value) = bsi64_min(v)
                       AND bool_and(bsi64_get(v, id) = value) FROM bsi64_iterate(v)), 'rows';
    END IF;
END $$;

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v bsi64;
    partial bsi_partial;
BEGIN
    BEGIN
        CASE parser % 5
            WHEN 0 THEN v := input::bsi::bsi64;
            WHEN 1 THEN v := input::bsi64;
            WHEN 2 THEN v := receive(input, v);
            WHEN 3 THEN partial := (SELECT partial_sum(input::bsi_partial) FROM generate_series(1, 2));
            WHEN 4 THEN v := bsi64_in(as_cstring(input));
        END CASE;
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    IF v IS NOT NULL THEN
        PERFORM use_bsi(v);
    ELSE
        ASSERT partial::bytea::bsi_partial::bytea = partial::bytea, 'partial sum';
    END IF;
END $$;
