--@ each width
--@ each NAME,SYMBOL,RESULT,SUPPORT and,&,intersection, or,|,union,@IN_PLACE@ xor,#,exclusive-or,@IN_PLACE@ andnot,-,difference,@IN_PLACE@
--: The @RESULT@ of two sets.
CREATE FUNCTION @RB@_@NAME@(@TYPE@, @TYPE@) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@' @PURE@ @SUPPORT@;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @RB@_@NAME@);

--: The size of the @RESULT@ of two sets, which is not built.
CREATE FUNCTION @RB@_@NAME@_cardinality(@TYPE@, @TYPE@) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@_cardinality' @PURE@;
--@ end

--@ each NAME,SYMBOL,WAY shiftright,>>,up shiftleft,<<,down
--: Moves every member @WAY@ by a distance. Those that leave the unsigned domain vanish.
CREATE FUNCTION @RB@_@NAME@(@TYPE@, bigint) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@' @PURE@;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @TYPE@, RIGHTARG = bigint, FUNCTION = @RB@_@NAME@);
--@ end

--@ each NAME,SYMBOL,COMMUTED,VERB contains,@>,<@,includes containedby,<@,@>,fits intersect,&&,&&,meets
--: Whether the first set @VERB@ the second.
CREATE FUNCTION @RB@_@NAME@(@TYPE@, @TYPE@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@' @PURE@;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @RB@_@NAME@,
                          COMMUTATOR = @COMMUTED@, RESTRICT = contsel, JOIN = contjoinsel);
--@ end

--: Planner support: index conditions and estimates for a membership test.
CREATE FUNCTION @RB@_member_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_member_support' @PURE@;

--: Estimates the share of rows that pass a membership test.
CREATE FUNCTION @RB@_member_sel(internal, oid, internal, integer) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_@RB@_member_sel' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Estimates the share of joined rows that pass a membership test.
CREATE FUNCTION @RB@_member_joinsel(internal, oid, internal, smallint, internal) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_@RB@_member_joinsel' LANGUAGE c STABLE STRICT PARALLEL SAFE;
--@ end

-- Members. An overload of a pg_roaringbitmap function would make its untyped calls ambiguous, so
-- the further member types of roaringbitmap have suffixes. A smallint resolved to integer there, and
-- stays strict; bigint is new, and a NULL one leaves the bitmap as it is.
--@ each RB,TYPE,MEMBER,SUFFIX,ON_NULL rb,roaringbitmap,integer,,STRICT rb,roaringbitmap,smallint,_smallint,STRICT rb,roaringbitmap,bigint,_bigint, rb64,roaringbitmap64,bigint,,STRICT
--: Whether the set has this member.
CREATE FUNCTION @RB@_contains@SUFFIX@(@TYPE@, @MEMBER@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_@RB@_contains_member' @PURE@ SUPPORT @RB@_member_support;
CREATE OPERATOR @> (LEFTARG = @TYPE@, RIGHTARG = @MEMBER@, FUNCTION = @RB@_contains@SUFFIX@,
                    COMMUTATOR = <@, RESTRICT = @RB@_member_sel, JOIN = @RB@_member_joinsel);

--: Whether the member is in this set.
CREATE FUNCTION @RB@_containedby@SUFFIX@(@MEMBER@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_@RB@_member_containedby' @PURE@ SUPPORT @RB@_member_support;
CREATE OPERATOR <@ (LEFTARG = @MEMBER@, RIGHTARG = @TYPE@, FUNCTION = @RB@_containedby@SUFFIX@,
                    COMMUTATOR = @>, RESTRICT = @RB@_member_sel, JOIN = @RB@_member_joinsel);

--: The set with a member added.
CREATE FUNCTION @RB@_add@SUFFIX@(@TYPE@, @MEMBER@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_add' @PURE_ON_NULL@ @ON_NULL@ @IN_PLACE@;
CREATE OPERATOR | (LEFTARG = @TYPE@, RIGHTARG = @MEMBER@, FUNCTION = @RB@_add@SUFFIX@);

--: The set with a member added.
CREATE FUNCTION @RB@_add@SUFFIX@(@MEMBER@, @TYPE@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_add_reversed' @PURE_ON_NULL@ @ON_NULL@ @IN_PLACE@;
CREATE OPERATOR | (LEFTARG = @MEMBER@, RIGHTARG = @TYPE@, FUNCTION = @RB@_add@SUFFIX@);

--: The set with a member removed.
CREATE FUNCTION @RB@_remove@SUFFIX@(@TYPE@, @MEMBER@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_remove' @PURE_ON_NULL@ @ON_NULL@ @IN_PLACE@;
CREATE OPERATOR - (LEFTARG = @TYPE@, RIGHTARG = @MEMBER@, FUNCTION = @RB@_remove@SUFFIX@);
--@ end

--@ each MEMBER integer smallint
--: Planner support: a membership test without the cast to bigint, so that it can use an index.
CREATE FUNCTION rb64_containedby_narrow(@MEMBER@, roaringbitmap64) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_rb64_member_containedby' @PURE@ SUPPORT rb64_member_support;
--@ end
