/* What a rollup's query may not do. */
#include "prelude.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/keywords.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "parser/scanner.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "dictionary/functions.h"
#include "rollup/define/refusals.h"
#include "server/own.h"

#define WHEN_READING "Apply it when you read the view."
#define ONE_TABLE "Read one table, with unnest() of its own columns if a row has several tags."

void
bk_refuse_query(const char *what, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a rollup cannot use %s", what),
			errhint("%s", hint));
}

void
bk_walk_query(Query *query, bool (*walker)(Node *, void *), void *context)
{
	ListCell *item;

	walker((Node *) query->targetList, context);
	walker((Node *) query->jointree, context);
	foreach (item, query->rtable)
		walker((Node *) lfirst_node(RangeTblEntry, item)->functions, context);
}

static void
check_clauses(const Query *query)
{
	const struct
	{
		bool is_used;
		const char *what, *hint;
	} clauses[] = {
		{query->setOperations != NULL, "UNION, INTERSECT or EXCEPT", "Make a rollup of each side."},
		{query->cteList != NIL, "WITH", ONE_TABLE},
		{query->hasSubLinks, "a subquery", ONE_TABLE},
		{query->hasWindowFuncs, "a window function", WHEN_READING},
		{query->havingQual != NULL, "HAVING", WHEN_READING},
		{query->distinctClause != NIL, "DISTINCT", "Use GROUP BY."},
		{query->sortClause != NIL, "ORDER BY", WHEN_READING},
		{query->limitCount != NULL || query->limitOffset != NULL, "LIMIT or OFFSET", WHEN_READING},
		{query->rowMarks != NIL, "a locking clause", "Leave it out."},
		{query->groupingSets != NIL, "GROUPING SETS, ROLLUP or CUBE",
		 "Group by all the columns, and merge the groups when you read the view."},
		{query->groupClause == NIL && !query->hasAggs, "a query that neither groups nor aggregates",
		 "Write SELECT keys, aggregates FROM a table GROUP BY keys."},
		{query->constraintDeps != NIL, "a column that only a primary key makes grouped",
		 "Add the column to GROUP BY."},
	};

	for (Size i = 0; i < lengthof(clauses); i++)
		if (clauses[i].is_used)
			bk_refuse_query(clauses[i].what, clauses[i].hint);
}

static bool
is_unnest(const Node *node)
{
	return IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_UNNEST_ANYARRAY;
}

static Index
table_in_entry(const Query *query, Index index)
{
	const RangeTblEntry *entry = rt_fetch(index, query->rtable);
	ListCell *item;

	if (entry->rtekind == RTE_RELATION)
	{
		if (entry->tablesample != NULL)
			bk_refuse_query("TABLESAMPLE", "Choose rows by a hash of their id in WHERE.");
		return index;
	}
	if (entry->rtekind != RTE_FUNCTION)
		bk_refuse_query("a subquery or a list of values in FROM", ONE_TABLE);
	foreach (item, entry->functions)
		if (!is_unnest(lfirst_node(RangeTblFunction, item)->funcexpr))
			bk_refuse_query("a function in FROM other than unnest() of an array", ONE_TABLE);
	return 0;
}

static Index
only_table(Index a, Index b)
{
	if (a != 0 && b != 0)
		bk_refuse_query(
			"a join of tables",
			"Roll up one table by the column that it is joined on, and join when you read.");
	return a + b;
}

/* 0 if this part of FROM has no table. */
static Index
table_in(const Query *query, const Node *from)
{
	check_stack_depth();
	if (IsA(from, RangeTblRef))
		return table_in_entry(query, ((RangeTblRef *) from)->rtindex);

	const JoinExpr *join = castNode(JoinExpr, (Node *) from);
	Index right = table_in(query, join->rarg);
	Index table = only_table(table_in(query, join->larg), right);

	if (join->jointype != JOIN_INNER && (join->jointype != JOIN_LEFT || right != 0))
		bk_refuse_query("an outer join that can make the table's columns null",
						"Write FROM the table LEFT JOIN unnest(...) ON true.");
	if (join->usingClause != NIL)
		bk_refuse_query("USING or NATURAL", "Write the condition with ON.");
	return table;
}

static bool
check_expression(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno <= 0)
		bk_refuse_query("a system column or a whole row", "Name the columns that you need.");
	if (IsA(node, GroupingFunc))
		bk_refuse_query("GROUPING()", "Leave it out.");
	if ((IsA(node, FuncExpr) && ((FuncExpr *) node)->funcretset && !is_unnest(node)) ||
		(IsA(node, OpExpr) && ((OpExpr *) node)->opretset))
		bk_refuse_query("a set-returning function other than unnest() of an array",
						"Make an array, and unnest that.");
	if (IsA(node, FuncExpr) && bk_is_rb_id(((FuncExpr *) node)->funcid) &&
		!IsA(linitial(((FuncExpr *) node)->args), Const))
		bk_refuse_query("rb_id() with a dictionary that is not a constant",
						"Write the dictionary's name in quotes, without a cast to text.");
	return expression_tree_walker(node, check_expression, context);
}

Index
bk_check_query_shape(Query *query)
{
	Index table = 0;
	ListCell *item;

	check_clauses(query);
	foreach (item, query->jointree->fromlist)
		table = only_table(table, table_in(query, lfirst(item)));
	if (table == 0)
		bk_refuse_query("a query that reads no table", ONE_TABLE);
	bk_walk_query(query, check_expression, NULL);
	return table;
}

static bool
contains_zone_of_timestamp(Node *node, void *context)
{
	return node != NULL && (bk_called_function(node) == F_TIMEZONE_TEXT_TIMESTAMP ||
							expression_tree_walker(node, contains_zone_of_timestamp, context));
}

static bool
refuse_mutable_function(Oid function, void *call)
{
	const char *hint = "Store its result in a column, or apply it when you read the view.";
	Oid *types;
	int count;

	if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
		return false;

	bool has_zone = get_func_signature(function, &types, &count) == TIMESTAMPTZOID && count > 0;

	for (int i = 0; i < count; i++)
		has_zone |= types[i] == TIMESTAMPTZOID;
	if (has_zone)
		hint = "Name the time zone, as in (at AT TIME ZONE 'UTC')::date.";
	if (has_zone && contains_zone_of_timestamp(call, NULL))
		hint =
			"AT TIME ZONE turns a timestamp without time zone into one with. Leave it out, as in "
			"at::date, or apply a second one for the zone that you want.";
	bk_refuse_query(psprintf("%s, which is not immutable", format_procedure(function)), hint);
}

static bool
refuse_mutable_functions(Node *node, void *context)
{
	return node != NULL && (expression_tree_walker(node, refuse_mutable_functions, context) ||
							check_functions_in_node(node, refuse_mutable_function, node));
}

static Node *
call_of(Oid function, Oid result, void *first, void *second)
{
	return (Node *) makeFuncExpr(function, result, list_make2(first, second), InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

/* Before 16 the server marks date_trunc(unit, time, zone) as stable, though it is just this. */
static Node *
truncated_in_zone(const List *arguments)
{
	Node *local =
		call_of(F_TIMEZONE_TEXT_TIMESTAMPTZ, TIMESTAMPOID, lthird(arguments), lsecond(arguments));

	return call_of(F_TIMEZONE_TEXT_TIMESTAMP, TIMESTAMPTZOID, lthird(arguments),
				   call_of(F_DATE_TRUNC_TEXT_TIMESTAMP, TIMESTAMPOID, linitial(arguments), local));
}

/* A key keeps its number for good, so rb_id() is as immutable as (key IS NULL)::integer. */
static Node *
with_stand_ins(Node *node, void *context)
{
	Node *copy = expression_tree_mutator(node, with_stand_ins, context);

	if (copy != NULL && bk_called_function(copy) == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT)
		return truncated_in_zone(bk_call_arguments(copy));
	if (copy == NULL || !IsA(copy, FuncExpr) || !bk_is_rb_id(((FuncExpr *) copy)->funcid))
		return copy;

	NullTest *use_of_key = makeNode(NullTest);
	FuncExpr *call = (FuncExpr *) copy;

	use_of_key->arg = lsecond(call->args);
	call->funcid = F_INT4_BOOL;
	call->args = list_make1(use_of_key);
	return copy;
}

/* As for an index, inlining comes first: it makes 'id:' || id immutable. */
static bool
check_immutable(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, List) || IsA(node, TargetEntry) || IsA(node, Aggref) || IsA(node, FromExpr) ||
		IsA(node, JoinExpr) || IsA(node, RangeTblRef) || IsA(node, RangeTblFunction))
		return expression_tree_walker(node, check_immutable, context);

	Node *planned = (Node *) expression_planner((Expr *) with_stand_ins(node, NULL));

	if (contain_mutable_functions(planned))
	{
		refuse_mutable_functions(planned, NULL);
		bk_refuse_query("a value that changes, such as current_date", WHEN_READING);
	}
	return false;
}

void
bk_check_query_is_immutable(Query *query)
{
	bk_walk_query(query, check_immutable, NULL);
}

void
bk_check_measure(const Aggref *call, const BkMeasure *measure)
{
	const char *name = get_func_name(call->aggfnoid);
	const char *signature = format_procedure(call->aggfnoid);

	if (call->aggorder != NIL)
		bk_refuse_query("ORDER BY in an aggregate", "Leave it out: it does not change the result.");
	if (measure == NULL && call->aggdistinct != NIL)
		bk_refuse_query("DISTINCT in another aggregate than count", "Leave it out.");
	if (measure == NULL && (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0))
		bk_refuse_query(signature,
						"Only a sum of integers or of numeric is exact. Cast the value.");
	if (measure == NULL && (strcmp(name, "rb_agg") == 0 || strcmp(name, "rb64_agg") == 0))
		bk_refuse_query(signature,
						"Number the keys with a dictionary, as in rb_agg(rb_id('visitors', "
						"key)), or write count(DISTINCT key).");
	if (measure == NULL)
		bk_refuse_query(signature,
						"Use count, sum, avg, min, max, or one of bitkit's aggregates that "
						"build a value from raw rows, such as rb_agg.");
	if (measure->follows_deletes && !measure->kind->can_subtract)
		bk_refuse_query(psprintf("%s with on_delete => 'subtract'", signature),
						"A deleted row cannot be taken out of it. Use on_delete => 'keep'.");
	if (contain_var_clause((Node *) list_copy_tail(call->args, Max(measure->input_count, 1))))
		bk_refuse_query(psprintf("%s with parameters that vary from row to row", name),
						"Give constants.");
}

static bool
is_moment(Oid type)
{
	Oid inner = get_base_element_type(type);

	if (!OidIsValid(inner))
		inner = get_multirange_range(getBaseType(type));
	if (!OidIsValid(inner))
		inner = get_range_subtype(getBaseType(type));
	return OidIsValid(inner) ? is_moment(inner) : TypeCategory(type) == TYPCATEGORY_DATETIME;
}

/* The parser has turned the literal into a value, so its words are read from the text again. */
static bool
refuse_relative_time(Node *node, void *text)
{
	static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};
	const Const *value = (Const *) node;

	if (node == NULL || !IsA(node, Const) || value->location < 0 || !is_moment(value->consttype))
		return expression_tree_walker(node, refuse_relative_time, text);

	core_yy_extra_type extra;
	core_YYSTYPE token = {0};
	core_yyscan_t scanner =
		scanner_init((char *) text + value->location, &extra, &ScanKeywords, ScanKeywordTokens);
	bool is_string = !value->constisnull && core_yylex(&token, &(YYLTYPE){0}, scanner) != 0;

	for (Size i = 0; is_string && i < lengthof(words); i++)
		if (strstr(asc_tolower(token.str, strlen(token.str)), words[i]) != NULL)
			bk_refuse_query(psprintf("'%s', a value that changes", words[i]), WHEN_READING);
	scanner_finish(scanner);
	return false;
}

void
bk_check_query_literals(Query *query, const char *text)
{
	bk_walk_query(query, refuse_relative_time, (void *) text);
}
