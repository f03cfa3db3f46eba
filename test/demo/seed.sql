-- A million events in nine days, by half a million possible users. Hashes stand in for random(), whose
-- sequence differs between PostgreSQL versions.
\echo Seeding shop events...
CREATE FUNCTION pg_temp.draw(event integer, stream integer) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (hashint4extended(event, stream) & 4294967295) / 4294967296::float8;

-- Each user arrives on one of the days, and is most active soon after.
CREATE TABLE events AS
SELECT user_id::bigint,
       floor(100 * pg_temp.draw(event, 2) ^ 3)::bigint + 1 AS category,
       CASE width_bucket(pg_temp.draw(event, 3), '{0.75, 0.85, 0.9}'::float8[])
           WHEN 0 THEN 'pv' WHEN 1 THEN 'cart' WHEN 2 THEN 'fav' ELSE 'buy'
       END AS behaviour,
       timestamp '2017-11-25' + (arrival + (9 - arrival) * pg_temp.draw(event, 4) ^ 4) * interval '1 day' AS at
FROM generate_series(1, 1000000) AS event,
     CAST(floor(500000 * pg_temp.draw(event, 1) ^ 2) AS integer) AS user_id,
     floor(7 * pg_temp.draw(user_id, 5)) AS arrival
ORDER BY at;
