/*
 * rb_agg has forms for uuid and text only to say what to do instead, which "function does not
 * exist" cannot. PostgreSQL now takes an untyped argument for text, so that one is still read as a
 * number.
 */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "roaring/sql/datum.h"
#include "roaring/sql/other_ids.h"

BK_EXPORT(extern Datum bk_rb_build_trans(PG_FUNCTION_ARGS));
BK_EXPORT(extern Datum bk_rb64_build_trans(PG_FUNCTION_ARGS));

bool
bk_is_untyped_id(const Node *id)
{
	return exprType(id) == TEXTOID && (IsA(id, Const) || IsA(id, Param));
}

void
bk_refuse_id_type(const char *aggregate, Oid type)
{
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
		errmsg("%s cannot take ids of type %s", aggregate, format_type_be(type)),
		errdetail("The members of a bitmap are integers."),
		errhint("Number the ids with a dictionary: call rb_dictionary_create('ids', '%s'), then "
				"%s(rb_id('ids', id)).%s",
				format_type_be(type), aggregate,
				type == TEXTOID ? " If they are all numbers, cast them to bigint." : ""));
}

BK_ROARING_FUNCTION(bk_rb_other_id_trans, bk_rb64_other_id_trans)
{
	const Aggref *call = AggGetAggref(fcinfo);

	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);
	if (call == NULL || !bk_is_untyped_id((Node *) linitial_node(TargetEntry, call->args)->expr))
		bk_refuse_id_type(width == BK_WIDTH_32 ? "rb_agg" : "rb64_agg",
						  get_fn_expr_argtype(fcinfo->flinfo, 1));

	LOCAL_FCINFO(numbered, 2);

	InitFunctionCallInfoData(*numbered, NULL, 2, InvalidOid, fcinfo->context, NULL);
	numbered->args[0] = fcinfo->args[0];
	numbered->args[1].value =
		DirectFunctionCall1(int8in, CStringGetDatum(TextDatumGetCString(PG_GETARG_DATUM(1))));
	numbered->args[1].isnull = false;
	return (width == BK_WIDTH_32 ? bk_rb_build_trans : bk_rb64_build_trans)(numbered);
}
