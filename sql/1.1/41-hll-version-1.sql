--: The version-1 sketch with an array's hashes added. NULLs are skipped.
CREATE FUNCTION hll_add_many(sketch hll, hashes hll_hashval[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_add_hashvals' @PURE_ON_NULL@;

--: The version-1 sketch with other parameters, of which log2m and regwidth can only be lowered.
CREATE FUNCTION hll_fold(sketch hll, log2m integer, regwidth integer, expthresh bigint, sparseon integer)
    RETURNS hll AS 'MODULE_PATHNAME', 'bk_hll_fold_to_parameters' @PURE@;

ALTER FUNCTION hll_add(hll, hll_hashval) SUPPORT bitkit_in_place_support;
ALTER FUNCTION hll_add_rev(hll_hashval, hll) SUPPORT bitkit_in_place_support;

-- These read the session's default parameters or bitkit.hll_max_sparse. So do hll_empty and the
-- functions that return a sketch, which stay IMMUTABLE since indexes and generated columns use them.
ALTER FUNCTION hll_typmod_in(cstring[]) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer, integer) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer, integer, bigint) STABLE;
ALTER FUNCTION hll_add_trans0(internal, hll_hashval) STABLE;
ALTER FUNCTION hll_add_trans1(internal, hll_hashval, integer) STABLE;
ALTER FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) STABLE;
ALTER FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint) STABLE;
ALTER FUNCTION hll_pack(internal) STABLE;
ALTER FUNCTION hll_serialize(internal) STABLE;
ALTER FUNCTION hll_window_final(internal) STABLE;
