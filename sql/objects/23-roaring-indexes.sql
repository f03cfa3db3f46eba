--@ each width
--: Whether two sets have the same members.
CREATE FUNCTION @RB@_equals(@TYPE@, @TYPE@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_@RB@_equals' @PURE@;
CREATE OPERATOR = (LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @RB@_equals, COMMUTATOR = =, NEGATOR = <>,
                   RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);

--: Whether two sets differ in a member.
CREATE FUNCTION @RB@_not_equals(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_@RB@_not_equals' @PURE@;
CREATE OPERATOR <> (LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @RB@_not_equals, COMMUTATOR = <>, NEGATOR = =,
                    RESTRICT = neqsel, JOIN = neqjoinsel);

--@ each NAME,SYMBOL,COMMUTED,NEGATED lt,<,>,>= le,<=,>=,> gt,>,<,<= ge,>=,<=,<
--: Compares the lists of members, in unsigned order, with @SYMBOL@ as for arrays.
CREATE FUNCTION @RB@_@NAME@(@TYPE@, @TYPE@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@' @PURE@;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @RB@_@NAME@,
                          COMMUTATOR = @COMMUTED@, NEGATOR = @NEGATED@,
                          RESTRICT = scalar@NAME@sel, JOIN = scalar@NAME@joinsel);
--@ end

--: Btree support: orders two sets by their members.
CREATE FUNCTION @RB@_cmp(@TYPE@, @TYPE@) RETURNS integer AS 'MODULE_PATHNAME', 'bk_@RB@_cmp' @PURE@;

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 @RB@_cmp(@TYPE@, @TYPE@);

--: Hash support: hashes a set by its members.
CREATE FUNCTION @RB@_hash(@TYPE@) RETURNS integer AS 'MODULE_PATHNAME', 'bk_@RB@_hash' @PURE@;

--: Hash support: hashes a set by its members, with a seed.
CREATE FUNCTION @RB@_hash_extended(@TYPE@, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_hash_extended' @PURE@;

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING hash AS
    OPERATOR 1 =, FUNCTION 1 @RB@_hash(@TYPE@), FUNCTION 2 @RB@_hash_extended(@TYPE@, bigint);

--: GIN support: the keys of an indexed set.
CREATE FUNCTION @RB@_gin_extract_value(@TYPE@, internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_gin_extract_value' @PURE@;

--: GIN support: the keys of a query.
CREATE FUNCTION @RB@_gin_extract_query(@TYPE@, internal, smallint, internal, internal, internal, internal)
    RETURNS internal AS 'MODULE_PATHNAME', 'bk_@RB@_gin_extract_query' @PURE@;

--: GIN support: whether a row with these keys matches.
CREATE FUNCTION @RB@_gin_consistent(internal, smallint, @TYPE@, integer, internal, internal, internal)
    RETURNS "char" AS 'MODULE_PATHNAME', 'bk_@RB@_gin_consistent' @PURE@;

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING gin AS
    OPERATOR 1 &&, OPERATOR 2 @>, OPERATOR 3 <@, OPERATOR 4 =, OPERATOR 5 @> (@TYPE@, @MEMBER@),
    FUNCTION 2 @RB@_gin_extract_value(@TYPE@, internal, internal),
    FUNCTION 3 @RB@_gin_extract_query(@TYPE@, internal, smallint, internal, internal, internal, internal),
    FUNCTION 6 @RB@_gin_consistent(internal, smallint, @TYPE@, integer, internal, internal, internal),
    STORAGE @MEMBER@;
--@ end

ALTER OPERATOR FAMILY roaringbitmap_ops USING gin ADD
    OPERATOR 6 @> (roaringbitmap, bigint), OPERATOR 7 @> (roaringbitmap, smallint);

--@ each width
--: Planner support: tells the planner how many keys an index condition has.
CREATE FUNCTION @RB@_index_keys_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys_support' @PURE@;

--: Planner support: the members of a bitmap, as the keys of an index condition.
CREATE FUNCTION @RB@_index_keys(bitmap @TYPE@, expected bigint, internal) RETURNS @MEMBER@[]
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys' @PURE_ON_NULL@ SUPPORT @RB@_index_keys_support;
--@ end
