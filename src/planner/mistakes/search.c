/* Looking through a query or an expression for mistakes. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/functions.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "compat/planner.h"
#include "planner/mistakes/checks.h"
#include "planner/mistakes/search.h"
#include "server/attempt.h"
#include "server/own.h"

/* As in "# (a". A subquery's expression is further than that from a # outside it. */
#define MAX_OPERAND_DISTANCE 3

typedef struct Search
{
	ParseState *source;
	bool enters_functions;
	bool is_changed;
	List *entered; /* the OIDs of the functions around the present node */
} Search;

static bool visit(Node *node, void *context);

/* The functions that have passed since any function last changed, so that each is parsed once. */
static List *passed;
static uint64 function_changes;

static void
forget_passed(pg_attribute_unused() Datum argument, pg_attribute_unused() int cache,
			  pg_attribute_unused() uint32 hash)
{
	list_free(passed);
	passed = NIL;
	function_changes++;
}

/* A body is read anew for each call that gives it other types or a collation. */
static bool
reads_alike_everywhere(const BkCall *call, HeapTuple row)
{
	Form_pg_proc function = (Form_pg_proc) GETSTRUCT(row);
	Oid collation = exprInputCollation(call->node);

	for (int i = 0; i < function->pronargs; i++)
		if (IsPolymorphicType(function->proargtypes.values[i]))
			return false;
	return !OidIsValid(collation) || collation == DEFAULT_COLLATION_OID;
}

/* Any other function's statements are planned by themselves, and checked then. */
static bool
may_be_inlined(HeapTuple row)
{
	Form_pg_proc function = (Form_pg_proc) GETSTRUCT(row);

	return function->prolang == SQLlanguageId && function->prokind == PROKIND_FUNCTION &&
		   !function->prosecdef && heap_attisnull(row, Anum_pg_proc_proconfig, NULL) &&
		   !(function->proretset &&
			 (function->proisstrict || function->provolatile == PROVOLATILE_VOLATILE)) &&
		   bk_role_may_execute(function->oid, GetUserId());
}

/* The body as the planner would read it for this call, or NULL if it is of no interest. */
static Node *
read_body(HeapTuple row, const BkCall *call)
{
	bool is_null;
	Datum stored = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosqlbody, &is_null);

	if (!is_null)
		return stringToNode(TextDatumGetCString(stored));

	char *body = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null));
	List *statements = raw_parser(body, RAW_PARSE_DEFAULT);

	if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		return NULL;

	FuncExpr *use = makeNode(FuncExpr);
	ParseState *parser = make_parsestate(NULL);

	use->funcid = call->function;
	use->funcresulttype = exprType(call->node);
	use->args = expand_function_arguments(call->arguments, false, use->funcresulttype, row);
	sql_fn_parser_setup(
		parser, prepare_sql_fn_parse_info(row, (Node *) use, exprInputCollation(call->node)));
	return (Node *) transformTopLevelStmt(parser, linitial(statements));
}

typedef struct Reading
{
	HeapTuple row;
	const BkCall *call;
	Node *body;
} Reading;

static void
try_reading(void *argument)
{
	Reading *reading = argument;

	reading->body = read_body(reading->row, reading->call);
}

/* A body that does not parse is left to the server, which may never reach the call. */
static void
enter_function(const BkCall *call, const Search *search)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->function));

	if (row == NULL)
		return;

	uint64 changes = function_changes;
	bool is_inlined = may_be_inlined(row) && !list_member_oid(search->entered, call->function);
	bool is_alike = is_inlined && reads_alike_everywhere(call, row);
	bool is_read = is_inlined && !(is_alike && list_member_oid(passed, call->function));
	Reading reading = {row, .call = call};

	is_read = is_read && bk_attempt(try_reading, &reading) == NULL;
	ReleaseSysCache(row);
	if (!is_read)
		return;
	visit(reading.body,
		  &(Search){.enters_functions = true,
					.entered = lappend_oid(list_copy(search->entered), call->function)});

	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	if (is_alike && changes == function_changes)
		passed = lappend_oid(passed, call->function);
	MemoryContextSwitchTo(caller);
}

/* Pulling a subquery up makes `#x` look like `#(a - 1)`. Only the positions in the text differ. */
static bool
is_written_together(const BkCall *call)
{
	if (!is_opclause(call->node) || list_length(call->arguments) != 1)
		return false;

	int start = ((OpExpr *) call->node)->location;
	int distance = exprLocation(linitial(call->arguments)) - start;

	return start >= 0 && distance > 0 && distance <= MAX_OPERAND_DISTANCE;
}

static BkCall
describe_call(Node *node, ParseState *source)
{
	BkCall call = {node, bk_called_function(node), bk_call_arguments(node), source};

	if (IsA(node, WindowFunc))
	{
		call.function = ((WindowFunc *) node)->winfnoid;
		call.arguments = ((WindowFunc *) node)->args;
	}
	else if (IsA(node, Aggref) && !bk_is_built_in(((Aggref *) node)->aggfnoid))
	{
		call.function = ((Aggref *) node)->aggfnoid;
		call.arguments = get_tlist_exprs(((Aggref *) node)->args, false);
	}
	else if (IsA(node, ScalarArrayOpExpr))
	{
		set_sa_opfuncid((ScalarArrayOpExpr *) node);
		call.function = ((ScalarArrayOpExpr *) node)->opfuncid;
		call.arguments = ((ScalarArrayOpExpr *) node)->args;
	}
	return call;
}

static pg_noinline bool
visit_expression(Node *node, const Search *search)
{
	BkCall call = describe_call(node, search->source);

	if (!bk_is_built_in(call.function))
	{
		if (!search->is_changed || is_written_together(&call))
			bk_check_count(&call);
		bk_check_keys(&call);
		if (search->enters_functions && (is_funcclause(node) || is_opclause(node)))
			enter_function(&call, search);
	}
	return expression_tree_walker(node, visit, (void *) search);
}

/* Every statement of the session passes here twice, so the commonest nodes take short ways. */
static bool
visit(Node *node, void *context)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const) || IsA(node, Param) ||
		IsA(node, RangeTblRef))
		return false;
	if (IsA(node, TargetEntry))
		return visit((Node *) ((TargetEntry *) node)->expr, context);
	if (IsA(node, List) || IsA(node, FromExpr))
		return expression_tree_walker(node, visit, context);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, visit, context, 0);
	return visit_expression(node, context);
}

void
bk_search_init(void)
{
	CacheRegisterSyscacheCallback(PROCOID, forget_passed, 0);
}

void
bk_check_new_query(Query *query, ParseState *source)
{
	visit((Node *) query, &(Search){.source = source});
}

void
bk_check_whole_query(Node *query)
{
	visit(query, &(Search){.enters_functions = true});
}

void
bk_check_changed_query(Query *query)
{
	visit((Node *) query, &(Search){.enters_functions = true, .is_changed = true});
}

/* Takes the xmin of a catalog's row and an expression in it. Older objects are left to work. */
BK_FUNCTION(bk_check_new_expression)
{
	if (TransactionIdIsCurrentTransactionId(PG_GETARG_TRANSACTIONID(0)))
		visit(stringToNode(TextDatumGetCString(PG_GETARG_DATUM(1))), &(Search){0});
	PG_RETURN_VOID();
}
