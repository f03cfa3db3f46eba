/* Finding the kind of an aggregate, and turning the kind's SQL into text and expressions. */
#include "prelude.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "maintain/rollup/kinds.h"
#include "maintain/rollup/refusals.h"
#include "maintain/sql.h"

/* Integers of every size count as bigint. */
static Oid
first_argument_type(const Aggref *call)
{
	Oid type = call->aggargtypes != NIL ? getBaseType(linitial_oid(call->aggargtypes)) : InvalidOid;

	return type == INT2OID || type == INT4OID ? INT8OID : type;
}

/* "name/n" matches only a call with n arguments. */
static bool
matches(const BkMeasureKind *kind, const Aggref *call)
{
	const char *name = get_func_name(call->aggfnoid);
	Oid schema = get_func_namespace(call->aggfnoid);
	bool is_built_in = strstr(" count sum min max ", psprintf(" %s ", name)) != NULL;

	return schema == (is_built_in ? PG_CATALOG_NAMESPACE : bk_extension_schema()) &&
		   (strstr(kind->aggregates, psprintf(" %s ", name)) != NULL ||
			strstr(kind->aggregates, psprintf(" %s/%d ", name, list_length(call->args))) != NULL) &&
		   (!OidIsValid(kind->argument) || kind->argument == first_argument_type(call));
}

static const BkMeasureKind *
find_kind(const Aggref *call, BkOnDelete mode)
{
	for (const BkMeasureKind *kind = bk_measure_kinds; kind->aggregates != NULL; kind++)
		if ((kind->modes & mode) && matches(kind, call))
			return kind;
	return NULL;
}

static void
refuse_aggregate(const Aggref *call)
{
	const char *name = get_func_name(call->aggfnoid);
	const char *signature = format_procedure(call->aggfnoid);

	if (find_kind(call, BK_KEEP) != NULL)
		bk_refuse_query(psprintf("%s with on_delete => 'subtract'", signature),
						"A deleted row cannot be taken out of it. Use on_delete => 'keep'.");
	if (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0)
		bk_refuse_query(signature, "Keep a sum of integers or of numeric, which is exact, and a "
								   "count. Divide when you read the view.");
	bk_refuse_query(signature, "Use count, sum, min, max, or one of bitkit's aggregates that "
							   "build a value from raw rows, such as rb_agg.");
}

static void
check_call(const Aggref *call, const BkMeasureKind *kind)
{
	if (call->aggdistinct != NIL)
		bk_refuse_query("DISTINCT in an aggregate",
						"Keep rb_agg(id), and count its members with # when you read the view.");
	if (call->aggorder != NIL)
		bk_refuse_query("ORDER BY in an aggregate", "Leave it out: it does not change the result.");
	if (kind == NULL)
		refuse_aggregate(call);
	if (contain_var_clause((Node *) list_copy_tail(call->args, Max(kind->row_arguments, 1))))
		bk_refuse_query(
			psprintf("%s with parameters that vary from row to row", get_func_name(call->aggfnoid)),
			"Give constants.");
}

BkMeasure *
bk_measure_of(Aggref *call, BkOnDelete mode)
{
	const BkMeasureKind *kind = find_kind(call, mode);
	BkMeasure *measure = palloc(sizeof(BkMeasure));

	check_call(call, kind);
	*measure = (BkMeasure){
		kind, call,
		.width = strstr(get_func_name(call->aggfnoid), "64") != NULL ? BK_WIDTH_64 : BK_WIDTH_32};
	while (measure->total_count < BK_MEASURE_TOTALS &&
		   kind->totals[measure->total_count].of_rows != NULL)
		measure->total_count++;
	while (measure->column_count < BK_MEASURE_COLUMNS &&
		   kind->columns[measure->column_count].name != NULL)
		measure->column_count++;
	return measure;
}

char *
bk_measure_sql(const BkMeasure *measure, const char *template, const char *const *parameters)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (const char *at = template; *at != '\0'; at++)
	{
		if (*at == '@')
			appendStringInfo(&sql, "%s.",
							 quote_identifier(get_namespace_name(bk_extension_schema())));
		else if (*at == '#')
			appendStringInfoString(&sql, measure->width == BK_WIDTH_64 ? "64" : "");
		else if (*at == '%')
			appendStringInfoString(&sql, format_type_be_qualified(measure->call->aggtype));
		else if (*at == '?')
			appendStringInfoString(&sql, get_func_name(measure->call->aggfnoid));
		else if (*at == '$' && parameters != NULL)
			appendStringInfoString(&sql, parameters[*++at - '1']);
		else
			appendStringInfoChar(&sql, *at);
	}
	return sql.data;
}

static Node *
call_or_argument(ParseState *parser, ParamRef *parameter)
{
	Aggref *call = copyObject((Aggref *) parser->p_ref_hook_state);

	call->aggfilter = NULL;
	if (parameter->number == 0)
		return (Node *) call;
	return (Node *) list_nth_node(TargetEntry, call->args, parameter->number - 1)->expr;
}

static bool
add_filter(Node *node, void *filter)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, add_filter, filter);

	Aggref *call = (Aggref *) node;

	call->aggfilter = (Expr *) make_and_qual(copyObject((Node *) filter), (Node *) call->aggfilter);
	return false;
}

/* Each session may set other defaults for hll_add_agg, and such sketches could not be merged. */
static const char *
total_of_rows(const BkMeasure *measure, int total)
{
	static const char *const hll_defaults[] = {"@?($1, 11, 5, -1, 1)", "@?($1, $2, 5, -1, 1)",
											   "@?($1, $2, $3, -1, 1)", "@?($1, $2, $3, $4, 1)"};
	Size given = list_length(measure->call->args);

	if (strcmp(get_func_name(measure->call->aggfnoid), "hll_add_agg") == 0 &&
		given <= lengthof(hll_defaults))
		return hll_defaults[given - 1];
	return measure->kind->totals[total].of_rows;
}

Expr *
bk_measure_total(const BkMeasure *measure, int total)
{
	char *sql = psprintf("SELECT %s", bk_measure_sql(measure, total_of_rows(measure, total), NULL));
	Node *select = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
	ParseState *parser = make_parsestate(NULL);

	parser->p_paramref_hook = call_or_argument;
	parser->p_ref_hook_state = measure->call;

	Node *expression = transformExpr(
		parser, linitial_node(ResTarget, castNode(SelectStmt, select)->targetList)->val,
		EXPR_KIND_SELECT_TARGET);

	assign_expr_collations(parser, expression);
	add_filter(expression, measure->call->aggfilter);
	free_parsestate(parser);
	return (Expr *) expression;
}
