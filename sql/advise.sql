-- What bitkit_advise recommends, and the arguments that it takes.
\pset format unaligned
\pset tuples_only on

SELECT * FROM bitkit_advise('membership', 100, 4e9);
SELECT * FROM bitkit_advise('membership', 1.4e9, error => 0.01);
SELECT * FROM bitkit_advise('count', 1e9, NULL, 0.01);
SELECT * FROM bitkit_advise('values', 5e6, 1e7);
SELECT * FROM bitkit_advise('Values', 5e6);

SELECT question, n, universe, allowed, structure, bytes
FROM (VALUES ('membership', 1.4e9, 1.5e9, 0),
             ('membership', 1e8, NULL, 0.01),
             ('membership', 1e8, NULL, 0),
             ('membership', 200, 366, 0),
             -- A dense domain is exact for less than a filter costs.
             ('membership', 1.4e9, 1.5e9, 0.01),
             ('membership', 1.4e9, 1e18, 0.01),
             ('membership', 1.4e9, 1e18, 0),
             ('membership', 5e9, 6e9, 0),
             ('membership', 1e14, NULL, 0.01),
             ('count', 1e6, 1e8, 0),
             ('count', 1e6, 1e8, 0.05),
             ('count', 1e9, NULL, 0.001),
             ('set_operations', 1e6, 2147483648, 0.01),
             ('set_operations', 1e6, 2147483649, 0),
             ('set_operations', 1e6, NULL, 0.01),
             ('values', 1e6, 1e18, 0),
             ('values', 1e9, 2e9, 0),
             ('values', 1e9, 1e18, 0)) asked(question, n, universe, allowed),
     bitkit_advise(question, n, universe, allowed)
WHERE recommended;

-- Whatever is asked, one row is recommended, and it meets the error allowed.
SELECT count(*), bool_and(sound)
FROM unnest('{membership,count,set_operations,values}'::text[]) question,
     unnest('{1,1e3,1e9,1e15}'::float8[]) n,
     unnest(ARRAY[NULL, n, n * 16, 2 ^ 64]) universe,
     unnest('{0,1e-300,0.002,0.01,0.999}'::float8[]) allowed,
     LATERAL (SELECT count(*) = CASE question WHEN 'values' THEN 2 ELSE 5 END
                     AND count(*) FILTER (WHERE recommended) = 1
                     AND bool_and(NOT recommended OR (error <= allowed AND bytes > 0)) AS sound
              FROM bitkit_advise(question, n, universe, allowed)) advice;

SELECT structure FROM unnest(ARRAY['COUNT', E' Membership\r\n', 'Set_Operations', 'set operations']) question,
     bitkit_advise(question, '1e6', error => 0.01) WHERE recommended;
SELECT count(*) FROM bitkit_advise('count', NULL);
SELECT structure FROM bitkit_advise('count', 5::smallint, 10::bigint, NULL) WHERE recommended;

SELECT bitkit_advise('counts', 10);
SELECT bitkit_advise('count', 0);
SELECT bitkit_advise('membership', 1e8, 0.01);
SELECT bitkit_advise('count', 10, error => 1);
\set VERBOSITY sqlstate
SELECT bitkit_advise('count', 'NaN');
SELECT bitkit_advise('count', 'Infinity');
SELECT bitkit_advise('count', 10, 'NaN');
SELECT bitkit_advise('count', 10, 1e20);
SELECT bitkit_advise('count', 10, 100, 'NaN');
SELECT bitkit_advise('count', 10, 100, -0.1);
