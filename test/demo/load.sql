-- Makes the events from numbered lines on standard input, or prints why it cannot.
CREATE TEMP TABLE lines (number bigint, line text);
\copy lines FROM pstdin WITH (FORMAT csv, DELIMITER E'\x01', QUOTE E'\x02')

-- No field holds a separator or a quote, so a split and a trim read every dialect of CSV.
CREATE TEMP TABLE records AS
SELECT number, line,
       ARRAY(SELECT btrim(field, U&' "''\00A0\3000') FROM string_to_table(content, ',') AS field) AS fields
FROM lines,
     rtrim(translate(lower(line), U&';|\0009\FEFF', ',,,'), ', ') AS content
WHERE content ~ '[^ ,"]';

CREATE FUNCTION pg_temp.is_integer(field text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE WHEN field ~ '^[-+]?[0-9]{1,19}$' THEN field::numeric BETWEEN -9223372036854775808 AND 9223372036854775807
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
             ('time', 5, '^(event|unix)?(time|timestamp|ts|时间戳?)$')) AS known (name, usual, pattern);

-- A header that names all those that the demo uses may have any order and further columns.
SELECT bool_and(named IS NOT NULL) AS by_name FROM columns WHERE name <> 'item' \gset
SELECT array_agg(CASE WHEN :'by_name' THEN named ELSE usual END ORDER BY usual) AS places,
       CASE WHEN :'by_name' THEN (SELECT cardinality(fields) FROM header) ELSE 5 END AS width
FROM columns WHERE name <> 'item' \gset

CREATE TEMP VIEW picked AS
SELECT number, line, cardinality(fields) AS width, fields[places[1]] AS user_id, fields[places[2]] AS category,
       fields[places[3]] AS behaviour, fields[places[4]] AS unix_time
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
    (SELECT format('line %s %s: %s', number, problem, left(line, 100))
     FROM picked,
     LATERAL (SELECT CASE
         WHEN width > :width OR num_nulls(user_id, category, behaviour, unix_time) > 0
             THEN format('should have %s fields, and has %s', :width, width)
         WHEN NOT pg_temp.is_integer(user_id) THEN 'has a user that is not a 64-bit integer'
         WHEN NOT pg_temp.is_integer(category) THEN 'has a category that is not a 64-bit integer'
         WHEN behaviour NOT IN ('pv', 'cart', 'fav', 'buy') THEN 'has an unknown behaviour'
         WHEN unix_time !~ '^[-+]?[0-9]{1,11}$' THEN 'has a time that is not in Unix seconds'
     END) AS checked (problem)
     WHERE problem IS NOT NULL
     ORDER BY number LIMIT 1)) AS problem \gset
\if :{?problem}
    \echo :problem
\else
    CREATE TABLE events AS SELECT user_id::bigint, category::bigint, behaviour, unix_time::bigint FROM picked;
\endif
