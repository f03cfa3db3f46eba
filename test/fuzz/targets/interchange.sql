-- Other systems' bitmap formats, and the search for a format that a failed cast makes.

CREATE FUNCTION format_of(parser integer) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN ('{portable,clickhouse,doris,starrocks,java64,delta,iceberg,croaring}'::text[])[parser / 2 % 8 + 1];

-- An even parser reads 32 bits, and an odd one 64.
CREATE VIEW seeds(parser, input) AS
WITH narrow(b) AS (
    VALUES ('{}'::roaringbitmap), ('{7}'), ('{1,5,65536,-1}'), (rb_fill('{7,9,500000,-2}', 65000, 270000)),
           ((SELECT rb_build_agg(3 * i) FROM generate_series(0, 4100) i))
), wide(b) AS (VALUES ('{5000000000}'::roaringbitmap64), (rb64_fill('{3,9223372036854775807}', 8589934000, 8589935000)))
SELECT parser, rb_export(b, format_of(parser)) FROM narrow, generate_series(0, 12, 2) parser
UNION ALL SELECT parser, rb64_export(b, format_of(parser)) FROM wide, generate_series(1, 13, 2) parser
UNION ALL SELECT 14, '\x02' || b::bytea FROM narrow
UNION ALL SELECT 11, '\x01' || rb64_export(b, 'delta') FROM wide
-- An inline vector has no checksum, so the fuzzer's changes reach its members.
UNION ALL SELECT 11, '\xd1d33964' || b::bytea FROM wide
UNION ALL VALUES
    (11, '\xd0d339640100000012000000' || '{1}'::roaringbitmap::bytea),
    (5, '\x050209000000000000000100000001000000'),
    (7, '\x0a0100000009000000000000ff'),
    (6, '\x0c01020000000100000009000000'),
    (7, '\x0d02000000000101000000050000000100000002' || '{1}'::roaringbitmap::bytea),
    (9, '\x0100000002ffffffff' || '{1}'::roaringbitmap::bytea || '\x00000001' || '{2}'::roaringbitmap::bytea),
    (14, '\x01020000000100000009000000'),
    (15, '\x010000000000000002000000010100000001000000');

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name text := format_of(parser);
    again text := replace(name, 'croaring', 'doris');
    narrow roaringbitmap;
    wide roaringbitmap64;
BEGIN
    BEGIN
        IF parser % 2 = 0 THEN
            narrow := rb_import(input, name);
        ELSE
            wide := rb64_import(input, name);
        END IF;
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    IF parser % 2 = 0 THEN
        PERFORM use_bitmap(narrow);
        ASSERT rb_import(rb_export(narrow, again), again) = narrow, 'round trip';
        ASSERT name IN ('portable', 'clickhouse') OR rb64_import(input, name) = rb64_from_unsigned(narrow), 'widths';
    ELSE
        PERFORM use_bitmap(wide);
        ASSERT rb64_import(rb64_export(wide, again), again) = wide, 'round trip';
    END IF;
END $$;
