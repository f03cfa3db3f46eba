-- The portable Roaring formats, 32 and 64 bits wide.

CREATE VIEW seeds(parser, input) AS
WITH narrow(b) AS (
    VALUES ('{}'::roaringbitmap), ('{1,5,9}'), ('{0,65536,131072,196608,262144,-1}'), (rb_fill('{}', 10, 200)),
           (rb_fill('{7,9,500000,-2}', 65000, 270000)),
           ((SELECT rb_build_agg(3 * i) FROM generate_series(0, 4100) i))
)
SELECT 0, b::bytea FROM narrow
UNION ALL SELECT 1, b::roaringbitmap64::bytea FROM narrow
UNION ALL SELECT 1, rb64_fill('{3,4294967296,9223372036854775807,-1}', 8589934000, 8589935000)::bytea;

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    narrow roaringbitmap;
    wide roaringbitmap64;
BEGIN
    BEGIN
        CASE parser % 4
            WHEN 0 THEN narrow := input::roaringbitmap;
            WHEN 1 THEN wide := input::roaringbitmap64;
            WHEN 2 THEN narrow := receive(input, narrow);
            WHEN 3 THEN wide := receive(input, wide);
        END CASE;
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    IF parser % 2 = 0 THEN
        PERFORM use_bitmap(narrow);
        ASSERT narrow::roaringbitmap64::roaringbitmap = narrow, 'widening';
    ELSE
        PERFORM use_bitmap(wide);
    END IF;
END $$;
