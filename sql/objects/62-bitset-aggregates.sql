--: Aggregate support: adds a position to the state.
CREATE FUNCTION bitset_build_trans(bitset, bigint) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_build_trans' @PURE_ON_NULL@;

--@ each NAME and or xor
--: Aggregate support: makes the state "state @NAME@ input".
CREATE FUNCTION bitset_@NAME@_trans(bitset, bitset) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@_trans' @PURE@;

--@ end
--: Aggregate support: the state as a value.
CREATE FUNCTION bitset_final(bitset) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_final' @PURE@;

--: Aggregate support: the state as a value, which is empty for no rows.
CREATE FUNCTION bitset_build_final(bitset) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_final' @PURE_ON_NULL@;

--: Aggregate support: drops the oldest row of a moving frame.
CREATE FUNCTION bitset_window_pop(internal, bitset) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' @PURE_ON_NULL@;

-- A state is as large as its highest member makes it. SSPACE stands for positions up to 65,535.

--: The set of the positions given. NULLs are skipped.
CREATE AGGREGATE bitset_agg(bigint) (
    SFUNC = bitset_build_trans, STYPE = bitset, SSPACE = 8192,
    COMBINEFUNC = bitset_or_trans, FINALFUNC = bitset_build_final, PARALLEL = SAFE
);

--@ each NAME,RESULT and,intersection or,union
--: Aggregate support: adds a row to a moving frame.
CREATE FUNCTION bitset_@NAME@_window_push(internal, bitset) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@_window_push' @PURE_ON_NULL@;

--: Aggregate support: the @RESULT@ of a moving frame.
CREATE FUNCTION bitset_@NAME@_window_final(internal) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@_window_final' @PURE_ON_NULL@;

--: The @RESULT@ of the bitsets given. NULLs are skipped.
CREATE AGGREGATE bitset_@NAME@_agg(bitset) (
    SFUNC = bitset_@NAME@_trans, STYPE = bitset, SSPACE = 8192,
    COMBINEFUNC = bitset_@NAME@_trans, FINALFUNC = bitset_final, PARALLEL = SAFE,
    MSFUNC = bitset_@NAME@_window_push, MINVFUNC = bitset_window_pop, MSTYPE = internal,
    MFINALFUNC = bitset_@NAME@_window_final
);

--@ end
--: The members of an odd number of the bitsets given. NULLs are skipped.
CREATE AGGREGATE bitset_xor_agg(bitset) (
    SFUNC = bitset_xor_trans, STYPE = bitset, SSPACE = 8192,
    COMBINEFUNC = bitset_xor_trans, FINALFUNC = bitset_final, PARALLEL = SAFE,
    MSFUNC = bitset_xor_trans, MINVFUNC = bitset_xor_trans, MSTYPE = bitset, MSSPACE = 8192,
    MFINALFUNC = bitset_final
);
