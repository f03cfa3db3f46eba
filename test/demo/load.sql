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

CREATE FUNCTION pg_temp.first_problem() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := '{user, item, category, behaviour, time}';
    patterns constant text[] := '{user|uid|customer, item|product|sku, cat, behav|action|event.?type, time|date}';
    header records;
BEGIN
    SELECT * INTO header FROM records ORDER BY number LIMIT 1;
    IF cardinality(header.fields) = 5 AND NOT EXISTS (SELECT FROM unnest(header.fields) AS f WHERE f ~ '^[-+]?[0-9]') THEN
        FOR place IN 1..5 LOOP
            IF header.fields[place] !~ patterns[place] AND header.fields[place] ~ ANY (patterns) THEN
                RETURN format('line %s names column %s "%s", where the %s belongs',
                              header.number, place, header.fields[place], names[place]);
            END IF;
        END LOOP;
        DELETE FROM records WHERE number = header.number;
    END IF;

    IF NOT EXISTS (TABLE records) THEN
        RETURN 'it holds no events';
    END IF;
    RETURN (
        SELECT format('line %s %s: %s', number, problem, left(line, 100))
        FROM records,
        LATERAL (SELECT CASE
            WHEN cardinality(fields) <> 5 THEN format('should have 5 fields, and has %s', cardinality(fields))
            WHEN NOT pg_temp.is_integer(fields[1]) THEN 'has a user that is not a 64-bit integer'
            WHEN NOT pg_temp.is_integer(fields[3]) THEN 'has a category that is not a 64-bit integer'
            WHEN fields[4] NOT IN ('pv', 'cart', 'fav', 'buy') THEN 'has an unknown behaviour'
            WHEN NOT pg_temp.is_integer(fields[5]) THEN 'has a time that is not in Unix seconds'
        END) AS checked (problem)
        WHERE problem IS NOT NULL
        ORDER BY number LIMIT 1);
END
$$;

SELECT pg_temp.first_problem() AS problem \gset
\if :{?problem}
    \echo :problem
\else
    CREATE UNLOGGED TABLE events AS
    SELECT fields[1]::bigint AS user_id, fields[3]::bigint AS category, fields[4] AS behaviour,
           fields[5]::bigint AS unix_time
    FROM records;
\endif
