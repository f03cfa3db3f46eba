-- Asks questions of the table "events", with bitkit and with plain SQL.
\pset format unaligned
\pset tuples_only on
-- Compiling would add a fixed delay to the plain queries alone.
SET jit = off;
SET client_min_messages = warning;

-- The rows of a query of one or two columns, and its best time of three.
CREATE FUNCTION pg_temp.run(query text, OUT answer text, OUT ms numeric) LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    found record;
BEGIN
    FOR run IN 1..3 LOOP
        answer := NULL;
        started := clock_timestamp();
        FOR found IN EXECUTE query LOOP
            answer := concat_ws(', ', answer, translate(found::text, ',()', ' '));
        END LOOP;
        ms := least(ms, round(1000 * extract(epoch FROM clock_timestamp() - started), 2));
    END LOOP;
END
$$;

CREATE FUNCTION pg_temp.timed(method text, query text) RETURNS text LANGUAGE sql
RETURN (SELECT format(E'   %-14s %10s %10s ms\n       %s', method, to_char(answer::numeric, 'FM999,999,999,990'), ms,
                      replace(query, E'\n', E'\n       '))
        FROM pg_temp.run(query));

CREATE FUNCTION pg_temp.timed_plain(query text) RETURNS text LANGUAGE sql
SET bitkit.enable_rollup_rewrite = off SET bitkit.enable_batch_scan = off
RETURN pg_temp.timed('plain SQL', query);

-- A few events do not repay a rollup, and bitkit says so.
CREATE FUNCTION pg_temp.attempt(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz := clock_timestamp();
BEGIN
    EXECUTE call;
    RETURN format('took %s ms', round(1000 * extract(epoch FROM clock_timestamp() - started)));
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN 'made no rollup: ' || SQLERRM;
END
$$;

VACUUM ANALYZE events;
SELECT to_char(count(*), 'FM999,999,999,990') AS events,
       CASE WHEN min(user_id) >= -2147483648 AND max(user_id) <= 2147483647 THEN 'rb' ELSE 'rb64' END AS rb,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY at) AS middle, max(at)::date AS last_day
FROM events \gset
\echo :events 'events. Each time is the best of three runs.'

\set query 'SELECT behaviour, count(DISTINCT user_id) FROM events GROUP BY 1 ORDER BY 1'
\set call 'SELECT bitkit_rollup_for(''users'', $$\n           ' :query ' $$)'
SELECT * FROM pg_temp.run(:'query') \gset before_
SELECT pg_temp.attempt(:'call') AS outcome \gset
SELECT * FROM pg_temp.run(:'query') \gset after_
SELECT format($text$
1. How many people did each thing? A plain query:
       %1$s
   %2$10s ms    %3$s

   One call, which %4$s:
       %5$s

   The same query again:
       %1$s
   %6$10s ms    %7$s

   The answers %8$s.$text$,
    :'query', :'before_ms', :'before_answer', :'outcome', :'call', :'after_ms', :'after_answer',
    CASE WHEN :'before_answer' <> :'after_answer' THEN 'DIFFER'
         WHEN :before_ms < 2 * :after_ms THEN 'are equal'
         ELSE format('are equal, and the second came %s times as fast', floor(:before_ms / greatest(:after_ms, 0.01)))
    END);

SELECT format($query$SELECT bitkit_rollup_create('daily', $$
    SELECT unnest(ARRAY[behaviour, behaviour || ':' || category]) AS tag, at::date AS day, %s_agg(user_id) AS users
    FROM events GROUP BY 1, 2 $$)$query$, :'rb') AS call \gset
SELECT format(E'\nA rollup of the users of each tag and day, which %s, serves segments and retention:\n       %s',
              pg_temp.attempt(:'call'), replace(:'call', E'\n', E'\n       '));

-- Plain SQL gets the index that suits its next question.
CREATE INDEX ON events (behaviour, category, user_id);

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
    SELECT format('2. Who bought in category %s and clicked in category %s? Exact, from the rollup.', :a, :b);
    SELECT pg_temp.timed('rollup', :'segment');
    SELECT pg_temp.timed_plain(:'plain');

    BEGIN;
    SELECT format($$INSERT INTO events VALUES (%s, %s, 'pv', %L)$$, user_id, :b, :'middle') AS click
    FROM events WHERE behaviour = 'buy' AND category = :a
    ORDER BY user_id IN (SELECT user_id FROM events WHERE behaviour = 'pv' AND category = :b), user_id LIMIT 1 \gset
    :click;
    \echo
    SELECT format(E'   Now one more of those buyers clicks, and nothing is refreshed.\n       %s', :'click');
    SELECT split_part(pg_temp.timed('rollup', :'segment'), E'\n', 1);
    SELECT split_part(pg_temp.timed_plain(:'plain'), E'\n', 1);
    ROLLBACK;
\else
    \echo '2. Who bought A and clicked B? Nobody: this needs a "buy" event and a "pv" event.'
\endif

\set funnel 'bitkit_funnel(''events'', id => ''user_id'', at => ''at'', event => ''behaviour'','
\set funnel :funnel '\n                     steps => ''{pv,cart,buy}'', within => ''7 days'')'
\echo
\echo '3. Who clicked, then added to the cart, then bought?'
\echo '      ' :funnel
\echo
SELECT format('   %-8s %10s %7s  %s', 'step', 'users', 'rate', 'median time');
SELECT rtrim(format('   %-8s %10s %7s  %-16s %s', event, to_char(users, 'FM999,999,999,990'),
                    to_char(100 * rate, 'FM990.0%'), justify_hours(date_trunc('second', median_time)),
                    repeat('#', ceil(40 * rate)::integer)))
FROM :funnel ORDER BY step;

SELECT format($$bitkit_retention('daily', 'pv', 'pv', 'day', as_of => date %L, periods => 7)$$, :'last_day') AS retention,
       EXISTS (SELECT FROM events WHERE behaviour = 'pv') AS has_clicks \gset
\echo
\echo '4. Of those who first clicked on a day, how many clicked again on each later day? The ten largest cohorts:'
\if :has_clicks
    \echo '      ' :retention
    \echo
    SELECT format('   %-10s %9s %s', 'first day', 'users', string_agg(lpad('day ' || day, 7), ''))
    FROM generate_series(1, 7) AS day;
    SELECT line
    FROM (SELECT cohort,
                 rtrim(format('   %-10s %9s %s', cohort, to_char(size, 'FM999,999,990'),
                              string_agg(lpad(to_char(100 * rate, 'FM990%'), 7), '' ORDER BY period)
                                  FILTER (WHERE period > 0))) AS line
          FROM :retention GROUP BY cohort, size ORDER BY size DESC, cohort LIMIT 10) AS largest
    ORDER BY cohort;
\else
    \echo '   Nobody: this needs a "pv" event.'
\endif

\echo
SELECT format('5. How many unique visitors? Estimated, by a sketch of %s.',
              pg_size_pretty(pg_column_size(hll_agg(user_id))::bigint))
FROM events;
SELECT pg_temp.timed('hll', 'SELECT hll_cardinality(hll_agg(user_id)) FROM events');
SELECT pg_temp.timed_plain('SELECT count(DISTINCT user_id) FROM events');

CREATE UNLOGGED TABLE earlier_users AS SELECT DISTINCT user_id FROM events WHERE at <= :'middle';
ALTER TABLE earlier_users ADD PRIMARY KEY (user_id);
CREATE UNLOGGED TABLE later_users AS SELECT DISTINCT user_id FROM events WHERE at > :'middle';
VACUUM ANALYZE earlier_users, later_users;
SELECT count(*) AS capacity FROM earlier_users \gset
CREATE UNLOGGED TABLE earlier AS SELECT bloom_agg(user_id, :capacity, 0.01) AS filter FROM earlier_users;
ANALYZE earlier;

\echo
\echo '6. Seen before? Visitors in the later half of the events who came in the earlier half too.'
SELECT format('   A filter of %s stands in for a table of %s. It misses nobody, and lets about 1%% of newcomers through.',
              pg_size_pretty(pg_column_size(filter)::bigint), pg_size_pretty(pg_total_relation_size('earlier_users')))
FROM earlier;
SELECT pg_temp.timed('bloom', 'SELECT count(*) FROM later_users, earlier WHERE filter @> user_id');
SELECT pg_temp.timed_plain('SELECT count(*) FROM later_users WHERE user_id IN (TABLE earlier_users)');
