-- Points a rollup at the table "events", and asks three questions, each with bitkit and with plain SQL.
\pset format unaligned
\pset tuples_only on
-- Compiling would add a fixed delay to the plain queries alone.
SET jit = off;
SET client_min_messages = warning;

CREATE FUNCTION pg_temp.timed(method text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer bigint;
    started timestamptz;
    milliseconds numeric[];
BEGIN
    FOR run IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE query INTO answer;
        milliseconds[run] := 1000 * extract(epoch FROM clock_timestamp() - started);
    END LOOP;
    RETURN format(E'   %-14s %10s %10s ms\n       %s', method, to_char(answer, 'FM999,999,999,990'),
                  (SELECT round(min(ms), 2) FROM unnest(milliseconds) AS ms), replace(query, E'\n', E'\n       '));
END
$$;

-- Plain SQL gets the index that suits its question.
CREATE INDEX ON events (behaviour, category, user_id);
VACUUM ANALYZE events;

SELECT to_char(count(*), 'FM999,999,999,990') AS events,
       CASE WHEN min(user_id) >= -2147483648 AND max(user_id) <= 2147483647 THEN 'rb' ELSE 'rb64' END AS rb,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY unix_time) AS middle
FROM events \gset
\echo :events 'events. Each time is the best of three runs.'

SELECT format($query$SELECT bitkit_rollup_create('daily', $$
    SELECT behaviour || ':' || category AS tag, date '1970-01-01' + (unix_time / 86400)::integer AS day,
           %s_agg(user_id) AS users
    FROM events GROUP BY 1, 2 $$)$query$, :'rb') AS create_rollup, clock_timestamp() AS started \gset
:create_rollup \g /dev/null
\echo
SELECT format(E'One statement made a rollup of the users of each tag and day, in %s ms:\n    %s',
              round(1000 * extract(epoch FROM clock_timestamp() - :'started')),
              replace(:'create_rollup', E'\n', E'\n    '));

-- A has the most buyers, and B is the other category that the most of them clicked.
SELECT (SELECT category FROM events WHERE behaviour = 'buy'
        GROUP BY category ORDER BY rb64_cardinality(rb64_agg(user_id)) DESC, category LIMIT 1) AS a \gset
\if :{?a}
    SELECT (SELECT category FROM events WHERE behaviour = 'pv' GROUP BY category
            ORDER BY category = :a,
                     rb64_and_cardinality(rb64_agg(user_id), (SELECT rb64_agg(user_id) FROM events
                                                              WHERE behaviour = 'buy' AND category = :a)) DESC,
                     category LIMIT 1) AS b \gset
\endif
\echo
\if :{?b}
    SELECT format($$SELECT %1$s_cardinality(%1$s_segment('daily', 'buy:%2$s and pv:%3$s'))$$, :'rb', :a, :b) AS segment,
           format(
$$SELECT count(*) FROM (SELECT user_id FROM events WHERE behaviour = 'buy' AND category = %s
INTERSECT SELECT user_id FROM events WHERE behaviour = 'pv' AND category = %s) AS both_did$$, :a, :b) AS plain \gset
    SELECT format('1. Who bought in category %s and clicked in category %s? Exact, from the rollup.', :a, :b);
    SELECT pg_temp.timed('rollup', :'segment');
    SELECT pg_temp.timed('plain SQL', :'plain');

    BEGIN;
    SELECT format($$INSERT INTO events VALUES (%s, %s, 'pv', %s)$$, user_id, :b, :middle) AS click
    FROM events WHERE behaviour = 'buy' AND category = :a
    ORDER BY user_id IN (SELECT user_id FROM events WHERE behaviour = 'pv' AND category = :b), user_id LIMIT 1 \gset
    :click;
    \echo
    SELECT format(E'   Now one more of those buyers clicks, and nothing is refreshed.\n       %s', :'click');
    SELECT split_part(pg_temp.timed('rollup', :'segment'), E'\n', 1);
    SELECT split_part(pg_temp.timed('plain SQL', :'plain'), E'\n', 1);
    ROLLBACK;
\else
    \echo '1. Who bought A and clicked B? Nobody: this needs a "buy" event and a "pv" event.'
\endif

\echo
SELECT format('2. How many unique visitors? Estimated, by a sketch of %s.',
              pg_size_pretty(pg_column_size(hll_agg(user_id))::bigint))
FROM events;
SELECT pg_temp.timed('hll', 'SELECT hll_cardinality(hll_agg(user_id)) FROM events');
SELECT pg_temp.timed('plain SQL', 'SELECT count(DISTINCT user_id) FROM events');

CREATE UNLOGGED TABLE earlier_users AS SELECT DISTINCT user_id FROM events WHERE unix_time <= :middle;
ALTER TABLE earlier_users ADD PRIMARY KEY (user_id);
CREATE UNLOGGED TABLE later_users AS SELECT DISTINCT user_id FROM events WHERE unix_time > :middle;
VACUUM ANALYZE earlier_users, later_users;
SELECT count(*) AS capacity FROM earlier_users \gset
CREATE UNLOGGED TABLE earlier AS SELECT bloom_agg(user_id, :capacity, 0.01) AS filter FROM earlier_users;
ANALYZE earlier;

\echo
\echo '3. Seen before? Visitors in the later half of the events who came in the earlier half too.'
SELECT format('   A filter of %s stands in for a table of %s. It misses nobody, and lets about 1%% of newcomers through.',
              pg_size_pretty(pg_column_size(filter)::bigint), pg_size_pretty(pg_total_relation_size('earlier_users')))
FROM earlier;
SELECT pg_temp.timed('bloom', 'SELECT count(*) FROM later_users, earlier WHERE filter @> user_id');
SELECT pg_temp.timed('plain SQL', 'SELECT count(*) FROM later_users WHERE user_id IN (TABLE earlier_users)');
