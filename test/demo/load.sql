-- Makes the events from the table "parsed", which has a column for each field of the file, or prints why it cannot.
SET jit = off;
SELECT string_agg(format('trimmed(field%s)', place), ', ' ORDER BY place) AS fields
FROM generate_series(1, :width) AS place \gset
CREATE FUNCTION trimmed(field text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN btrim(lower(normalize(coalesce(field, ''), NFKC)), E' \'\t');
CREATE TEMP TABLE records AS SELECT number, ARRAY[:fields] AS fields FROM parsed;

-- The time, or NULL. Its length tells what a number is: 20171128 is a date, and not a time in 1970.
CREATE FUNCTION pg_temp.as_time(field text) RETURNS timestamp LANGUAGE plpgsql AS $$
BEGIN
    IF field ~ '^[0-9]{9,10}(\.[0-9]+)?$' THEN
        RETURN to_timestamp(field::float8);
    ELSIF field ~ '^[0-9]{13}$' THEN
        RETURN to_timestamp(field::float8 / 1000);
    ELSIF field ~ '^(19|20)[0-9]{2}([0-9]{4}($|[ t])|[-/.][0-9]{1,2}[-/.])' THEN
        BEGIN
            RETURN field::timestamptz;
        EXCEPTION WHEN data_exception THEN
        END;
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION pg_temp.is_integer(field text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE WHEN field ~ '^[-+]?[0-9]{1,19}(\.0+)?$' THEN field::numeric BETWEEN -9223372036854775808 AND 9223372036854775807
            ELSE false END;

-- The first line is a header if it holds no number.
CREATE TEMP TABLE header AS
SELECT * FROM (SELECT * FROM records ORDER BY number LIMIT 1) AS first
WHERE cardinality(fields) >= 4 AND NOT EXISTS (SELECT FROM unnest(fields) AS field WHERE field ~ '^[-+]?[0-9]');
DELETE FROM records USING header WHERE records.number = header.number;

-- The file's columns: where each is by default, and where the header names it, if it does so once.
CREATE TEMP TABLE columns AS
SELECT name, usual,
       (SELECT min(place)::integer FROM header, unnest(fields) WITH ORDINALITY AS titles (title, place)
        WHERE regexp_replace(title, '[^a-z\u0080-\uffff]', '', 'g') ~ pattern HAVING count(*) = 1) AS named
FROM (VALUES ('user', 1, '^(user|customer|u|用户)(id)?$'),
             ('item', 2, '^(item|product|sku|goods|商品)(id)?$'),
             ('category', 3, '^(item|product|商品)?(cat|cate|category|类目)(id)?$'),
             ('behaviour', 4, '^(user)?(behaviou?r|action|event|行为)(type|类型)?$'),
             ('time', 5, '^(event|unix)?(time|timestamp|ts|date|datetime|(created)?at|时间戳?)$')) AS known (name, usual, pattern);

-- A header that names all those that the demo uses may have any order and further columns.
SELECT bool_and(named IS NOT NULL) AS by_name FROM columns WHERE name <> 'item' \gset
SELECT array_agg(CASE WHEN :'by_name' THEN named ELSE usual END ORDER BY usual) AS places
FROM columns WHERE name <> 'item' \gset

CREATE TEMP TABLE picked AS
SELECT number, fields, fields[places[1]] AS user_id, fields[places[2]] AS category, fields[places[3]] AS behaviour,
       fields[places[4]] AS written_time, pg_temp.as_time(fields[places[4]]) AS at
FROM records, CAST(:'places' AS integer[]) AS places;

SELECT coalesce(
    (SELECT 'it holds no events' WHERE NOT EXISTS (TABLE records)),
    (SELECT format('its header has the columns in another order, and names no %s column', min(name))
     FROM columns WHERE named IS NULL AND name <> 'item'
     HAVING count(*) > 0 AND EXISTS (SELECT FROM columns WHERE named <> usual)),
    -- One unknown name is the column that is left. With more, their order would be a guess.
    (SELECT format('its header names no %s column. Rename that one, or delete the header.',
                   min(name) FILTER (WHERE name <> 'item'))
     FROM columns, header WHERE named IS NULL HAVING count(*) > 1),
    (SELECT format('line %s %s', number, problem)
     FROM picked,
     LATERAL (SELECT CASE
         WHEN NOT :'by_name' AND (:width < 5 OR array_to_string(fields[6:], '') <> '')
             THEN format('should have 5 fields, and has %s', :width)
         -- Two stray quotes make one field of all that lies between them.
         WHEN EXISTS (SELECT FROM unnest(fields) AS field
                      WHERE field LIKE E'%\n%' AND cardinality(string_to_array(field, :'separator')) > :width)
             THEN 'has a quote that only a later line closes'
         WHEN NOT pg_temp.is_integer(user_id) THEN format('has a user that is not a 64-bit integer: "%s"', user_id)
         WHEN NOT pg_temp.is_integer(category) THEN format('has a category that is not a 64-bit integer: "%s"', category)
         WHEN behaviour NOT IN ('pv', 'cart', 'fav', 'buy') THEN format('has an unknown behaviour: "%s"', behaviour)
         WHEN at IS NULL THEN format('has a time that is neither Unix seconds nor a date, year first: "%s"', written_time)
     END) AS checked (problem)
     WHERE problem IS NOT NULL
     ORDER BY number LIMIT 1),
    (SELECT format('its times, such as %s, could be Unix seconds or a date and an hour', min(written_time))
     FROM picked
     HAVING bool_and(written_time ~ '^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9][0-2][0-9]$'))) AS problem \gset
\if :{?problem}
    \echo :problem
\else
    CREATE TABLE events AS SELECT user_id::numeric::bigint, category::numeric::bigint, behaviour, at FROM picked;
\endif
