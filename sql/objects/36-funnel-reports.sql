--: Aggregate support: finishes the chains of a funnel report.
CREATE FUNCTION bitkit_funnel_final(internal) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_funnel_report_final' @PURE@;

--: Aggregate support: adds up the summaries of different people.
CREATE FUNCTION bitkit_funnel_combine(bytea, bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_funnel_report_combine' @PURE@;

--@ each key
--@ each STATE internal bytea
--: Aggregate support: records an event of a funnel report.
CREATE FUNCTION bitkit_funnel_trans(@STATE@, @KEY@, timestamptz, integer, text, bigint[]) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_funnel_report_trans_@KEY@' @PURE_ON_NULL@;
--@ end

--: Internal: what bitkit_funnel runs over its source.
CREATE AGGREGATE bitkit_funnel_agg(id @KEY@, at timestamptz, kind integer, label text, rules bigint[]) (
    STYPE = internal, SFUNC = bitkit_funnel_trans, FINALFUNC = bitkit_funnel_final, FINALFUNC_MODIFY = READ_WRITE
);

-- PARALLEL UNSAFE, because only Citus divides the rows so that each person's stay together.
--: Internal: what bitkit_funnel runs over a Citus table that is distributed by the id.
CREATE AGGREGATE bitkit_funnel_shard_agg(id @KEY@, at timestamptz, kind integer, label text, rules bigint[]) (
    STYPE = bytea, SFUNC = bitkit_funnel_trans, COMBINEFUNC = bitkit_funnel_combine, FINALFUNC_MODIFY = READ_WRITE
);
--@ end

-- PARALLEL RESTRICTED, because the source may be a temporary table.
--: For each step of a funnel over a table or view, how many people reached it, how soon, and who.
CREATE FUNCTION bitkit_funnel(
    source regclass, id text, at text, event text, steps text[], "within" interval DEFAULT NULL,
    since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL, keys jsonb DEFAULT NULL,
    ordering text DEFAULT 'ordered', excluding text[] DEFAULT '{}', breakdown text DEFAULT NULL,
    dictionary regclass DEFAULT NULL,
    OUT label text, OUT step integer, OUT event text, OUT users bigint, OUT rate float8,
    OUT median_time interval, OUT members roaringbitmap64
) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_funnel_report' LANGUAGE c STABLE PARALLEL RESTRICTED COST 1000 ROWS 10;
