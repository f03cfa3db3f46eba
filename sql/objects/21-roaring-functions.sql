--@ each width
--: The set of an array's elements.
CREATE FUNCTION @RB@_build(@MEMBER@[]) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_build' @PURE@;

--: The members in unsigned order, as an array.
CREATE FUNCTION @RB@_to_array(@TYPE@) RETURNS @MEMBER@[] AS 'MODULE_PATHNAME', 'bk_@RB@_to_array' @PURE@;

--: Planner support: estimates the rows of a listing.
CREATE FUNCTION @RB@_iterate_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_iterate_support' @PURE@;

--: The members in unsigned order, as rows.
CREATE FUNCTION @RB@_iterate(@TYPE@) RETURNS SETOF @MEMBER@
    AS 'MODULE_PATHNAME', 'bk_@RB@_iterate' @PURE@ SUPPORT @RB@_iterate_support;

--: The number of members.
CREATE FUNCTION @RB@_cardinality(@TYPE@) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_cardinality' @PURE@ SUPPORT bitkit_fuse_count;
CREATE OPERATOR # (RIGHTARG = @TYPE@, FUNCTION = @RB@_cardinality);

--: Whether there is no member.
CREATE FUNCTION @RB@_is_empty(@TYPE@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_@RB@_is_empty' @PURE@;

--@ each END,WHICH min,least max,greatest
--: The @WHICH@ member in unsigned order, or NULL.
CREATE FUNCTION @RB@_@END@(@TYPE@) RETURNS @MEMBER@ AS 'MODULE_PATHNAME', 'bk_@RB@_@END@' @PURE@;
--@ end

--: How many members are at most the value, in unsigned order.
CREATE FUNCTION @RB@_rank(@TYPE@, @MEMBER@) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_@RB@_rank' @PURE@;

--: The position of a member, from 0, or -1 if it is absent.
CREATE FUNCTION @RB@_index(@TYPE@, @MEMBER@) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_@RB@_index' @PURE@;

--: The Jaccard similarity: the size of the intersection over that of the union.
CREATE FUNCTION @RB@_jaccard_dist(@TYPE@, @TYPE@) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_@RB@_jaccard_dist' @PURE@;

--: The same set in its smallest form.
CREATE FUNCTION @RB@_runoptimize(@TYPE@) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_runoptimize' @PURE@;

--@ each NAME,VERB fill,Adds clear,Removes flip,Inverts range,Keeps
--: @VERB@ the members from range_start up to but not including range_end.
CREATE FUNCTION @RB@_@NAME@(@TYPE@, range_start bigint, range_end bigint) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@' @PURE@;
--@ end

--: Counts the members from range_start up to but not including range_end.
CREATE FUNCTION @RB@_range_cardinality(@TYPE@, range_start bigint, range_end bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_range_cardinality' @PURE@;

--: The stretches of consecutive members, as half-open ranges.
CREATE FUNCTION @RB@_runs(@TYPE@, OUT range_start bigint, OUT range_end bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_@RB@_runs' @PURE@;

--: The length of the longest stretch of consecutive members.
CREATE FUNCTION @RB@_longest_run(@TYPE@) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_@RB@_longest_run' @PURE@;

--: How many consecutive members end with this one; 0 if it is absent.
CREATE FUNCTION @RB@_run_ending_at(@TYPE@, pos bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_run_ending_at' @PURE@;

--: A uniform sample of n members, different at each call.
CREATE FUNCTION @RB@_sample(@TYPE@, n bigint) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_sample' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

--: A uniform sample of n members, the same for the same seed.
CREATE FUNCTION @RB@_sample(@TYPE@, n bigint, seed bigint) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_sample' @PURE@;
--@ end

--@ each RB,TYPE,NO_BOUND rb,roaringbitmap,4294967296 rb64,roaringbitmap64,0
--: A page of the members within a range.
CREATE FUNCTION @RB@_select(@TYPE@, bitset_limit bigint, bitset_offset bigint DEFAULT 0,
                            reverse boolean DEFAULT false,
                            range_start bigint DEFAULT 0, range_end bigint DEFAULT @NO_BOUND@)
    RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_select' @PURE@;
--@ end
