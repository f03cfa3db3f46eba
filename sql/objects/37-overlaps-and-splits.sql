--@ each width
--@ each NAME venn group_elements_by_source
--: A row for each combination of the bitmaps that has members of its own, with their positions in the array.
CREATE FUNCTION @RB@_@NAME@(bitmaps @TYPE@[]) RETURNS TABLE (sources integer[], members @TYPE@)
    AS 'MODULE_PATHNAME', 'bk_@RB@_venn' @PURE@ COST 100 ROWS 30;
--@ end

--: Divides the members into one bitmap for each weight, by a hash of the salt and the member.
CREATE FUNCTION @RB@_split(bitmap @TYPE@, weights float8[], salt text) RETURNS @TYPE@[]
    AS 'MODULE_PATHNAME', 'bk_@RB@_split' @PURE_ON_NULL@ COST 100;
--@ end
