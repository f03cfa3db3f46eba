--@ each width
--: Planner support: shows the planner the keys of an index condition.
CREATE FUNCTION @RB@_index_keys_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys_support' @PURE@;

--: Planner support: the members of a bitmap, as the keys of an index condition.
CREATE FUNCTION @RB@_index_keys(@TYPE@, internal) RETURNS @MEMBER@[]
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys' @PURE_ON_NULL@ SUPPORT @RB@_index_keys_support;
--@ end
