/* Counts that are not what they look like. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "planner/mistakes/checks.h"
#include "server/own.h"

BK_EXPORT(extern Datum bk_rb_remove(PG_FUNCTION_ARGS));
BK_EXPORT(extern Datum bk_rb64_remove(PG_FUNCTION_ARGS));
BK_EXPORT(extern Datum bk_bitset_remove_position(PG_FUNCTION_ARGS));
BK_EXPORT(extern Datum bk_bloom_and(PG_FUNCTION_ARGS));
BK_EXPORT(extern Datum bk_bloom_cardinality(PG_FUNCTION_ARGS));

bool
bk_is_member_removal(const Node *node)
{
	PGFunction code = is_opclause(node) ? bk_own_function(bk_called_function(node)) : NULL;

	return code == bk_rb_remove || code == bk_rb64_remove || code == bk_bitset_remove_position;
}

/* The parser drops parentheses, so `#(a - x)` cannot be told from `#a - x`, and is refused too. */
static void
refuse_subtraction(const BkCall *count)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("# before \"set - number\" is ambiguous"),
			errdetail("PostgreSQL reads #a - x as #(a - x), which removes the member x from a and "
					  "counts the rest."),
			errhint("Write (#a) - x to subtract from the count, or %s(a - x) to count without the "
					"member. For two sets, write (#a) - (#b), or #(a - b).",
					get_func_name(count->function)),
			parser_errposition(count->source, exprLocation(count->node)));
}

static void
refuse_filter_intersection(const BkCall *count)
{
	ereport(
		ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		errmsg("cannot count the intersection of two bloom filters"),
		errdetail("It keeps bits that different keys have set, so the count would be too high."),
		errhint("Call bloom_and_cardinality(a, b)."),
		parser_errposition(count->source, exprLocation(count->node)));
}

void
bk_check_count(const BkCall *call)
{
	Node *set = list_length(call->arguments) == 1 ? linitial(call->arguments) : NULL;

	if (list_length(bk_call_arguments(set)) != 2)
		return;

	PGFunction count = bk_own_function(call->function);

	if (count != NULL && is_opclause(call->node) && bk_is_member_removal(set))
		refuse_subtraction(call);
	if (count == bk_bloom_cardinality && bk_own_function(bk_called_function(set)) == bk_bloom_and)
		refuse_filter_intersection(call);
}
