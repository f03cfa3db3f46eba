-- These are PARALLEL RESTRICTED, because the source may be a temporary table.
--
-- as_of may be a date or a time. An untyped '2026-03-09' has to mean the date, but PostgreSQL would prefer an overload that
-- takes timestamptz. So that one takes this domain, and both forms for times take their text as bpchar: wherever the date
-- form fits, it is then the better match.

CREATE DOMAIN bitkit_instant AS timestamptz;
COMMENT ON DOMAIN bitkit_instant IS 'A timestamptz, as the argument as_of of segments and retention.';

--@ each width
--: The members for whom an expression of tags, day windows, counts and sums holds, read from a table or view.
CREATE FUNCTION @RB@_segment(
    source regclass, expression text, as_of date DEFAULT 'infinity', missing_ok boolean DEFAULT false,
    keys jsonb DEFAULT '{}', also regclass[] DEFAULT '{}'
) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_segment' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;

--@ each TIME timestamp bitkit_instant
--: The members for whom an expression holds, as of the source's day at that time.
CREATE FUNCTION @RB@_segment(
    source regclass, expression bpchar, as_of @TIME@, missing_ok boolean DEFAULT false,
    keys jsonb DEFAULT '{}', also regclass[] DEFAULT '{}'
) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_segment' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
--@ end
--@ end
