-- Text input of filters, and what is refused.
\pset format unaligned
\pset tuples_only on

SELECT bloom_add(bloom_create(10), 1)::text AS good, bloom_add(bloom_create(10), 1)::bytea AS bytes \gset
SET bytea_output = escape;
SELECT left(:'good'::bloom::text, 66), length(:'good');
RESET bytea_output;
SELECT spelling::bloom = :'good'
FROM unnest(ARRAY[E' \t' || :'good' || E'\r\n', '\x' || upper(substr(:'good', 3)),
                  overlay(:'good' PLACING E'\n' FROM 67 FOR 0)]) spelling;

SELECT ''::bloom;
SELECT substr(:'good', 1, 10)::bloom;
SELECT (:'good' || '00')::bloom;
SELECT (:'good' || '')::counting_bloom;
SELECT set_byte(:'bytes', 0, 2)::bloom;
SELECT set_byte(:'bytes', 1, 2)::bloom;
SELECT set_byte(:'bytes', 2, 2)::bloom;
SELECT set_byte(:'bytes', 3, 0)::bloom;
SELECT set_byte(:'bytes', 3, 5)::bloom;
SELECT set_byte(:'bytes', 4, 0)::bloom;
SELECT set_byte(:'bytes', 8, 0)::bloom;
SELECT set_byte(:'bytes', 16, 0)::bloom;
SELECT set_byte(:'bytes', 31, 64)::bloom;

\set VERBOSITY sqlstate
SELECT '\x01'::bloom;
SELECT '\x01'::bytea::bloom;
SELECT '\x'::bloom_agg_state;
SELECT '\x01'::bloom_agg_state;
SELECT '\xff0102030405060708'::bloom_agg_state;
