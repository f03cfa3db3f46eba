-- Text input (lists of members, hex, escapes, hll's type modifiers), and bitsets from bytes, Redis and bit strings.

CREATE VIEW seeds(parser, input) AS
SELECT parser, convert_to(literal, 'UTF8') FROM (
    SELECT parser, literal FROM generate_series(0, 2) parser,
        unnest(ARRAY['{}', E' { 1, +5,\r\n9 } ', '{65536,2147483647,-2147483648}', '{-9223372036854775808}']) literal
    UNION ALL
    VALUES (0, '{1,70000}'::roaringbitmap::text), (1, '{1,-1}'::roaringbitmap64::text), (2, '{1,9}'::bitset::bytea::text),
           (3, hll_insert(hll_create(), 1)::text), (3, E' \\x11 8B 7F\n'), (3, '\021\213\177'), (3, E'\x11\x01\x07'),
           (4, bloom_create(1)::text), (5, '11,5,-1,1')
) AS literals(parser, literal)
UNION ALL
SELECT parser, CASE WHEN parser < 8 THEN b::bytea ELSE bitset_to_redis(b) END
FROM (VALUES ('{}'::bitset), ('{0,7,8,63,64}'), (bitset_fill('{3,900}', 100, 500))) AS sets(b), generate_series(6, 9) parser;

-- The members of an accepted list, as the server itself reads them.
CREATE FUNCTION listed(input bytea) RETURNS bigint[] LANGUAGE sql
RETURN ARRAY(SELECT DISTINCT m[1]::bigint FROM regexp_matches(as_text(input), '[-+]?[0-9]+', 'g') m ORDER BY 1);

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wide roaringbitmap64;
    dense bitset;
    bytes bytea;
    modifier integer;
BEGIN
    parser := parser % 10;
    BEGIN
        -- A member of seven digits or more makes a bitset that is slow to check.
        IF parser = 2 AND as_text(input) ~ '\{(.*[^0-9])?0*[1-9][0-9]{6,9}([^0-9]|$)' THEN
            RETURN;
        END IF;
        CASE parser
            WHEN 0 THEN wide := roaringbitmap_in(as_cstring(input));
            WHEN 1 THEN wide := roaringbitmap64_in(as_cstring(input));
            WHEN 2 THEN dense := bitset_in(as_cstring(input));
            WHEN 3 THEN bytes := hll_send(hll_in(as_cstring(input), 0, -1));
            WHEN 4 THEN bytes := bloom_in(as_cstring(input));
            WHEN 5 THEN modifier := hll_typmod_in(string_to_array(as_text(input), ',')::cstring[]);
            WHEN 6 THEN dense := input::bitset;
            WHEN 7 THEN dense := receive(input, dense);
            WHEN 8 THEN dense := bitset_from_redis(input);
            WHEN 9 THEN dense := ('x' || encode(input, 'hex'))::varbit::bitset;
        END CASE;
    EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
        ASSERT parser < 8, 'every string is a set of bits';
        RETURN;
    END;
    IF wide IS NOT NULL THEN
        PERFORM use_bitmap(wide);
        ASSERT position('{'::bytea IN input) = 0 OR ARRAY(SELECT rb64_iterate(wide) ORDER BY 1) = listed(input), 'members';
    ELSIF dense IS NOT NULL THEN
        PERFORM use_bitset(dense);
        IF parser >= 8 THEN
            ASSERT bitset_to_redis(dense) = rtrim(input, '\x00'), 'bit order';
        ELSIF parser = 2 AND position('{'::bytea IN input) > 0 THEN
            ASSERT bitset_to_array(dense) = listed(input), 'positions';
        END IF;
    ELSIF bytes IS NOT NULL THEN
        ASSERT bytes = CASE WHEN as_text(input) ~ '^\s*\\x' THEN regexp_replace(as_text(input), '\s', '', 'g')
                            ELSE as_text(input) END::bytea, 'hex or escape format';
    ELSE
        ASSERT hll_typmod_in(translate(hll_typmod_out(modifier)::text, '()', '{}')::cstring[]) = modifier, 'modifiers';
    END IF;
END $$;
