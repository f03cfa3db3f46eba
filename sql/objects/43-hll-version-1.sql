-- Building version-1 sketches, with postgresql-hll's interface.

--@ each TYPE,C boolean,boolean smallint,smallint integer,integer bigint,bigint bytea,varlena text,varlena
--: The MurmurHash3 of a @TYPE@, with a seed.
CREATE FUNCTION hll_hash_@TYPE@(@TYPE@, integer DEFAULT 0) RETURNS hll_hashval
    AS 'MODULE_PATHNAME', 'bk_hll_hash_@C@' @PURE@;
--@ end

--: The MurmurHash3 of a value's internal form, with a seed.
CREATE FUNCTION hll_hash_any(anyelement, integer DEFAULT 0) RETURNS hll_hashval
    AS 'MODULE_PATHNAME', 'bk_hll_hash_any' @PURE@;

--: The version-1 sketch with a hash added.
CREATE FUNCTION hll_add(hll, hll_hashval) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_add_hashval' @PURE@ @IN_PLACE@;
CREATE OPERATOR || (LEFTARG = hll, RIGHTARG = hll_hashval, FUNCTION = hll_add);

--: The version-1 sketch with a hash added.
CREATE FUNCTION hll_add_rev(hll_hashval, hll) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_add_hashval_reversed' @PURE@ @IN_PLACE@;
CREATE OPERATOR || (LEFTARG = hll_hashval, RIGHTARG = hll, FUNCTION = hll_add_rev);

--: The version-1 sketch with an array's hashes added. NULLs are skipped.
CREATE FUNCTION hll_add_many(sketch hll, hashes hll_hashval[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_add_hashvals' @PURE_ON_NULL@;

--: The version-1 sketch with other parameters, of which log2m and regwidth can only be lowered.
CREATE FUNCTION hll_fold(sketch hll, log2m integer, regwidth integer, expthresh bigint, sparseon integer)
    RETURNS hll AS 'MODULE_PATHNAME', 'bk_hll_fold_to_parameters' @PURE@;

--: Sets the session's default parameters of version-1 sketches, and returns the previous ones.
CREATE FUNCTION hll_set_defaults(
    i_log2m integer, i_regwidth integer, i_expthresh bigint, i_sparseon integer,
    OUT o_log2m integer, OUT o_regwidth integer, OUT o_expthresh bigint, OUT o_sparseon integer)
    AS 'MODULE_PATHNAME', 'bk_hll_set_defaults' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

--: Sets the most filled registers that version 1 writes as SPARSE, and returns the previous limit.
CREATE FUNCTION hll_set_max_sparse(integer) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_set_max_sparse' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

--: Accepts only 1, and returns it.
CREATE FUNCTION hll_set_output_version(integer) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_set_output_version' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

--: An empty version-1 sketch with the default parameters.
CREATE FUNCTION hll_empty() RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_empty_v1' @PURE@;

--: An empty version-1 sketch with the given log2m.
CREATE FUNCTION hll_empty(integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_empty_v1' @PURE@;

--: An empty version-1 sketch with the given log2m and regwidth.
CREATE FUNCTION hll_empty(integer, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_empty_v1' @PURE@;

--: An empty version-1 sketch with the given log2m, regwidth and expthresh.
CREATE FUNCTION hll_empty(integer, integer, bigint) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_empty_v1' @PURE@;

--: An empty version-1 sketch with the given log2m, regwidth, expthresh and sparseon.
CREATE FUNCTION hll_empty(integer, integer, bigint, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_empty_v1' @PURE@;

-- The aggregates have an hll as their state. The functions over internal, under postgresql-hll's
-- names, are for aggregates that its users have defined. Those that read the session's default parameters
-- or bitkit.hll_max_sparse are STABLE. hll_empty stays IMMUTABLE, since indexes and generated columns use it.

--@ each NAME,STATE hll_add_step,hll hll_add_trans0,internal
--: Aggregate support: adds a hash to the state.
CREATE FUNCTION @NAME@(@STATE@, hll_hashval) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_hll_add_step' LANGUAGE c STABLE PARALLEL SAFE;
--@ end

--: A version-1 sketch of the hashes, with the default parameters.
CREATE AGGREGATE hll_add_agg(hll_hashval) (
    SFUNC = hll_add_step, STYPE = hll, SSPACE = 2176, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--@ each NAME,STATE hll_add_step,hll hll_add_trans1,internal
--: Aggregate support: adds a hash to the state.
CREATE FUNCTION @NAME@(@STATE@, hll_hashval, integer) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_hll_add_step' LANGUAGE c STABLE PARALLEL SAFE;
--@ end

--: A version-1 sketch of the hashes, with the given log2m.
CREATE AGGREGATE hll_add_agg(hll_hashval, integer) (
    SFUNC = hll_add_step, STYPE = hll, SSPACE = 2176, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--@ each NAME,STATE hll_add_step,hll hll_add_trans2,internal
--: Aggregate support: adds a hash to the state.
CREATE FUNCTION @NAME@(@STATE@, hll_hashval, integer, integer) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_hll_add_step' LANGUAGE c STABLE PARALLEL SAFE;
--@ end

--: A version-1 sketch of the hashes, with the given log2m and regwidth.
CREATE AGGREGATE hll_add_agg(hll_hashval, integer, integer) (
    SFUNC = hll_add_step, STYPE = hll, SSPACE = 2176, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--@ each NAME,STATE hll_add_step,hll hll_add_trans3,internal
--: Aggregate support: adds a hash to the state.
CREATE FUNCTION @NAME@(@STATE@, hll_hashval, integer, integer, bigint) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_hll_add_step' LANGUAGE c STABLE PARALLEL SAFE;
--@ end

--: A version-1 sketch of the hashes, with the given log2m, regwidth and expthresh.
CREATE AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint) (
    SFUNC = hll_add_step, STYPE = hll, SSPACE = 2176, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--@ each NAME,STATE hll_add_step,hll hll_add_trans4,internal
--: Aggregate support: adds a hash to the state.
CREATE FUNCTION @NAME@(@STATE@, hll_hashval, integer, integer, bigint, integer) RETURNS @STATE@
    AS 'MODULE_PATHNAME', 'bk_hll_add_step' @PURE_ON_NULL@;
--@ end

--: A version-1 sketch of the hashes, with the given log2m, regwidth, expthresh and sparseon.
CREATE AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint, integer) (
    SFUNC = hll_add_step, STYPE = hll, SSPACE = 2176, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--: Aggregate support: unites a sketch with the state.
CREATE FUNCTION hll_union_trans(internal, hll) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_hll_union_step' @PURE_ON_NULL@;

--: Aggregate support: combines two states.
CREATE FUNCTION hll_union_internal(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_hll_union_step' @PURE_ON_NULL@;

--: Aggregate support: a state as bytes.
CREATE FUNCTION hll_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_hll_final' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Aggregate support: a state from its bytes.
CREATE FUNCTION hll_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_hll_from_bytea' @PURE@;

--: Aggregate support: the sketch in a state.
CREATE FUNCTION hll_pack(internal) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_final' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Aggregate support: the count of a state.
CREATE FUNCTION hll_card_unpacked(internal) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_cardinality' @PURE@;

--@ each ROUND,WAY floor,down ceil,up
--: Aggregate support: the count of a state, rounded @WAY@.
CREATE FUNCTION hll_@ROUND@_card_unpacked(internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_hll_@ROUND@_cardinality' @PURE@;
--@ end
