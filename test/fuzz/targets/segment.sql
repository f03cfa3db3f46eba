-- Segment expressions, and the state of rb_eval_agg and rb_atleast_agg.

CREATE AGGREGATE eval_state(text, text, roaringbitmap) (STYPE = rb_agg_state, SFUNC = rb_eval_trans);
CREATE AGGREGATE atleast_state(roaringbitmap, bigint) (STYPE = rb_agg_state, SFUNC = rb_atleast_trans);
-- What a leader does with the states of its workers.
CREATE AGGREGATE eval_states(rb_agg_state) (STYPE = rb_agg_state, SFUNC = rb_eval_combine, FINALFUNC = rb_eval_final);
CREATE AGGREGATE atleast_states(rb_agg_state) (
    STYPE = rb_agg_state, SFUNC = rb_atleast_combine, FINALFUNC = rb64_atleast_final
);

CREATE VIEW seeds(parser, input) AS
WITH tags(tag, b) AS (VALUES ('a', '{1,2,70000}'::roaringbitmap), ('b', rb_fill('{}', 2, 90)))
SELECT 0, convert_to(expression, 'UTF8')
FROM unnest(ARRAY['a', 'a and not b', '(a OR b) and not (c or not a)', E'"x ""y" or\r\n\tpays:été_1', 'not not a']) expression
UNION ALL SELECT 1, rb_agg_state_send(eval_state('a and not b', tag, b)) FROM tags
UNION ALL SELECT 2, rb_agg_state_send(atleast_state(b, 2)) FROM tags
UNION ALL SELECT 3, convert_to(expression, 'UTF8')
FROM unnest(ARRAY['a[3d] >= 2 and not b:x-1.2[1d]', 'a[2026-03-02,2026-03-04) or "a"(,infinity] >= 5',
                  'count((a or b?)[2w]) >= 2 and sum(spend, a[,30d)) > 0']) expression;

CREATE TABLE daily AS
SELECT tag, date '2026-03-01' + n AS day, rb_fill('{}', n, n + length(tag) + 2) AS users,
       (SELECT bsi_sum_agg(m, m % 3 + 1) FROM generate_series(n, n + 2) m) AS times,
       (SELECT bsi_sum_agg(m, 50 * m - 120) FROM generate_series(n, n + 2) m) AS spend
FROM unnest(ARRAY['a', 'b:x-1.2']) tag, generate_series(1, 5) n;

-- Any segment of rb_segment's wider grammar is within the union of all rows, and keeps its meaning in parentheses.
CREATE FUNCTION test_windows(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    members roaringbitmap;
BEGIN
    members := rb_segment('daily', as_text(input), '2026-03-05', true);
    ASSERT members <@ (SELECT rb_or_agg(users) FROM daily), 'no new members';
    ASSERT members = rb_segment('daily', format('(%1$s) and (%1$s)', as_text(input)), '2026-03-05', true), 'idempotent';
EXCEPTION WHEN data_exception OR syntax_error OR program_limit_exceeded OR statement_too_complex
    OR undefined_object OR undefined_column THEN
END $$;

-- Member m has the nth tag if bit n of m is set, so the members 1 to 63 form a truth table.
CREATE FUNCTION evaluate(expression text, tags text[]) RETURNS roaringbitmap LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT rb_eval_agg(expression, tag, rb_build(ARRAY(SELECT m FROM generate_series(1, 63) m
                                                               WHERE m >> (n % 6)::int & 1 = 1)))
            FROM unnest(tags) WITH ORDINALITY AS listed(tag, n));
END $$;

CREATE FUNCTION test(parser integer, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    expression text;
    tags text[];
    members roaringbitmap;
    everyone text;
    state rb_agg_state;
    wide roaringbitmap64;
BEGIN
    IF parser % 4 = 3 THEN
        PERFORM test_windows(input);
        RETURN;
    END IF;
    BEGIN
        IF parser % 4 = 0 THEN
            expression := as_text(input);
            tags := rb_eval_tags(expression);
            members := evaluate(expression, tags);
        ELSE
            state := receive(input, state);
            ASSERT rb_agg_state_send(state::text::rb_agg_state) = input, 'round trip';
            IF parser % 4 = 1 THEN
                members := (SELECT eval_states(state) FROM generate_series(1, 2));
            ELSE
                wide := (SELECT atleast_states(state) FROM generate_series(1, 2));
            END IF;
        END IF;
    EXCEPTION WHEN data_exception OR syntax_error OR program_limit_exceeded OR statement_too_complex THEN
        RETURN;
    END;
    IF expression IS NULL THEN
        ASSERT coalesce(members::bytea::roaringbitmap = members, wide::bytea::roaringbitmap64 = wide), 'valid result';
        RETURN;
    END IF;

    everyone := (SELECT string_agg('"' || replace(tag, '"', '""') || '"', ' or ') FROM unnest(tags) tag);
    ASSERT rb_eval_tags(everyone) = tags, 'quoting';
    BEGIN
        ASSERT evaluate(format('(%s) and not (%s)', everyone, expression), tags) = evaluate(everyone, tags) - members,
            'complement';
    EXCEPTION WHEN program_limit_exceeded OR statement_too_complex THEN
        -- One more pair of parentheses can pass the limit on nesting.
    END;
END $$;
