-- 35-segments.sql explains the three forms.

--: For each cohort of first starts, who returned in each period since.
CREATE FUNCTION bitkit_retention(
    source regclass, start_tag text, return_tag text, period text, as_of date DEFAULT NULL,
    keys jsonb DEFAULT '{}', periods integer DEFAULT NULL, or_later boolean DEFAULT false
) RETURNS TABLE (cohort date, period integer, size bigint, users bigint, rate float8, members roaringbitmap64)
    AS 'MODULE_PATHNAME', 'bk_bitkit_retention' LANGUAGE c STABLE PARALLEL RESTRICTED COST 100 ROWS 100;

--@ each TIME timestamp bitkit_instant
--: The retention of each cohort, as of the source's day at that time.
CREATE FUNCTION bitkit_retention(
    source regclass, start_tag text, return_tag text, period bpchar, as_of @TIME@,
    keys jsonb DEFAULT '{}', periods integer DEFAULT NULL, or_later boolean DEFAULT false
) RETURNS TABLE (cohort date, period integer, size bigint, users bigint, rate float8, members roaringbitmap64)
    AS 'MODULE_PATHNAME', 'bk_bitkit_retention' LANGUAGE c STABLE PARALLEL RESTRICTED COST 100 ROWS 100;
--@ end
